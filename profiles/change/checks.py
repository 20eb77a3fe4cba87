"""What a generation has to pass before it is activated. Rollback and switch do this too, from records alone."""

import os
from collections.abc import Iterator

from capstore.profiles.change.intent import Intent
from capstore.profiles.change.state import ProjectState
from capstore.profiles.launch.requirements import check_machine
from capstore.profiles.project.generations import active_farm, members_of
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.host_lists import barred_servers
from capstore.profiles.wiring.installed_plugins import disabled_plugins, hidden_plugins, outdated_switches
from capstore.profiles.wiring.name_overlaps import check_overlaps, refuse_merging
from capstore.profiles.wiring.outside_links import outside_links_of
from capstore.profiles.wiring.personal_gaps import personal_gaps, vendor_gaps
from capstore.profiles.wiring.shell import filtered_shells
from capstore.resolver.policy.enforce import enforce
from capstore.resolver.policy.policy import Policy
from capstore.resolver.trust.approval import Approval
from capstore.resolver.trust.recorded import recorded_approvals
from capstore.schemas.errors import NeedsRecovery
from capstore.schemas.state import Generation, Member, Wiring


def check_target(state: ProjectState, generation: Generation, policy: Policy, intent: Intent) -> None:
    project, wiring = state.project, generation["wiring"]
    members = state.members(active_farm(generation))
    enforce(policy, project.store, _members_to_judge(state, members, intent))
    if lost := [member["name"] for member in members if not all(map(project.store.has, member["objects"]))]:
        raise NeedsRecovery(f"the store has lost {', '.join(lost)}", hint="run `capstore repair`", code="damaged-store")
    check_machine(members, project.events, refuse=intent.kind != "rollback")
    state.trust.require([*recorded_approvals(generation, members), *link_approvals(state, members)])
    if generation["number"] != state.active["number"]:
        check_overlaps(project, members, wiring, refuse=intent.kind not in ("rollback", "remove"))
        leaving = [(entry.place, *entry.key) for entry in intent.takeover.entries]
        unloaded = [*hidden_plugins(project, members, wiring, leaving), *host_switches(project, members, wiring)]
        for gap in (*unloaded, *wiring_gaps(project, members, wiring)):
            project.events.warn(gap)
    elif intent.kind == "sync":
        refuse_merging(project, members, wiring)


def host_switches(project: Project, members: list[Member], wiring: Wiring) -> Iterator[str]:
    """What the hosts' own settings turn off, or fail to. Each sentence has its remedy after a semicolon."""
    yield from disabled_plugins(project, members, wiring)
    yield from outdated_switches(project, wiring)
    yield from barred_servers(project, members, wiring)
    yield from filtered_shells(project, wiring)


def wiring_gaps(project: Project, members: list[Member], wiring: Wiring) -> list[str]:
    """What hosts and git cannot be made to follow."""
    gaps = personal_gaps(members, wiring)
    if "vendored" in wiring:
        gaps += vendor_gaps(members, members_of(project.store, wiring["vendored"]), wiring)
    if "auto_sync" in wiring:
        from capstore.profiles.wiring.git_hooks import git_hook_gaps  # noqa: PLC0415 - it asks git, which is slow

        gaps += git_hook_gaps(project)
    return gaps


def link_approvals(state: ProjectState, members: list[Member]) -> list[Approval]:
    """The approvals for links that lead out of editable folders. Those that the first release followed are granted."""
    active = state.active
    if active["live"] and "review" not in active:
        installed = [member for farm in state.installed_farms().values() for member in state.members(farm)]
        for link in outside_links_of(state.project, installed):
            if os.lstat(link.path).st_mtime < active["time"] + 1:
                state.trust.grant([link.approval()])
    return [link.approval() for link in outside_links_of(state.project, members)]


def _members_to_judge(state: ProjectState, members: list[Member], intent: Intent) -> list[Member]:
    """The members that policy must allow. A removal skips those already active, so that denied ones can go singly."""
    if intent.kind != "remove":
        return members
    running = {member["key"] for member in state.active_members()}
    return [member for member in members if member["key"] not in running]
