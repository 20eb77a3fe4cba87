"""For `validate`: all that `add` would leave out of a folder's plugins and marketplace, or Claude would refuse."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from capstore.resolver.capabilities.formats.table import read_plugin
from capstore.resolver.capabilities.frontmatter import read_document
from capstore.resolver.capabilities.json_files import read_json_object
from capstore.resolver.capabilities.manifest_rules import fatal_mistakes
from capstore.resolver.capabilities.marketplaces import MARKETPLACE, listings_in, read_listing
from capstore.resolver.capabilities.native_parts import native_parts
from capstore.resolver.capabilities.native_plugin import NativePlugin
from capstore.resolver.capabilities.plugin_finder import find_plugins
from capstore.resolver.capabilities.plugin_servers import launches_of
from capstore.schemas.errors import BadInput
from capstore.schemas.lock import Pin
from capstore.store.tree import join
from capstore.store.trees.folder import FolderTree

_OWN_FILE = re.compile(r'\$\{CLAUDE_PLUGIN_ROOT\}"?/([\w./-]+)(?![\w./*$-])')


class PluginFaults(NamedTuple):
    """Each error and warning is `file:line: cause`."""

    manifests: list[str]
    errors: list[str]
    warnings: list[str]


def plugin_faults(tree: FolderTree) -> PluginFaults:
    faults: dict[str, list[str]] = {}
    warnings: list[str] = []
    if tree.get(MARKETPLACE):
        faults[MARKETPLACE] = _marketplace_faults(tree)
    for found in find_plugins(tree, "", os.path.basename(tree.top)):
        manifest = join(found.folder, NativePlugin.MANIFEST)
        if found.error:
            causes = [found.error.message]
        else:
            plugin = read_plugin(tree, found.folder, found.traits)
            launches_of(plugin)
            native_parts(Pin(name=found.name, subdir=found.folder or None), plugin, [])
            causes = [
                f"{mistake}, or its host loads none of it"
                for mistake in fatal_mistakes(read_json_object(tree, manifest))
            ]
            manifest = join(found.folder, plugin.MANIFEST)
            causes += plugin.all_faults()
            warnings += _unusable_files(plugin, f"{tree.top}/{found.folder}", manifest)
            warnings += _front_matter_faults(plugin)
            if not found.traits.format:
                warnings += plugin.hooks_that_need_capstore()
        if MARKETPLACE in faults and not tree.get(manifest):
            manifest = MARKETPLACE
        faults.setdefault(manifest, []).extend(causes)
    located = [_located(tree, manifest, cause) for manifest, causes in faults.items() for cause in causes]
    return PluginFaults(list(faults), list(dict.fromkeys(located)), warnings)


def _unusable_files(plugin: NativePlugin, plugin_top: str, manifest: str) -> Iterator[str]:
    """Those that its hooks and servers name. That is no error, since a build or a first run may make them."""
    commands = [handler.command or "" for handler in plugin.handlers]
    arguments = [word for handler in plugin.handlers for word in handler.args or ()]
    programs = {start[1] for command in commands if (start := _OWN_FILE.match(command.lstrip('"')))}
    for path in sorted(set(_OWN_FILE.findall("\n".join([*commands, *arguments, json.dumps(plugin.servers)])))):
        where = _place_that_names(plugin, path) or f"{manifest}:1"
        if not os.path.exists(f"{plugin_top}/{path}"):
            yield f"{where}: a hook or server names {path}, which does not exist"
        elif path in programs and not os.access(f"{plugin_top}/{path}", os.X_OK):
            yield f"{where}: a hook runs {path}, which is not executable"


def _place_that_names(plugin: NativePlugin, path: str) -> str | None:
    """The file and line, among the usual files for hooks and servers."""
    for name in (join(plugin.folder, name) for name in plugin.DEFAULT_FILES.values()):
        if (file := plugin.tree.get(name)) and file.is_regular:
            for number, line in enumerate(file.read().splitlines(), 1):
                if path.encode() in line:
                    return f"{name}:{number}"
    return None


def _front_matter_faults(plugin: NativePlugin) -> Iterator[str]:
    """Those of its commands and subagents. Hosts differ in what they still read of such a file."""
    commands = plugin.commands.values()
    for path in (*commands, *plugin.agents.values()):
        file = plugin.tree.get(path)
        if not file or not file.is_regular or not path.endswith(".md") or path.lower().endswith("/readme.md"):
            continue
        with suppress(BadInput):  # A file that cannot be read is among the plugin's faults.
            document = read_document(file, path)
            is_plain_text = not document.fields and not document.body.lstrip().startswith("---")
            if not (is_plain_text and path in commands):
                yield from (f"{path}:{line}: {cause}" for line, cause in document.faults)


def _located(tree: FolderTree, manifest: str, cause: str) -> str:
    """Most causes start with their file. The others are put down to the manifest."""
    start = re.match(r"([^\s:]+)(?::(\d+))?:? ", cause)
    if start and tree.get(start[1]):
        return f"{start[1]}:{start[2] or 1}: {cause[start.end() :]}"
    return f"{manifest}:1: {cause}"


def _marketplace_faults(tree: FolderTree) -> list[str]:
    try:
        listings = listings_in(tree, "")
    except BadInput as error:
        return [error.message]
    faults = []
    for listing in listings:
        try:
            read_listing(tree, listing)
        except BadInput as error:
            faults.append(error.message)
    return faults
