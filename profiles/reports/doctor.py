"""`doctor`: all that `status` checks, and the store's bytes, and whether hosts can start what they are told to."""

import os

from capstore.profiles.health.missing_imports import missing_imports, scripts_of
from capstore.profiles.health.records import probe_record
from capstore.profiles.launch.requirements import missing_secrets
from capstore.profiles.project.generations import (
    active_farm,
    current_generation,
    generation_numbers,
    members_of,
    read_generation,
)
from capstore.profiles.project.project import Project
from capstore.profiles.reports.status import Finding, status
from capstore.profiles.sandbox.bounds import Sandbox
from capstore.profiles.sandbox.enforcers import shortfall
from capstore.resolver.policy.policy import load_policy
from capstore.resolver.trust.recorded import has_programs
from capstore.schemas.errors import CapstoreError
from capstore.store.facts import find_program, own_command
from capstore.store.roots import rooted_objects
from capstore.store.verify import verify


def diagnose(project: Project) -> list[Finding]:
    findings: list[Finding] = []
    for check in (_store, _checkout, _launchers, _unproven_servers, _confinement, _imports):
        try:
            findings += check(project)
        except CapstoreError as error:
            findings.append(Finding(error.code, str(error), error.hint))
    return list(dict.fromkeys(findings))


def _store(project: Project) -> list[Finding]:
    store = project.store
    if not os.path.isdir(store.objects):
        return []
    with store.using():
        damages = verify(store, {*store.addresses(), *rooted_objects(store)}, note=False)
    findings = []
    for damage in damages:
        message = f"{damage['address'][:16]} {damage['origin']}: {damage['problem']}"
        for path, state in damage["files"].items():
            message += f"\n  {state} {path}"
        findings.append(Finding("damaged-object", message, "capstore repair"))
    return findings


def _checkout(project: Project) -> list[Finding]:
    if project.roots is None and project.texts().manifest is None:
        return []
    for number in generation_numbers(project):
        read_generation(project, number)
    return status(project).findings


def _launchers(project: Project) -> list[Finding]:
    members = members_of(project.store, active_farm(current_generation(project)))
    servers = [member for member in members if "launch" in member]
    findings = []
    if servers and not project.is_global and not find_program("capstore"):
        fix = f"add {os.path.dirname(own_command()[0])} to PATH"
        findings.append(Finding("not-on-path", "hosts start servers with `capstore`, which is not on PATH", fix))
    for member in servers:
        name, program = member["name"], member["launch"][0]
        folders = [f"{project.current}/bin", *map(project.store.path, member.get("path_folders", ()))]
        if (
            "/" not in program
            and not find_program(program)
            and not any(os.path.exists(f"{one}/{program}") for one in folders)
        ):
            findings.append(
                Finding("no-program", f"`{name}` is started by `{program}`, which is not on PATH", "install it")
            )
        if member["label"] == "unpinned":
            fix = "add it from npm:, pypi: or git, if it is published there"
            findings.append(
                Finding("unpinned", f"`{name}` is unpinned: it runs whatever `{program}` is", fix, is_problem=False)
            )
    return findings


def _unproven_servers(project: Project) -> list[Finding]:
    """A plugin is installed even if its server fails the health check."""
    findings = []
    for member in members_of(project.store, active_farm(current_generation(project))):
        is_checked = "lenient" in member and "launch" in member and not missing_secrets(member)
        if is_checked and not os.path.exists(probe_record(project.store, member)):
            message = f"degraded: `{member['name']}` has not passed a health check on this machine"
            fix = f"`capstore mcp-run {member['name']}` shows whether it starts"
            findings.append(Finding("degraded", message, fix, is_problem=False))
    return findings


def _confinement(project: Project) -> list[Finding]:
    members = members_of(project.store, active_farm(current_generation(project)))
    running = [member for member in members if "launch" in member or "handlers" in member or has_programs(member)]
    if not running:
        return []
    policy = load_policy(project.root, project.texts().manifests())
    sandboxes = [Sandbox(project, member, policy) for member in running]
    for sandbox in sandboxes:
        sandbox.require_enforcement()
    if weakness := shortfall([sandbox.box for sandbox in sandboxes]):
        return [Finding("weaker-sandbox", weakness.cause, weakness.remedy, is_problem=False)]
    return []


def _imports(project: Project) -> list[Finding]:
    farm = active_farm(current_generation(project))
    members = members_of(project.store, farm)
    lacks = missing_imports(project.store, farm or "", members, scripts_of(project.store, members))
    return [Finding("missing-import", *lack) for lack in lacks]
