"""A native plugin for a host that takes it whole: its own files, with a manifest that runs everything through us.

Through a link, Claude starts only the servers that are written in the manifest itself.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from capstore.profiles.farm.kinds.hook import key_of
from capstore.profiles.farm.member import FarmSettings
from capstore.profiles.hosts.entries import filled
from capstore.profiles.hosts.table import HOSTS
from capstore.resolver.capabilities.finder import marker
from capstore.resolver.capabilities.frontmatter import read_document, render_document
from capstore.resolver.capabilities.json_files import as_list
from capstore.resolver.capabilities.mcp_config import KNOWN_KEYS
from capstore.resolver.capabilities.native_plugin import MANIFESTS, NativePlugin, is_inside
from capstore.resolver.capabilities.plugin_parts import SUBAGENT, NativePart
from capstore.resolver.capabilities.plugin_servers import PLUGIN_ROOT
from capstore.resolver.capabilities.server_settings import accepted_language_server, refused_of_server
from capstore.schemas.hook import Handler
from capstore.schemas.lock import Pin
from capstore.schemas.places import DATA, SKILL_FILE, is_within, option_variable
from capstore.store.tree import LINK, Tree, follow, join

_RUN_FROM_THE_MANIFEST = (".mcp.json", ".lsp.json", "hooks/hooks.json")
_SETTLED_BY_US = ("dependencies", "commands", "defaultEnabled")
"""Keys that the host does not get as they are. Whoever adds a plugin wants it on, whatever its author's default."""
_OPTION = re.compile(r"\$\{(CLAUDE_PLUGIN_OPTION_\w+)(:-[^}]*)?\}")


def native_changes(
    pin: Pin, plugin: NativePlugin, parts: list[NativePart], left_out: list[NativePart], settings: FarmSettings
) -> dict[str, bytes | None]:
    """The files that differ from the plugin's own. None is for one that goes."""
    tree, folder = plugin.tree, plugin.folder
    replaced = {join(folder, name).lower() for name in (*_RUN_FROM_THE_MANIFEST, MANIFESTS[0], ".claude-plugin")}
    changes: dict[str, bytes | None] = {path: None for path in tree.under(folder) if path.lower() in replaced}
    gone = [_main_file(tree, part) for part in left_out if part.kind in ("skill", "prompt", SUBAGENT)]
    changes |= dict.fromkeys([*gone, *_skills_that_go(plugin, settings)])
    if _has_onlookers(settings):
        changes |= _renamed_skills(tree, parts)
    changes |= _top_skill_with_its_folder(plugin, changes)
    manifest = {key: value for key, value in plugin.manifest.items() if key not in _SETTLED_BY_US}
    manifest |= _paths(plugin, gone)
    manifest["name"] = plugin.name
    manifest["hooks"] = _hooks(pin.handlers, settings)
    language_servers = {name: accepted_language_server(entry) for name, entry in plugin.language_servers.items()}
    manifest["lspServers"] = {name: entry for name, entry in language_servers.items() if entry}
    manifest["mcpServers"] = {
        part.native_name.split(":", 2)[2]: _server(part, plugin, settings)
        for part in parts
        if part.kind == "mcp-server"
    }
    manifest = {key: value for key, value in manifest.items() if value != {}}
    changes[join(folder, MANIFESTS[0])] = json.dumps(manifest, indent=2).encode()
    return changes


def refused_by_host(plugin: NativePlugin) -> Iterator[str]:
    """In words: what `native_changes` leaves out, since the host would load none of the plugin with it."""
    for name, (entry, where) in plugin.servers.items():
        for key in refused_of_server(entry):
            yield f"{where}: `{key}` of the server `{name}`, whose value its host refuses"
    for name, entry in plugin.language_servers.items():
        if not (accepted := accepted_language_server(entry)):
            yield f"the language server `{name}`, which has no valid `command` or `extensionToLanguage`"
        elif keys := sorted(entry.keys() - accepted.keys()):
            yield f"`{'`, `'.join(keys)}` of the language server `{name}`, which its host may refuse"


def links_that_leave(plugin: NativePlugin) -> list[str]:
    """The host loads no part from outside a plugin's folder. Its own installer copies what such links lead to."""
    tree = plugin.tree
    links = [path for path, file in sorted(tree.under(plugin.folder).items()) if file.kind == LINK]
    targets = {path: follow(tree.get, path) for path in links}
    return [path for path, target in targets.items() if target is not None and not is_within(target, plugin.folder)]


def _as_named_inside(plugin: NativePlugin, path: str) -> str:
    """A file's path from the plugin's folder. For one that lies outside, that leads through a link."""
    if not is_within(path, plugin.folder):
        for place in links_that_leave(plugin):
            if (target := follow(plugin.tree.get, place)) and is_within(path, target):
                path = place + path.removeprefix(target)
                break
    return os.path.relpath(path, plugin.folder or ".")


def _hooks(handlers: tuple[Handler, ...], settings: FarmSettings) -> dict[str, Any]:
    """The handlers, with `hook-run` around each command. The host still matches, schedules and reads them itself."""
    (host,) = [name for name in settings.hosts if HOSTS[name].takes_plugins]
    events: dict[str, Any] = {}
    for handler in handlers:
        entry = dict(handler.settings)
        if handler.command:
            # The host runs equal commands once, so those that differ only in their matchers get one key.
            first = next(one for one in handlers if replace(one, matcher=handler.matcher) == handler)
            words = [*settings.launcher("hook-run"), host, handler.event, "--only", key_of(first)]
            entry |= {"type": "command", "command": shlex.join(words)}
        events.setdefault(handler.event, []).append(filled(matcher=handler.matcher, hooks=[entry]))
    return events


