"""`capstore import`."""

import click

from capstore.cli.invocation import Invocation
from capstore.cli.options import command
from capstore.cli.reports import show_outcome, show_plan
from capstore.profiles.actions.add import add
from capstore.profiles.imports.generators import is_generator_folder
from capstore.profiles.imports.project import import_files
from capstore.resolver.requests.choice import Choice
from capstore.resolver.requests.package_sources import package_source


@command(
    "import",
    "user",
    "dry_run",
    "backup",
    "trust",
    "no_health",
    example="capstore import --dry-run\ncapstore import skills-lock.json",
)
@click.argument("files", metavar="[FILE...]", nargs=-1)
@click.option("--host", "hosts", metavar="HOST", multiple=True, help="Set up this host, not those that were found.")
def import_command(call: Invocation, files: tuple[str, ...], hosts: tuple[str, ...]) -> None:
    """Pin what other tools, or you, have installed. One rollback undoes it.

    It reads hosts' MCP configs, enabled plugins, skills-lock.json, apm.yml, an MCP registry's server.json,
    .fable/eco.json, .rulesync and .ruler. Without FILE it takes all that the project has, and moves hand-written skills
    to capabilities/. What it cannot keep exactly stays as it is, with a warning. A repository, archive or other
    folder in place of FILE is added, as by `add --all`.
    """
    sources = [source for typed in files if not is_generator_folder(typed) and (source := package_source(typed))]
    if sources and len(sources) < len(files):
        raise click.UsageError("import files and sources in separate commands")
    if sources:
        outcome = add(call.project(create=True), call.options, sources, Choice(all=True), None, hosts)
    else:
        outcome = import_files(call.project(create=True), call.options, files, hosts)
    if not (call.dry_run or call.terminal.json or call.terminal.quiet):
        show_plan(call, outcome)
    show_outcome(call, outcome, unchanged="There is nothing new to import.")
