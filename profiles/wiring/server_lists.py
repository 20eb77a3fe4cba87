"""The servers that a host has an entry for, but that its own lists keep it from starting."""

from collections.abc import Iterator
from contextlib import suppress

from capstore.profiles.configs import formats
from capstore.profiles.hosts.host import expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.places import scope_of
from capstore.profiles.wiring.servers import servers_among
from capstore.schemas.errors import BadInput
from capstore.schemas.places import may_spell
from capstore.schemas.state import Member, Wiring
from capstore.schemas.text import read_text


def barred_servers(project: Project, members: list[Member], wiring: Wiring) -> Iterator[str]:
    """A sentence for each list that bars some. The project's lists and the user's all hold."""
    names = [member["name"] for member in servers_among(members)]
    for host in (HOSTS[name] for name in wiring["hosts"]):
        if not (names and host.server_lists):
            continue
        allowing, barring = host.server_lists
        files = (*scope_of(project, host).servers, *host.user.servers)
        for place in dict.fromkeys(project.place(expand_place(file)) for file in files):
            allowed, barred = (_list_in(project.path(place), key) for key in host.server_lists)
            if lacking := ", ".join(f"`{name}`" for name in names if allowed and name not in allowed):
                yield f"{host.name} will not start {lacking}; add each to `{allowing}` in {place}"
            if listed := ", ".join(f"`{name}`" for name in names if name in barred):
                yield f"{host.name} will not start {listed}; take each out of `{barring}` in {place}"


def _list_in(path: str, dotted_key: str) -> list[object]:
    key = dotted_key.split(".")
    with suppress(BadInput, OSError):  # The host will say so itself.
        text = read_text(path) or ""
        if may_spell(text, key[-1]):
            listed = formats.look_up(formats.parse(formats.named_by(path), text, path), key)
            return listed if isinstance(listed, list) else []
    return []
