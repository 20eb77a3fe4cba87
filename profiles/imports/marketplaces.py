"""From a host's record of a marketplace to the source of a plugin that it lists."""

import os
import shlex
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from capstore.profiles.hosts.host import Host, expand_place
from capstore.profiles.imports.dialect import CannotKeep
from capstore.profiles.imports.from_source import open_source
from capstore.profiles.imports.imported import Imported
from capstore.profiles.wiring.installed_plugins import MARKETPLACES, read_settings, settings_files
from capstore.resolver.capabilities.json_files import real_file
from capstore.resolver.capabilities.marketplaces import MarketEntry, listings_in, needs_listed_name, read_listing
from capstore.resolver.requests.locate import locate
from capstore.schemas.errors import BadInput, FetchFailed
from capstore.schemas.manifest import Request
from capstore.schemas.names import slug
from capstore.schemas.places import PLUGIN_MANIFEST
from capstore.schemas.records import shared_fields
from capstore.schemas.source import Source
from capstore.store.sources.protocol import Opened
from capstore.store.tree import join
from capstore.store.trees.git_mirror import full_url, is_commit


class Marketplace(NamedTuple):
    name: str
    source: Request

    @property
    def catalog_command(self) -> str:
        """The command that makes it a catalog."""
        typed, ref = self.source.location, self.source.ref
        if self.source.git and self.source.path:
            typed = f"{typed.removesuffix('.git')}/tree/{ref or 'HEAD'}/{self.source.path}"
        elif ref:
            typed = f"{typed}#{ref}"
        elif self.source.is_folder and not typed.startswith(("/", "~", "../")):
            typed = f"./{typed}"
        return shlex.join(["capstore", "catalog", "add", slug(self.name), typed])


def find_marketplace(imported: Imported, host: Host, name: str, settings: dict[str, Any]) -> Marketplace:
    return Marketplace(name, _source_of(imported, host, name, settings))


def _source_of(imported: Imported, host: Host, name: str, settings: dict[str, Any]) -> Request:
    project = imported.project
    tables = [one.get(MARKETPLACES) or {} for one in (settings, *map(read_settings, settings_files(project, host)))]
    tables.append(read_settings(f"{expand_place(host.plugin_records)}/known_marketplaces.json"))
    tables.append({known: {"source": {"source": "github", "repo": repo}} for known, repo in host.built_in_marketplaces})
    source = next((table[name]["source"] for table in tables if name in table), None)
    if source is None:
        raise CannotKeep(f"nothing here says where the marketplace `{name}` is")
    form = source.get("source")
    if form in ("github", "git"):
        url = full_url(source.get("repo") or source["url"])
        folder = os.path.dirname(os.path.dirname(source.get("path") or ""))
        return replace(locate(imported.pinner.fetcher, url).request, ref=source.get("ref"), path=folder or None)
    if form in ("directory", "file"):
        path = os.path.join(project.root, os.path.expanduser(source["path"]))
        if form == "file":
            path = os.path.dirname(os.path.dirname(path))
        return locate(imported.pinner.fetcher, path).request
    raise CannotKeep(f"its marketplace has a `{form}` source, and capstore reads repositories and folders")


def listed_plugin(
    imported: Imported, marketplace: Marketplace, name: str, commit: str | None, where: str
) -> tuple[Request, str | None]:
    """A marketplace's plugin, and the commit to start from. `commit` is the one that is installed."""
    opened, listing = _installed_listing(imported, marketplace.source, name, commit, where)
    folder, elsewhere, traits = read_listing(opened.tree, listing)
    if elsewhere and (elsewhere.npm or traits.listing or traits.dependencies):
        raise CannotKeep(f"it needs its marketplace; add it by name after `{marketplace.catalog_command}`")
    if elsewhere:
        request = Request(**shared_fields(Source, elsewhere))
        needs_manifest = _check_remote_plugin(imported, marketplace, listing, request, where)
    else:
        request, needs_manifest = replace(marketplace.source, path=opened.path_of(marketplace.source, folder)), False
    request = replace(request, kind="bundle", native=True)
    if is_commit(commit) and request.git:
        if _is_there(imported, request, commit, where, needs_manifest=needs_manifest):
            return replace(request, ref=commit if is_commit(request.ref) else request.ref), commit
        imported.warnings.setdefault(name, []).append(f"{request.origin} no longer has the `{name}` that is installed")
    return request, None


def _installed_listing(
    imported: Imported, source: Request, name: str, commit: str | None, where: str
) -> tuple[Opened, MarketEntry]:
    """The marketplace and its entry: as they are now or, for a plugin that lies in it, as they were at that commit."""
    opened = open_source(imported, source, None, where)
    listing = _listing_of(name, opened)
    if listing is None:
        raise CannotKeep(f"{source.origin} does not list it")
    if listing.is_local and source.git and is_commit(commit):
        with suppress(FetchFailed, BadInput):  # It may have been in another folder then. `update` follows such a move.
            earlier = open_source(imported, source, commit, where)
            if (listed_then := _listing_of(name, earlier)) and listed_then.is_local:
                return earlier, listed_then
    return opened, listing


def _check_remote_plugin(
    imported: Imported, marketplace: Marketplace, listing: MarketEntry, request: Request, where: str
) -> bool:
    """Refuse one that only its entry names, and note one that its entry pins. Returns whether it has a manifest."""
    plugin = open_source(imported, request, None, where)
    if needs_listed_name(plugin.tree, plugin.folder, listing):
        raise CannotKeep(f"it has no {PLUGIN_MANIFEST}, so its parts would be renamed")
    if not imported.pinner.fetcher.mirror(request.location).is_branch(request.ref):
        imported.versions_chosen_by[listing.name] = marketplace.catalog_command
    return _has_manifest(plugin)


def _listing_of(name: str, marketplace: Opened) -> MarketEntry | None:
    return next((one for one in listings_in(marketplace.tree, marketplace.folder) if one.name == name), None)


def _is_there(imported: Imported, request: Request, commit: str | None, where: str, *, needs_manifest: bool) -> bool:
    """At that commit its folder may have had another name, or have held something else."""
    with suppress(FetchFailed, BadInput):
        installed = open_source(imported, request, commit, where)
        return _has_manifest(installed) if needs_manifest else bool(installed.tree.children(installed.folder))
    return False


def _has_manifest(plugin: Opened) -> bool:
    return real_file(plugin.tree, join(plugin.folder, PLUGIN_MANIFEST)) is not None
