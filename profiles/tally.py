"""Saying how many files of each changed capability differ."""

from capstore.profiles.activation import Turn
from capstore.profiles.history import active_farm
from capstore.schemas.state import Generation
from capstore.schemas.text import count
from capstore.store.listing import differences
from capstore.store.verify import stored_listing


def count_changed_files(turn: Turn, target: Generation) -> None:
    changed = [change for change in target["changes"] if change["action"] == "changed"]
    for profile in {change["profile"] for change in changed}:
        farms = turn.active["farms"].get(profile) or active_farm(turn.active), target["farms"][profile]
        sides = [{member["name"]: member["hash"] for member in turn.members(farm)} for farm in farms]
        for change in (change for change in changed if change["profile"] == profile):
            old, new = (stored_listing(turn.project.store, side.get(change["name"]) or "none") for side in sides)
            if old and new and old != new:
                change["note"] = f"{count(len(differences(old, new)), 'file')} changed"
