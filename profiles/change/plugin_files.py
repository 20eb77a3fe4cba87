"""What the agent reads or runs of installed plugins, besides the folders of their skills."""

import os
import re
from collections.abc import Iterator

from capstore.schemas.places import SKILL_FILE
from capstore.schemas.state import Member
from capstore.schemas.text import MANIFEST_LIMIT
from capstore.store import disk
from capstore.store.objects import Store
from capstore.store.tree import Files, on_disk, walk

_LOADED = ("skills/", "commands/", "agents/")
_IN_PLUGIN = rb"""(?:CLAUDE_PLUGIN_ROOT|/share/[\w.-]+)\}*"?/([\w./-]*\w)"""


def shared_scripts(store: Store, members: list[Member]) -> Iterator[tuple[Member, Files]]:
    """Each plugin with the scripts outside its skills that the agent runs: its programs, and those its texts name."""
    for member in members:
        links, name = member["links"], member["name"]
        source = links.get(f"plugins/{name}") or links.get(f"share/{name}")
        is_plugin = "part_of" not in member and (member["kind"] == "bundle" or "native" in member)
        if not (source and is_plugin and member["hash"]):
            continue
        files = dict(walk(store.path(source)))
        texts = [file for path, file in files.items() if path.startswith(_LOADED) and path.endswith(".md")]
        named = {path for path in files if path.startswith("bin/")}
        for text in texts:
            if text.is_regular and text.size <= MANIFEST_LIMIT:
                named.update(map(os.fsdecode, re.findall(_IN_PLUGIN, text.read())))
        scripts = [path for path in named & files.keys() if not path.startswith("skills/") and not path.endswith(".md")]
        yield member, {path: files[path] for path in scripts if files[path].is_regular}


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
