"""A plugin is one pin and one object. In a farm, each of its skills, commands, subagents and servers is a member."""

import os
import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from itertools import count as count_from
from typing import Any, cast

from capstore.resolver.capabilities.finder import capability_folders, describe
from capstore.resolver.capabilities.launch import HOOKS
from capstore.schemas.errors import BadInput
from capstore.schemas.launch import Launch
from capstore.schemas.lock import Pin
from capstore.schemas.names import slug
from capstore.schemas.records import shared_fields
from capstore.schemas.source import Source
from capstore.store.tree import Tree, join

SUBAGENT = cast(Any, "subagent")
"""A kind that only a plugin's part can have."""
_SECTIONS = {"skill": "skills", "prompt": "commands", SUBAGENT: "agents", "mcp-server": "servers", "rule": "rules"}


@dataclass(frozen=True, kw_only=True)
class NativePart(Pin):
    """A part of a native plugin. Its last four fields are known only once all parts have their names."""

    native_name: str = ""
    """What Claude calls it."""
    native_only: tuple[str, ...] = ()
    """What of it only Claude takes, in words."""
    options: dict[str, str] = field(default_factory=dict)
    """The variables that hold its plugin's user settings."""
    shown_name: str = ""
    """What other hosts call it. A member's name has to differ from those of other kinds too, and this need not."""
    plugin_path: str = ""
    data_name: str = ""
    references: dict[str, str] = field(default_factory=dict)
    """Other hosts' words for those with which Claude names the plugin's parts."""


def part_id(kind: str, name: str) -> str:
    """How a manifest's `without` names a part."""
    if kind == "hook":
        return HOOKS
    return f"{_SECTIONS[kind]}/{name}"


def native_advice(name: str, source: Source) -> str:
    """How to make a plugin native."""
    words = ["capstore", "add", name, "--kind", "plugin"]
    if source.location:
        words[2] = as_typed(source.location)
    if source.location and source.path and not source.is_folder:
        words += ["--only", source.path]
    return f"`{shlex.join(words)}` makes it native: its hooks then run, and its parts get the plugin's own names"


def as_typed(location: str) -> str:
    """A manifest's location as `add` takes it. A relative path needs its dot, or it would name a repository."""
    if ":" in location or location.startswith((".", "/", "~")) or not os.path.exists(location):
        return location
    return f"./{location}"


def server_parts(plugin: Pin) -> list[Pin]:
    """These come from the lock alone, so that they can be approved before anything is fetched."""
    parts = []
    for name, launch in plugin.servers.items():
        settings = shared_fields(Launch, launch) | {"confine": plugin.confine, "allow_scripts": ()}
        settings["writable"] = launch.writable or plugin.writable
        parts.append(new_part(plugin, name, "mcp-server", **settings))
    return parts


def file_parts(plugin: Pin, tree: Tree, warn: Callable[[str], None]) -> Iterator[Pin]:
    """The skills, commands and subagents of a plugin that is not native."""
    top, stated = plugin.subdir or "", plugin.plugin or {}

    def places(kind: str) -> Iterator[str]:
        for path in stated.get(kind) or [kind]:
            if tree.get(join(top, path)) or tree.children(join(top, path)):
                yield join(top, path)
            elif kind in stated:
                warn(f"it lists {path}, which it does not have")

    folders = {folder for place in places("skills") for folder in capability_folders(tree, place, ("skill.md",))}
    if not folders and tree.get(join(top, "SKILL.md")):
        folders = {top}
    for folder in sorted(folders):
        try:
            if found := describe(tree, folder, plugin.name):
                yield new_part(plugin, found.name, "skill", subdir=folder)
        except BadInput as error:
            warn(error.message)
    for kind in ("prompt", SUBAGENT):
        for place in places(_SECTIONS[kind]):
            for path in sorted(tree.under(place)):
                inner = path[len(place) + 1 :] or os.path.basename(path)
                if inner.lower().endswith(".md") and os.path.basename(inner).lower() != "readme.md":
                    name = slug(inner[:-3]) or _SECTIONS[kind]
                    yield new_part(plugin, name, kind, entrypoint=os.path.relpath(path, top or "."))


def new_part(plugin: Pin, name: str, kind: Any, **changes: Any) -> Pin:
    plain: dict[str, Any] = shared_fields(Launch, Launch())
    plain |= {"plugin": None, "servers": {}, "dependencies": {}, "description": None, "provides": ()}
    plain |= {"handlers": (), "listing": None, "without": (), "file": None}
    return replace(plugin, **plain | changes, name=name, kind=kind, part_of=(plugin.name, plugin.subdir or ""))


def distinct_names(parts: list[Pin], others: list[Pin]) -> list[str]:
    """A member's name for each part.

    A name that several claim goes to none of the parts, so no later plugin can silently take one over. A skill still
    keeps its name against commands, subagents and servers, since other skills refer to it. A native server keeps its
    own against commands and subagents, since those can be shown under another name than their member's.
    No part gets the name of a plugin other than its own, whose member it would replace.
    """
    claims = Counter(pin.name for pin in (*parts, *others))
    of_skills = Counter(pin.name for pin in (*others, *(one for one in parts if one.kind == "skill")))
    of_servers = claims - Counter(pin.name for pin in parts if pin.native and pin.kind in ("prompt", SUBAGENT))
    taken, names = {pin.name for pin in others}, []
    plugins = {pin.part_of[0] for pin in parts}
    for pin in parts:
        rivals, other_plugins = claims, plugins - {pin.part_of[0]}
        if pin.kind == "skill":
            rivals = of_skills
        elif pin.kind == "mcp-server" and pin.native:
            rivals = of_servers
        name = pin.name
        if rivals[name] > 1 and pin.part_of[0] == name:
            name = slug(f"{name}-{pin.kind}")
        elif rivals[name] > 1 or name in other_plugins:
            name = slug(f"{pin.part_of[0][:30]}-{name}")
        numbered = (f"{name[:50]}-{pin.kind}-{number}".removesuffix("-1") for number in count_from(1))
        names.append(next(one for one in chain([name], numbered) if one not in taken and one not in other_plugins))
        taken.add(names[-1])
    return names


def shown_names(parts: list[Pin], names: list[str], others: list[Pin]) -> list[str]:
    """What hosts call each part: its own name unless that clashes for them, and otherwise its member's name.

    Some hosts take commands as skills, so those two share their names. Subagents have names of their own.
    """

    def claim(kind: str, name: str) -> tuple[str, str]:
        if kind in ("prompt", "workflow"):
            return "skill", name
        return kind, name

    claims = Counter(claim(pin.kind, pin.name) for pin in (*parts, *others))
    claims.update(claim(pin.kind, name) for pin, name in zip(parts, names, strict=True) if name != pin.name)
    shown = []
    for pin, name in zip(parts, names, strict=True):
        if pin.native and pin.kind in ("prompt", SUBAGENT) and claims[claim(pin.kind, pin.name)] == 1:
            name = pin.name
        shown.append(name)
    return shown
