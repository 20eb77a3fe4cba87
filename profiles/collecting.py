"""gc: drop the old generations of every project that the store knows, then all that nothing keeps alive."""

import os
import time
from contextlib import suppress
from typing import Any, NamedTuple

from capstore.profiles import history, journal
from capstore.profiles.locating import token_at
from capstore.profiles.project import Project
from capstore.store import disk
from capstore.store.gc import Garbage, sweep
from capstore.store.objects import Store
from capstore.store.roots import Roots, all_roots

KEEP = 10
GRACE = 30 * 24 * 3600
"""How long a project that has vanished, and may only have moved, keeps its roots."""


class Collected(NamedTuple):
    generations: dict[str, list[int]]
    """Those dropped, by project."""
    garbage: list[Garbage]

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"bytes": sum(item["bytes"] for item in self.garbage)}


def collect(
    store: Store, *, keep: int | None = None, older_than: float | None = None, dry_run: bool = False
) -> Collected:
    """A generation goes if it is beyond the last `keep` and older than `older_than` seconds."""
    keep = keep if keep is not None else KEEP if older_than is None else 0
    with store.exclusively():
        # Read everything first: one unreadable root must stop gc before it has deleted anything.
        everyone = [
            (roots, roots.owner()["path"], {n: roots.read(n) for n in roots.numbers()}) for roots in all_roots(store)
        ]
        projects = [project_of(store, roots) for roots, _, _ in everyone]
        expired = [
            _expired(project, keep, older_than or 0) if project else _abandoned(roots, dry_run)
            for project, (roots, _, _) in zip(projects, everyone, strict=True)
        ]
        dropped: dict[str, list[int]] = {}
        for (roots, path, live), project, numbers in zip(everyone, projects, expired, strict=True):
            for number in numbers:
                if roots.release(number, dry_run=dry_run):
                    del live[number]
                    dropped.setdefault(path, []).append(number)
                    if project and not dry_run:
                        for suffix in ("", ".json"):
                            disk.remove(f"{project.state}/generations/{number}{suffix}")
            if not dry_run:
                disk.flush(roots.folder)
                if project is None and not live:
                    disk.rename(roots.folder, disk.beside(roots.folder, disk.random_name()))  # The sweep deletes it.
                elif project and roots.owner()["vanished"]:
                    roots.set_owner({"path": path, "vanished": None})
        return Collected(
            dropped, sweep(store, [root for _, _, live in everyone for root in live.values()], dry_run=dry_run)
        )


def project_of(store: Store, roots: Roots) -> Project | None:
    """The checkout that these roots belong to, if it is still where it was."""
    path = roots.owner()["path"]
    with suppress(OSError):
        if token_at(path) == roots.token and os.path.realpath(path) == path:
            return Project(path, store)
    return None


def _expired(project: Project, keep: int, age: float) -> list[int]:
    if journal.inspect(project)[0] != "Clean":
        return []
    active = history.current_generation(project)
    numbers = history.numbers(project)[1:]
    old = [
        number
        for number in numbers[: max(0, len(numbers) - keep)]
        if number not in (active["number"], active["parent"])
    ]
    return [
        number for number in old if not age or history.read_generation(project, number)["time"] <= time.time() - age
    ]


def _abandoned(roots: Roots, dry_run: bool) -> list[int]:
    owner = roots.owner()
    if owner["vanished"] is None:
        if not dry_run:
            roots.set_owner({"path": owner["path"], "vanished": time.time()})
        return []
    return roots.numbers() if time.time() - owner["vanished"] > GRACE else []
