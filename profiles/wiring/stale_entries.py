"""Entries that capstore wrote in another checkout. They come with a clone or a pull, and no receipt here names them."""

import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from capstore.profiles.configs import formats
from capstore.profiles.configs.formats import Key
from capstore.profiles.configs.text_block import is_sealed
from capstore.profiles.hosts.entries import Server
from capstore.profiles.hosts.host import Host, RuleSetting
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.hooks import auto_sync_command, want_hook_entry
from capstore.profiles.wiring.places import Layout, WantedEntry, empty_layout, resolve_place
from capstore.profiles.wiring.rules import JOINED_RULES, PROSE_LABEL
from capstore.profiles.wiring.servers import earlier_launcher, server_launcher, servers_file
from capstore.schemas.errors import BadInput
from capstore.schemas.text import decode, read_text

_COMMITTED = ("HEAD", ":0", ":3")
"""Where git may have a config: in the last commit, staged, or as the other side of a conflict."""


def add_leftovers(project: Project, hosts: list[str], layout: Layout, *, hosts_may_differ: bool) -> None:
    """Mark such entries for removal if no profile needs them.

    An entry goes only if it has our exact form, and git still has it. A server's stays in the config of a host that
    the project does not name, where a user may have put it.
    """
    hosts_with_rules = hosts
    if hosts_may_differ:  # One that the project has dropped may still have its rules.
        hosts_with_rules = list(HOSTS)
    for name in hosts_with_rules:
        _add_leftover_rules(project, HOSTS[name], layout)
    for host in (HOSTS[name] for name in hosts):
        _add_leftover_hooks(project, host, layout)
        path = servers_file(project, host)
        if path is None or not host.project.servers:
            continue
        for launcher in filter(None, (server_launcher(project, host), earlier_launcher(project, host))):
            _add_leftover_servers(project, host, path, launcher, layout)


def _add_leftover_servers(project: Project, host: Host, path: str, launcher: list[str], layout: Layout) -> None:
    keys = [[host.servers_key, name] for name in sorted(_names_in(_text_at(project, path), launcher))]
    _mark(project, path, keys, lambda name, entry: _is_ours(host, Server(name, [*launcher, name], []), entry), layout)


def _add_leftover_rules(project: Project, host: Host, layout: Layout) -> None:
    setting = host.project.rules
    if not isinstance(setting, RuleSetting):
        return
    if host.project.takes_rules_as_prose:
        _mark(project, setting.file, [[*setting.key, PROSE_LABEL]], lambda _, entry: is_sealed(entry), layout)
    else:
        paths = re.findall(
            rf'"([^"]*capstore/(?:current/)?{re.escape(JOINED_RULES)})"', _text_at(project, setting.file)
        )
        _mark(project, setting.file, [[*setting.key, path] for path in paths], operator.eq, layout)


def _add_leftover_hooks(project: Project, host: Host, layout: Layout) -> None:
    dialect, path = host.hook_dialect, host.project.committed_hooks or host.project.hooks
    if not dialect or not dialect.entry or not path:
        return
    text, ours = _text_at(project, path), empty_layout()
    for event in set(re.findall(rf"capstore hook-run {host.name} (\w+)", text)):
        want_hook_entry(project, host, path, event, f"capstore hook-run {host.name} {event}", ours)
    if "capstore auto-sync" in text:
        want_hook_entry(project, host, path, "SessionStart", auto_sync_command(host), ours)
    entries = {one.key[-1]: one for _, wanted in ours.configs.values() for one in wanted if not one.filler}
    keys = sorted(entry.key for entry in entries.values())
    _mark(project, path, keys, lambda name, entry: entry in (entries[name].value, entries[name].earlier), layout)


def _mark(project: Project, path: str, keys: list[Key], is_ours: Callable[[str, Any], bool], layout: Layout) -> None:
    """Mark those of a file's entries that are ours, committed and not wanted. `is_ours` gets each name and value."""
    if not keys or "capstore" not in (text := _text_at(project, path)):
        return
    place, form = resolve_place(project, path, layout), formats.named_by(path)
    wanted = [entry.key for entry in layout.configs.get(place, (form, []))[1]]
    with suppress(BadInput, OSError):
        data = formats.parse(form, text, path)
        entries = [(key, formats.look_up(data, key)) for key in keys if key not in wanted]
        if unwanted := [(key, entry) for key, entry in entries if entry is not None and is_ours(key[-1], entry)]:
            versions = list(_versions_in_git(project, path, form))
            for key, entry in unwanted:
                if any(entry == formats.look_up(version, key) for version in versions):
                    layout.want(place, form, WantedEntry(key, entry, leftover=True))


def _versions_in_git(project: Project, path: str, form: str) -> Iterator[Any]:
    from capstore.store.programs import git_blob  # noqa: PLC0415 - a `sync` with nothing to do starts no program

    for revision in _COMMITTED:
        with suppress(BadInput):
            yield formats.parse(form, decode(git_blob(project.root, revision, path) or b"", path), path)


def _text_at(project: Project, path: str) -> str:
    with suppress(BadInput, OSError):  # A file that cannot be read is an error only when it needs an entry.
        return read_text(project.path(path)) or ""
    return ""


def _names_in(text: str, launcher: list[str]) -> set[str]:
    return set(re.findall(rf"{re.escape(launcher[-1])}\W+?(\w[\w.-]*)", text))


def _is_ours(host: Host, server: Server, entry: Any) -> bool:
    bare = host.entry(server)
    variables = []
    if isinstance(entry, dict):
        for field, listed in entry.items():
            if isinstance(listed, dict | list):
                variables += [str(one) for one in listed if one not in list(bare.get(field, ()))]
    return bool(entry == host.entry(server._replace(variables=variables)))
