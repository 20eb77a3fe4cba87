"""The commands that start programs."""

import shlex

import click

from capstore.cli.invocation import READS, Invocation, command
from capstore.profiles import running


@command("run", *READS, example="capstore run -- ruff check", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND [ARG...]", nargs=-1, required=True)
def run_command(call: Invocation, words: tuple[str, ...]) -> None:
    """Run a command with the active profile's tools first on PATH."""
    running.run(call.project(), words)


@command("env", *READS, example='eval "$(capstore env)"\ncapstore env --shell fish | source')
@click.option("--shell", type=click.Choice(["sh", "bash", "zsh", "fish"]), default="sh")
def env_command(call: Invocation, shell: str) -> None:
    """Print the shell lines that put the active profile's tools on PATH."""
    variables = running.shell_variables(call.project())
    if call.terminal.document(variables):
        return
    for name, value in variables.items():
        fish_quoted = "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
        call.terminal.out(f"set -gx {name} {fish_quoted}" if shell == "fish" else f"export {name}={shlex.quote(value)}")


@command("mcp-run", *READS, example="capstore mcp-run files")
@click.argument("name")
def mcp_run_command(call: Invocation, name: str) -> None:
    """Become an MCP server of the active generation. Hosts run this."""
    running.run_server(call.project(), name)
