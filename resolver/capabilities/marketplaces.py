"""Marketplaces, which are catalogs of plugins."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from capstore.resolver.capabilities.json_files import as_list, read_json_object
from capstore.resolver.capabilities.native_plugin import (
    COMPONENTS,
    LISTED_NAME,
    ONLY_LISTED_SKILLS,
    NativePlugin,
    is_inside,
)
from capstore.resolver.capabilities.plugins import describe_plugin, is_plugin, stated_traits
from capstore.schemas.errors import BadInput
from capstore.schemas.names import slug
from capstore.schemas.source import Source, check_source
from capstore.schemas.traits import Traits
from capstore.store.tree import Tree, join
from capstore.store.trees.git_mirror import full_url, is_commit
from capstore.store.versions import is_version

MARKETPLACE = ".claude-plugin/marketplace.json"
_OTHER_MARKETPLACES = (".agents/plugins/marketplace.json", ".cursor-plugin/marketplace.json")
_LOCATION_KEYS = {"github": "repo", "url": "url", "git-subdir": "url", "npm": "package"}
"""For each form of source outside the marketplace: the key that says where it is."""


class MarketEntry(NamedTuple):
    """One entry of a marketplace."""

    name: str
    top: str
    """The marketplace's folder."""
    entry: dict[str, Any]
    plugin_root: Any

    @property
    def where(self) -> str:
        return f"{join(self.top, MARKETPLACE)}: `{self.name}`"

    @property
    def source(self) -> dict[str, Any]:
        stated = self.entry.get("source")
        if isinstance(stated, dict):
            return stated
        return {"source": "local", "path": stated}

    @property
    def is_local(self) -> bool:
        return self.source.get("source") == "local"


def listings_in(tree: Tree, top: str) -> list[MarketEntry]:
    data = read_json_object(tree, join(top, MARKETPLACE))
    root = None
    if isinstance(data.get("metadata"), dict):
        root = data["metadata"].get("pluginRoot")
    entries = [entry for entry in as_list(data.get("plugins")) if isinstance(entry, dict)]
    return [MarketEntry(slug(str(entry.get("name", ""))) or "unnamed", top, entry, root) for entry in entries]


def new_name_in(tree: Tree, top: str, name: str) -> str | None:
    """What a marketplace now calls a plugin. Its `renames` may chain, and has null for one that was dropped."""
    stated = read_json_object(tree, join(top, MARKETPLACE)).get("renames")
    if not isinstance(stated, dict):
        return None
    renames = {slug(old): new for old, new in stated.items()}
    current = None
    while isinstance(new := renames.pop(current or name, None), str):
        current = slug(new)
    return current if any(listing.name == current for listing in listings_in(tree, top)) else None


def listed_elsewhere_for_other_tools(tree: Tree, top: str) -> list[str]:
    """The names of the plugins that other tools' marketplaces list, and that the tree does not hold."""
    names = []
    for path in _OTHER_MARKETPLACES:
        for entry in as_list(read_json_object(tree, join(top, path)).get("plugins")):
            if isinstance(entry, dict) and not _is_in_tree(entry.get("source")):
                names.append(str(entry.get("name")))
    return names


def _is_in_tree(source: Any) -> bool:
    if isinstance(source, dict):
        return bool(source.get("source", "local") == "local") or str(source.get("url")).startswith(".")
    return "://" not in str(source)


def listings_around(tree: Tree, folder: str) -> list[MarketEntry]:
    """The entries of the nearest marketplace at or above a folder."""
    while folder and not tree.get(join(folder, MARKETPLACE)):
        folder = join(folder, "..")
    return listings_in(tree, folder)


