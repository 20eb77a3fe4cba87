"""`capstore outdated`."""

import textwrap
from typing import Any

import click

from capstore.cli.invocation import READS, Invocation
from capstore.cli.options import command
from capstore.profiles.reports.outdated import outdated
from capstore.schemas.text import count


@command("outdated", *READS, "personal", "trust", example="capstore outdated")
@click.option("--exit-code", is_flag=True, help="Exit 1 if `update` has something to do. What is held does not count.")
def outdated_command(call: Invocation, exit_code: bool) -> int:
    """List the capabilities that have really changed upstream."""
    found = outdated(call.project(), call.options)
    if not call.terminal.document({"capabilities": found}):
        _show(call, found)
    if exit_code and not all(one["on_hold"] for one in found):
        return 1
    return 0


def _show(call: Invocation, found: list[dict[str, Any]]) -> None:
    if not found:
        call.terminal.say("Up to date.")
        return
    rows = []
    for one in found:
        changed = held = ""
        if one["files"]:
            changed = count(one["files"], "file")
        elif "packages" in one:
            changed = textwrap.shorten(", ".join(one["packages"]), 60, placeholder=" …")
        if one["on_hold"]:
            held = "held"
        if "patch_fails" in one:
            changed = "its patch does not apply"
        locked, latest = one["current"] or "-", one["latest"] or "gone"
        if "hashes" in one:
            locked, latest = (f"{locked} ({digest[:7]})" for digest in one["hashes"])
        rows.append((one["name"], locked, latest, changed, held))
    call.terminal.table(rows, ("NAME", "LOCKED", "LATEST", "CHANGED", ""))
