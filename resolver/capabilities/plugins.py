"""What a lock holds of a plugin, which is a bundle.

A plugin that is not native keeps the first release's reading, so that its lock and its approvals stay as they are.
"""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

from capstore.resolver.capabilities.finder import Found
from capstore.resolver.capabilities.formats.apm import spelled
from capstore.resolver.capabilities.formats.table import FORMATS, read_plugin
from capstore.resolver.capabilities.json_files import as_list, read_json_object
from capstore.resolver.capabilities.mcp_config import read_entry, servers_of
from capstore.resolver.capabilities.native_plugin import (
    LISTED_NAME,
    MANIFESTS,
    is_inside,
    plugin_manifest,
    read_listed_keys,
)
from capstore.resolver.capabilities.plugin_servers import launches_of
from capstore.schemas.errors import BadInput
from capstore.schemas.kinds import Format
from capstore.schemas.launch import Launch
from capstore.schemas.lock import Pin
from capstore.schemas.names import slug
from capstore.schemas.traits import Traits
from capstore.store.tree import Tree, join
from capstore.store.versions import is_range, is_version

_PATH_KEYS = ("skills", "commands", "agents")
BARE_PLUGIN = Traits(kind="bundle", plugin={})


def is_plugin(tree: Tree, folder: str) -> bool:
    return any(tree.get(join(folder, name)) for name in MANIFESTS)


def describe_plugin(tree: Tree, folder: str, listed: Traits) -> Traits:
    """Add what the plugin's own files say to what a marketplace has listed."""
    stated = plugin_manifest(tree, folder)
    own = stated_traits(stated)
    tables = [_object_or_nothing(tree, join(folder, ".mcp.json"))]
    for item in as_list(stated.get("mcpServers")):
        if isinstance(item, dict):
            tables.append(item)
        elif is_inside(item):
            tables.append(_object_or_nothing(tree, join(folder, item)))
    servers: dict[str, Launch] = {}
    for table in tables:
        servers |= _launches(table)
    paths = {}
    for part in (*_PATH_KEYS, "hooks", "lsp"):
        paths[part] = sorted({*(listed.plugin or {}).get(part, ()), *(own.plugin or {}).get(part, ())})
    events = _object_or_nothing(tree, join(folder, "hooks/hooks.json")).get("hooks")
    if isinstance(events, dict):
        paths["hooks"] += sorted(events)
    return replace(
        listed,
        version=listed.version or own.version,
        dependencies=own.dependencies | listed.dependencies,
        plugin={part: tuple(dict.fromkeys(found)) for part, found in paths.items() if found},
        servers=dict(sorted((servers | listed.servers).items())),
    )


def describe_package(tree: Tree, folder: str, form: Format, file: str | None = None) -> Traits:
    """The traits of another tool's package."""
    package = FORMATS[form](tree, folder, file)
    version = stated_traits({"version": package.manifest.get("version")}).version
    return replace(BARE_PLUGIN, format=form, version=version, needs=tuple(map(spelled, package.needs)))


def as_native(pin: Pin, tree: Tree, folder: str) -> Pin:
    """The pin with the servers and handlers that Claude would run. Its other parts are read from its object."""
    plugin = read_plugin(tree, folder, pin, pin.file)
    if LISTED_NAME in read_listed_keys(pin.listing):
        pin = replace(pin, version=plugin.manifest.get("version"))
    paths = {}
    if plugin.rules:  # What hosts' committed configs hold is worked out from the lock alone.
        paths["rules"] = tuple(sorted(os.path.basename(path) for path in plugin.rules.values()))
    return replace(pin, plugin=paths, servers=launches_of(plugin), handlers=plugin.handlers)


def stated_traits(stated: dict[str, Any]) -> Traits:
    """The traits in a plugin's manifest, or in a marketplace's entry."""
    paths = {}
    for part in _PATH_KEYS:
        paths[part] = tuple(sorted(join(path) or "." for path in as_list(stated.get(part)) if is_inside(path)))
    hooks = stated.get("hooks")
    if isinstance(hooks, dict):
        paths["hooks"] = tuple(sorted(map(str, hooks.get("hooks", hooks) or ())))
    else:
        paths["hooks"] = tuple(map(str, as_list(hooks)))
    if isinstance(stated.get("lspServers"), dict):
        paths["lsp"] = tuple(sorted(stated["lspServers"]))
    version = None
    if is_version(str(stated.get("version", ""))):
        version = str(stated["version"])
    servers = {}
    if isinstance(stated.get("mcpServers"), dict):
        servers = _launches(stated["mcpServers"])
    return Traits(
        kind="bundle",
        version=version,
        dependencies=_dependencies(stated),
        plugin={part: found for part, found in paths.items() if found},
        servers=servers,
    )


def has_more_than_skills(tree: Tree, plugin: Found) -> bool:
    """Whether a plugin has parts that every host could take, besides skills and hooks."""
    if plugin.traits.format and not plugin.error:
        package = read_plugin(tree, plugin.folder, plugin.traits)
        return bool(package.commands or package.agents or package.rules or package.servers or package.needs)
    stated = plugin.traits.plugin or {}
    folders = any(tree.children(join(plugin.folder, name)) for name in ("commands", "agents", "bin"))
    return bool(plugin.error or folders or plugin.traits.servers or stated.keys() & {"commands", "agents"})


def _dependencies(stated: dict[str, Any]) -> dict[str, str]:
    dependencies = {}
    for item in as_list(stated.get("dependencies")):
        if not isinstance(item, dict):
            item = {"name": item}
        wanted = "*"
        if is_range(str(item.get("version"))):
            wanted = str(item["version"])
        if "name" in item:
            dependencies[slug(str(item["name"]).partition("@")[0])] = wanted
    return dependencies


def _launches(table: dict[str, Any]) -> dict[str, Launch]:
    """The valid servers of a table. The farm warns of the others."""
    launches = {}
    for name, entry in servers_of(table).items():
        with suppress(BadInput):
            launches[slug(name)] = read_entry(name, entry, "").launch
    return launches


def _object_or_nothing(tree: Tree, path: str) -> dict[str, Any]:
    with suppress(BadInput):
        return read_json_object(tree, path)
    return {}
