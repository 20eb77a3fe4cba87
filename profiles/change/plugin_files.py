"""What the agent reads or runs of installed plugins, besides the folders of their skills."""

import os
import re
from collections.abc import Iterator
from typing import Any

from capstore.resolver.capabilities.own_packages import without_samples
from capstore.resolver.capabilities.script_imports import is_test
from capstore.schemas.places import SKILL_FILE
from capstore.schemas.state import Member
from capstore.schemas.text import MANIFEST_LIMIT
from capstore.store import disk
from capstore.store.objects import Store
from capstore.store.tree import Files, join, literal, on_disk, walk

COMMAND_LINES = "/command lines.sh"
"""What stands for hooks' own commands among a plugin's files."""
_LOADED = ("skills/", "commands/", "agents/")
_IN_PLUGIN = rb"""(?:CLAUDE_PLUGIN_ROOT|/share/[\w.-]+)\}*"?/([\w./-]*\w)"""
_SCRIPT = rb"(?<![\w./-])[\w./-]{1,200}\.(?:sh|py|[cm]?[jt]s)\b"


def plugins_files(store: Store, members: list[Member]) -> Iterator[tuple[Member, Files]]:
    """Each plugin with all of its files."""
    for member in members:
        links, name = member["links"], member["name"]
        source = links.get(f"plugins/{name}") or links.get(f"share/{name}")
        is_plugin = "part_of" not in member and (member["kind"] == "bundle" or "native" in member)
        if source and is_plugin and member["hash"]:
            yield member, {path: file for path, file in walk(store.path(source)) if file.is_regular}


def possibly_used(files: Files) -> Files:
    """All of a plugin's files but its tests, its examples and the prose that no host loads."""
    return {
        path: file
        for path, file in without_samples(files).items()
        if not is_test(path) and (path.startswith(_LOADED) or not path.endswith(".md"))
    }


def shared_scripts(plugins: list[tuple[Member, Files]]) -> Iterator[tuple[Member, Files]]:
    """Each plugin with the scripts outside its skills that the agent runs: its programs, and those it is led to."""
    for member, files in plugins:
        texts = [path for path in files if path.startswith(_LOADED) and path.endswith(".md")]
        reached = _reached_from(files, [*texts, *(path for path in files if path.startswith("bin/"))])
        scripts = [path for path in reached if not path.startswith("skills/") and not path.endswith(".md")]
        yield member, {path: files[path] for path in scripts}


def hook_scripts(store: Store, members: list[Member]) -> Iterator[tuple[Member, Files]]:
    """Each member's hooks, with their command lines and the scripts that those lead to."""
    for member in members:
        if member.get("handlers") and member["hash"]:
            lines = map(line_of, member["handlers"])
            files = {path: file for path, file in walk(store.path(member["path"])) if file.is_regular}
            files[COMMAND_LINES] = literal("\n".join(lines).encode())
            yield member, {path: files[path] for path in _reached_from(files, [COMMAND_LINES])}


def line_of(handler: dict[str, Any]) -> str:
    return " ".join([handler.get("command", ""), *handler.get("args", ())])


def _reached_from(files: Files, starts: list[str]) -> set[str]:
    """These files, the scripts that they name, and so on. A name may be from the plugin's top or from the file."""
    reached, waiting = set(starts), list(starts)
    while waiting:
        path = waiting.pop()
        if files[path].size > MANIFEST_LIMIT:
            continue
        text = files[path].read()
        named = {os.fsdecode(name) for name in re.findall(_IN_PLUGIN, text)}
        for mention in map(os.fsdecode, set(re.findall(_SCRIPT, text))):
            steps = mention.split("/")
            for end in ("/".join(steps[start:]) for start in range(len(steps))):  # Its start may be a variable.
                named.update((end, join(path, "..", end)))
        new = named.intersection(files) - reached
        reached |= new
        waiting += [path for path in new if not path.endswith(".md")]
    return reached


def lone_texts(store: Store, members: list[Member]) -> Iterator[tuple[Member, Files]]:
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
