"""The plugins that a host's own installer has enabled."""

import os
from typing import Any

from capstore.profiles.change.intent import TakenEntry
from capstore.profiles.hosts.host import Host
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.imports.dialect import CannotKeep
from capstore.profiles.imports.from_source import open_source
from capstore.profiles.imports.imported import Imported, usable_name
from capstore.profiles.imports.marketplaces import find_marketplace, listed_plugin
from capstore.profiles.imports.old_names import file_that_uses
from capstore.profiles.imports.plugin_differences import check_differences, warn_of_uses
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.installed_plugins import (
    ENABLED,
    OUR_MARKETPLACE,
    installations,
    installed_ids,
    installed_name,
    read_settings,
    rivals_of,
)
from capstore.profiles.wiring.places import scope_of
from capstore.profiles.wiring.plugin_data import steps_to_carry_over
from capstore.resolver.capabilities.finder import describe
from capstore.resolver.capabilities.marketplaces import listed_keys_for
from capstore.resolver.capabilities.native_plugin import NativePlugin
from capstore.resolver.capabilities.plugin_servers import launches_of
from capstore.schemas.names import slug
from capstore.store.origins import is_tracked
from capstore.store.tree import join
from capstore.store.trees.git_mirror import is_commit


def read_enabled_plugins(imported: Imported, data: Any, path: str) -> None:
    """Take each plugin at the commit that is installed. Its entry goes, or the host would load it twice."""
    project = imported.project
    host = next(host for host in HOSTS.values() if host.plugin_records)
    scope, place = scope_of(project, host), project.place(os.path.abspath(path))
    personal = [read_settings(project.path(file)).get(ENABLED) or {} for file in scope.private if file != place]
    for key, is_enabled in (data.get(ENABLED) or {}).items():
        plugin, _, marketplace = key.partition("@")
        if is_enabled is False or marketplace == OUR_MARKETPLACE:
            continue
        with imported.entry(usable_name(plugin), path):
            if place in scope.private and path not in imported.named:
                raise CannotKeep(f"it is enabled for you alone; `capstore import {path}` gives it to the team")
            if any(table.get(key) is False for table in personal):
                raise CannotKeep("you have turned it off for yourself")
            own_name = installed_name(host, key)
            for rival in rivals_of(project, host, own_name):
                if not rival.is_enabled:
                    raise CannotKeep(f"{host.name} would then load neither copy; first {rival.remedy}")
            if other := next((other for other in installed_ids(host, own_name) if other != key), None):
                raise CannotKeep(
                    f"{host.name} would then load only one of it and `{other}`, which are both called `{own_name}`;"
                    " uninstall one of the two"
                )
            _refuse_to_strand(project, host, key, f"{own_name}@{OUR_MARKETPLACE}")
            source = find_marketplace(imported, host, marketplace, data)
            installed = _installation(host, key, project.root)
            request, commit = listed_plugin(imported, source, slug(plugin), installed.get("gitCommitSha"), path)
            opened = open_source(imported, request, commit, path)
            files = NativePlugin(opened.tree, opened.folder, listed_keys_for(opened.tree, opened.folder, slug(plugin)))
            _refuse_to_rename(imported, plugin, files)
            _refuse_to_lose_servers(files)
            check_differences(imported, host, plugin, request, opened, installed)
            lies_in_it = request.location == source.source.location
            warn_of_uses(imported, host, plugin, join(marketplace, opened.folder) if lies_in_it else None)
            imported.want(plugin, request, path)
            if commit:
                imported.commits[usable_name(plugin)] = commit
            imported.replaced.append((plugin, TakenEntry(place, [ENABLED, key], host.name)))
            imported.hosts.append(host.name)
    if any(entry.place == place and entry.key[0] == ENABLED for _, entry in imported.replaced):
        _note_who_is_affected(project, path)


def _note_who_is_affected(project: Project, path: str) -> None:
    if project.is_global:
        project.events.warn(
            f"plugins get the id `NAME@{OUR_MARKETPLACE}`; once the old copy is uninstalled,"
            f" a project that turns one off in `{ENABLED}` has to name that"
        )
    elif is_tracked(path):
        project.events.note(
            f'{path} loses the imported plugins; for people without capstore, set `link-mode = "vendor"`'
        )


def _refuse_to_strand(project: Project, host: Host, key: str, ours: str) -> None:
    """The host keeps a plugin's settings and data under its id, and ours has another."""
    if steps := steps_to_carry_over(project, host, key, ours):
        raise CannotKeep(f"it would lose its settings or data; {', and '.join(steps)}, then import again")


def _refuse_to_rename(imported: Imported, name: str, plugin: NativePlugin) -> None:
    """Of two plugins with one prefix, one would get another. A skill at a plugin's top loses its prefix."""
    prefix = plugin.name or name
    first = imported.plugin_prefixes.setdefault(slug(prefix), name)
    if first != name:
        imported.untouched.add(usable_name(first))
        raise CannotKeep(f"its parts and those of `{first}` are all called `{prefix}:…`; turn one of the two off")
    if plugin.folder in plugin.skills.values() and (skill := describe(plugin.tree, plugin.folder, name)):
        old = f"{prefix}:{skill.name}"
        if path := file_that_uses(imported.project, old):
            raise CannotKeep(f"what {path} says of `{old}` would no longer apply, since that would lose its prefix")


def _refuse_to_lose_servers(plugin: NativePlugin) -> None:
    """Such as one whose whole address is a variable, which neither an approval nor a policy could judge."""
    launches = launches_of(plugin)
    if any((slug(name) or "server") not in launches for name in plugin.servers):
        raise CannotKeep(f"it would lose a server: {plugin.faults[-1]}")


def _installation(host: Host, key: str, root: str) -> dict[str, Any]:
    """The host's record of the copy that this project uses: its own, or else the user's, or else another project's."""
    records = installations(host, key)
    for_all_projects = [one for one in records if not one.get("projectPath")]
    fitting = [one for one in records if one.get("projectPath") == root] or for_all_projects or records
    return max(fitting, key=lambda one: is_commit(one.get("gitCommitSha")), default={})
