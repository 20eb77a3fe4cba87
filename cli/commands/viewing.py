"""The commands that show what is installed. They are quick, so they import no resolver."""

import time

from capstore.cli.invocation import READS, Invocation, command, profile_option
from capstore.cli.reports import changes_in_brief
from capstore.profiles import inventory


@command("list", *READS, example="capstore list --json")
@profile_option("List this profile, not the active one.")
def list_command(call: Invocation, profile: str | None) -> None:
    """List the active capabilities."""
    found = inventory.installed(call.project(), profile)
    if call.terminal.document({"capabilities": [capability._asdict() for capability in found]}):
        return
    if found:
        call.terminal.table(
            ((c.name, c.kind, c.pin, c.source) for c in found), ("NAME", "KIND", "PIN", "SOURCE"), spare=(3, 1)
        )
    else:
        call.terminal.note("nothing is active; `capstore sync` installs the manifest, and `capstore add` adds to it")


@command("profiles", *READS, example="capstore profiles")
def profiles_command(call: Invocation) -> None:
    """List the profiles."""
    found = inventory.profiles(call.project())
    if not call.terminal.document({"profiles": found}):
        rows = [
            ("*" * one["active"], one["name"], str(len(one["capabilities"])), ", ".join(one["extends"]))
            for one in found
        ]
        call.terminal.table(rows, ("", "PROFILE", "CAPABILITIES", "EXTENDS"))


@command("generations", *READS, example="capstore generations")
def generations_command(call: Invocation) -> None:
    """List the generations: when, which command, and what changed."""
    found = inventory.generations(call.project())
    if call.terminal.document({"generations": found}):
        return
    rows = [
        (
            "*" * one["active"],
            str(one["number"]),
            "" if one["parent"] is None else str(one["parent"]),
            time.strftime("%Y-%m-%d %H:%M", time.localtime(one["time"])) if one["number"] else "",
            one["profile"],
            (one["command"] if len(one["command"]) <= 40 else one["command"][:39] + "…") or "(the empty start)",
            changes_in_brief(one["changes"]),
        )
        for one in found
    ]
    call.terminal.table(rows, ("", "GEN", "PARENT", "WHEN", "PROFILE", "COMMAND", "CHANGES"), spare=(2, 4, 3, 5))
