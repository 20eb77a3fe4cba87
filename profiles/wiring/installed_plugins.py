"""The plugins that a host has from its own installer or its user. One of them keeps ours of its name from loading."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from capstore.profiles.configs import formats
from capstore.profiles.hosts.host import Host, expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.name_overlaps import global_set
from capstore.profiles.wiring.places import scope_of
from capstore.schemas.errors import BadInput
from capstore.schemas.places import PLUGIN_MANIFEST
from capstore.schemas.state import Member, Wiring
from capstore.schemas.text import read_text
from capstore.store import disk

ENABLED = "enabledPlugins"
MARKETPLACES = "extraKnownMarketplaces"
OUR_MARKETPLACE = "skills-dir"
"""What the host gives as the marketplace of a plugin that it finds among its skills."""


class Rival(NamedTuple):
    """A line of `enabledPlugins` for an installed plugin. It claims the name even if it turns the plugin off."""

    key: str
    place: str
    is_enabled: bool

    @property
    def remedy(self) -> str:
        return f"take `{self.key}` out of `{ENABLED}` in {self.place}"


def hidden_plugins(
    project: Project, members: list[Member], wiring: Wiring, leaving: Collection[tuple[str, ...]] = ()
) -> Iterator[str]:
    """A sentence for each plugin that a host will not load. `leaving` has the place and key of each line that goes."""
    plugins = whole_plugins(members)
    for host in (HOSTS[name] for name in wiring["hosts"] if plugins and HOSTS[name].plugin_records):
        with suppress(BadInput, OSError):  # The host will say so itself.
            for name, member in plugins.items():
                for rival in rivals_of(project, host, name):
                    if (rival.place, ENABLED, rival.key) not in leaving:
                        cause = f"it has installed `{rival.key}` itself"
                        remedy = rival.remedy
                        if not rival.is_enabled:
                            remedy += f" or, to keep it off, call that line `{name}@{OUR_MARKETPLACE}`"
                        yield f"{host.name} will not load capstore's `{member['name']}`, since {cause}; {remedy}"
        if not project.is_global:
            yield from _hidden_by_the_users(project, host, members)


def disabled_plugins(project: Project, members: list[Member], wiring: Wiring) -> Iterator[str]:
    """A sentence for each plugin that is turned off in a host's own settings, of which the last file wins."""
    plugins = whole_plugins(members)
    for host in (HOSTS[name] for name in wiring["hosts"] if plugins and HOSTS[name].plugin_records):
        switches = {}
        for file in (*host.user.plugin_settings, *scope_of(project, host).plugin_settings):
            place = project.place(expand_place(file))
            with suppress(BadInput, OSError):
                for key, is_enabled in switches_in(project.path(place)).items():
                    switches[key] = Rival(key, place, is_enabled is not False)
        for name, member in plugins.items():
            if (switch := switches.get(f"{name}@{OUR_MARKETPLACE}")) and not switch.is_enabled:
                yield f"{host.name} has the plugin `{member['name']}` turned off; {switch.remedy}"


def outdated_switches(project: Project, wiring: Wiring) -> Iterator[str]:
    """A sentence for each line with which a project turns off a plugin that the user now has under another id."""
    for host in (HOSTS[name] for name in wiring["hosts"] if HOSTS[name].plugin_records and not project.is_global):
        with suppress(BadInput, OSError):
            switches = {
                key: Rival(key, place, is_enabled is not False)
                for place in host.project.plugin_settings
                for key, is_enabled in switches_in(project.path(place)).items()
            }
            for switch in (switch for switch in switches.values() if not switch.is_enabled):
                name = installed_name(host, switch.key)
                ours = f"{name}@{OUR_MARKETPLACE}"
                if ours not in switches and name in dict(_plugins_among_skills(project, host)):
                    cause = f"`{switch.key}` in {switch.place} is not the id of your global plugin"
                    yield f"{cause}; to keep that off, call the line `{ours}`"


