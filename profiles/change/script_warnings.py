"""What would keep the scripts of newly added skills and hooks from working."""

import os
import re
from collections.abc import Iterator

from capstore.profiles.change.state import ProjectState
from capstore.profiles.health.missing_imports import missing_imports, scripts_of
from capstore.profiles.hosts.table import HOSTS
from capstore.resolver.capabilities.finder import SKILL_FILE
from capstore.resolver.capabilities.link_troubles import link_troubles, searching_in_home
from capstore.schemas.events import Events
from capstore.schemas.settings import Limits
from capstore.schemas.state import Generation, Member
from capstore.schemas.text import MANIFEST_LIMIT
from capstore.store import disk
from capstore.store.objects import Store
from capstore.store.tree import Files, on_disk
from capstore.store.trees.folder import FolderTree

_LOADED = ("skills/", "commands/", "agents/")
_IN_PLUGIN = rb"""(?:CLAUDE_PLUGIN_ROOT|/share/[\w.-]+)\}*"?/([\w./-]*\w)"""


def warn_of_scripts(state: ProjectState, generation: Generation, new_members: list[Member]) -> None:
    store, events, wiring = state.project.store, state.project.events, generation["wiring"]
    has_links = wiring["link_mode"] == "link" and any(HOSTS[name].follows_links for name in wiring["hosts"])
    unseen = {member["key"] for member in new_members if member["kind"] == "skill"}
    with_files = [*_lone_texts_of_plugins(store, new_members), *_shared_scripts_of_plugins(store, new_members)]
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
        if "native" in member:
            _warn_of_searches(events, member, files)
    for member in new_members:
        if "writes_inside" in member:
            events.warn(
                f"`{member['name']}` seems to write into its own folder in {member['writes_inside']}, which fails in"
                f" the store; `capstore add {member.get('part_of', member['name'])} --writable` runs it from a copy"
            )


def _warn_of_searches(events: Events, member: Member, files: Files) -> None:
    """Warn of a plugin's part that expects plugins to be where their host's own installer puts them."""
    for host in HOSTS.values():
        folder = host.plugin_records.rpartition("~/")[2].replace("}", "")
        if folder and (path := searching_in_home(files, folder)):
            events.warn(
                f"{_called(member)} seems to look for a plugin's files under ~/{os.path.dirname(folder)} in {path},"
                f" and will not find capstore's; `capstore patch {member.get('part_of', member['name'])}` can turn"
                " that to ${CLAUDE_PLUGIN_ROOT}"
            )


def _called(member: Member) -> str:
    if "part_of" in member:
        return f"`{member['name']}` of `{member['part_of']}`"
    return f"`{member['name']}`"


def _shared_scripts_of_plugins(store: Store, members: list[Member]) -> Iterator[tuple[Member, Files]]:
    """Each plugin with the scripts outside its skills that the agent runs: its programs, and those its texts name."""
    for member in members:
        links, name = member["links"], member["name"]
        source = links.get(f"plugins/{name}") or links.get(f"share/{name}")
        if not source or not (member["kind"] == "bundle" or "native" in member) or "part_of" in member:
            continue
        files = FolderTree(store.path(source), Limits(), is_object=True).under("")
        texts = [file for path, file in files.items() if path.startswith(_LOADED) and path.endswith(".md")]
        named = {path for path in files if path.startswith("bin/")}
        for text in texts:
            if text.is_regular and text.size <= MANIFEST_LIMIT:
                named.update(map(os.fsdecode, re.findall(_IN_PLUGIN, text.read())))
        scripts = [path for path in named & files.keys() if not path.startswith("skills/") and not path.endswith(".md")]
        yield member, {path: files[path] for path in scripts if files[path].is_regular}


def _lone_texts_of_plugins(store: Store, members: list[Member]) -> Iterator[tuple[Member, Files]]:
    """The parts that are one text. They have no files of their own, but they can use their plugin's."""
    for member in members:
        if "part_of" not in member and "native" not in member:
            continue
        for place, source in member["links"].items():
            path = store.path(source)
            if disk.names_in(path) == [SKILL_FILE]:
                path += f"/{SKILL_FILE}"
            if place.startswith(_LOADED) and os.path.isfile(path):
                name = SKILL_FILE if member["kind"] == "skill" else f"{member['name']}.md"
                yield member, {name: on_disk(path, os.stat(path))}
                break
