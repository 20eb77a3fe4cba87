"""The commands that move between generations. They are quick, so they import no resolver."""

import click

from capstore.cli.completion import profile_names
from capstore.cli.invocation import CHANGES, Invocation, command, profile_option
from capstore.cli.reports import show_outcome
from capstore.profiles import switching


@command("sync", *CHANGES, example="capstore sync --frozen")
@click.option("--frozen", is_flag=True, help="Never write the lock; exit 1 if it does not match the manifest.")
@profile_option("Activate this profile, and fetch only what it needs.")
@click.option("--cache", "caches", metavar="URL", multiple=True, help="Try this cache first. Repeatable.")
@click.option("--key", "keys", metavar="PUBLIC", multiple=True, help="Trust builds that this key has signed.")
def sync_command(
    call: Invocation, frozen: bool, profile: str | None, caches: tuple[str, ...], keys: tuple[str, ...]
) -> None:
    """Make this checkout what the manifest and lock say."""
    outcome = switching.sync(
        call.project(), call.options._replace(caches=caches, cache_keys=keys), profile, frozen=frozen
    )
    show_outcome(call, outcome, unchanged=f"Nothing to do: generation {outcome.generation} matches the lock.")


@command("switch", *CHANGES, example="capstore switch review")
@click.argument("profile", shell_complete=profile_names)
def switch_command(call: Invocation, profile: str) -> None:
    """Activate another profile."""
    outcome = switching.switch(call.project(), call.options, profile)
    show_outcome(call, outcome, unchanged=f"Profile {profile} is already active.")


@command("rollback", *CHANGES, example="capstore rollback\ncapstore rollback --to 3")
@click.option("--to", type=click.IntRange(min=0), metavar="N", help="Go to this generation, not to the parent.")
def rollback_command(call: Invocation, to: int | None) -> None:
    """Undo the last change, offline."""
    outcome = switching.rollback(call.project(), call.options, to)
    show_outcome(call, outcome, unchanged=f"Generation {outcome.generation} is already active.")


@command("plan", "user", "backup", "trust", "no_health", example="capstore plan")
@profile_option("Plan for this profile.")
def plan_command(call: Invocation, profile: str | None) -> None:
    """Print what `sync` would do."""
    call.flags.add("dry_run")
    show_outcome(call, switching.sync(call.project(), call.options, profile), unchanged="Nothing to do.")
