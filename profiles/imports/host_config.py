"""The servers in a host's config file."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from capstore.profiles.change.intent import TakenEntry
from capstore.profiles.configs import formats
from capstore.profiles.hosts.host import Host, Scope, expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.imports.dialect import USUAL, EntryDialect
from capstore.profiles.imports.imported import Imported, usable_name
from capstore.profiles.imports.server_entry import is_ours
from capstore.profiles.imports.server_switches import check_switches
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.places import scope_of
from capstore.profiles.wiring.servers import servers_file
from capstore.schemas.errors import BadInput
from capstore.schemas.names import is_name
from capstore.schemas.text import read_text
from capstore.store import disk

_USUAL_KEY = "mcpServers"


def config_files(project: Project, scope: Scope) -> list[str]:
    """The places in which a host may find servers."""
    places = list(scope.servers)
    if scope.read_instead and not project.is_global:
        places.append(scope.read_instead)
    if scope.more_servers:
        names = sorted(disk.names_in(project.path(scope.more_servers)))
        places += [f"{scope.more_servers}/{name}" for name in names if name.endswith((".yaml", ".yml", ".json"))]
    return [project.path(expand_place(place)) for place in places if place not in scope.private]


def read_host_config(imported: Imported, data: Any, path: str) -> None:
    project, whole_path = imported.project, os.path.abspath(path)
    file = project.place(whole_path)
    reader = next((one for one in HOSTS.values() if whole_path in config_files(project, scope_of(project, one))), None)
    section, entries = _entries_in(data, path, reader)
    speaker = reader or _host_like(whole_path, section)
    settings = [data, *_settings_of(project, reader)]
    ours = imported.state.receipts["configs"].get(file, {"entries": []})["entries"]
    for name, entry in entries.items():
        if is_ours(entry) or any(one["key"][-1] == name for one in ours):
            continue
        dialect = EntryDialect(speaker.expansion, speaker.name) if speaker else EntryDialect(USUAL, "its host")
        with imported.entry(usable_name(name), path):
            for one in settings:
                check_switches(name, one)
            imported.want_server(name, entry, path, dialect)
        key = [*section, name]
        if reader and _is_read_beside_ours(project, reader, whole_path):
            imported.replaced.append((name, TakenEntry(file, key, reader.name)))
        elif len(section) != 1 or not is_name(name):  # Ours does not take its place, as it has another key.
            imported.replaced.append((name, TakenEntry(file, key)))
    if entries and reader:
        imported.hosts.append(reader.name)
    if entries:
        imported.server_configs.append(path)


def _settings_of(project: Project, host: Host | None) -> Iterator[dict[str, Any]]:
    """What its other files in the project say."""
    if host is None:
        return
    for place in scope_of(project, host).plugin_settings:
        path = project.path(expand_place(place))
        with suppress(BadInput):  # That is said when the file itself is read.
            yield formats.parse("json", read_text(path), path)


def _entries_in(data: dict[str, Any], path: str, reader: Host | None) -> tuple[list[str], dict[str, Any]]:
    """The key of a file's servers, and their entries by name."""
    has_other_tables = reader is not None and path.endswith("settings.json")
    hosts = [*filter(None, [reader]), *(() if has_other_tables else HOSTS.values())]
    for key in (formats.name_of(host.servers_key) for host in hosts):
        table = data.get(key)
        if isinstance(table, list):
            return [key + formats.LIST_MARK], {_name_in_list(entry): entry for entry in table}
        if isinstance(table, dict) and isinstance(table.get("servers"), dict) and "command" not in table["servers"]:
            return [key, "servers"], table["servers"]
        if isinstance(table, dict):
            return [key], {
                name: entry for name, entry in table.items() if isinstance(entry, dict) or name[:1].isalnum()
            }
    if has_other_tables:
        return [], {}
    return [], {name: data[name] for name in formats.top_level_servers(data)}


def _name_in_list(entry: dict[str, Any]) -> str:
    return str(entry.get("name") or entry.get("uses") or "unnamed")


def _host_like(path: str, section: list[str]) -> Host | None:
    """The host for which a file was written that lies elsewhere: by the end of its path, or else by its key."""
    for host in HOSTS.values():
        places = [*host.project.servers, *(place.rpartition("}")[2].lstrip("~/") for place in host.user.servers)]
        if any(path.endswith(f"/{place}") for place in places if "/" in place or place.startswith(".")):
            return host
    if section in ([], [_USUAL_KEY]):
        return None
    return next((host for host in HOSTS.values() if host.servers_key == section[-1]), None)


def _is_read_beside_ours(project: Project, host: Host, path: str) -> bool:
    """Whether the host reads the file, while its entries go into another."""
    scope = scope_of(project, host)
    other_files = [servers_file(project, host), scope.read_instead]
    return all(path != project.path(expand_place(place)) for place in other_files if place)
