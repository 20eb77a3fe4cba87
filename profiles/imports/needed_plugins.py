"""Plugins that have to stay with their host, because a dependency ties them to one that stays."""

from collections.abc import Iterator
from contextlib import suppress

from capstore.profiles.hosts.host import Host, expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.imports.imported import Imported, usable_name
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.installed_plugins import ENABLED, installations, installed, read_settings, settings_files
from capstore.resolver.capabilities.json_files import as_list
from capstore.resolver.capabilities.marketplaces import MARKETPLACE
from capstore.resolver.capabilities.plugins import stated_traits
from capstore.schemas.errors import BadInput
from capstore.schemas.places import PLUGIN_MANIFEST


def leave_needed_plugins(imported: Imported) -> None:
    """Call it once all else that stays is known. The host accepts no copy of ours for a dependency."""
    leaving = {entry.key[1]: entry for entry in imported.takeover().entries if entry.key[0] == ENABLED}
    if not leaving:
        return
    host = next(host for host in HOSTS.values() if host.plugin_records)
    staying = sorted(_in_use(imported.project, host).difference(leaving))
    needs = {key: set(_dependencies(host, key)) for key in (*staying, *leaving)}
    while staying:
        other = staying.pop()
        for key in sorted(leaving):
            if _name_of(key) in needs[other]:
                reason = f"`{other}` stays with {host.name}, and needs it there"
            elif _name_of(other) in needs[key]:
                reason = f"it needs `{other}`, which stays with {host.name}"
            else:
                continue
            imported.wanted_by.pop(_name_of(key), None)
            imported.leave(_name_of(key), leaving.pop(key).place, reason)
            staying.append(key)


def _name_of(key: str) -> str:
    return usable_name(key.partition("@")[0])


def _in_use(project: Project, host: Host) -> set[str]:
    """The ids of the plugins that are on here. What the user has for all projects also serves those of any project."""
    keys = set()
    for path in settings_files(project, host):
        keys |= {key for key, is_on in (read_settings(path).get(ENABLED) or {}).items() if is_on is not False}
    if project.is_global:
        keys |= {key for key in installed(host) if any(one.get("projectPath") for one in installations(host, key))}
    return keys


def _dependencies(host: Host, key: str) -> Iterator[str]:
    """The names that the host's copy of a plugin, or of its marketplace's entry, depends on."""
    name, _, marketplace = key.partition("@")
    with suppress(BadInput, OSError):
        for record in installations(host, key):
            if folder := record.get("installPath"):
                yield from stated_traits(read_settings(f"{folder}/{PLUGIN_MANIFEST}")).dependencies
        known = read_settings(f"{expand_place(host.plugin_records)}/known_marketplaces.json")
        if folder := known.get(marketplace, {}).get("installLocation"):
            for entry in as_list(read_settings(f"{folder}/{MARKETPLACE}").get("plugins")):
                if isinstance(entry, dict) and entry.get("name") == name:
                    yield from stated_traits(entry).dependencies
