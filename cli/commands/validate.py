"""`capstore validate`."""

import click

from capstore.cli.invocation import Invocation
from capstore.cli.options import command
from capstore.profiles.reports.validate import validate_files
from capstore.schemas.text import count


@command("validate", example="capstore validate ./my-skill")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
def validate_command(call: Invocation, paths: tuple[str, ...]) -> int:
    """Check that manifests, locks and plugins load, and skills against the Agent Skills rules. Exit 1 on an error."""
    files, remarks = validate_files(paths)
    errors = [text for is_error, text in remarks if is_error]
    warnings = [text for is_error, text in remarks if not is_error]
    if not call.terminal.document({"ok": not errors, "files": files, "errors": errors, "warnings": warnings}):
        for text in warnings:
            call.terminal.warn(text)
        for text in errors:
            call.terminal.out(text, "red")
        call.terminal.say(f"Checked {count(len(files), 'file')}: {count(len(errors), 'error')}.")
    return 1 if errors else 0
