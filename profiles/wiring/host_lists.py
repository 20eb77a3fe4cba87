"""The lists with which a host's own settings turn servers and skills off, where they would surprise its user."""

import os
from collections.abc import Iterator
from contextlib import suppress

from capstore.profiles.configs import formats
from capstore.profiles.hosts.host import Host, expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.places import scope_of
from capstore.profiles.wiring.servers import servers_among
from capstore.schemas.errors import BadInput
from capstore.schemas.places import SKILL_FILE, may_spell
from capstore.schemas.state import Member, Wiring
from capstore.schemas.text import read_text


def barred_servers(project: Project, members: list[Member], wiring: Wiring) -> Iterator[str]:
    """A sentence for each list that bars some. The project's lists and the user's all hold."""
    names = [member["name"] for member in servers_among(members)]
    for host in (HOSTS[name] for name in wiring["hosts"]):
        if not (names and host.server_lists):
            continue
        allowing, barring = host.server_lists
        for place in _configs(project, host):
            allowed, barred = (_list_in(project.path(place), key) for key in host.server_lists)
            if lacking := ", ".join(f"`{name}`" for name in names if allowed and name not in allowed):
                yield f"{host.name} will not start {lacking}; add each to `{allowing}` in {place}"
            if listed := ", ".join(f"`{name}`" for name in names if name in barred):
                yield f"{host.name} will not start {listed}; take each out of `{barring}` in {place}"


def lapsed_skill_switches(project: Project, hosts: list[str]) -> Iterator[str]:
    """A sentence for each item that turns a skill off by a path which it no longer has, as after an import."""
    for host in (HOSTS[name] for name in hosts if HOSTS[name].skill_switches):
        for place in _configs(project, host):
            for item in _list_in(project.path(place), host.skill_switches):
                if not isinstance(item, dict) or item.get("enabled") is not False or "path" not in item:
                    continue
                path = os.path.join(os.path.dirname(project.path(place)), os.path.expanduser(str(item["path"])))
                if name := _moved_skill(project, host, os.path.normpath(path).removesuffix(f"/{SKILL_FILE}")):
                    cause = f"{place} turns off {item['path']}, which is gone, so {host.name} loads `{name}` again"
                    yield f'{cause}; write `name = "{name}"` in place of that `path`'


def _moved_skill(project: Project, host: Host, skill: str) -> str | None:
    """Its name, if it was in one of the project's skill folders, and the host now finds it in another."""
    folder, name = os.path.split(skill)
    of_any_host = {path for one in HOSTS.values() for path in scope_of(project, one).skills}
    if os.path.exists(skill) or project.place(folder) not in {project.place(expand_place(one)) for one in of_any_host}:
        return None
    others = (project.path(f"{expand_place(path)}/{name}") for path in scope_of(project, host).skills)
    return name if any(map(os.path.exists, others)) else None


def _configs(project: Project, host: Host) -> list[str]:
    files = (*scope_of(project, host).servers, *host.user.servers)
    return list(dict.fromkeys(project.place(expand_place(file)) for file in files))


def _list_in(path: str, dotted_key: str) -> list[object]:
    key = dotted_key.split(".")
    with suppress(BadInput, OSError):  # The host will say so itself.
        text = read_text(path) or ""
        if may_spell(text, key[-1]):
            listed = formats.look_up(formats.parse(formats.named_by(path), text, path), key)
            return listed if isinstance(listed, list) else []
    return []