def listed_keys_for(tree: Tree, folder: str, name: str) -> str | None:
    """What its marketplace adds to the plugin in a folder. If several entries share the folder, the name decides."""
    listings = []
    with suppress(BadInput):
        listings = listings_around(tree, folder)
    fitting = []
    for listing in listings:
        with suppress(BadInput):
            if listing.is_local and folder_of(tree, listing) == folder:
                fitting.append(listing)
    if len(fitting) > 1:
        fitting = [listing for listing in fitting if listing.name == name]
    if not fitting:
        return None
    return _keys_for_folder(tree, folder, fitting[0])


def needs_listed_name(tree: Tree, folder: str, listing: MarketEntry) -> bool:
    """Whether only its marketplace says what Claude calls a plugin: another tool's manifest or a slug would mislead."""
    if tree.get(join(folder, NativePlugin.MANIFEST)):
        return False
    return is_plugin(tree, folder) or listing.entry.get("name", listing.name) != listing.name


def folder_of(tree: Tree, listing: MarketEntry) -> str:
    path = _inside(listing.source.get("path"), listing)
    if listing.plugin_root and path:
        folder = join(listing.top, _inside(listing.plugin_root, listing), path)
        if tree.children(folder):
            return folder
    if not tree.children(join(listing.top, path)):
        raise BadInput(f"{listing.where} is in {path}, which does not exist", hint="correct its `source`")
    return join(listing.top, path)


def read_listing(tree: Tree, listing: MarketEntry) -> tuple[str, Source | None, Traits]:
    """A marketplace's entry: its folder, or where it points to, and its traits."""
    traits = stated_traits(listing.entry)
    if listing.is_local:
        folder = folder_of(tree, listing)
        traits = replace(traits, listing=_keys_for_folder(tree, folder, listing))
        return folder, None, describe_plugin(tree, folder, traits)
    source = _remote_source(listing)
    if source.npm:
        traits = replace(traits, version=None)
        if is_version(listing.source.get("version")):
            traits = replace(traits, version=listing.source["version"])
    # A marketplace has no channels. What can move counts as beta, and is pinned when it is added.
    if not is_commit(source.ref) and not (source.npm and traits.version):
        traits = replace(traits, channel="beta")
    return listing.top, source, replace(traits, listing=_as_listing(_components(listing)))


def _remote_source(listing: MarketEntry) -> Source:
    table = listing.source
    form = str(table.get("source"))
    location = table.get(_LOCATION_KEYS.get(form, ""))
    details = [table.get(key, "") for key in ("path", "ref", "sha", "version")]
    if form not in _LOCATION_KEYS or not isinstance(location, str) or not all(isinstance(one, str) for one in details):
        raise BadInput(
            f"{listing.where} has a `{form}` source, which is not supported or not complete",
            hint="use a path, github, url, git-subdir or npm",
        )
    source = Source(npm=location)
    if form != "npm":
        ref = table.get("sha") or table.get("ref")
        source = Source(git=full_url(location), ref=ref, path=join(table.get("path")) or None)
    check_source(source, listing.where)
    return source


def _keys_for_folder(tree: Tree, folder: str, listing: MarketEntry) -> str | None:
    keys = _components(listing)
    if folder == listing.top and "skills" in keys:
        keys[ONLY_LISTED_SKILLS] = True
    if needs_listed_name(tree, folder, listing):
        keys[LISTED_NAME] = str(listing.entry.get("name") or listing.name)
        if is_version(listing.entry.get("version")):
            keys["version"] = listing.entry["version"]
    return _as_listing(keys)


def _components(listing: MarketEntry) -> dict[str, Any]:
    return {key: listing.entry[key] for key in COMPONENTS if listing.entry.get(key)}


def _as_listing(keys: dict[str, Any]) -> str | None:
    if not keys:
        return None
    return json.dumps(keys, sort_keys=True)


def _inside(path: Any, listing: MarketEntry) -> str:
    if not is_inside(path):
        raise BadInput(
            f"{listing.where}: {json.dumps(path, default=str)[:80]} is not a path inside its folder",
            hint="correct it, or take only the skills with --kind skill",
        )
    return join(path)
