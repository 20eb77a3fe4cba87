"""What would keep the scripts of newly added skills and hooks from working."""

import os
from collections.abc import Iterable, Iterator

from capstore.profiles.change.state import ProjectState
from capstore.profiles.health.missing_imports import missing_imports, scripts_of
from capstore.profiles.hosts.table import HOSTS
from capstore.resolver.capabilities.finder import SKILL_FILE
from capstore.resolver.capabilities.link_troubles import link_troubles
from capstore.schemas.events import Events
from capstore.schemas.state import Generation, Member
from capstore.store import disk
from capstore.store.objects import Store
from capstore.store.tree import Files, on_disk


def warn_of_scripts(state: ProjectState, generation: Generation, new_members: list[Member]) -> None:
    store, events, wiring = state.project.store, state.project.events, generation["wiring"]
    has_links = wiring["link_mode"] == "link" and any(HOSTS[name].follows_links for name in wiring["hosts"])
    unseen = {member["key"] for member in new_members if member["kind"] == "skill"}
    for farm in filter(None, generation["farms"].values()):
        members = state.members(farm)
        skills = [member for member in members if member["key"] in unseen]
        unseen.difference_update(member["key"] for member in skills)
        scripts = scripts_of(store, skills)
        for message, remedy in missing_imports(store, farm, members, scripts):
            events.warn(f"{message}; {remedy}")
        if has_links:
            _warn_of_link_troubles(events, scripts)
    if has_links:
        _warn_of_link_troubles(events, _lone_texts_of_plugins(store, new_members))
    for member in new_members:
        if "writes_inside" in member:
            events.warn(
                f"`{member['name']}` seems to write into its own folder in {member['writes_inside']}, which fails in"
                f" the store; `capstore add {member.get('part_of', member['name'])} --writable` runs it from a copy"
            )


def _warn_of_link_troubles(events: Events, members_files: Iterable[tuple[Member, Files]]) -> None:
    for member, files in members_files:
        is_in_store = bool(member["hash"])
        for trouble in link_troubles(files) if is_in_store else ():
            events.warn(f'`{member["name"]}` {trouble}; `link-mode = "copy"` at the top of the manifest avoids that')


def _lone_texts_of_plugins(store: Store, members: list[Member]) -> Iterator[tuple[Member, Files]]:
    """The parts that are one text. They have no files of their own, but they can use their plugin's."""
    for member in members:
        if "part_of" not in member and "native" not in member:
            continue
        for place, source in member["links"].items():
            path = store.path(source)
            if disk.names_in(path) == [SKILL_FILE]:
                path += f"/{SKILL_FILE}"
            if place.startswith(("skills/", "commands/", "agents/")) and os.path.isfile(path):
                name = SKILL_FILE if member["kind"] == "skill" else f"{member['name']}.md"
                yield member, {name: on_disk(path, os.stat(path))}
                break
