"""The options with which `add` and `try` choose from a source."""

from collections.abc import Callable
from typing import Literal

import click

from capstore.resolver.requests.choice import Choice
from capstore.schemas.kinds import ADDABLE_KINDS, Kind
from capstore.schemas.launch import Launch, remote_of
from capstore.schemas.packages import check_packages, check_runtimes

_OPTIONS = [
    click.option("--all", "everything", is_flag=True, help="Take every capability of the source."),
    click.option("--only", metavar="NAME", multiple=True, help="Take this one. Repeatable."),
    click.option(
        "--kind",
        type=click.Choice([*ADDABLE_KINDS, "plugin"], case_sensitive=False),
        metavar="KIND",
        help="Take only this kind. `plugin` also makes one native that is not.",
    ),
    click.option("--as", "name", metavar="NAME", help="Install it under this name."),
    click.option("--editable", is_flag=True, help="Link a local folder itself, so that edits show at once."),
    click.option("--no-hooks", is_flag=True, help="Leave out the hooks of plugins."),
    click.option("--mcp", is_flag=True, help="It is an MCP server."),
    click.option("--env", metavar="NAME", multiple=True, help="Pass it this variable, by name. Repeatable."),
    click.option(
        "--header", metavar="'NAME: VALUE'", multiple=True, help="For a remote server. Write a secret as ${NAME}."
    ),
    click.option("--command", "program", metavar="PROGRAM", help="Which of its programs is the server."),
    click.option(
        "--allow-scripts", metavar="PACKAGE", multiple=True, help="Let this package's install script or build run."
    ),
    click.option(
        "--with", "packages", metavar="PACKAGE", multiple=True, help="Give it pypi:NAME, npm:NAME or conda:NAME too."
    ),
    click.option("--runtime", "runtimes", metavar="NAME=VERSION", multiple=True, help="Pin its node or python."),
    click.option("--no-packages", is_flag=True, help="Leave out the packages that skills' own files ask for."),
    click.option("--writable", is_flag=True, help="Run the server or hook from a copy, which it may write to."),
    click.option("--key", "keys", metavar="PUBLIC", multiple=True, help="Require a signature by this key. Repeatable."),
]


def choosing_options(function: Callable[..., int | None]) -> Callable[..., int | None]:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def choice_of(
    arguments: tuple[str, ...],
    *,
    everything: bool,
    only: tuple[str, ...],
    kind: Kind | Literal["plugin"] | None,
    name: str | None,
    editable: bool,
    no_hooks: bool,
    mcp: bool,
    env: tuple[str, ...],
    header: tuple[str, ...],
    program: str | None,
    allow_scripts: tuple[str, ...],
    packages: tuple[str, ...],
    runtimes: tuple[str, ...],
    no_packages: bool,
    writable: bool,
    keys: tuple[str, ...],
) -> Choice:
    """`arguments` are a server's, and the rest are the options' values."""
    names = [word.strip() for text in only for word in text.split(",") if word.strip()]
    if not all(":" in line and line.isascii() for line in header):
        raise click.UsageError("write each --header as 'NAME: VALUE', in ASCII")
    headers = {}
    for line in header:
        key, _, value = line.partition(":")
        headers[key.strip()] = value.strip()
    if not all("=" in text for text in runtimes):
        raise click.UsageError("write each --runtime as NAME=VERSION, such as python=3.13")
    versions = {
        name.strip().lower(): version.strip() for name, _, version in (text.partition("=") for text in runtimes)
    }
    check_runtimes(versions, "--runtime")
    check_packages(packages, "--with")
    makes_native = kind == "plugin"
    if kind == "plugin":
        kind = "bundle"
    if mcp:
        kind = "mcp-server"
    launch = Launch(
        command=program,
        args=arguments or None,
        env=env,
        remote=remote_of(None, headers=headers),
        allow_scripts=allow_scripts,
        writable=writable,
    )
    return Choice(
        all=everything,
        only=names,
        kind=kind,
        name=name,
        editable=editable,
        launch=launch,
        keys=keys,
        makes_native=makes_native,
        declines_hooks=no_hooks,
        packages=packages,
        runtimes=versions,
        declines_packages=no_packages,
    )
