"""`run`: start a command with the active profile's tools on PATH."""

from collections.abc import Sequence

from capstore.profiles.hosts.table import host_started_by
from capstore.profiles.launch.exec import become
from capstore.profiles.project.generations import current_generation, members_of
from capstore.profiles.run.env import plugin_variables
from capstore.profiles.run.process import RunContext, require_programs, start_member, starting
from capstore.profiles.run.shell_path import command_variables
from capstore.profiles.sandbox.bounds import without_denied
from capstore.profiles.wiring.personal_gaps import mendable_gaps, vendor_gaps
from capstore.profiles.wiring.plugin_data import warn_of_inline_start
from capstore.resolver.policy.enforce import enforce
from capstore.resolver.policy.policy import load_policy


def run_program(context: RunContext, command: Sequence[str]) -> int:
    """Run a command. A tool of the farm is confined if a task or a network rule says so; others are the user's own."""
    project, farm, contract = context.project, context.farm, context.contract
    texts, members = project.texts(), members_of(project.store, farm)
    if not farm and texts.lock is not None:
        project.events.warn("nothing is installed here yet; `capstore sync` installs the lock")
    require_programs(context, members)
    policy, top = load_policy(project.root, texts.manifests()), farm and project.store.path(farm)
    variables = without_denied(policy) | command_variables(project, top, command)
    if contract is None:
        enforce(policy, project.store, members)
    for member in members:
        if f"bin/{command[0]}" in member["links"]:
            return start_member(context, member, [f"{top}/bin/{command[0]}", *command[1:]], variables)
    if contract:  # The task has put its own programs on PATH.
        variables = without_denied(policy)
    elif farm and not context.is_session:
        naming_plugins = plugin_variables(project, members)
        variables |= naming_plugins
        if (host := host_started_by(command[0])) and host.plugins_variable in naming_plugins:
            warn_of_inline_start(project, host, members)
    with starting(command[0]):
        become(list(command), variables)
    return 0


def needs_session(context: RunContext, program: str) -> bool:
    """Whether the program is a host that lacks some of the active profile unless it is told as it starts."""
    host = host_started_by(program)
    if not (host and host.join_session) or context.contract or context.is_session or not context.farm:
        return False
    wiring = current_generation(context.project)["wiring"]
    members = members_of(context.project.store, context.farm)
    if "vendored" in wiring and vendor_gaps(members, members_of(context.project.store, wiring["vendored"]), wiring):
        return True
    return host.name in wiring["hosts"] and any(mendable_gaps(host, members, wiring))
