"""Saying how many files of each changed capability differ."""

from capstore.profiles.change.state import ProjectState
from capstore.profiles.change.summary import source_of
from capstore.profiles.project.generations import active_farm
from capstore.schemas.state import Generation
from capstore.schemas.text import count
from capstore.store.listing import differences
from capstore.store.verify import stored_listing


def count_changed_files(state: ProjectState, generation: Generation) -> None:
    """Put the counts into the notes of a new generation's changes."""
    changed = [change for change in generation["changes"] if change["action"] == "changed"]
    for profile in {change["profile"] for change in changed}:
        old_farm = state.active["farms"].get(profile) or active_farm(state.active)
        old_hashes = _hashes(state, old_farm)
        new_hashes = _hashes(state, generation["farms"][profile])
        for change in changed:
            if change["profile"] != profile:
                continue
            old = stored_listing(state.project.store, old_hashes.get(change["name"]) or "none")
            new = stored_listing(state.project.store, new_hashes.get(change["name"]) or "none")
            if old and new and old != new:
                change["note"] = f"{count(len(differences(old, new)), 'file')} changed"


def _hashes(state: ProjectState, farm: str | None) -> dict[str, str | None]:
    """The members' objects. A part's is its whole plugin, whose own line has the count."""
    return {member["name"]: source_of(member) for member in state.members(farm) if "part_of" not in member}
