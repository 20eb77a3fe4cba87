"""The `apm.yml` and `apm.lock.yaml` of the `apm` program."""

import os
import re
from functools import partial
from typing import Any

from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.imports.from_source import vouch_for
from capstore.profiles.imports.imported import Imported
from capstore.resolver.capabilities.formats.apm import PARTS, ApmPackage, spelled
from capstore.resolver.capabilities.json_files import as_list
from capstore.resolver.requests.locate import locate
from capstore.resolver.requests.needed import Needed
from capstore.schemas.manifest import Request
from capstore.schemas.names import slug
from capstore.schemas.text import read_text
from capstore.schemas.yaml_text import parse_yaml
from capstore.store.tree import join

APM_LOCK = "apm.lock.yaml"
_SECTIONS = ("dependencies", "devDependencies")
_MOST_NAMES = 8


def read_apm(imported: Imported, data: Any, path: str) -> None:
    """Import what is locked, dependencies' dependencies included, at the same commits."""
    imported.replaces_files = True
    folder = os.path.abspath(os.path.dirname(path))
    lock_path = os.path.join(os.path.dirname(path), APM_LOCK)
    locked = (parse_yaml(read_text(lock_path) or "", lock_path) or {}).get("dependencies") or []
    unmet = [one for one in locked if one.get("repo_url") and one.get("resolved_commit")]
    targets = data.get("targets") or data.get("target") or []
    imported.hosts += [host for host in HOSTS if host in re.findall(r"\w+", str(targets))]
    needed = Needed(imported.pinner, {}, partial(vouch_for, imported, path), partial(_commit_of, list(unmet), unmet))
    project = locate(imported.pinner.fetcher, folder).request
    for section in _SECTIONS:
        declared = data.get(section) or {}
        for item in as_list(declared.get("apm")):
            with imported.entry(spelled(item), path):
                needed.add(item, project, path)
        for server in as_list(declared.get("mcp")):
            _take_server(imported, server, path)
        for key in sorted(key for key, items in declared.items() if items and key not in ("apm", "mcp")):
            imported.left_out(path, f"`{section}.{key}`")
    while unmet:
        one = unmet[0]
        address = f"https://{one.get('host') or 'github.com'}/{one['repo_url']}"
        with imported.entry(one["repo_url"], lock_path):
            needed.add({"git": address, "path": one.get("virtual_path")}, project, lock_path)
        if one in unmet:
            unmet.remove(one)
    for name, request in needed.requests.items():
        imported.want(name, request, path)
    imported.commits |= needed.commits
    if os.path.isdir(f"{folder}/{PARTS}"):
        own = Request(path=join(project.path, PARTS), kind="bundle", native=True, format=ApmPackage.FORMAT)
        imported.want(slug(str(data.get("name") or os.path.basename(folder))) or "own", own, path)
    if data.get("scripts"):
        imported.left_out(path, "`scripts`, which `apm run` still runs")
    _warn_of_copies(imported, locked, lock_path)


def _commit_of(locked: list[Any], unmet: list[Any], request: Request) -> str | None:
    """The commit that apm has locked for a request. Its entry is taken out of `unmet`."""
    location = request.location.lower().removesuffix(".git")
    for one in locked:
        is_same_place = join(one.get("virtual_path")) == join(request.path, request.file)
        if request.git and is_same_place and re.search(f"[/:]{re.escape(one['repo_url'].lower())}$", location):
            if one in unmet:
                unmet.remove(one)
            return str(one["resolved_commit"])
    return None


def _take_server(imported: Imported, server: Any, path: str) -> None:
    if isinstance(server, dict) and (server.get("command") or server.get("url")):
        imported.want_server(server["name"], server, path)
        return
    if isinstance(server, dict):
        server = server.get("name")
    imported.left_out(path, f"the registry server {server}; import its server.json, or a host's config")


def _warn_of_copies(imported: Imported, locked: list[Any], lock_path: str) -> None:
    """Skills are taken over where they are. Other parts get names of their own, beside apm's copies."""
    files = [file for one in locked for file in one.get("deployed_files") or () if "/skills/" not in file]
    copies = [file for file in files if os.path.lexists(os.path.join(os.path.dirname(lock_path), file))]
    if len(copies) > _MOST_NAMES:
        copies[_MOST_NAMES:] = [f"and {len(copies) - _MOST_NAMES} more"]
    if copies:
        imported.project.events.warn(
            f"{lock_path}: delete those of apm's copies that stay, or hosts get them twice: {', '.join(copies)}"
        )
