"""The parts of a native plugin, each with the name that Claude gives it."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from capstore.resolver.capabilities.finder import marker
from capstore.resolver.capabilities.frontmatter import Document, read_document
from capstore.resolver.capabilities.json_files import real_file
from capstore.resolver.capabilities.mcp_config import read_entry
from capstore.resolver.capabilities.native_plugin import NativePlugin
from capstore.resolver.capabilities.plugin_parts import SUBAGENT, NativePart, new_part, server_parts
from capstore.resolver.capabilities.plugin_servers import USER_SETTING, option_reference
from capstore.resolver.capabilities.rules import read_rule
from capstore.schemas.errors import BadInput
from capstore.schemas.lock import Pin
from capstore.schemas.names import slug
from capstore.schemas.places import SKILL_FILE, hooks_part, option_variable
from capstore.schemas.records import shared_fields
from capstore.schemas.text import MANIFEST_LIMIT
from capstore.store.tree import Tree, join

_CLAUDES_KEYS = ("allowed-tools", "model", "context", "hooks", "disable-model-invocation")
"""Keys of a skill's or command's front matter that other hosts lack."""
_NO_SETTING = re.compile(r"[_$/#]|(cwd|description|note|comment)$")
"""A key of a server's entry that is a remark, or that we have read."""
_SHELL_LINE = re.compile(r"!(?<!\S!)`|```!")
_INSERTION = re.compile(rb"[!@]\{")
_MOST_NAMES = 6


def native_parts(pin: Pin, plugin: NativePlugin, packages: list[Pin]) -> list[NativePart]:
    """All parts that can be read. `packages` are the pins of those servers that are packages."""
    prefix, parts = plugin.name, []
    readers = (_skill, _command, _subagent, _rule)
    for read, places in zip(readers, (plugin.skills, plugin.commands, plugin.agents, plugin.rules), strict=True):
        for name, place in places.items():
            try:
                if part := read(pin, plugin.tree, name, place):
                    parts.append(replace(part, native_name=_full_name(pin, prefix, part.native_name)))
            except BadInput as error:
                plugin.faults.append(error.message)
    options = {option_variable(key): option_reference(key, default or "") for key, default in plugin.options.items()}
    options |= plugin.VARIABLES
    servers = server_parts(pin)
    for package in packages:
        servers.append(
            replace(package, name=package.server_of[1], part_of=(pin.name, ""), native=True, format=pin.format)
        )
    for server in servers:
        stated, left_out = server.name, []
        for name, (entry, where) in plugin.servers.items():
            if slug(name) == server.name:
                stated, left_out = name, read_entry(name, entry, where).left_out
        settings = tuple(f"a server's `{key}`" for key in left_out if not _NO_SETTING.match(key))
        parts.append(_native(server, f"plugin:{prefix}:{stated}", native_only=settings, options=options))
    if pin.handlers:
        hooks = new_part(
            pin, hooks_part(pin.name), "hook", handlers=pin.handlers, confine=pin.confine, writable=pin.writable
        )
        parts.append(_native(hooks, prefix, options=options))
    if pin.format:
        _note_losses(plugin, parts)
    return parts


def _full_name(pin: Pin, prefix: str, name: str) -> str:
    """Other tools put no package's name before that of a command in a subfolder."""
    if pin.format and ":" in name:
        return name
    return f"{prefix}:{name}"


def _note_losses(plugin: NativePlugin, parts: list[NativePart]) -> None:
    """Add to the faults of another tool's package what no host gets of its parts."""
    losses: dict[str, list[str]] = {}
    for part in parts:
        path, lost = join(plugin.folder, part.entrypoint), []
        if part.kind == "mcp-server":
            lost = list(part.native_only)
        elif part.kind == SUBAGENT:
            fields = _document(plugin.tree, path).fields
            lost = [f"a subagent's `{key}`" for key in fields if key not in ("name", "description")]
        elif part.kind == "prompt" and path.endswith(".toml") and _has_insertions(plugin.tree, path):
            lost = ["what `!{…}` runs and `@{…}` reads as a command is loaded, which the model gets as text"]
        for words in lost:
            losses.setdefault(words, []).append(f"`{part.name}`")
    for words, names in losses.items():
        if len(names) > _MOST_NAMES:
            names[_MOST_NAMES:] = [f"and {len(names) - _MOST_NAMES} more"]
        plugin.faults.append(f"{words}: {', '.join(names)}")


def _has_insertions(tree: Tree, path: str) -> bool:
    file = tree.get(path)
    return bool(file and file.size <= MANIFEST_LIMIT and _INSERTION.search(file.read()))


def _skill(pin: Pin, tree: Tree, name: str, folder: str) -> NativePart | None:
    path = marker(tree, folder, ("skill.md",))
    if path is None:
        raise BadInput(f"{join(folder, SKILL_FILE)} is a link")
    document = _document(tree, path)
    own = slug(document.text("name")) or slug(name) or pin.name
    return _native(new_part(pin, own, "skill", subdir=folder), name or own, native_only=_claudes_features(document))


def _command(pin: Pin, tree: Tree, name: str, path: str) -> NativePart | None:
    if os.path.basename(path).lower() == "readme.md":
        return None
    part = new_part(pin, slug(name) or "command", "prompt", entrypoint=os.path.relpath(path, pin.subdir or "."))
    return _native(part, name, native_only=_claudes_features(_document(tree, path)))


def _subagent(pin: Pin, tree: Tree, name: str, path: str) -> NativePart | None:
    if os.path.basename(path).lower() == "readme.md":
        return None
    *folders, stem = name.split(":")
    document = _document(tree, path)
    own = document.text("name") or stem
    if pin.format == "apm":  # Its `name` is a title to show.
        own = stem
    part = new_part(pin, slug(own) or "agent", SUBAGENT, entrypoint=os.path.relpath(path, pin.subdir or "."))
    settings = subagent_settings(document.fields)
    return _native(part, ":".join([*folders, own]), native_only=tuple(f"a subagent's `{key}`" for key in settings))


def subagent_settings(fields: Mapping[str, object]) -> list[str]:
    """The keys by which a subagent chooses its model or limits its tools."""
    return [key for key in ("tools", "disallowedTools", "model") if fields.get(key, "inherit") != "inherit"]


def _rule(pin: Pin, tree: Tree, name: str, path: str) -> NativePart | None:
    """No text calls a rule by its name, so that can always say whose it is."""
    if os.path.basename(path).lower() == "readme.md":
        return None
    read_rule(tree, path)  # It refuses one that is unreadable.
    own = slug(f"{pin.name[:30]}-{name}")
    return _native(new_part(pin, own, "rule", entrypoint=os.path.relpath(path, pin.subdir or ".")), name)


def _native(part: Pin, native_name: str, **fields: Any) -> NativePart:
    return NativePart(**shared_fields(Pin, part), native_name=native_name, **fields)


def _document(tree: Tree, path: str) -> Document:
    file = tree.get(real_file(tree, path) or path)
    if file is None or not file.is_regular:
        raise BadInput(f"{path} is not a file")
    return read_document(file, path)


def _claudes_features(document: Document) -> tuple[str, ...]:
    features = [f"`{key}` in front matter" for key in _CLAUDES_KEYS if document.fields.get(key)]
    if _SHELL_LINE.search(document.body):
        features.append("shell lines that run as a text is loaded")
    if "${CLAUDE_PLUGIN_DATA}" in document.body or USER_SETTING.search(document.body):
        features.append("a plugin's data folder or user settings in a text")
    return tuple(features)
