"""What hosts have that `import` does not take. It goes on working in its own host."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from capstore.profiles.configs import formats
from capstore.profiles.hosts.host import Host, expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.imports.imported import Imported
from capstore.profiles.imports.server_entry import is_ours
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.places import key_in, scope_of
from capstore.schemas.errors import BadInput
from capstore.schemas.text import read_text
from capstore.store import disk
from capstore.store.origins import is_tracked


def name_what_stays_behind(imported: Imported) -> None:
    project = imported.project
    command = "capstore add --global" if project.is_global else "capstore add"
    for host in HOSTS.values():
        for path, names in _personal_servers(project, host):
            if names:
                whose = "in the file for personal servers" if is_tracked(path) else "yours alone"
                imported.left_out(path, f"{', '.join(names)}: those are {whose}, and work as before")
        for path, names in _own_packages(project, host):
            if names:
                advice = f"to move one, uninstall it there and run `{command} SOURCE --all`"
                imported.left_out(path, f"{', '.join(names)}, which {host.name} has installed itself; {advice}")
    if places := _of_this_subfolder(project):
        project.events.warn(
            f"left out this folder's {', '.join(places)}, since the project is {project.root};"
            " to take them, run `capstore init --inherit` here, and import again"
        )


def _of_this_subfolder(project: Project) -> list[str]:
    """The skills and servers of the working folder, if that is not the project's top."""
    if project.is_global or os.path.samefile(".", project.root):
        return []
    places = {place for host in HOSTS.values() for place in (*host.project.skills, *host.project.servers)}
    return sorted(filter(os.path.exists, places))


def _personal_servers(project: Project, host: Host) -> Iterator[tuple[str, list[str]]]:
    """The servers that the user keeps for this project outside it. They are not the team's to have."""
    if host.project.personal_servers and not project.is_global:
        place, key = host.project.personal_servers
        path = project.path(expand_place(place))
        yield path, [name for name, entry in _table(path, key_in(project, key)).items() if not is_ours(entry)]


def _own_packages(project: Project, host: Host) -> Iterator[tuple[str, list[str]]]:
    scope = scope_of(project, host)
    if scope.packages_folder:
        path = project.path(expand_place(scope.packages_folder))
        yield path, [name for name in sorted(disk.names_in(path)) if os.path.isdir(f"{path}/{name}")]
    if scope.packages_key:
        path = project.path(expand_place(scope.servers[0]))
        yield path, list(_table(path, scope.packages_key))


def _table(path: str, key: Sequence[str]) -> dict[str, Any]:
    with suppress(BadInput, OSError):  # The host will say so itself.
        table = formats.look_up(formats.parse(formats.named_by(path), read_text(path), path), list(key))
        if isinstance(table, dict):
            return table
    return {}
