"""An approval names no version, and a stranger's lock could pin anything under an approved name.

So an approval carries over only to a project that has used it before, or to a pin that has run here before. And
approvals add up, so an old one for wider bounds must not let a pulled commit undo a project's confinement.
"""

import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from capstore.profiles.servers import approvals_of, confinement
from capstore.resolver.pinning import Pinner
from capstore.resolver.trust import VERSION, Approvals, Trust, approval
from capstore.schemas.lock import Pin
from capstore.schemas.records import to_data
from capstore.store import disk
from capstore.store.listing import fingerprint

_NONE = "none"


class Familiarity:
    def __init__(self, pinner: Pinner, trust: Trust, pins: Iterable[Pin]) -> None:
        self._trust, self._root = trust, pinner.fetcher.base
        self._folder = f"{pinner.fetcher.store.home}/trust/.familiar"
        asking = [(pin, approvals) for pin in pins if (approvals := approvals_of(pinner, pin))]
        self._uses = [(pin, approvals) for pin, approvals in asking if pin.location]
        self._servers: dict[str, dict[str, str]] = {}
        """For each server as this project runs it, the path of its record, then its bounds with their names."""
        for pin, _ in asking:
            unbounded = sorted(approvals_of(pinner, replace(pin, confine=None)))
            record = f"{self._folder}/{fingerprint([unbounded, self._root])[:32]}.json"
            self._servers.setdefault(record, {})[confinement(pin) or _NONE] = pin.name

    def doubts(self, resolved_here: Iterable[str] = (), typed: Collection[str] = ()) -> Approvals:
        """For what is approved, but in neither way. A pin that this machine has just resolved is no stranger's."""
        fresh = set(resolved_here)
        return {
            key: text
            for pin, approvals in self._uses
            if pin.name not in fresh
            and not self._trust.missing(approvals)
            and not any(map(os.path.exists, self._marks(pin, approvals)))
            for sentence in approvals.values()
            for key, text in approval(f"{sentence}, in the version that {self._root} pins").items()
        } | self._new_bounds(typed)

    def _new_bounds(self, typed: Collection[str]) -> Approvals:
        return {
            key: text
            for path, present in self._servers.items()
            if (last := _last_bounds(path))["changes"]
            for bounds, name in present.items()
            if bounds not in last["bounds"] and name not in typed
            for key, text in approval(
                f"make change {last['changes']} to the confinement of `{name}` in {self._root}, leaving: {bounds}"
            ).items()
        }

    def remember(self) -> None:
        for pin, approvals in self._uses:
            for mark in () if self._trust.missing(approvals) else self._marks(pin, approvals):
                if not os.path.exists(mark):
                    os.makedirs(self._folder, exist_ok=True)
                    disk.write(mark, b"")
        for path, present in self._servers.items():
            if (last := _last_bounds(path))["bounds"] != sorted(present):
                os.makedirs(self._folder, exist_ok=True)
                disk.write_json(path, {"version": VERSION, "bounds": sorted(present), "changes": last["changes"] + 1})

    def _marks(self, pin: Pin, approvals: Approvals) -> list[str]:
        content = to_data([pin.hash, pin.npm_packages, pin.pypi_packages, pin.archives, pin.subdir, pin.entrypoint])
        return [f"{self._folder}/{fingerprint([sorted(approvals), one])[:32]}" for one in (self._root, content)]


def _last_bounds(path: str) -> Any:
    """Changes are counted, so that the approval of one does not cover the next."""
    try:
        return disk.read_json(path)
    except FileNotFoundError:
        return {"bounds": [_NONE], "changes": 0}
    except ValueError:
        return {"bounds": [], "changes": 1}
