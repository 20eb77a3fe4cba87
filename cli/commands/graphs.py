"""The commands that explain what needs what."""

import click

from capstore.cli.completion import capability_names
from capstore.cli.invocation import READS, Invocation, command, profile_option
from capstore.profiles.cataloging import layers_around, layers_of
from capstore.profiles.reasons import chains_to, needs_in
from capstore.resolver.audit import FAULTS, audit
from capstore.resolver.catalog import OFFICIAL
from capstore.schemas.text import count


@command("why", *READS, example="capstore why fast-search")
@click.argument("name", shell_complete=capability_names)
@profile_option("Look in this profile.")
def why_command(call: Invocation, name: str, profile: str | None) -> None:
    """Say why a capability is installed."""
    profile, chains = chains_to(call.project(), name, profile)
    if call.terminal.document({"name": name, "profile": profile, "chains": chains}):
        return
    for chain in chains:
        call.terminal.out(f"profile {profile} asks for {chain[0]['name']}")
        for depth, step in enumerate(chain[:-1], 1):
            provider = (
                "" if step["reason"].startswith(("depends", "contains")) else f", which {chain[depth]['name']} provides"
            )
            call.terminal.out(f"{'  ' * depth}{step['name']} {step['pin']} {step['reason']}{provider}")


@command("graph", *READS, example="capstore graph --format dot | dot -Tsvg > graph.svg")
@click.option("--format", "form", type=click.Choice(["tree", "dot", "mermaid"], case_sensitive=False), default="tree")
@profile_option("Draw this profile, not the active one.")
def graph_command(call: Invocation, form: str, profile: str | None) -> None:
    """Draw who needs whom."""
    needs = needs_in(call.project(), profile)
    if not call.terminal.document(needs.as_json()):
        for line in {"tree": needs.tree, "dot": needs.dot, "mermaid": needs.mermaid}[form]():
            call.terminal.out(line)


@command("audit", *READS, "trust", example="capstore audit ./catalog --strict")
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--strict", is_flag=True, help="Fail on missing fields and conflict pairs too.")
def audit_command(call: Invocation, folder: str | None, strict: bool) -> int:
    """Check a whole catalog. Exit 1 if an entry cannot be loaded or installed.

    Without DIR it checks the project's catalogs or, if there are none, this folder.
    """
    project, terminal, result = call.project(create=True), call.terminal, None
    if folder is None:
        with layers_of(project, call.options) as layers:
            if own := [catalog for name, catalog in layers.catalogs.items() if name != OFFICIAL]:
                result = audit(layers, own)
    if result is None:
        with layers_around(project, call.options, folder or ".") as layers:
            result = audit(layers, [layers.catalogs[folder or "."]])
    if not result.coverage:
        raise click.UsageError(f"there is no catalog entry in {folder or 'this folder'}")
    passes = result.passes(strict=strict)
    findings = [finding._asdict() for finding in result.findings]
    if not terminal.document({"ok": passes, "entries": result.coverage, "findings": findings}):
        lists = ("provides", "requires", "optional", "conflicts_with")
        rows = [
            (r["name"], r["version"] or "", r["status"], *(", ".join(r[key]) or "-" for key in lists))
            for r in result.coverage
        ]
        if not terminal.quiet:
            terminal.table(rows, ("ENTRY", "VERSION", "STATUS", "PROVIDES", "REQUIRES", "OPTIONAL", "CONFLICTS"))
        shown = [finding for finding in result.findings if finding.code != "RESOLVED" or terminal.verbose]
        for code, entry, message, details in sorted(shown, key=lambda finding: finding.code in FAULTS):
            terminal.out("\n    ".join([f"{code} {entry}: {message}", *details]), "red" * (code in FAULTS))
        faults = sum(finding.code in FAULTS for finding in shown)
        notes = sum(finding.code not in (*FAULTS, "RESOLVED") for finding in shown)
        terminal.say(f"{count(len(rows), 'entry', 'entries')}: {count(faults, 'fault')}, {count(notes, 'note')}.")
    return 0 if passes else 1
