"""The lock as a file: its keys, and the absolute paths that it must not hold."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from capstore.schemas.errors import BadInput, CheckFailed, check_version
from capstore.schemas.lock import REGENERATE, VERSION, CatalogPin, Lock, LockedProfile, Pin, check_lock
from capstore.schemas.manifest import Manifest
from capstore.schemas.places import LOCK, MANIFEST, PERSONAL_LOCK
from capstore.schemas.records import to_data
from capstore.schemas.source import Source
from capstore.schemas.toml import MERGE_MARKER, parse_toml
from capstore.store.listing import digest, fingerprint

S = TypeVar("S", bound=Source)


def stale(causes: list[str], manifest: str = MANIFEST, lock: str = LOCK) -> CheckFailed:
    hint = "run `capstore lock` and commit the result"
    if lock == PERSONAL_LOCK:
        hint = "run `capstore sync`"
    return CheckFailed(f"{lock} does not match {manifest}", details=causes, hint=hint, code="stale-lock")


def parse_lock(text: str, where: str = LOCK) -> Lock:
    from capstore.schemas.validation import validate  # noqa: PLC0415 - a lock that we wrote is not parsed again

    if MERGE_MARKER.search(text):
        raise BadInput(
            f"{where} has an unresolved merge conflict",
            hint="run `capstore lock`, which resolves it and keeps the pins that still fit",
            code="merge-conflict",
        )
    data = parse_toml(text, where)
    check_version(data.get("version"), VERSION, where)
    hints = {LOCK: REGENERATE, PERSONAL_LOCK: "delete it, and run `capstore sync`"}
    hint = hints.get(where, f"name a {LOCK}")
    if "version" not in data:
        raise BadInput(f"{where} is empty, or is not a capstore lock", hint=hint)
    lock = validate(Lock, data, where, hint)
    check_lock(lock)
    return lock


def assemble(profiles: dict[str, tuple[LockedProfile, list[Pin]]], catalogs: dict[str, CatalogPin]) -> Lock:
    """Give each distinct pin its key."""
    distinct: dict[str, list[Pin]] = {}
    for _, pins in profiles.values():
        for pin in pins:
            same_key = distinct.setdefault(_short_key(pin), [])
            if pin not in same_key:
                same_key.append(pin)

    def key_of(pin: Pin) -> str:
        key = _short_key(pin)
        if len(distinct[key]) == 1:
            return key
        return f"{key}-{fingerprint(to_data(pin))[:8]}"

    return Lock(
        catalogs=dict(sorted(catalogs.items())),
        profiles={
            name: replace(rest, members=tuple(sorted(map(key_of, pins))))
            for name, (rest, pins) in sorted(profiles.items())
        },
        capabilities={key_of(pin): pin for pins in distinct.values() for pin in pins},
    )


def conceal(lock: Lock, manifest: Manifest, base: str) -> Lock:
    """Write each absolute path relative to the one in the manifest that it came from, named by its digest."""
    anchors = _anchors(manifest)

    def concealed(path: str) -> str:
        if not path.startswith("/"):
            return path
        if not anchors:
            return os.path.relpath(path, base)
        name = min(
            anchors, key=lambda name: (os.path.relpath(path, anchors[name]).count("/"), path != anchors[name], name)
        )
        if path == anchors[name]:
            return name
        return f"{name}/{os.path.relpath(path, anchors[name])}"

    return _with_paths(lock, concealed)


def reveal(lock: Lock, manifest: Manifest) -> Lock:
    """Put back the absolute paths that `conceal` took out."""
    anchors = _anchors(manifest)
    if not anchors:
        return lock

    def revealed(path: str) -> str:
        name, slash, rest = path.partition("/")
        if name not in anchors:
            return path
        if not slash:
            return anchors[name]
        return os.path.normpath(f"{anchors[name]}/{rest}")

    return _with_paths(lock, revealed)


def _short_key(pin: Pin) -> str:
    if pin.hash:
        return f"{pin.name}@{pin.hash[:8]}"
    return f"{pin.name}@{pin.label}"


def _anchors(manifest: Manifest) -> dict[str, str]:
    paths = {source.location for source in manifest.sources() if source.location.startswith("/") and not source.git}
    return {f"manifest:{digest(os.fsencode(path))[:12]}": path for path in paths}


def _with_paths(lock: Lock, change: Callable[[str], str]) -> Lock:
    def changed(source: S) -> S:
        if source.archive:
            return replace(source, archive=change(source.archive))
        if source.is_folder:
            return replace(source, path=change(source.location))
        return source

    return replace(
        lock,
        catalogs={name: changed(pin) for name, pin in lock.catalogs.items()},
        capabilities={key: changed(pin) for key, pin in lock.capabilities.items()},
    )


def lock_differences(old: Lock, new: Lock) -> list[str]:
    causes = []
    for name in sorted({*old.catalogs, *new.catalogs}):
        if old.catalogs.get(name) != new.catalogs.get(name):
            causes.append(f"catalog `{name}` differs")
    for profile in sorted({*old.profiles, *new.profiles}):
        before, after = old.pins(profile), new.pins(profile)
        for name in before:
            if name not in after:
                causes.append(f"`{name}` is locked for profile {profile}, but no longer wanted")
        for name in after:
            if before.get(name) != after[name]:
                causes.append(f"`{name}` of profile {profile} is not locked as it is written")
        if (profile in old.profiles) != (profile in new.profiles) and (before or after or profile in old.profiles):
            causes.append(f"profile {profile} is in only one of the two files")
    return causes
