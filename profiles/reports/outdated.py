"""`outdated`: what `update` would move, and what it would if that were not held."""

from typing import Any

from capstore.profiles.actions.update import follow_moves, lock_update
from capstore.profiles.change.files import read_files
from capstore.profiles.change.sources import open_sources
from capstore.profiles.change.state import looking
from capstore.profiles.project.project import Options, Project
from capstore.profiles.reports.diff import compare_pins, pins_by_name
from capstore.profiles.reports.differences import Difference
from capstore.resolver.locking.locker import Update


def outdated(project: Project, options: Options) -> list[dict[str, Any]]:
    everything = Update(everything=True, ignores_holds=True)
    with looking(project, options) as state:
        old = read_files(state)
        with open_sources(state, old.manifest) as pinner:
            files, moved = follow_moves(state, pinner, old, everything)
            locked = lock_update(state, pinner, files, everything)
            before, after = pins_by_name(old.lock, None), pins_by_name(locked.files.lock, None)
            found = compare_pins(state, pinner, old.manifest, before, after)
    rows = [(one["name"], one["old"], one["new"], len(one["files"])) for one in found]
    labels = {pin.name: pin.label for pin in old.lock.capabilities.values()}
    rows += [(name, labels[name], None, 0) for name in locked.gone]
    packages = {one["name"]: _new_packages(one) for one in found if one["old"] == one["new"]}
    listed = []
    for title, was, now, changed in sorted(rows):
        name = title.partition(" ")[0]
        row: dict[str, Any] = {"name": title, "current": was, "latest": now, "files": changed}
        row["on_hold"] = name in old.manifest.hold
        if name in locked.gone and locked.gone[name].code == "patch-failed":
            row["latest"], row["patch_fails"] = "newer", True
        if was == now:
            locked_hash, latest_hash = before[title].hash, after[title].hash
            if locked_hash and latest_hash and locked_hash != latest_hash:
                row["hashes"] = [locked_hash, latest_hash]
        if packages.get(title):
            row["packages"] = packages[title]
        if name in moved:
            row["moved_to"] = moved[name]
        listed.append(row)
    return listed


def _new_packages(difference: Difference) -> list[str]:
    flags = [flag for flag in difference["flags"] if flag.startswith("new package: ")]
    return [flag.split()[2] for flag in flags]
