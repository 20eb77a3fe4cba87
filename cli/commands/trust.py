"""`capstore trust`."""

import click

from capstore.cli.invocation import Invocation
from capstore.cli.options import command
from capstore.profiles.actions.trust import grant_all, missing_approvals
from capstore.profiles.project.generations import current_generation, has_skipped
from capstore.resolver.trust.approval import RecordedApproval
from capstore.resolver.trust.ledger import Trust
from capstore.schemas.text import count


@command("trust", "user", "dry_run", example="capstore trust\ncapstore trust grant\ncapstore trust revoke 3f9a1c2e")
@click.argument("action", type=click.Choice(["list", "grant", "revoke"]), default="list")
@click.argument("ids", metavar="[ID...]", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="With revoke: every approval.")
def trust_command(call: Invocation, action: str, ids: tuple[str, ...], everything: bool) -> None:
    """List, grant or revoke what projects may run and read.

    `grant` approves all that this project asks for. `revoke` takes ids from the list.
    """
    if (action == "revoke") != bool(ids or everything):
        raise click.UsageError("`revoke` takes ids or --all, and the other actions take neither")
    if action == "list":
        _list(call)
    elif action == "grant":
        project = call.project()
        _show_changed(call, "grant", "granted", grant_all(project, call.options))
        if has_skipped(current_generation(project)) and not call.dry_run:
            call.terminal.note("`capstore sync` installs what was skipped")
    else:
        revoked = Trust(call.store, dry_run=call.dry_run).revoke(ids)
        for approval in revoked:
            if approval.is_used_by_hosts_alone:
                call.terminal.warn(
                    f"a checkout that has it active may still {approval.sentence},"
                    " until you run `capstore sync --skip-untrusted` there"
                )
        _show_changed(call, "revoke", "revoked", revoked)


def _list(call: Invocation) -> None:
    states = {"approved": Trust(call.store).granted()}
    if project := call.project_if_any():
        states["asked"] = missing_approvals(project, offline=call.options.offline)
    found = [{"id": key, "state": state, "what": what} for state in states for key, what in states[state]]
    if call.terminal.document({"approvals": found}):
        return
    for one in found:  # Not a table, which would cut the end off.
        call.terminal.out(f"{one['id'][:8]}  {one['state']:8}  {' '.join(one['what'].splitlines())}")
    if not found:
        call.terminal.note("nothing has needed your approval")


def _show_changed(call: Invocation, verb: str, past: str, approvals: list[RecordedApproval]) -> None:
    if not call.terminal.document({past: [approval.sentence for approval in approvals]}):
        if verb == "grant":
            for approval in approvals:
                call.terminal.note(f"this project may {approval.sentence}")
        call.terminal.say(f"{call.worded(past.capitalize(), f'Would {verb}')} {count(len(approvals), 'approval')}.")
