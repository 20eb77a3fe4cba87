"""The commands that change the manifest or lock."""

import click

from capstore.cli.invocation import CHANGES, Invocation, command, profile_option
from capstore.cli.reports import show_outcome
from capstore.profiles import changes
from capstore.profiles.project import Project
from capstore.resolver.selection import Choice
from capstore.schemas.state import LOCK, MANIFEST
from capstore.schemas.traits import KINDS, Kind

_hosts = click.option("--host", "hosts", metavar="HOST", multiple=True, help="A coding host to set up. Repeatable.")


@command("init", "user", "dry_run", example="capstore init --host claude --host codex")
@_hosts
def init_command(call: Invocation, hosts: tuple[str, ...]) -> None:
    """Start a project in this folder."""
    project = call.project() if "user" in call.flags else Project(".", call.store)
    outcome = changes.init(project, call.options, hosts)
    created = f"Created {project.path(MANIFEST)} for {', '.join(outcome.hosts)}."
    show_outcome(call, outcome, unchanged="", changed=created)


@command(
    "add",
    *CHANGES,
    example="capstore add anthropics/skills --only pdf\ncapstore add ./team-skills --all --profile review",
)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--all", "everything", is_flag=True, help="Take every capability of the source.")
@click.option("--only", metavar="NAME", multiple=True, help="Take this one. Repeatable.")
@click.option("--kind", type=click.Choice(KINDS, case_sensitive=False), metavar="KIND", help="Take only this kind.")
@click.option("--as", "name", metavar="NAME", help="Install it under this name.")
@click.option("--editable", is_flag=True, help="Link a local folder itself, so that edits show at once.")
@profile_option("Add to this profile, and create it if needed. It is not switched to.")
@_hosts
def add_command(
    call: Invocation,
    sources: tuple[str, ...],
    everything: bool,
    only: tuple[str, ...],
    kind: Kind | None,
    name: str | None,
    editable: bool,
    profile: str | None,
    hosts: tuple[str, ...],
) -> None:
    """Fetch capabilities, pin them and activate them.

    A SOURCE is owner/repo, owner/repo/sub/path, a git URL (each with an optional #ref), a folder, or an archive.
    """
    names = [word.strip() for text in only for word in text.split(",") if word.strip()]
    choice = Choice(all=everything, only=names, kind=kind, name=name, editable=editable)
    outcome = changes.add(call.project(create=True), call.options, sources, choice, profile, hosts)
    show_outcome(call, outcome, unchanged="Already installed. `capstore update` looks for newer versions.")
    if profile and profile != outcome.profile and not call.dry_run:
        call.terminal.note(f"hosts see profile {profile} after `capstore switch {profile}`")


@command("remove", *CHANGES, example="capstore remove pdf")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@profile_option("Remove from this profile.")
def remove_command(call: Invocation, names: tuple[str, ...], profile: str | None) -> None:
    """Remove capabilities, and what only they needed."""
    show_outcome(call, changes.remove(call.project(), call.options, names, profile), unchanged="Nothing to remove.")


@command("update", *CHANGES, example="capstore update\ncapstore update pdf --dry-run")
@click.argument("names", metavar="[NAME...]", nargs=-1)
@profile_option("Update only this profile.")
def update_command(call: Invocation, names: tuple[str, ...], profile: str | None) -> None:
    """Move pins to what their sources hold now."""
    show_outcome(call, changes.update(call.project(), call.options, names, profile), unchanged="Up to date.")


@command("lock", "user", "dry_run", "trust", example="capstore lock")
def lock_command(call: Invocation) -> None:
    """Bring the lock in line with the manifest, and activate nothing.

    Pins that still fit stay. This also resolves a merge conflict in the lock.
    """
    outcome = changes.lock(call.project(), call.options)
    written = f"Wrote {LOCK}. `capstore sync` installs it."
    show_outcome(call, outcome, unchanged=f"{LOCK} matches {MANIFEST}.", changed=written)
