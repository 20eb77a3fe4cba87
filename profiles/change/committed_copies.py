"""Copies that have become the repository's own: git has put a committed file or folder where one of ours was."""

import os
import re
from collections.abc import Collection

from capstore.profiles.change.state import ProjectState
from capstore.profiles.project.receipts import vendored_digests
from capstore.profiles.transaction.observe import Goal
from capstore.schemas.places import VENDOR_INDEX
from capstore.schemas.state import Receipts
from capstore.schemas.text import read_text


def committed_copies(state: ProjectState, places: Collection[str]) -> list[str]:
    """Those of our copies' places that git tracks, and that neither the team's lock nor its vendored files have."""
    project = state.project
    if project.is_global or not places:
        return []
    vendored, names = vendored_digests(read_text(project.path(VENDOR_INDEX))), _names_outside_the_lock(state)
    suspects = [place for place in places if place not in vendored and os.path.basename(place) in names]
    if not suspects:
        return []
    from capstore.store.origins import holding_tracked  # noqa: PLC0415 - it asks git, which is slow

    return holding_tracked(project.root, sorted(place for place in suspects if os.path.lexists(project.path(place))))


def without_committed_copies(state: ProjectState, goal: Goal) -> Receipts:
    """The receipts, less those that a change would delete or an import takes. Equal bytes do not make them ours."""
    receipts = state.receipts
    retired = set()
    for place in receipts["copies"]:
        folder, name = os.path.split(place)
        if place not in goal.layout.copies and name not in goal.layout.links.get(folder, ()):
            retired.add(place)
    if goal.returning_to is not None:  # The committed files are in a backup, which needs their place.
        retired -= {backup["path"] for backup in receipts["backups"] if backup["since"] >= goal.returning_to}
    staying = committed_copies(state, retired.difference(goal.relocations))
    for place in staying:
        state.project.events.warn(f"{place} stays as the repository's own, since git tracks it")
    given_up = {*staying, *goal.relocations}
    return receipts | {"copies": {place: copy for place, copy in receipts["copies"].items() if place not in given_up}}


def _names_outside_the_lock(state: ProjectState) -> set[str]:
    """The file names of the installed members that are personal, or that a pull or checkout has taken away."""
    locked = set(re.findall(r'(?m)^name = "(.*)"', state.texts.lock or ""))
    names: set[str] = set()
    for farm in state.installed_farms().values():
        for member in state.members(farm):
            if member.get("part_of", member["name"]) not in locked and "inherited_from" not in member:
                names.update(map(os.path.basename, member["links"]))
    return names
