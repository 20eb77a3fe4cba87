"""Looking at the disk, once, for all that the planner needs to know."""

import os
from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import NamedTuple

from capstore.profiles.project.project import Project
from capstore.profiles.wiring.managed_paths import ManagedPaths
from capstore.profiles.wiring.places import Layout
from capstore.schemas.places import STATE_FOLDER, VENDOR_INDEX, is_farm_link
from capstore.schemas.state import Copy, Receipts
from capstore.schemas.text import read_text
from capstore.store import disk


class Goal(NamedTuple):
    """What the planner is to reach, and what it may do to get there."""

    layout: Layout
    since: int
    """A rollback to this generation, or to an older one, restores the backups that this change makes."""
    may_back_up: bool = False
    relocations: Mapping[str, str | None] = MappingProxyType({})
    """The user's folders that an import takes over, each with its new place, or None for the backup."""
    is_edit: bool = False
    """Whether the change edits the manifest. Files and entries that equal ours are then not from a teammate's capstore
    but the user's own, and a rollback gives them back."""
    left_alone: Collection[str] = ()
    """Config files that are not to be edited."""
    returning_to: int | None = None
    """For a rollback: its generation."""
    keeps_other_files: bool = False
    """Whether `may_back_up` is only for config entries, links and the `relocations`."""


class Observed(NamedTuple):
    """The disk as it is. Places are relative to the project."""

    owned: Receipts
    """The receipts, less the places that capstore does not manage and the backups that are not due to return."""
    link_starts: dict[str, str]
    """For each folder of links: how a link in it starts if it is ours."""
    entries: dict[str, dict[str, str | None]]
    """For each folder of links: its names, each with its target if it is a link."""
    digests: dict[str, str | None]
    """Of what is at each copy's place."""
    wanted_digests: dict[str, str | None]
    texts: dict[str, str | None]
    """Of config files, and of their backups."""
    folders: set[str]
    existing: set[str]
    """With `folders`: of the places on the way to all those, the ones that are something else than a folder."""
    husks: set[str]
    """Folders in the places of links that hold only litter, as git leaves one whose files a pull has deleted."""
    stranded: set[str]
    """Links of ours that lead nowhere, since their folder has been moved."""


def observe(project: Project, goal: Goal, receipts: Receipts) -> Observed:
    layout, owned = goal.layout, _owned(project, goal, receipts)
    observed = Observed(owned, {}, {}, {}, {}, {}, set(), set(), set(), set())
    # Our links outlive their receipts if .capstore or the store is lost, and still have to make way for copies.
    still_linked = [place for place in layout.copies if is_farm_link(disk.link_target(project.path(place)))]
    for folder in {*layout.links, *owned["links"], *map(os.path.dirname, still_linked)}:
        path = project.path(folder)
        observed.link_starts[folder] = os.path.relpath(project.current, path) + "/"
        observed.entries[folder] = {name: disk.link_target(f"{path}/{name}") for name in disk.names_in(path)}
        for name, target in observed.entries[folder].items():
            if target is None and name in layout.links.get(folder, ()) and _holds_only_litter(f"{path}/{name}"):
                observed.husks.add(f"{folder}/{name}")
            elif target and not target.startswith(observed.link_starts[folder]) and _is_stranded(project, path, target):
                observed.stranded.add(f"{folder}/{name}")
    if layout.copies or owned["copies"]:
        _observe_copies(project, goal, receipts, observed)
    entry_backups = [backup for backup in owned["backups"] if "config" in backup]
    configs = {*layout.configs, *owned["configs"], *(backup["path"] for backup in entry_backups)}
    for place in sorted({*configs, *(backup["saved"] for backup in entry_backups)}):
        observed.texts[place] = read_text(project.path(place))
    if layout.vendored or owned["copies"]:
        observed.texts[VENDOR_INDEX] = read_text(project.path(VENDOR_INDEX))
        configs.add(VENDOR_INDEX)
    files = [*layout.copies, *configs, *filter(None, goal.relocations.values())]
    for folder in {*observed.entries, *map(os.path.dirname, files)}:
        _observe_way_to(project, folder, observed)
    observed.existing.update(one["path"] for one in owned["backups"] if os.path.lexists(project.path(one["path"])))
    return observed


def is_copy_of(receipt: Copy | None, source: str) -> bool:
    """Whether a copy was made from this very source. An editable folder may have changed since."""
    return receipt is not None and receipt["source"] == source and not source.startswith("/")


def _owned(project: Project, goal: Goal, receipts: Receipts) -> Receipts:
    allows = ManagedPaths(project).allows
    owned = receipts.copy()
    owned["links"] = list(filter(allows, receipts["links"]))
    owned["folders"] = list(filter(allows, receipts["folders"]))
    owned["configs"] = {place: config for place, config in receipts["configs"].items() if allows(place)}
    owned["copies"] = {
        place: copy for place, copy in receipts["copies"].items() if place in goal.layout.copies or allows(place)
    }
    owned["backups"] = []
    if goal.returning_to is None:
        return owned
    for backup in receipts["backups"]:
        is_due = backup["since"] >= goal.returning_to
        if "config" in backup and os.path.islink(project.path(backup["path"])):
            continue  # `follow_moves` has not followed that link.
        if is_due and allows(backup["path"]) and os.path.lexists(project.path(backup["saved"])):
            owned["backups"].append(backup)
    return owned


def _observe_copies(project: Project, goal: Goal, receipts: Receipts, observed: Observed) -> None:
    from capstore.profiles.transaction.copies import digest_at  # noqa: PLC0415 - most projects have only links

    def digest_of_copy(place: str) -> str | None:
        """A link of ours is no copy, and will be out of the way. A pull may bring one where git tracked the copy."""
        path = project.path(place)
        if is_farm_link(disk.link_target(path)):
            return None
        return digest_at(path)

    for place in observed.owned["copies"].keys() - goal.layout.copies.keys():
        observed.digests[place] = digest_of_copy(place)
    for place, source in goal.layout.copies.items():
        if is_copy_of(receipts["copies"].get(place), source):
            observed.wanted_digests[place] = receipts["copies"][place]["digest"]
        else:
            observed.wanted_digests[place] = digest_at(project.store.path(source), as_copied=True)
        if place in goal.relocations:
            observed.digests[place] = None  # It will be out of the way.
        else:
            observed.digests[place] = digest_of_copy(place)


def _observe_way_to(project: Project, folder: str, observed: Observed) -> None:
    while not os.path.isdir(project.path(folder)):
        if os.path.lexists(project.path(folder)):
            observed.existing.add(folder)
        folder = os.path.dirname(folder)
    observed.folders.add(folder)


def _is_stranded(project: Project, folder: str, target: str) -> bool:
    """Whether a link differs from ours only in how far it goes up, and finds no active generation there."""
    way, current, _ = target.partition(f"{STATE_FOLDER}/current/")
    way_down = os.path.join("/", *(step for step in way.split("/") if step != ".."))
    leads_to_ours = f"{project.root}/".endswith(f"{way_down.rstrip('/')}/")
    return bool(current) and leads_to_ours and not os.path.lexists(os.path.join(folder, way, current.rstrip("/")))


def _holds_only_litter(path: str) -> bool:
    from capstore.profiles.transaction.copies import holds_only_litter  # noqa: PLC0415 - few places are taken

    return holds_only_litter(path)
