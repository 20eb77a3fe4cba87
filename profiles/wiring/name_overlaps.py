"""Where a host would mix a project's capabilities with its user's own of the same name."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress

from capstore.profiles.configs import formats
from capstore.profiles.hosts.host import Host, expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.generations import active_farm, current_generation, members_of
from capstore.profiles.project.locate import global_root
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.places import Layout, scope_of
from capstore.profiles.wiring.servers import servers_among
from capstore.schemas.errors import BadInput, CapstoreError, Conflict
from capstore.schemas.places import SKILL_FILE, may_spell
from capstore.schemas.state import Member, Wiring
from capstore.schemas.text import read_text
from capstore.store import disk

RENAME = "give one of the two another name"
_LOGINS = {"bearer_token_env_var", "bearer_token", "http_headers", "env_http_headers", "headers", "oauth"}


def check_overlaps(project: Project, members: list[Member], wiring: Wiring, *, refuse: bool) -> None:
    if refuse:
        refuse_merging(project, members, wiring)
    for overlap in (
        *merged_servers(project, members, wiring),
        *hidden_skills(project, members, wiring),
        *hidden_commands(project, members, wiring),
        *repeated(project, members, wiring),
    ):
        project.events.warn(overlap)


def refuse_merging(project: Project, members: list[Member], wiring: Wiring) -> None:
    if merged := list(merged_servers(project, members, wiring)):
        raise Conflict("a server has the name of one of your own", details=merged, hint=RENAME, code="overlap")


def refuse_hiding(project: Project, layout: Layout, replaced: Collection[str]) -> None:
    """Refuse to create a file that would hide the user's servers: some hosts read another only while it is absent."""
    for host in HOSTS.values():
        scope = scope_of(project, host)
        if not scope.read_instead:
            continue
        place = project.place(expand_place(scope.servers[0]))
        if place in layout.configs and not os.path.exists(project.path(place)):
            path = project.path(expand_place(scope.read_instead))
            data = formats.parse("json", read_text(path), path)
            servers = data.get("mcpServers")
            if isinstance(servers, dict):
                names = list(servers)
            else:
                names = [key for key in data if data[key]]
            if hidden := [name for name in names if name not in replaced]:
                raise hides_servers(scope.read_instead, hidden, f"move them to {place}")


def hides_servers(place: str, names: list[str], remedy: str) -> Conflict:
    return Conflict(
        f"a host would no longer see these of {expand_place(place)}: {', '.join(names)}",
        hint=f"{remedy}, or let `capstore import {expand_place(place)}` take them over",
        code="would-hide",
    )


def merged_servers(project: Project, members: list[Member], wiring: Wiring) -> Iterator[str]:
    """A sentence for each server that a host would merge, to ill effect, with one of the user's.

    Some hosts lay a project's entry over the user's key by key, so the user's other keys stay in force.
    """
    if project.is_global:
        return
    servers = servers_among(members)
    if not servers:
        return
    for name in wiring["hosts"]:
        host = HOSTS[name]
        if not host.merges_entries:
            continue
        for path in map(expand_place, host.user.servers):
            with suppress(BadInput, OSError):  # The host will say so itself.
                yield from _merged_with(path, project, host, servers)


def _merged_with(path: str, project: Project, host: Host, servers: list[Member]) -> Iterator[str]:
    text = read_text(path) or ""
    named = [member for member in servers if may_spell(text, member["name"])]
    if not named or project.place(path) in host.project.servers:
        return
    data = formats.parse(formats.named_by(path), text, path)
    for member in named:
        theirs = formats.look_up(data, [host.servers_key, member["name"]])
        if not isinstance(theirs, dict):
            continue
        url, both = member.get("remote", {}).get("url"), f"`{member['name']}` with the one in {path}"
        clashing_key = "command" if url else "url"
        if url and theirs.get("url", url) != url and theirs.keys() & _LOGINS:
            yield f"{host.name} would merge {both}, and send that one's credentials to this one"
        elif host.merges_entries == "strictly" and clashing_key in theirs:
            yield f"{host.name} would merge {both}, and then fail to start, since only one is remote"