def _server(part: NativePart, plugin: NativePlugin, settings: FarmSettings) -> dict[str, Any]:
    """A server's entry. The host fills in the user settings and the data folder that it keeps for the plugin."""
    keys = {option_variable(key): key for key in plugin.options}
    stated, _ = plugin.servers.get(part.native_name.split(":", 2)[2], ({}, ""))
    entry = {key: value for key, value in stated.items() if key not in (*KNOWN_KEYS, "cwd", *refused_of_server(stated))}

    def for_host(text: str) -> str:
        return _OPTION.sub(lambda found: f"${{user_config.{keys.get(found[1])}}}", text)

    if part.remote and part.remote.url:
        headers = {name: for_host(value) for name, value in part.remote.headers.items()}
        return entry | filled(type=part.remote.transport, url=for_host(part.remote.url), headers=headers)
    variables = {name: for_host(f"${{{name}}}") for name in (*part.env, *part.optional_env) if name in keys}
    program, *arguments = [*settings.launcher("mcp-run"), part.name]
    return entry | {"command": program, "args": arguments, "env": variables | {DATA[2:-1]: "${CLAUDE_PLUGIN_DATA}"}}


def _paths(plugin: NativePlugin, gone: list[str]) -> dict[str, Any]:
    """The keys that name the plugin's parts, without the paths that lead nowhere: those would fail all of it."""

    def stays(stated: Any) -> bool:
        if not is_inside(stated):
            return False
        path = follow(plugin.tree.get, join(plugin.folder, stated))
        return path is not None and path not in gone and bool(plugin.tree.under(path))

    keys: dict[str, Any] = {}
    for key in ("skills", "commands", "agents"):
        stated = plugin.manifest.get(key)
        if isinstance(stated, dict):
            entries = {name: entry for name, entry in stated.items() if isinstance(entry, dict)}
            keys[key] = {name: entry for name, entry in entries.items() if stays(entry.get("source", "."))}
        elif stated and key == "agents":  # Claude takes only files here.
            files = [_as_named_inside(plugin, path) for path in plugin.agents.values()]
            keys[key] = [f"./{path}" for path in files if stays(path)]
        elif stated:
            keys[key] = [f"./{join(path)}" for path in as_list(stated) if stays(path)]
    return keys


def _has_onlookers(settings: FarmSettings) -> bool:
    """Whether another host reads the folder that plugins are linked into. It takes any skill below that."""
    hosts = [HOSTS[name] for name in settings.hosts]
    folders = {host.project.skills[0] for host in hosts if host.takes_plugins}
    return any(folders.intersection(host.project.skills) for host in hosts if not host.takes_plugins)


def hidden_skills(plugin: NativePlugin, settings: FarmSettings) -> list[str]:
    """The skill files that Claude would not load, and that have to go since another host would."""
    if not _has_onlookers(settings):
        return []
    return sorted(path for path in _stray_skills(plugin) if not _is_in_usual_place(plugin, path))


def _skills_that_go(plugin: NativePlugin, settings: FarmSettings) -> list[str]:
    """The skill files that are no part of the plugin, but that some host would load."""
    if _has_onlookers(settings):
        return _stray_skills(plugin)
    return [path for path in _stray_skills(plugin) if _is_in_usual_place(plugin, path)]


def _is_in_usual_place(plugin: NativePlugin, skill_file: str) -> bool:
    """Whether Claude would load it, although the plugin's marketplace leaves it out."""
    return join(skill_file, "../..") == join(plugin.folder, "skills")


def _stray_skills(plugin: NativePlugin) -> list[str]:
    paths = [path for path in plugin.tree.under(plugin.folder) if os.path.basename(path) == SKILL_FILE]
    return [path for path in paths if not any(is_within(path, folder) for folder in plugin.skills.values())]


def _renamed_skills(tree: Tree, parts: list[NativePart]) -> dict[str, bytes | None]:
    """Skill files with the names that other hosts know them by. Those hosts then see each skill once.

    Claude names a plugin's skill by its folder.
    """
    changes: dict[str, bytes | None] = {}
    for part in parts:
        if part.kind == "skill" and (file := tree.get(path := _main_file(tree, part))):
            document = read_document(file, path)
            if document.fields and document.text("name") != part.name:
                changes[path] = render_document(document.fields | {"name": part.name}, document.body)
    return changes


def top_skill(plugin: NativePlugin) -> bytes | None:
    """The text of a skill at the plugin's top. To the host that is a plain skill, without a plugin's variables."""
    file = plugin.tree.get(join(plugin.folder, SKILL_FILE))
    if plugin.folder in plugin.skills.values() and file and file.is_regular:
        return file.read()
    return None


def _top_skill_with_its_folder(plugin: NativePlugin, changes: dict[str, bytes | None]) -> dict[str, bytes | None]:
    path = join(plugin.folder, SKILL_FILE)
    text = top_skill(plugin)
    if text and path in changes:  # It has been renamed, or left out.
        text = changes[path]
    if not text or PLUGIN_ROOT.encode() not in text:
        return {}
    return {path: text.replace(PLUGIN_ROOT.encode(), b"${CLAUDE_SKILL_DIR}")}


def _main_file(tree: Tree, part: NativePart) -> str:
    return (
        join(part.subdir, part.entrypoint) if part.entrypoint else marker(tree, part.subdir or "", ("skill.md",)) or ""
    )
