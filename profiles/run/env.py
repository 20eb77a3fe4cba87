"""`env`: the variables that put the active profile's tools, runtimes and packages on a shell's PATH."""

import os
import shlex
from contextlib import suppress
from typing import NamedTuple

from capstore.profiles.hosts.host import Host, expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.launch.exec import not_for_path, tool_variables
from capstore.profiles.project.generations import active_farm, current_generation, current_number, members_of
from capstore.profiles.project.project import Project
from capstore.profiles.run.process import RunContext, require_programs
from capstore.profiles.run.shell_path import lasting_folders, own_runtimes, with_first
from capstore.profiles.wiring.installed_plugins import read_settings
from capstore.resolver.policy.enforce import enforce
from capstore.resolver.policy.policy import load_policy
from capstore.schemas.errors import BadInput, NeedsRecovery
from capstore.schemas.places import AGENT_SHELL, is_within
from capstore.schemas.state import Member
from capstore.store.facts import find_program, own_command
from capstore.store.worktree import in_main_checkout


def shell_variables(project: Project) -> dict[str, str]:
    """The variables for a shell. They go through `current`, so it follows every switch and rollback."""
    if not current_number(project):  # Until then, `current` may be a link that came with the repository.
        raise BadInput(f"nothing is installed in {project.root}", hint="run `capstore sync`")
    farm = active_farm(current_generation(project))
    members = members_of(project.store, farm)
    enforce(load_policy(project.root, project.texts().manifests()), project.store, members)
    require_programs(RunContext(project, farm), members)
    if os.pathsep in project.current:
        raise not_for_path(project.current)
    if farm and os.path.realpath(project.current) != project.store.path(farm):
        raise NeedsRecovery(f"{project.current} does not lead to the active generation", hint="run `capstore repair`")
    folders = lasting_folders(project, project.current, has_shell=_has_shell(project))
    return with_first(tool_variables(project.store.home, project.current), folders)


class AgentShell(NamedTuple):
    script: str
    """Lines for sh. They add to whatever PATH the host's shell has by then."""
    notice: str
    """For the model: what it has to go through `capstore run` for."""


def agent_shell(context: RunContext) -> AgentShell:
    """What a host that was started plainly puts into its shell. A contract's task has set its own."""
    project = context.project
    if context.contract or not context.farm:
        return AgentShell("", "")
    top = project.store.path(context.farm)
    if context.is_session:
        farm, variables = top, tool_variables(project.store.home, top)
    else:
        farm, variables = project.current, shell_variables(project)
    folders = lasting_folders(project, farm, has_shell=context.is_session or _has_shell(project))
    lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items() if name != "PATH"]
    lines.append(f'export PATH={shlex.quote(os.pathsep.join(folders))}:"$PATH"')
    if not find_program("capstore"):
        lines.append(f'export PATH="$PATH":{shlex.quote(os.path.dirname(own_command()[0]))}')
    withheld = [name for name in sorted(own_runtimes(project)) if os.path.isdir(f"{top}/{AGENT_SHELL}/{name}")]
    notice = ""
    if withheld:
        run, whose = "capstore run", "a skill's"
        if project.is_global:
            run, whose = "capstore run --global", "a global skill's or plugin's"
        notice = (
            f"In this project `{'` and `'.join(withheld)}` is the project's own. Run {whose} scripts, and code that"
            f" needs {whose} packages, as `{run} -- COMMAND`."
        )
    return AgentShell("".join(f"{line}\n" for line in lines), notice)


def _has_shell(project: Project) -> bool:
    farms = filter(None, current_generation(project)["farms"].values())
    return any(os.path.isdir(project.store.path(f"{farm}/{AGENT_SHELL}")) for farm in farms)


def plugin_variables(project: Project, members: list[Member]) -> dict[str, str]:
    """The variables that give hosts the project's native plugins where they would not load the links."""
    links = [
        f"{project.current}/{path}" for member in members for path in member["links"] if path.startswith("plugins/")
    ]
    if not links or project.is_global or os.pathsep in project.current:
        return {}
    variables = {}
    for host in HOSTS.values():
        if host.plugins_variable and (os.getcwd() != project.root or _stays_untrusted(host, project)):
            own = os.environ.get(host.plugins_variable, "").split(os.pathsep)
            variables[host.plugins_variable] = os.pathsep.join(dict.fromkeys(filter(None, [*own, *links])))
    return variables


def _stays_untrusted(host: Host, project: Project) -> bool:
    """Whether the host has never been told to trust the project, and has no terminal to ask at, as in CI."""
    if os.isatty(0) or not host.trusted_folders:
        return False
    file, table, key = host.trusted_folders
    with suppress(BadInput, AttributeError):  # The host starts anew if its state is damaged.
        folders = read_settings(expand_place(file)).get(table, {})
        trusted = [folder for folder, facts in folders.items() if facts.get(key)]
        roots = project.root, in_main_checkout(project.root, project.root)
        return not any(is_within(root, folder) for root in roots for folder in trusted)
    return True
