"""A lock that a merge has left in conflict: its sides, and both as one lock to choose from."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeVar

from capstore.resolver.locking.lockfile import parse_lock
from capstore.schemas.errors import BadInput, check_version
from capstore.schemas.lock import VERSION, Lock, check_lock
from capstore.schemas.places import LOCK
from capstore.schemas.text import decode
from capstore.schemas.toml import parse_toml
from capstore.store.programs import git_blob

T = TypeVar("T")
_CONFLICT = re.compile(r"^<{7}.*?\n(.*?)(?:^\|{7}.*?\n.*?)?^={7}\r?\n(.*?)^>{7}.*?(?:\n|\Z)", re.MULTILINE | re.DOTALL)
_TAKE_ONE_SIDE = "restore it as one side has it, with `git checkout BRANCH -- capstore.lock`, and run `capstore lock`"


class Sides(NamedTuple):
    base: Lock
    ours: Lock
    theirs: Lock


def sides_in_index(root: str) -> Sides | None:
    """The whole locks, which git keeps until the file is added. The file itself may have a pin's lines from both."""
    base, ours, theirs = (git_blob(root, stage, LOCK) for stage in (":1", ":2", ":3"))
    if ours and theirs:
        with suppress(BadInput):  # Such as a base with conflicts of its own.
            return Sides(*(parse_lock(decode(data, LOCK)) if data else Lock() for data in (base, ours, theirs)))
    return None


def sides_in_text(text: str) -> Sides:
    """What the markers tell. Each side has the hunks that git has merged."""
    return Sides(Lock(), _side(_CONFLICT.sub(r"\1", text)), _side(_CONFLICT.sub(r"\2", text)))


def _side(text: str) -> Lock:
    """It may list keys that only the other side defines, and have the packages of a pin that the other removed."""
    from capstore.schemas.validation import validate  # noqa: PLC0415 - it is slow to import

    heading, *tables = re.split(r"(?m)^(?=\[)", text)
    check_version(parse_toml(heading, LOCK).get("version"), VERSION, LOCK)
    data: dict[str, dict[str, dict[str, object]]] = {"catalogs": {}, "profiles": {}, "capabilities": {}}
    for table in tables:
        with suppress(BadInput, KeyError):
            for section, entries in parse_toml(table, LOCK).items():
                for key, entry in entries.items():  # A pin's packages are tables of their own.
                    data[section][key] = entry | data[section].get(key, {})
    data["capabilities"] = {key: entry for key, entry in data["capabilities"].items() if "name" in entry}
    return validate(Lock, data, LOCK, _TAKE_ONE_SIDE)


def merged(sides: Sides) -> Lock:
    """Both sides as one, to be locked again. Where both have moved a name, ours is tried first."""
    base, ours, theirs = sides
    pins = _merged_table(base.capabilities, ours.capabilities, theirs.capabilities)
    profiles = {}
    for name, profile in _merged_table(base.profiles, ours.profiles, theirs.profiles).items():
        before, our_keys, their_keys = (side.profiles[name].members if name in side.profiles else () for side in sides)
        new = [key for key in (*their_keys, *our_keys) if key in pins and key not in before]
        moved = {pins[key].name for key in new}
        staying = [key for key in before if key in pins and pins[key].name not in moved]
        profiles[name] = replace(profile, members=(*staying, *new))
    listed = {key for profile in profiles.values() for key in profile.members}
    lock = Lock(
        catalogs=_merged_table(base.catalogs, ours.catalogs, theirs.catalogs),
        profiles=profiles,
        capabilities={key: pin for key, pin in pins.items() if key in listed or key not in base.capabilities},
    )
    check_lock(lock)
    return lock


def _merged_table(base: Mapping[str, T], ours: Mapping[str, T], theirs: Mapping[str, T]) -> dict[str, T]:
    """What one side has removed stays, since the manifest decides that."""
    return {**ours, **theirs} | {key: value for key, value in ours.items() if base.get(key) != value}