def whole_plugins(members: list[Member]) -> dict[str, Member]:
    """By the host's names for them. A part that has its plugin's name stands for both."""
    plugins = [one for one in members if "native" in one and f"plugins/{one['name']}" in one["links"]]
    return {plugin["native"].partition(":")[0]: plugin for plugin in plugins}


def _hidden_by_the_users(project: Project, host: Host, members: list[Member]) -> Iterator[str]:
    """A plugin among the user's skills wins by the name in its manifest, whatever its folder is called."""
    plugins = whole_plugins(members)
    for name, folder in _plugins_among_skills(project, host):
        if name not in plugins:
            continue
        global_members, global_hosts = global_set(project)
        remedy = "move yours out of that folder, or give it another `name` in its manifest"
        if host.name in global_hosts and (twin := whole_plugins(global_members).get(name)):
            if _contents(plugins[name], members) <= _contents(twin, global_members):
                continue
            remedy = f"pin the same version in both, or run `capstore remove --global {twin['name']}`"
        yield f"{host.name} will not load this project's `{plugins[name]['name']}`, since it prefers {folder}; {remedy}"


def _plugins_among_skills(project: Project, host: Host) -> Iterator[tuple[str, str]]:
    """The name and folder of each that the user has for all projects."""
    for skills in map(expand_place, host.user.skills):
        if project.place(skills) in host.project.skills:
            continue
        for entry in sorted(disk.names_in(skills)):
            with suppress(BadInput, OSError):
                if name := read_settings(f"{skills}/{entry}/{PLUGIN_MANIFEST}").get("name"):
                    yield str(name), f"{skills}/{entry}"


def _contents(plugin: Member, members: list[Member]) -> set[str]:
    """The address of its source, and the host's names of the parts that it has."""
    parts = [one for one in members if one.get("part_of") == plugin["name"]]
    return {*(plugin["objects"][:1] or [plugin["path"]]), *(part.get("native", "") for part in parts)}


def rivals_of(project: Project, host: Host, name: str) -> Iterator[Rival]:
    ids = installed_ids(host, name)
    for place in dict.fromkeys(map(project.place, settings_files(project, host))):
        for key, is_enabled in switches_in(project.path(place)).items():
            if key in ids and installations(host, key):
                yield Rival(key, place, is_enabled is not False)


def switches_in(path: str) -> dict[str, Any]:
    """What a settings file turns on and off, by the plugins' ids."""
    return _table(read_settings(path), ENABLED)


def settings_files(project: Project, host: Host) -> list[str]:
    """The project's and the user's files that may have settings for plugins."""
    files = [*scope_of(project, host).plugin_settings, *host.user.plugin_settings]
    return list(dict.fromkeys(project.path(expand_place(file)) for file in files))


def installations(host: Host, key: str) -> list[dict[str, Any]]:
    """The host's records of a plugin, one for each place that it is installed for."""
    records = installed(host).get(key)
    if not isinstance(records, list):
        return []
    return records


def installed_ids(host: Host, name: str) -> list[str]:
    """Those of the plugins that the host calls `name`."""
    return [key for key, records in installed(host).items() if _name_in(records, key) == name]


def installed_name(host: Host, key: str) -> str:
    """What the host calls a plugin. That is the name in its manifest, which its marketplace's entry need not have."""
    return _name_in(installations(host, key), key)


def _name_in(records: Any, key: str) -> str:
    with suppress(BadInput, OSError, LookupError, TypeError):  # Its records or its copy may be damaged, or gone.
        return str(read_settings(f"{records[0]['installPath']}/{PLUGIN_MANIFEST}")["name"])
    return key.partition("@")[0]


def installed(host: Host) -> dict[str, Any]:
    """The host's records, by the plugins' ids."""
    return _table(read_settings(f"{expand_place(host.plugin_records)}/installed_plugins.json"), "plugins")


def read_settings(path: str) -> dict[str, Any]:
    return dict(formats.parse("json", read_text(path), path))


def _table(data: dict[str, Any], key: str) -> dict[str, Any]:
    if isinstance(table := data.get(key), dict):
        return table
    return {}
