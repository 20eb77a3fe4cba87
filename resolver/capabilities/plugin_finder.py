"""Finding the plugins in a tree: those that its marketplace lists, and those that have a manifest."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from capstore.resolver.capabilities.finder import Found, capability_folders
from capstore.resolver.capabilities.formats.table import FORMATS, formats_of, read_plugin
from capstore.resolver.capabilities.json_files import read_json_object
from capstore.resolver.capabilities.marketplaces import (
    MarketEntry,
    folder_of,
    listed_keys_for,
    listings_around,
    read_listing,
)
from capstore.resolver.capabilities.native_plugin import NativePlugin, plugin_manifest
from capstore.resolver.capabilities.plugins import BARE_PLUGIN, describe_package, describe_plugin, is_plugin
from capstore.resolver.capabilities.references import plugin_root
from capstore.schemas.errors import BadInput
from capstore.schemas.kinds import Format
from capstore.schemas.names import slug
from capstore.schemas.places import is_within
from capstore.store.tree import Tree, join


def find_plugins(tree: Tree, top: str, default_name: str) -> list[Found]:
    """Every plugin below `top`, once each. Broken ones carry their error."""
    plugins: dict[str, Found] = {}
    listings = []
    with suppress(BadInput):  # Its plugins may still have manifests.
        listings = listings_around(tree, top)
    for listing in listings:
        if listing.is_local and (found := _listed(tree, listing)) and is_within(found.folder, top):
            plugins.setdefault(found.name, found)
    listed = {found.folder for found in plugins.values()}
    holders = [holder for holder in capability_folders(tree, top, ("plugin.json",)) if holder.endswith("-plugin")]
    folders = {join(holder, "..") for holder in holders} - listed
    folders |= _package_folders(tree, top) - listed
    for folder in sorted(folders, key=lambda folder: (folder.count("/"), folder)):
        if found := _with_manifest(tree, folder, default_name):
            if found.name in plugins:
                name = slug(folder) or slug(f"{found.name}-{found.traits.format or 'plugin'}")
                found = replace(found, name=name, own_name=found.name)
            plugins[found.name] = found
    return sorted(plugins.values(), key=lambda found: (found.folder, found.name))


def plugin_around(tree: Tree, folder: str) -> NativePlugin | None:
    """The plugin that has the skill in a folder."""
    for above in (join(folder, "../.."), join(folder, "../../.."), folder):
        found = not above.startswith("..") and _with_manifest(tree, above, "")
        if found and found.traits.format and not found.error:
            package = read_plugin(tree, above, found.traits)
            if folder in package.skills.values():
                return package
    root = plugin_root(tree, folder)
    if root is None:
        return None
    for candidate in dict.fromkeys([join(folder, "../.."), root]):
        with suppress(BadInput):
            plugin = _plugin_at(tree, candidate, root)
            if plugin and folder in plugin.skills.values():
                return plugin
    return None


@lru_cache(maxsize=2)  # Each of a plugin's skills asks in turn, and each reading looks at all of them.
def _plugin_at(tree: Tree, folder: str, root: str) -> NativePlugin | None:
    is_listed = any(one.is_local and folder_of(tree, one) == folder for one in listings_around(tree, root))
    if is_listed or is_plugin(tree, folder):
        return NativePlugin(tree, folder, listed_keys_for(tree, folder, ""))
    return None


def _listed(tree: Tree, listing: MarketEntry) -> Found | None:
    try:
        folder = folder_of(tree, listing)
    except BadInput:  # `offer` tells of the entries that are not taken.
        return None
    try:
        _, _, traits = read_listing(tree, listing)
    except BadInput as error:
        return Found(folder, listing.name, BARE_PLUGIN, error=error)
    stated = str(read_json_object(tree, join(folder, NativePlugin.MANIFEST)).get("name", ""))
    name = listing.name
    if folder != listing.top or not traits.listing:
        name = slug(stated) or name
    return Found(folder, name, traits, f"(plugin) {listing.entry.get('description', '')}")


def _package_folders(tree: Tree, top: str) -> set[str]:
    """The folders that may be other tools' packages. Below the top, one without parts is only some project."""
    folders = {top}
    for folder in capability_folders(tree, top, tuple(reader.MANIFEST for reader in FORMATS.values())):
        is_installed_copy = any(step.startswith(".") or step == "apm_modules" for step in folder[len(top) :].split("/"))
        if not is_installed_copy and any(_size(tree, folder, form) for form in formats_of(tree, folder)):
            folders.add(folder)
    return folders


def _with_manifest(tree: Tree, folder: str, default_name: str) -> Found | None:
    """The folder as Claude's plugin or, if it is none, in that of its formats which has the most parts."""
    if tree.get(join(folder, NativePlugin.MANIFEST)):
        return _unlisted(tree, folder, default_name)
    formats = formats_of(tree, folder)
    if not formats:
        return None
    form = max(formats, key=lambda form: _size(tree, folder, form))
    name = slug(folder.rpartition("/")[2] or default_name)
    try:
        stated, traits = FORMATS[form](tree, folder).manifest, describe_package(tree, folder, form)
    except BadInput as error:
        return Found(folder, name, BARE_PLUGIN, error=error)
    return Found(folder, slug(str(stated.get("name", ""))) or name, traits, f"({form}) {stated.get('description', '')}")


def _size(tree: Tree, folder: str, form: Format) -> int:
    try:
        package = FORMATS[form](tree, folder)
    except BadInput:
        return -1
    texts = (package.skills, package.commands, package.agents, package.rules)
    return sum(map(len, texts)) + len(package.servers) + len(package.handlers)


def _unlisted(tree: Tree, folder: str, default_name: str) -> Found:
    name = slug(folder.rpartition("/")[2] or default_name)
    try:
        stated, traits = plugin_manifest(tree, folder), describe_plugin(tree, folder, BARE_PLUGIN)
    except BadInput as error:
        return Found(folder, name, BARE_PLUGIN, error=error)
    return Found(folder, slug(str(stated.get("name", ""))) or name, traits, f"(plugin) {stated.get('description', '')}")
