"""The generation that a change is to activate."""

import time
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from capstore.profiles.change.state import ProjectState, read_only_state
from capstore.profiles.change.summary import changes_to
from capstore.profiles.launch.prefixes import is_in_place
from capstore.profiles.project.generations import has_skipped
from capstore.profiles.project.project import Project
from capstore.profiles.project.texts import Texts
from capstore.profiles.transaction.moves import follow_moves
from capstore.profiles.transaction.observe import Goal, observe
from capstore.profiles.transaction.plan import Plan
from capstore.profiles.transaction.planner import Reconciled, reconcile
from capstore.profiles.wiring.layout import lay_out
from capstore.profiles.wiring.servers import listing_of, servers_among
from capstore.schemas.errors import CapstoreError
from capstore.schemas.state import Environment, Generation, Member, Review
from capstore.store import disk
from capstore.store.facts import PYTHON
from capstore.store.roots import Root
from capstore.store.worktree import in_main_checkout


class Target(NamedTuple):
    generation: Generation
    texts: Texts
    """The manifest and lock as they are to be on disk."""
    root: Root | None = None
    """What it keeps alive. None for a generation that is recorded already."""
    held: bool = False
    """Whether the texts are ahead of the generation, as they can be after a rollback."""
    fetched: int = 0
    """How many objects were added to the store for it."""
    origins: Mapping[str, dict[str, int]] = MappingProxyType({})
    unfetched: Sequence[str] = ()


class Lineage(NamedTuple):
    """A run of generations that differ only by capstore's own edits of the manifest and lock."""

    first: int | None
    """The number of its first generation. None starts a new one."""
    base: str | None
    """The two files as the user left them before it began."""


def lineage_of(generation: Generation) -> Lineage:
    return Lineage(generation["lineage"], generation["base"])


def successor(
    state: ProjectState, environment: Environment, profile: str, review: Review | None, lineage: Lineage
) -> Generation:
    """The next generation, or the active one if nothing would differ."""
    active = state.active
    if profile == active["profile"] and environment.items() <= active.items() and not _would_back_up(state):
        return active
    names = [name.removesuffix(".json") for name in disk.names_in(f"{state.project.state}/generations")]
    taken = [int(name) for name in names if name.isdecimal()]
    number = 1 + max(state.receipts["newest"], active["number"], *taken)
    generation = Generation(
        files=environment["files"],
        farms=environment["farms"],
        wiring=environment["wiring"],
        live=environment["live"],
        number=number,
        parent=active["number"],
        time=int(time.time()),
        command=state.options.command,
        profile=profile,
        changes=changes_to(state, environment, profile),
        lineage=number,
        base=lineage.base,
    )
    if lineage.first is not None:
        generation["lineage"] = lineage.first
    if review:
        generation["review"] = review
    return generation


def target_for_profile(state: ProjectState, profile: str, *, held: bool) -> Target:
    """The active generation's own farms, with one of them active. Nothing has to be resolved for that."""
    active = state.active
    environment = Environment(
        files=active["files"], farms=active["farms"], wiring=active["wiring"], live=active["live"]
    )
    generation = successor(state, environment, profile, active.get("review"), lineage_of(active))
    if generation is active:
        return Target(active, state.texts, held=held)
    assert state.project.roots
    return Target(generation, state.texts, state.project.roots.read(active["number"]), held)


def target_like_main_checkout(state: ProjectState, profile: str) -> Target | None:
    """For a linked work tree: the farms of the main checkout, if that has the same files active.

    They have been reviewed there, under the same approvals, so nothing has to be parsed or resolved.
    """
    root = in_main_checkout(state.project.root, state.project.root)
    if root == state.project.root or state.options.trust:
        return None
    try:
        main = read_only_state(Project(root, state.project.store))
        theirs = main.active
        if not main.project.roots or main.stored_texts != state.texts or "review" not in theirs:
            return None
        is_whole = all(theirs["farms"].values()) and not has_skipped(theirs)
        if theirs["live"] or main.receipts["held"] or not is_whole or not is_ready(main, profile):
            return None
        kept = main.project.roots.read(theirs["number"])
    except (CapstoreError, OSError):  # It is that checkout's trouble.
        return None
    environment = Environment(files=theirs["files"], farms=theirs["farms"], wiring=theirs["wiring"], live=False)
    generation = successor(state, environment, profile, theirs["review"], Lineage(None, theirs["files"]))
    return Target(generation, state.texts, kept)


def is_ready(state: ProjectState, profile: str) -> bool:
    """Whether `target_for_profile` is enough to activate the profile."""
    active = state.active
    if not state.receipts["held"]:
        if state.policy(state.texts).having("require.signed-by"):
            return False  # Only `realize` can check signatures.
        if profile != active["profile"] and "review" in active and profile in active["review"]["unapproved"]:
            return False  # Only `review` can tell whether an approval from elsewhere covers its pins.
    farm, has = active["farms"].get(profile), state.project.store.has
    if farm is None or not has(farm):
        return False
    members = state.members(farm)
    if not all(is_in_place(state.project.store, member) for member in members if "prefix" in member):
        return False
    return all(all(map(has, member["objects"])) and member.get("python", PYTHON) == PYTHON for member in members)


def keeps_configs(state: ProjectState, profile: str) -> bool:
    """Whether the profile needs the same config entries as the active one. An earlier release did not see to that."""
    if "shared" in state.active["wiring"] or state.project.is_global:
        return True

    def entries(members: list[Member]) -> list[object]:
        rules = [member["key"] for member in members if member["kind"] == "rule"]
        return [*rules, *map(listing_of, servers_among(members))]

    return entries(state.active_members()) == entries(state.members(state.active["farms"][profile]))


def reconcile_active(state: ProjectState) -> Reconciled:
    """What it would take to put the active generation's links, copies and entries in place, without a backup."""
    layout = lay_out(state.project, state.active_members(), state.active, state.texts.personal_files())
    goal = Goal(layout, since=state.active["number"])
    receipts = follow_moves(state.project, state.receipts, goal.layout)
    return reconcile(Plan(), goal, receipts, observe(state.project, goal, receipts))


def _would_back_up(state: ProjectState) -> bool:
    """Whether `--backup` has something to move.

    A backup needs a generation of its own, or the rollback that restores it would undo more than that.
    """
    if not state.options.backup:
        return False
    reconciled = reconcile_active(state)
    return bool(reconciled.clashes or reconciled.edited)
