"""What would keep the scripts of newly added skills and hooks from working."""

import os
import re
from contextlib import suppress
from typing import Any

from capstore.profiles.change.hidden_programs import hidden_programs
from capstore.profiles.change.plugin_files import (
    COMMAND_LINES,
    hook_scripts,
    line_of,
    lone_texts,
    plugins_files,
    possibly_used,
    shared_scripts,
)
from capstore.profiles.change.state import ProjectState
from capstore.profiles.change.user_only_skills import offered_to_models
from capstore.profiles.health.missing_imports import missing_imports, scripts_of
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.generations import active_farm
from capstore.profiles.wiring.installed_plugins import OUR_MARKETPLACE
from capstore.resolver.capabilities.link_troubles import (
    link_troubles,
    naming_installed_plugins,
    naming_plugin_data,
    searched_skill_folder,
    searching_in_home,
)
from capstore.schemas.events import Events
from capstore.schemas.places import SKILL_FILE
from capstore.schemas.state import Generation, Member
from capstore.schemas.text import count
from capstore.store.objects import Store
from capstore.store.tree import Files


def warn_of_scripts(state: ProjectState, generation: Generation, new_members: list[Member]) -> None:
    store, events, wiring = state.project.store, state.project.events, generation["wiring"]
    has_links = wiring["link_mode"] == "link" and any(HOSTS[name].follows_links for name in wiring["hosts"])
    unseen = {member["key"] for member in new_members if member["kind"] == "skill"}
    plugins = list(plugins_files(store, new_members))
    with_files = [*lone_texts(store, new_members), *shared_scripts(plugins)]
    for farm in filter(None, generation["farms"].values()):
        members = state.members(farm)
        skills = [member for member in members if member["key"] in unseen]
        unseen.difference_update(member["key"] for member in skills)
        scripts = scripts_of(store, skills)
        for message, remedy in missing_imports(store, farm, members, scripts):
            events.warn(f"{message}; {remedy}")
        with_files += scripts
    for member, files in with_files:
        if has_links and member["hash"]:
            for trouble in link_troubles(files):
                events.warn(f'{_called(member)} {trouble}; `link-mode = "copy"` at the top of the manifest avoids that')
    of_plugins = [member for member in new_members if "native" in member]
    _warn_of_searches(events, [*with_files, *hook_scripts(store, of_plugins)], plugins)
    _warn_of_data_folders(events, plugins)
    if hidden := hidden_programs(state.project, active_farm(state.active), active_farm(generation)):
        events.warn(hidden)
    for sentence in offered_to_models(store, new_members, wiring["hosts"]):
        events.warn(sentence)
    if has_links:
        _warn_of_searches_among_links(events, store, new_members)
    for member in new_members:
        if member["hash"] and "copied" not in member and any(map(_copies_own_files, member.get("handlers", ()))):
            events.warn(
                f"`{member['name']}` seems to copy its own files, and those copies will be read-only;"
                f" `capstore add {member.get('part_of', member['name'])} --writable` avoids that"
            )
        if "writes_inside" in member:
            events.warn(
                f"`{member['name']}` seems to write into its own folder in {member['writes_inside']}, which fails in"
                f" the store; `capstore add {member.get('part_of', member['name'])} --writable` runs it from a copy"
            )


def _copies_own_files(handler: dict[str, Any]) -> bool:
    line = line_of(handler)
    return "CLAUDE_PLUGIN_ROOT" in line and bool(re.search(r"(?<![\w./-])cp ", line))


def _warn_of_searches_among_links(events: Events, store: Store, members: list[Member]) -> None:
    searchers: dict[str, set[str]] = {}
    for member in (member for member in members if member["kind"] == "skill"):
        with suppress(OSError), open(f"{store.path(member['path'])}/{SKILL_FILE}", "rb") as file:
            if folder := searched_skill_folder(file.read()):
                searchers.setdefault(folder, set()).add(member["name"])
    for folder, names in sorted(searchers.items()):
        events.warn(
            f"the agent is told to search {folder} by {count(len(names), 'skill')}, such as `{min(names)}`, and a"
            ' search passes over links; `link-mode = "vendor"` at the top of the manifest keeps plain files there'
        )


def _warn_of_searches(events: Events, parts: list[tuple[Member, Files]], plugins: list[tuple[Member, Files]]) -> None:
    """Warn of what expects plugins to be where their host's own installer puts them.

    A plugin with no such part is searched whole, since a file may be run in ways that cannot be traced.
    """
    for host in (host for host in HOSTS.values() if host.plugin_records):
        folder = host.plugin_records.rpartition("~/")[2].replace("}", "")
        native = [(part, files) for part, files in parts if "native" in part]
        found = [(part, path) for part, files in native if (path := searching_in_home(files, folder))]
        named = {part.get("part_of", part["name"]) for part, _ in found}
        for plugin, files in plugins:
            if plugin["name"] not in named and (path := naming_installed_plugins(possibly_used(files))):
                found.append((plugin, path))
        for member, path in found:
            where = "its command" if path == COMMAND_LINES else path
            events.warn(
                f"{_called(member)} seems to look for a plugin's files under ~/{os.path.dirname(folder)} in {where},"
                f" and will not find capstore's; if it means its own, `capstore patch"
                f" {member.get('part_of', member['name'])}` lets you point it to ${{CLAUDE_PLUGIN_ROOT}}"
            )


def _warn_of_data_folders(events: Events, plugins: list[tuple[Member, Files]]) -> None:
    """A command that runs outside a hook is not told of its data folder, so it may go by its usual id."""
    for plugin, files in plugins:
        if "native" in plugin and (path := naming_plugin_data(possibly_used(files))):
            ours = f"{plugin['native'].partition(':')[0]}-{OUR_MARKETPLACE}"
            events.warn(
                f"`{plugin['name']}` spells out a data folder in {path}, and its hooks and servers now use"
                f" plugins/data/{ours}; if they are to share it, name that with `capstore patch {plugin['name']}`"
            )


def _called(member: Member) -> str:
    if "part_of" in member:
        return f"`{member['name']}` of `{member['part_of']}`"
    return f"`{member['name']}`"
