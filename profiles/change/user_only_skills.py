"""Skills that only their user may start. Each host has its own way to say so, and overlooks the others'."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from capstore.profiles.hosts.table import HOSTS
from capstore.schemas.state import Member
from capstore.store.objects import Store


def offered_to_models(store: Store, members: list[Member], hosts: Sequence[str]) -> Iterator[str]:
    """A sentence for each host that may offer some of them to its model. A plugin's parts have gaps of their own."""
    marks = {host.user_only_mark for host in HOSTS.values() if host.user_only_mark}
    exposed: dict[str, set[str]] = {}
    for member in (one for one in members if one["kind"] == "skill" and "native" not in one):
        if found := {mark for mark in marks if _has_mark(store.path(member["path"]), *mark)}:
            for host in (name for name in hosts if HOSTS[name].user_only_mark not in found):
                exposed.setdefault(host, set()).add(f"`{member['name']}`")
    for host, names in exposed.items():
        remedy = ""
        if mark := HOSTS[host].user_only_mark:
            remedy = f"; it needs `{mark[1]}` in the skill's {mark[0]}"
        yield f"{host} may offer the model what only you are meant to start: {', '.join(sorted(names))}{remedy}"


def _has_mark(folder: str, name: str, line: str) -> bool:
    key, _, value = line.encode().partition(b": ")
    with suppress(OSError), open(f"{folder}/{name}", "rb") as file:
        text = file.read()
        return key in text and bool(re.search(rb"(?mi)^ *%b: *[\"']?%b" % (key, value), text))
    return False
