"""Where hosts are told to give their shell a profile's tools, runtimes and packages."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from capstore.profiles.configs import formats
from capstore.profiles.hosts.host import Host, expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.locate import global_root
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.hooks import want_hook_entry
from capstore.profiles.wiring.places import Layout, WantedEntry, launcher_for, resolve_place, scope_of
from capstore.schemas.errors import BadInput
from capstore.schemas.places import STATE_FOLDER, may_spell
from capstore.schemas.state import Wiring
from capstore.schemas.text import read_text
from capstore.store import disk
from capstore.store.facts import own_command
from capstore.store.objects import Store

_STARTUP = "agent-shell.sh"
# bash expands this by itself, so it is the same on every machine. It does nothing for somebody without capstore.
_BASH_ENV = "${CAPSTORE_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/capstore}/" + _STARTUP
_STARTUP_TEXT = """# Written by capstore, for hosts that name this file in BASH_ENV. A login shell may have reset PATH.
case ":$PATH:" in
    *":${{CAPSTORE_AGENT_SHELL:-none}}:"*) ;;
    *)
        [ -d {global_farm} ] && eval "$(BASH_ENV= {capstore} env --global --agent - 2>/dev/null </dev/null)"
        eval "$(BASH_ENV= {capstore} env --agent - 2>/dev/null </dev/null)"
        export CAPSTORE_AGENT_SHELL="${{PATH%%:*}}"
        ;;
esac
"""


def want_shell_entry(project: Project, host: Host, wiring: Wiring, layout: Layout) -> None:
    scope = scope_of(project, host)
    if host.shell_file_variable and "shell" in wiring:
        launcher = shlex.join(launcher_for("env", is_global=project.is_global))
        command = f'{launcher} --agent "${host.shell_file_variable}"'
        want_hook_entry(project, host, scope.hooks, "SessionStart", command, layout)
    if host.shell_variables_key and wiring.get("shell") == "team":
        entry = WantedEntry([*host.shell_variables_key, "BASH_ENV"], _BASH_ENV, yields=True)
        layout.want(resolve_place(project, scope.servers[0], layout), "toml", entry)


def filtered_shells(project: Project, wiring: Wiring) -> Iterator[str]:
    """A sentence for each host whose own settings keep our variable from its shell. The project's list wins."""
    for host in (HOSTS[name] for name in wiring["hosts"] if wiring.get("shell") == "team"):
        if not host.shell_allow_list:
            continue
        for file in (scope_of(project, host).servers[0], host.user.servers[0]):
            place, patterns = project.place(expand_place(file)), []
            with suppress(BadInput, OSError):  # The host will say so itself.
                text = read_text(project.path(place)) or ""
                if may_spell(text, "include"):  # Parsing is slow, and both spellings have that word.
                    patterns = host.shell_allow_list(formats.parse("toml", text, place))
            if patterns and not any(fnmatchcase("BASH_ENV", pattern.upper()) for pattern in patterns):
                cause = f"the shell of {host.name} gets no pinned tools, runtimes or packages"
                yield f"{cause}; include BASH_ENV in `{host.shell_variables_key[0]}` in {place}"
            if patterns:
                break


def write_startup_file(store: Store) -> None:
    """Write the file that BASH_ENV names."""
    global_farm = shlex.quote(f"{global_root(store.home)}/{STATE_FOLDER}/current")
    text = _STARTUP_TEXT.format(capstore=shlex.join(own_command()), global_farm=global_farm)
    disk.write(f"{store.home}/{_STARTUP}", os.fsencode(text))
