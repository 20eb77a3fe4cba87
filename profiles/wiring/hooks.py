"""Where hosts are told to run `hook-run`. The entries serve every profile, so a switch changes none of them."""

import os
import shlex
from collections.abc import Iterator

from capstore.profiles.configs.formats import AS_WARNING
from capstore.profiles.hosts import table
from capstore.profiles.hosts.host import Host, expand_place
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.places import Folder, Layout, WantedEntry, launcher_for, resolve_place, scope_of
from capstore.schemas.state import Wiring

_SCRIPTS = os.path.dirname(table.__file__)
"""The folder of the hosts' scripts."""


def hooked_events(host: Host, wiring: Wiring) -> list[str]:
    """The events for which a host needs an entry. One that takes plugins finds their hooks in them."""
    events = set(wiring.get("hook_events", ()))
    if not host.takes_plugins:
        events.update(wiring.get("plugin_events", ()))
    if host.project.hooks is None or host.project.hooks in host.project.private:
        events.update(wiring.get("personal_events", ()))
    if host.project.takes_rules_as_prose and "shared" in wiring and wiring["shared"]["has_varying_rules"]:
        events.add("SessionStart")
    return sorted(event for event in events if host.hook_dialect and host.hook_dialect.name_of(event))


def want_hook_entries(project: Project, host: Host, wiring: Wiring, layout: Layout) -> None:
    scope = scope_of(project, host)
    launcher = launcher_for("hook-run", is_global=project.is_global)
    for event in hooked_events(host, wiring):
        want_hook_entry(project, host, scope.hooks, event, shlex.join([*launcher, host.name, event]), layout)
    if "auto_sync" in wiring:
        for path in (scope.hooks, scope.committed_hooks):  # A host runs equal commands once.
            want_hook_entry(project, host, path, "SessionStart", auto_sync_command(host), layout)
        if scope.hook_scripts and host.hook_dialect:
            place = resolve_place(project, f"{scope.hook_scripts}/capstore-auto-sync.js", layout)
            layout.copies[place] = os.path.join(_SCRIPTS, host.hook_dialect.auto_sync_script)
            layout.committed.add(place)


def auto_sync_command(host: Host) -> str:
    """It may be committed, so it does nothing for somebody without capstore."""
    return f"command -v capstore >/dev/null && capstore auto-sync {host.name} || true"


def want_hook_entry(project: Project, host: Host, path: str | None, event: str, command: str, layout: Layout) -> None:
    dialect = host.hook_dialect
    if not dialect or not dialect.entry or not path:
        return
    place = resolve_place(project, path, layout)
    for key, value in dialect.fillers:
        layout.want(place, "json", WantedEntry([key], value, filler=True))
    wanted = WantedEntry(["hooks", f"{dialect.name_of(event)}[]", command], dialect.entry(command, event))
    if dialect.blocks_on_absence and command.startswith("capstore "):  # A teammate may lack it.
        wanted = wanted._replace(value=dialect.entry(command + AS_WARNING, event), earlier=wanted.value)
    layout.want(place, "json", wanted)


def untrusted_after_move(project: Project, moved_items: dict[str, list[str]]) -> Iterator[str]:
    """A sentence for each host that will no longer trust hooks, because an entry before them goes."""
    for place, commands in moved_items.items():
        for host in table.HOSTS.values():
            dialect, path = host.hook_dialect, scope_of(project, host).hooks
            if not (dialect and dialect.step_for_moved and path):
                continue
            if os.path.realpath(project.path(expand_place(path))) == os.path.realpath(project.path(place)):
                moved = ", ".join(f"`{command}`" for command in commands)
                cause = f"{host.name} trusts a hook by its position, and these move up in {place}"
                yield f"{cause}: {moved}; {dialect.step_for_moved}"


def script_folders(project: Project, hosts: list[Host], copy_all: bool, layout: Layout) -> list[Folder]:
    """The folders of the hosts that run hooks through a script."""
    folders = []
    for host in hosts:
        if path := scope_of(project, host).hook_scripts:
            folders.append(Folder(resolve_place(project, path, layout), f"hooks/{host.name}/scripts", copy_all))
    return folders
