"""`link-mode = "vendor"`: making the farm whose files are committed, for people and agents without capstore."""

from capstore.profiles.change.checks import link_approvals
from capstore.profiles.change.review import Reviewed
from capstore.profiles.change.review_files import inspect_members
from capstore.profiles.change.state import ProjectState
from capstore.profiles.farm.builder import FarmBuilder
from capstore.resolver.pins.pinner import Pinner
from capstore.resolver.policy.enforce import enforce
from capstore.schemas.places import WORKTREE_CREATE
from capstore.schemas.state import DEFAULT_PROFILE, Member

_VENDORED_KINDS = ("skill", "prompt", "workflow", "subagent", "rule", "bundle")


def make_vendored_farm(
    state: ProjectState, pinner: Pinner, builder: FarmBuilder, reviewed: Reviewed
) -> tuple[str, list[Member]]:
    """The team's default profile, whichever is active. Hosts load its files, so they pass the same checks."""
    pins = reviewed.team_pins[DEFAULT_PROFILE]
    needed = {name: pin for name, pin in pins.items() if pin.kind in _VENDORED_KINDS}
    if any(pin.plugin is not None for pin in needed.values()):  # The names of its parts depend on all others.
        needed = pins
    pinner.prefetch(needed.values())
    address, members = builder.farm(needed)
    loaded = [member for member in members if member["kind"] in _VENDORED_KINDS]
    if address != state.active["wiring"].get("vendored"):
        enforce(state.policy(reviewed.files.texts), state.project.store, loaded)
        found = inspect_members(state, pinner, needed, loaded)
        declared = [approval for approval in found.approvals() if approval.kind == "declared-hooks"]
        state.trust.require([*declared, *link_approvals(state, loaded)])
        _warn_of_limits(state, reviewed, members)
    return address, members


def _warn_of_limits(state: ProjectState, reviewed: Reviewed, members: list[Member]) -> None:
    events, pins = state.project.events, reviewed.team_pins[DEFAULT_PROFILE].values()
    known = {member["key"] for member in state.members(state.active["wiring"].get("vendored"))}
    new = {member["name"] for member in members if member["key"] not in known}
    for pin in pins:
        if pin.name in new and pin.includes and pin.kind == "skill":
            events.warn(f"the vendored `{pin.name}` lacks what it names outside its folder: {', '.join(pin.includes)}")
    if equipped := [pin.name for pin in pins if pin.name in new and pin.kind in _VENDORED_KINDS and pin.uses]:
        events.warn(f"people without capstore have to install the packages of these themselves: {', '.join(equipped)}")
    for pin in pins:
        if pin.name in new and pin.plugin is not None and any(one.event == WORKTREE_CREATE for one in pin.handlers):
            events.warn(
                f"the vendored `{pin.name}` hooks {WORKTREE_CREATE}, so its host can make no work tree for people"
                " without capstore, or without that hook; they can use `git worktree add`"
            )
    running = [pin.name for pin in pins if pin.kind in ("mcp-server", "hook", "tool") or pin.servers or pin.handlers]
    if running and "vendored" not in state.active["wiring"]:
        events.note(f"servers, hooks and tools are not vendored, and need capstore: {', '.join(running)}")
