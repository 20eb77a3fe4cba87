"""`discover`: what this machine has. It reads, and runs nothing but runtimes' version commands."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from capstore.profiles import history, inventory
from capstore.profiles.configs import formats
from capstore.profiles.hosts.host import Host
from capstore.profiles.hosts.table import HOSTS, expand, is_on_machine
from capstore.profiles.layout import Layout, scope_of, servers_file, skill_folders
from capstore.profiles.project import Project, find_project
from capstore.resolver.finding import Found, describe
from capstore.schemas.errors import BadInput
from capstore.schemas.settings import Limits
from capstore.schemas.text import read_text
from capstore.store import disk
from capstore.store.facts import RUNTIMES, find_program, runtime_version, this_platform
from capstore.store.sources.folder import FolderTree
from capstore.store.threads import each

_PACKAGE_MANAGERS = (
    "npm",
    "pnpm",
    "yarn",
    "uv",
    "pip",
    "pipx",
    "cargo",
    "brew",
    "apt-get",
    "dnf",
    "pacman",
    "apk",
    "nix",
)


def discover(project: Project) -> dict[str, Any]:
    system, _, architecture = this_platform().partition("/")
    versions = each(runtime_version, list(RUNTIMES), project.events)
    user = find_project(project.store, user=True)
    capabilities = [
        {
            "name": one.name,
            "kind": one.kind,
            "version": one.version or one.pin,
            "managed": True,
            "scope": scope,
            "path": one.path,
        }
        for scope, owner in {"project": project, "user": user}.items()
        if scope == "user" or not project.is_global
        for one in inventory.installed(owner)
    ]
    ours = {(one["scope"], one["name"]) for one in capabilities}
    return {
        "os": system,
        "arch": architecture,
        "runtimes": {name: version for name, version in zip(RUNTIMES, versions, strict=True) if version is not None},
        "package_managers": [name for name in _PACKAGE_MANAGERS if find_program(name)],
        "hosts": [describe_host(project, host) for host in HOSTS.values()],
        "capabilities": capabilities
        + [
            one
            for one in (*_skills_on_disk(project), *_servers_on_disk(project))
            if (one["scope"], one["name"]) not in ours
        ],
    }


def hosts_of(project: Project) -> list[dict[str, Any]]:
    wiring = history.current_generation(project)["wiring"]
    enabled, copy_all = [HOSTS[name] for name in wiring["hosts"]], wiring["link_mode"] == "copy"
    chosen = skill_folders(project, enabled, copy_all, Layout({}, {}, {}, {}))
    return [
        describe_host(project, host)
        | {
            "enabled": host in enabled,
            "skills": next(
                (folder for folder in chosen if host in chosen[folder]), expand(scope_of(project, host).skills[0])
            ),
            "link_mode": "link" if host.follows_links and not copy_all else "copy",
            "servers": expand(servers_file(project, host)),
        }
        for host in HOSTS.values()
    ]


def describe_host(project: Project, host: Host) -> dict[str, Any]:
    configs = [project.path(expand(place)) for scope in (host.project, host.user) for place in scope.config_files()]
    return {
        "name": host.name,
        "installed": is_on_machine(host),
        "program": find_program(host.program),
        "config_files": [path for path in dict.fromkeys(configs) if os.path.exists(path)],
    }


def _skills_on_disk(project: Project) -> list[dict[str, Any]]:
    folders = {project.path(place): "project" for host in HOSTS.values() for place in host.project.skills}
    folders |= {expand(place): "user" for host in HOSTS.values() for place in host.user.skills}
    skills = {}
    for folder, scope in folders.items():
        for name, found in skills_in(folder).items():
            facts = {"name": found.name, "kind": found.traits.kind, "version": found.traits.version}
            skills[os.path.realpath(f"{folder}/{name}")] = facts | {
                "managed": False,
                "scope": scope,
                "path": f"{folder}/{name}",
            }
    return list(skills.values())


def _servers_on_disk(project: Project) -> Iterator[dict[str, Any]]:
    files = {
        project.path(expand(place)): (host.servers_key, scope)
        for host in HOSTS.values()
        for scope, places in (("project", host.project.servers), ("user", host.user.servers))
        for place in places
    }
    for path, (key, scope) in files.items():
        with suppress(BadInput, OSError, TypeError):
            for entry in formats.look_up(formats.parse(formats.named_by(path), read_text(path), path), [key]) or ():
                yield {
                    "name": str(formats.item_key(entry)),
                    "kind": "mcp-server",
                    "version": None,
                    "managed": False,
                    "scope": scope,
                    "path": path,
                }


def skills_in(folder: str) -> dict[str, Found]:
    """What a host would find in one of its folders, by entry."""
    skills = {}
    for name in sorted(disk.names_in(folder)):
        with suppress(BadInput, OSError):
            if found := describe(FolderTree(os.path.realpath(f"{folder}/{name}"), Limits(), is_object=True), "", name):
                skills[name] = found
    return skills
