"""What differs between two generations, as a command reports it."""

from capstore.profiles.change.state import ProjectState
from capstore.profiles.project.generations import active_farm
from capstore.schemas.state import Change, Environment, Member

_SETTINGS = ("kind", "launch", "remote", "variables", "confine", "packages", "path_folders", "copied")


def changes_to(state: ProjectState, target: Environment, profile: str) -> list[Change]:
    """What differs in the active profile, then whatever else differs in the others."""
    old, new = state.active["farms"], target["farms"]
    pairs = {profile: (active_farm(state.active), new.get(profile))}
    if state.active["files"] != target["files"]:
        unfetched = {name for name, farm in (*old.items(), *new.items()) if farm is None}
        for name in sorted((old.keys() | new.keys()) - unfetched - {profile}):
            pairs[name] = (old.get(name), new.get(name))
    changes: dict[tuple[str | None, ...], Change] = {}
    for name, (before, after) in pairs.items():
        if before == after:
            continue
        for change in compare_members(state.members(before), state.members(after), name):
            changes.setdefault((change["name"], change["old"], change["new"]), change)
    return list(changes.values())


def compare_members(old: list[Member], new: list[Member], profile: str) -> list[Change]:
    before, after = {member["name"]: member for member in old}, {member["name"]: member for member in new}
    askers: dict[str, list[str]] = {}
    for member in new:
        for needed in member.get("needs", ()):
            askers.setdefault(needed, []).append(member["name"])
    changes = []
    for name in sorted(before.keys() | after.keys()):
        was, now = before.get(name), after.get(name)
        if now is None:
            label, note = before[name]["label"] or None, _why_present(before[name], [])
            changes.append(Change(action="removed", name=name, profile=profile, old=label, new=None, note=note))
        elif was is None:
            label, note = now["label"] or None, _why_present(now, askers.get(name, []))
            changes.append(Change(action="added", name=name, profile=profile, old=None, new=label, note=note))
        elif was["key"] != now["key"] and (change := _changed(was, now, profile)):
            changes.append(change)
    return changes


def _changed(was: Member, now: Member, profile: str) -> Change | None:
    """How a member has changed. None if the two differ in nothing that a user would notice."""
    old: str | None = was["label"]
    new, note = now["label"], _why_present(now, [])
    if old == new and _has_other_files(was, now):
        old, new = _label_with_hash(was), _label_with_hash(now)
    elif old == new:
        if all(was.get(key) == now.get(key) for key in _SETTINGS):
            return None
        old, note = None, "new settings"
    return Change(action="changed", name=now["name"], profile=profile, old=old, new=new, note=note)


def source_of(member: Member) -> str | None:
    """The address of a member's files. For a plugin's part that is the plugin's, and not the copy made for hosts."""
    if member["hash"] and ("part_of" in member or "native" in member or "is_package" in member):
        return member["objects"][0]
    return member["hash"]


def _has_other_files(was: Member, now: Member) -> bool:
    if source_of(was) != source_of(now):
        return True
    is_derived = source_of(was) != was["hash"] or source_of(now) != now["hash"]
    return not is_derived and was["path"] != now["path"] and was.get("needs") == now.get("needs")


def _label_with_hash(member: Member) -> str:
    digest = source_of(member) or member["key"]
    return f"{member['label']} ({digest[:7]})"


def _why_present(member: Member, askers: list[str]) -> str:
    if askers:
        return f"required by {', '.join(askers)}"
    if "part_of" in member:
        return f"in {member['part_of']}"
    return ""
