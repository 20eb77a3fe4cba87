"""The commands that look closely at a project."""

import click

from capstore.cli.completion import capability_names
from capstore.cli.invocation import READS, Invocation, command, profile_option
from capstore.profiles import journal
from capstore.profiles.details import details_of
from capstore.profiles.doctor import diagnose
from capstore.profiles.status import Finding, status
from capstore.schemas.text import count


@command("status", *READS, example="capstore status")
def status_command(call: Invocation) -> int:
    """Check that this checkout matches its manifest and lock. Exit 1 if not."""
    result = status(call.project())
    if not call.terminal.document(result.as_json()):
        held = count(result.capabilities, "capability", "capabilities")
        hosts = ", ".join(result.hosts) or "no host"
        call.terminal.say(f"Generation {result.generation}, profile {result.profile}: {held} for {hosts}.")
        show_findings(call, result.findings, "The manifest, the lock and what the hosts see all agree.")
    return 0 if result.ok else 1


@command("doctor", *READS, example="capstore doctor")
def doctor_command(call: Invocation) -> int:
    """Check the store, lock, journal, links, receipts, host entries and runtimes. Exit 1 on a problem.

    It changes nothing, and gives each finding its fix.
    """
    findings = diagnose(call.project(create=True))
    ok = not any(finding.is_problem for finding in findings)
    if not call.terminal.document({"ok": ok, "findings": [finding._asdict() for finding in findings]}):
        show_findings(call, findings, "No problem found.")
    return 0 if ok else 1


@command("info", *READS, example="capstore info pdf")
@click.argument("name", shell_complete=capability_names)
@profile_option("Look in this profile.")
def info_command(call: Invocation, name: str, profile: str | None) -> None:
    """Show one capability: its pin, its origin and its place in the store."""
    facts = details_of(call.project(create=True), call.options, name, profile)
    if not call.terminal.document(facts):
        for key, value in facts.items():
            if isinstance(value, bool):
                value = "yes" if value else "no"
            elif isinstance(value, dict):
                value = [
                    f"{inner} {' '.join(item) if isinstance(item, list | dict) else item}"
                    for inner, item in value.items()
                ]
            if value:
                call.terminal.out(f"{key:13} {', '.join(map(str, value)) if isinstance(value, list) else value}")


@command("recover", "user", "dry_run", example="capstore recover")
def recover_command(call: Invocation) -> None:
    """Undo or finish a command that was interrupted.

    Every changing command does this first.
    """
    project = call.project()
    with project.taking_turns():
        state = journal.recover(project, dry_run=call.dry_run)
    if not call.terminal.document({"journal": state, "recovered": state != "Clean" and not call.dry_run}):
        done = "`capstore recover` would settle it" if call.dry_run else "it is clean now"
        call.terminal.say("Nothing to recover." if state == "Clean" else f"The journal was {state}; {done}.")


def show_findings(call: Invocation, findings: list[Finding], all_well: str) -> None:
    for finding in findings:
        call.terminal.out(f"{'!' if finding.is_problem else '-'} {finding.message}", "yellow" * finding.is_problem)
        if finding.fix:
            call.terminal.out(f"  fix: {call.in_scope(finding.fix)}")
    if not any(finding.is_problem for finding in findings):
        call.terminal.say(all_well, "green")
