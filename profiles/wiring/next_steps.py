"""What the user has to do before the hosts see a change."""

from collections.abc import Iterator

from capstore.profiles.hosts.host import Host
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.hooks import hooked_events
from capstore.schemas.kinds import KIND_FACTS
from capstore.schemas.state import Member, Wiring
from capstore.store.facts import find_program


def next_steps(project: Project, old: list[Member], new: list[Member], before: Wiring, wiring: Wiring) -> list[str]:
    hosts = [HOSTS[name] for name in wiring["hosts"]]
    steps = [*_restarts(hosts, old, new), *_for_subagents(project, hosts, old, new)]
    if not all(host.takes_plugins for host in hosts):  # Those keep the plugin's own names.
        steps += _renamed_parts(old, new)
    if (python := _shells_python(new)) and python != _shells_python(old):
        steps.append(f"where a project has no Python of its own, `python` in the agent's shell is now {python}")
    steps += _for_hooks(hosts, before, wiring)
    if not project.is_global:
        steps += _for_servers(hosts, before, old, new)
    return steps


def hosts_behind_on_plugins(wiring: Wiring, old: list[Member], new: list[Member]) -> list[str]:
    """Those that have to start again for this change. They read plugins before any hook of ours can sync."""
    if _plugins(old) == _plugins(new):
        return []
    return [name for name in wiring["hosts"] if HOSTS[name].takes_plugins]


def _restarts(hosts: list[Host], old: list[Member], new: list[Member]) -> Iterator[str]:
    servers_differ, skills_differ = _servers(old) != _servers(new), _loaded_at_start(old) != _loaded_at_start(new)
    plugins_differ = _plugins(old) != _plugins(new)
    stale = []
    for host in hosts:
        if servers_differ or (skills_differ and not host.reloads_skills) or (plugins_differ and host.takes_plugins):
            stale.append(host.name)
    if stale:
        yield f"a running session of {', '.join(stale)} sees this after a restart"


def _for_subagents(project: Project, hosts: list[Host], old: list[Member], new: list[Member]) -> Iterator[str]:
    if not {member["name"] for member in new if member["kind"] == "subagent"} - {member["name"] for member in old}:
        return
    for host in hosts:
        if host.subagent_step and not project.is_global:
            yield f"{host.name}: {host.subagent_step}"


def _for_hooks(hosts: list[Host], before: Wiring, wiring: Wiring) -> Iterator[str]:
    """The steps for the hosts that get a new entry."""
    restarting = []
    for host in hosts:
        new = set(hooked_events(host, wiring))
        if host.name in before["hosts"]:
            new.difference_update(hooked_events(host, before))
        if host.hook_dialect and new:
            restarting.append(host.name)
        starts_syncing = "auto_sync" in wiring and ("auto_sync" not in before or host.name not in before["hosts"])
        if host.hook_dialect and host.hook_dialect.step and (new or starts_syncing):
            yield f"{host.name}: {host.hook_dialect.step}"
    if restarting:
        yield f"a running session of {', '.join(restarting)} runs the new hooks after a restart"
    if (restarting or wiring.get("plugin_events") != before.get("plugin_events")) and not find_program("capstore"):
        yield "hosts run hooks with `capstore`, which is not on PATH; put it there"


def _renamed_parts(old: list[Member], new: list[Member]) -> Iterator[str]:
    """A sentence for each part whose name has gained or lost its plugin's, because a clash began or ended."""
    before = {(part["part_of"], part["kind"], part["name"]) for part in old if "part_of" in part}
    after = {(part["part_of"], part["kind"], part["name"]) for part in new if "part_of" in part}
    for plugin, kind, name in sorted(after - before):
        for was in (name.removeprefix(f"{plugin[:30]}-"), f"{plugin[:30]}-{name}"):
            if (plugin, kind, was) in before - after:
                yield f"`{was}` of {plugin} is `{name}` now, because names clash or no longer do"


def _for_servers(hosts: list[Host], before: Wiring, old: list[Member], new: list[Member]) -> Iterator[str]:
    for host in hosts:
        had = old if host.name in before["hosts"] else []
        if host.takes_plugins and _plugins(new) and not _plugins(had):
            yield (
                f"{host.name}: trust this folder when it asks; until then it loads no plugin, even with -p."
                f" In CI, start it with `capstore run -- {host.program}`"
            )
        if host.trust_step and _servers(new).keys() - _servers(had).keys():
            yield f"{host.name}: {host.trust_step}"
    if _servers(new) and _servers(new) != _servers(old) and not find_program("capstore"):
        yield "hosts start servers with `capstore`, which is not on PATH; put it there"


def _shells_python(members: list[Member]) -> str | None:
    by_name = {member["name"]: member for member in members if "supply" in member}
    packages = by_name.get("skills.pypi")
    runtime_names = ["python.runtime"]
    if packages:
        runtime_names += packages.get("needs", ())
    for name in runtime_names:
        if name in by_name:
            return f"{by_name[name]['label']}, which has none of this machine's packages"
    if packages:
        return f"{packages['supply']['series']}, with the skills' packages ahead of this machine's for that version"
    return None


def _servers(members: list[Member]) -> dict[str, str]:
    return {member["name"]: member["key"] for member in members if member["kind"] == "mcp-server"}


def _plugins(members: list[Member]) -> set[str]:
    return {source for member in members if (source := member["links"].get(f"plugins/{member['name']}"))}


def _loaded_at_start(members: list[Member]) -> set[str]:
    return {member["key"] for member in members if KIND_FACTS[member["kind"]].is_loaded_at_start}
