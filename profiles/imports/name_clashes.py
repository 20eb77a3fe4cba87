"""Names that `import` cannot take, because something else of the user's would have to make way, or stop applying."""

import os
from collections.abc import Collection, Mapping

from capstore.profiles.hosts.host import expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.imports.imported import Imported, usable_name
from capstore.profiles.imports.old_names import file_that_uses, old_names
from capstore.profiles.project.project import Project
from capstore.profiles.transaction.copies import digest_at, holds_only_litter
from capstore.profiles.wiring.installed_plugins import ENABLED
from capstore.profiles.wiring.name_overlaps import commands_that_skills_hide
from capstore.profiles.wiring.places import scope_of
from capstore.schemas.places import is_farm_link
from capstore.store import disk


def name_clashes(imported: Imported, places: Mapping[str, list[str]], folders: Collection[str]) -> dict[str, str]:
    """The reason for each. `places` has those of the installed skills by name, and `folders` are the hosts'."""
    plugins = {usable_name(name) for name, entry in imported.replaced if entry.key[0] == ENABLED}
    kinds: dict[str, str | None] = {pin.name: pin.kind for pin in imported.files.lock.capabilities.values()}
    kinds |= {name: request.kind for name, request in imported.requests.items()}
    commands = {host.name: commands_that_skills_hide(imported.project, host) for host in HOSTS.values()}
    reasons = {}
    for name in sorted({*places, *plugins}):
        own = places.get(name, [])
        in_the_way = [
            place for folder in folders if _is_taken(imported, place := f"{folder}/{name}") and place not in own
        ]
        if own and name in plugins:
            reasons[name] = "a plugin has its name; rename the skill"
        elif own and kinds.get(name) not in (None, "skill", "bundle"):
            reasons[name] = f"its name is also that of the {kinds[name]} `{name}`; rename one"
        elif in_the_way:
            reasons[name] = f"it would take the place of {in_the_way[0]}; rename one"
        elif command := _newly_hidden_command(imported, commands, name, own):
            reasons[name] = f"it would be run in place of {command}; rename one"
        elif use := _use_of_old_name(imported.project, name, own):
            reasons[name] = f"{use} would no longer apply to it; call it `{name}` there, and in its folder and `name`"
        elif name not in imported.requests and _differ(imported, own):
            reasons[name] = f"{' and '.join(own)} have one name and different files; rename one, or make them equal"
    return reasons


def _is_taken(imported: Imported, place: str) -> bool:
    path = imported.project.path(place)
    if not os.path.exists(path) or is_farm_link(disk.link_target(path)) or place in imported.state.receipts["copies"]:
        return False
    return not holds_only_litter(path)


def _newly_hidden_command(
    imported: Imported, commands: Mapping[str, Mapping[str, str]], name: str, places: list[str]
) -> str | None:
    project = imported.project
    if not places:
        return None
    for host_name, hidden in commands.items():
        if name not in hidden:
            continue
        skills = project.place(expand_place(scope_of(project, HOSTS[host_name]).skills[0]))
        if f"{skills}/{name}" not in places:  # A skill that is there already hides the command today.
            return hidden[name]
    return None


def _use_of_old_name(project: Project, name: str, places: list[str]) -> str | None:
    for old in dict.fromkeys(old for place in places for old in old_names(project, name, place)):
        if path := file_that_uses(project, old):
            return f"what {path} says of `{old}`"
    return None


def _differ(imported: Imported, places: list[str]) -> bool:
    return len(places) > 1 and len({digest_at(imported.project.path(place), as_copied=True) for place in places}) > 1
