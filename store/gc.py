"""Deleting what no root keeps alive. The caller holds `Store.exclusively`."""

import os
import stat
from collections.abc import Iterable
from typing import TypedDict

from capstore.schemas.errors import describe_os_error
from capstore.store import disk
from capstore.store.builds import all_builds
from capstore.store.objects import STAGING_PREFIX, Store
from capstore.store.rescue import rescue_edits
from capstore.store.roots import Root
from capstore.store.verify import verify


class Garbage(TypedDict):
    kind: str  # object, mirror or leftover
    name: str
    bytes: int


def size_of(path: str) -> int:
    """The bytes in the files at or below a path. One that has several names counts in part for each."""
    status = os.lstat(path)
    if stat.S_ISDIR(status.st_mode):
        return sum(size_of(f"{path}/{name}") for name in os.listdir(path))
    return status.st_size // status.st_nlink


def discard_object(store: Store, address: str) -> None:
    hidden = f"{store.objects}/{STAGING_PREFIX}{disk.random_name()}"
    disk.publish(store.path(address), hidden)
    disk.remove(hidden)


def sweep(store: Store, roots: Iterable[Root], *, dry_run: bool) -> list[Garbage]:
    live: set[str] = set()
    mirrors: set[str] = set()
    for root in roots:
        live.update(root["objects"])
        mirrors.update(root["mirrors"])
    builds = all_builds(store)
    live_builds = [build for build in builds.values() if build and build["address"] in live]
    for build in live_builds:
        live.update(build["references"])

    for damage in verify(store, set(store.addresses()) - live, note=False):
        try:
            rescue_edits(store, damage, dry_run=dry_run)
        except OSError as error:
            store.events.warn(f"kept {damage['address']}, since it may hold work of yours: {describe_os_error(error)}")
            live.add(damage["address"])

    doomed = {store.path(address): "object" for address in store.addresses() if address not in live}
    doomed |= {f"{store.mirrors}/{name}": "mirror" for name in os.listdir(store.mirrors) if name not in mirrors}
    doomed |= {f"{store.scratch}/{name}": "leftover" for name in os.listdir(store.scratch)}
    for folder in (store.objects, store.roots):
        doomed |= {f"{folder}/{name}": "leftover" for name in os.listdir(folder) if name.startswith(".")}
    garbage = [Garbage(kind=kind, name=os.path.basename(path), bytes=size_of(path)) for path, kind in doomed.items()]
    if dry_run:
        return garbage

    # Hide first, delete after: a crash must not leave half a tree under a name that is believed.
    hidden = {path: f"{os.path.dirname(path)}/{STAGING_PREFIX}{disk.random_name()}" for path in doomed}
    for path, name in hidden.items():
        disk.rename(path, name)
    disk.flush(store.objects)
    disk.flush(store.mirrors)
    stale = [path for path, build in builds.items() if not build or build["address"] not in live]
    stale += [f"{store.listings}/{name}" for name in os.listdir(store.listings) if name not in live]
    compiled = store.bytecode + store.objects
    stale += [f"{compiled}/{name}" for name in disk.names_in(compiled) if name not in live]
    for name in disk.names_in(store.prefixes):
        if os.path.basename(disk.link_target(f"{store.prefixes}/{name}") or "") not in live:
            stale.append(f"{store.prefixes}/{name}")
    for name in disk.names_in(store.probes):
        owner = name.partition("-")[0]
        if owner not in live and owner != "None":  # An unpinned server has no object to go with.
            stale.append(f"{store.probes}/{name}")
    for path in (*hidden.values(), *stale):
        disk.remove(path)
    return garbage
