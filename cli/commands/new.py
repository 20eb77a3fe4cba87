"""`capstore new`."""

import os
import shlex

import click

from capstore.cli.invocation import Invocation
from capstore.cli.options import command
from capstore.profiles.actions.new import STARTERS, start_capability


@command("new", "dry_run", example="capstore new skill release-notes\ncapstore new mcp-server tools/tracker")
@click.argument("kind", type=click.Choice(list(STARTERS), case_sensitive=False), metavar="KIND")
@click.argument("name")
def new_command(call: Invocation, kind: str, name: str) -> None:
    """Start a capability in a new folder.

    KIND is skill, mcp-server, tool, prompt, workflow, rule, hook, bundle, plugin, template, connector-pack or resource.
    """
    files = start_capability(kind, name, dry_run=call.dry_run)
    if call.terminal.document({"files": files}):
        return
    for path in files:
        call.terminal.say(f"{call.worded('Created', 'Would create')} {path}")
    if not call.dry_run:
        words = ["capstore", "add", os.path.join(".", name)]
        if kind == "plugin":  # While it has only skills, it would be offered as those.
            words += ["--kind", "plugin"]
        call.terminal.note(f"`{shlex.join(words)}` installs it")