def hidden_skills(project: Project, members: list[Member], wiring: Wiring) -> Iterator[str]:
    """A sentence for each of the project's skills and commands that a host passes over for the user's own."""
    if project.is_global:
        return
    for name in wiring["hosts"]:
        host = HOSTS[name]
        if host.prefers_user_skills and (hiders := _hiders(project, host)):
            yield from _hidden_by(hiders, project, host, members)


def hidden_commands(project: Project, members: list[Member], wiring: Wiring) -> Iterator[str]:
    """A sentence for each command of the user's that a host passes over for a skill of ours."""
    for host in (HOSTS[name] for name in wiring["hosts"]):
        commands = commands_that_skills_hide(project, host)
        if not commands:
            continue
        for member in members:
            if "native" not in member and f"skills/{member['name']}" in member["links"] and member["name"] in commands:
                yield f"{host.name} runs the skill `{member['name']}` in place of {commands[member['name']]}; {RENAME}"


def commands_that_skills_hide(project: Project, host: Host) -> dict[str, str]:
    """The places of the host's commands, by the name of the skill that would win over each."""
    folder = scope_of(project, host).commands
    if not host.prefers_user_commands or not folder:
        return {}
    place, suffix = project.place(expand_place(folder)), host.command_dialect.suffix
    names = [name for name in disk.names_in(project.path(place)) if name.endswith(suffix)]
    return {name.removesuffix(suffix): f"{place}/{name}" for name in names}


def repeated(project: Project, members: list[Member], wiring: Wiring) -> Iterator[str]:
    """A sentence for each hook or rule that the user's own set has too. Hosts add up the two sets of those."""
    ours = [member for member in members if member["kind"] in ("hook", "rule")]
    if project.is_global or not ours:
        return
    global_members, global_hosts = global_set(project)
    theirs = {(one["kind"], one["name"]): one for one in global_members}
    for member in ours:
        if not (twin := theirs.get((member["kind"], member["name"]))):
            continue
        hosts = [name for name in wiring["hosts"] if name in global_hosts]
        if "native" in member and "native" in twin:  # Of two whole plugins, a host loads one.
            hosts = [name for name in hosts if not HOSTS[name].takes_plugins]
        if hosts:
            yield f"{', '.join(hosts)} may get the {member['kind']} `{member['name']}` twice: it is --global too"


def global_set(project: Project) -> tuple[list[Member], list[str]]:
    """The active members of the user's own set, and its hosts."""
    try:
        generation = current_generation(Project(global_root(project.store.home), project.store))
        return members_of(project.store, active_farm(generation)), generation["wiring"]["hosts"]
    except (CapstoreError, OSError):  # `status --global` says what is wrong with it.
        return [], []


def _hiders(project: Project, host: Host) -> dict[str, str]:
    """The user's skills and commands, by the places in a farm that they win over. A skill wins over a command too."""
    hiders: dict[str, str] = {}
    commands = host.command_dialect if host.prefers_user_commands else None
    if commands and host.user.commands and project.place(expand_place(host.user.commands)) != host.project.commands:
        folder = expand_place(host.user.commands)
        hiders |= {f"commands/{commands.name}/{name}": f"{folder}/{name}" for name in disk.names_in(folder)}
    for folder in map(expand_place, host.user.skills):
        if project.place(folder) in host.project.skills:
            continue
        for name in disk.names_in(folder):
            if os.path.exists(f"{folder}/{name}/{SKILL_FILE}"):
                hiders[f"skills/{name}"] = f"{folder}/{name}"
                if commands:
                    hiders[f"commands/{commands.name}/{name}{commands.suffix}"] = f"{folder}/{name}"
    return hiders


def _hidden_by(hiders: dict[str, str], project: Project, host: Host, members: list[Member]) -> Iterator[str]:
    for member in members:
        if host.takes_plugins and "native" in member:
            continue
        for inner in member["links"].keys() & hiders.keys():
            ours = os.path.realpath(project.store.path(member["links"][inner]))
            if os.path.exists(hiders[inner]) and os.path.realpath(hiders[inner]) != ours:
                yield f"{host.name} uses your {hiders[inner]}, not this project's `{member['name']}`"
