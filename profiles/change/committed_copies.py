"""Copies that have become the repository's own: git has put a committed file or folder where one of ours was."""

import os
from collections.abc import Collection

from capstore.profiles.project.project import Project
from capstore.profiles.project.receipts import vendored_digests
from capstore.profiles.transaction.observe import Goal
from capstore.profiles.wiring.hooks import AUTO_SYNC_SCRIPT
from capstore.schemas.places import VENDOR_INDEX
from capstore.schemas.state import Receipts
from capstore.schemas.text import read_text
from capstore.store.origins import holding_tracked


def committed_copies(project: Project, places: Collection[str]) -> list[str]:
    """Those of our copies' places that git tracks, although capstore has not asked for them to be committed."""
    if project.is_global:
        return []
    vendored = vendored_digests(read_text(project.path(VENDOR_INDEX)))
    private = [place for place in places if place not in vendored and os.path.basename(place) != AUTO_SYNC_SCRIPT]
    return holding_tracked(project.root, sorted(place for place in private if os.path.lexists(project.path(place))))


def without_committed_copies(project: Project, receipts: Receipts, goal: Goal) -> Receipts:
    """Give up those that a change would delete, or that an import takes. Equal bytes do not make them ours."""
    retired = set()
    for place in receipts["copies"]:
        folder, name = os.path.split(place)
        if place not in goal.layout.copies and name not in goal.layout.links.get(folder, ()):
            retired.add(place)
    if goal.returning_to is not None:  # The committed files are in a backup, which needs their place.
        retired -= {backup["path"] for backup in receipts["backups"] if backup["since"] >= goal.returning_to}
    staying = committed_copies(project, retired.difference(goal.relocations))
    for place in staying:
        project.events.warn(f"{place} stays as the repository's own, since git tracks it")
    given_up = {*staying, *goal.relocations}
    return receipts | {"copies": {place: copy for place, copy in receipts["copies"].items() if place not in given_up}}
