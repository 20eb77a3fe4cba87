"""`capstore mcp-run`."""

import os

import click

from capstore.cli.completion import capability_names
from capstore.cli.invocation import READS, Invocation
from capstore.cli.options import command
from capstore.profiles.run.idle_server import serve_nothing
from capstore.profiles.run.mcp_run import project_that_serves, run_server
from capstore.profiles.run.process import run_context


@command("mcp-run", *READS, example="capstore mcp-run files")
@click.argument("name", shell_complete=capability_names)
@click.option("--local", "is_personal", is_flag=True, help="The entry is a personal one: it never fails for its name.")
@click.option(
    "--project", "folder", type=click.Path(exists=True, file_okay=False), help="Look for the project from this folder."
)
@click.option("--host", metavar="HOST", help="Outside any project, take the one that has this server for this host.")
def mcp_run_command(call: Invocation, name: str, is_personal: bool, folder: str | None, host: str | None) -> int:
    """Become an MCP server of the active generation. Hosts run this.

    A server of another profile answers with no tools.
    """
    if host and not folder:
        folder = project_that_serves(call.store, host, name)
    if folder:
        os.chdir(folder)
    if is_personal and call.project_if_any() is None:  # A work tree of a branch from before the manifest.
        return serve_nothing(name)
    return run_server(run_context(call.store, call.project), name, is_personal=is_personal)
