"""Checking objects against their addresses, and mending those whose good bytes are still on disk."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TypedDict

from capstore.schemas.errors import Mismatch
from capstore.store.batch import Batch
from capstore.store.listing import Listing, decode, differences, digest, encode, listing_of
from capstore.store.notes import read_notes, write_note
from capstore.store.objects import Store
from capstore.store.roots import rooted_objects
from capstore.store.tree import LINK, File, link, walk


class Damage(TypedDict):
    address: str
    origin: str
    problem: str
    files: dict[str, str]  # Path -> added, missing or changed.


def stored_listing(store: Store, address: str) -> Listing | None:
    """The listing kept with an object, if it is there and is the one that the address names."""
    try:
        with open(f"{store.listings}/{address}", "rb") as file:
            data = file.read()
    except FileNotFoundError:
        return None
    return decode(data) if digest(data) == address else None


def verify_store(store: Store) -> tuple[int, list[Damage]]:
    """Hash every object, and miss every rooted one that is gone. Returns how many were checked too."""
    with store.using():
        addresses = {*store.addresses(), *rooted_objects(store)}
        return len(addresses), verify(store, addresses)


def verify(store: Store, addresses: Iterable[str]) -> list[Damage]:
    wanted = sorted(addresses)
    damaged = []
    with store.events.progress("Verifying", len(wanted)) as advance:
        for address in wanted:
            if damage := check_object(store, address):
                damaged.append(damage)
            else:
                write_note(store.path(address), "verified", time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))
            advance()
    return damaged


def check_object(store: Store, address: str) -> Damage | None:
    folder = store.path(address)

    def damage(problem: str, files: dict[str, str]) -> Damage:
        return Damage(address=address, origin=read_notes(folder).get("origin", ""), problem=problem, files=files)

    if not os.path.lexists(folder):
        return damage("the object is missing", {})
    try:
        actual = listing_of(walk(folder))
    except OSError as error:
        return damage(f"{error.filename} cannot be read: {error.strerror}", {})
    encoded = encode(actual)
    with suppress(FileNotFoundError), open(f"{store.listings}/{address}", "rb") as file:
        if file.read() == encoded and digest(encoded) == address:
            return None
    expected = stored_listing(store, address)
    if expected is None:
        return damage("its listing is missing or damaged", {})
    return damage("its files differ from its address", differences(expected, actual))


def salvage(batch: Batch, address: str, origin: str) -> None:
    """Stage a good copy of a damaged object if it only gained files, or lost links, modes or its listing."""
    with suppress(OSError, Mismatch):
        files = dict(walk(batch.store.path(address)))
        if expected := stored_listing(batch.store, address):
            if any(path not in files for path, line in expected.items() if line.kind != LINK):
                return
            files = {
                path: link(line.value) if line.kind == LINK else File(line.kind, line.size, files[path].chunks)
                for path, line in expected.items()
            }
        batch.add_own(files, origin, expected=address)
