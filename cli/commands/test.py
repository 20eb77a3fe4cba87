"""`capstore test`."""

import shlex
from typing import Any
from xml.etree import ElementTree

import click

from capstore.cli.invocation import Invocation
from capstore.cli.options import command
from capstore.cli.terminal import harmless
from capstore.profiles.host_tests.compose import write_compose
from capstore.profiles.host_tests.containers import try_in_containers
from capstore.profiles.host_tests.matrix import Cell, try_hosts
from capstore.profiles.host_tests.trial_images import Trials


@command("test", "user", "trust", "no_health", example="capstore test ./my-skill --host claude --junit report.xml")
@click.argument("source", required=False)
@click.option(
    "--host",
    "hosts",
    metavar="HOST",
    multiple=True,
    help="Try only this host, and fail if it is absent. In containers, HOST@VERSION chooses its version.",
)
@click.option("--junit", type=click.Path(dir_okay=False), metavar="FILE", help="Also write a JUnit report.")
@click.option("--allow-network", is_flag=True, help="Run the hosts without bubblewrap, and so with the network.")
@click.option("--containers", is_flag=True, help="Run each host from an image, so that none has to be installed.")
@click.option("--compose", metavar="FILE", help="Write those containers as a Compose project, and run nothing.")
@click.option("--engine", metavar="PROGRAM", help="Use this container engine, and not docker or else podman.")
@click.option("--base", metavar="IMAGE", help="Build the containers on this image, OCI archive or root file system.")
def test_command(
    call: Invocation,
    source: str | None,
    hosts: tuple[str, ...],
    junit: str | None,
    allow_network: bool,
    containers: bool,
    compose: str | None,
    engine: str | None,
    base: str | None,
) -> int:
    """Ask the real hosts whether they see a capability, and whether they no longer do once it is removed.

    Each runs in a throwaway home and project. Without SOURCE this tries the project or, if there is none, this folder.
    Exit 1 if anything failed.
    """
    if not (containers or compose) and (engine or base or any("@" in host for host in hosts)):
        raise click.UsageError("--engine, --base and HOST@VERSION need --containers or --compose")
    if (containers or compose) and allow_network:
        raise click.UsageError("containers have no network, so leave out --allow-network")
    if compose and junit:
        raise click.UsageError("--compose runs nothing, so leave out --junit")
    project, terminal = call.project(create=True), call.terminal
    if not source and project.texts().manifest is None:
        source = "."
    trials = Trials(source or None, hosts, base, engine)
    if compose:
        _show_compose(call, write_compose(project, call.options, trials, compose))
        return 0
    if containers:
        cells = try_in_containers(project, call.options, trials)
    else:
        cells = try_hosts(project, call.options, trials.source, hosts, isolated=not allow_network)
    ok = not any(cell.result == "failed" for cell in cells)
    if junit:
        _junit(cells).write(junit, encoding="utf-8", xml_declaration=True)
    if not terminal.document({"ok": ok, "results": [cell._asdict() for cell in cells]}):
        _show(call, cells)
    if all(cell.result == "skipped" for cell in cells):
        terminal.warn("nothing was tested")
    return 0 if ok else 1


def _show(call: Invocation, cells: list[Cell]) -> None:
    """A host that skipped everything gets no column."""
    tried = {cell.host for cell in cells if cell.result != "skipped"}
    columns = list(dict.fromkeys(cell.host for cell in cells if cell.host in tried))
    results = {(cell.capability, cell.host): cell.result for cell in cells}
    names = dict.fromkeys(cell.capability for cell in cells)
    if columns:
        rows = [[name, *(results.get((name, host), "skipped") for host in columns)] for name in names]
        call.terminal.table(rows, ("CAPABILITY", *columns))
    skipping_hosts: dict[str, list[str]] = {}
    for cell in cells:
        if cell.result == "failed":
            call.terminal.out(f"{cell.capability} on {cell.host}: {cell.detail}")
        elif cell.result == "skipped":
            skipping_hosts.setdefault(cell.detail, []).append(cell.host)
    for reason, hosts in skipping_hosts.items():
        call.terminal.out(f"skipped on {', '.join(dict.fromkeys(hosts))}: {reason}")


def _show_compose(call: Invocation, written: dict[str, Any]) -> None:
    terminal = call.terminal
    if terminal.document(written):
        return
    terminal.say(f"Wrote {written['file']}, with a service for each of {', '.join(written['services'])}. To run it:")
    for archive in written["archives"]:
        terminal.out(shlex.join(["docker", "load", "--input", archive]))
    terminal.out(shlex.join([written["engine"] or "docker", "compose", "--file", written["file"], "up", "--wait"]))


def _junit(cells: list[Cell]) -> ElementTree.ElementTree:
    results = [cell.result for cell in cells]
    suite = ElementTree.Element(
        "testsuite",
        name="capstore",
        tests=str(len(cells)),
        failures=str(results.count("failed")),
        skipped=str(results.count("skipped")),
    )
    for cell in cells:
        case = ElementTree.SubElement(suite, "testcase", classname=cell.host, name=cell.capability)
        if cell.result == "failed":
            ElementTree.SubElement(case, "failure", message=harmless(cell.detail))
        elif cell.result == "skipped":
            ElementTree.SubElement(case, "skipped", message=harmless(cell.detail))
    return ElementTree.ElementTree(suite)
