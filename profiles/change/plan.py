"""Stage 5, plan: check the target, and work out the operations that lead to it. Nothing changes yet."""

import os
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from capstore.profiles.change.checks import check_target
from capstore.profiles.change.committed_copies import without_committed_copies
from capstore.profiles.change.intent import Intent
from capstore.profiles.change.outcome import Outcome
from capstore.profiles.change.probes import due_probes
from capstore.profiles.change.state import ProjectState
from capstore.profiles.change.summary import changes_to
from capstore.profiles.change.target import Target
from capstore.profiles.change.vendored_files import KEEPING_AN_EDIT, check_vendored
from capstore.profiles.configs import formats
from capstore.profiles.project.generations import active_farm
from capstore.profiles.project.project import Project
from capstore.profiles.project.texts import Texts
from capstore.profiles.transaction.moves import follow_moves
from capstore.profiles.transaction.observe import Goal, observe
from capstore.profiles.transaction.plan import Plan
from capstore.profiles.transaction.planner import Reconciled, reconcile
from capstore.profiles.wiring.gaps import gaps
from capstore.profiles.wiring.git_exclude import drop_lines_of_removed_work_trees
from capstore.profiles.wiring.hooks import untrusted_after_move
from capstore.profiles.wiring.layout import lay_out
from capstore.profiles.wiring.name_overlaps import refuse_hiding
from capstore.profiles.wiring.next_steps import next_steps
from capstore.profiles.wiring.outside_links import writing_approvals
from capstore.profiles.wiring.places import Layout, WantedEntry, empty_layout, resolve_place
from capstore.profiles.wiring.stale_entries import add_leftovers
from capstore.resolver.policy.policy import Policy
from capstore.schemas.errors import Conflict
from capstore.schemas.places import MANIFEST, PATCHES, PERSONAL_MANIFEST, STATE_FOLDER, is_within
from capstore.schemas.state import Change, Generation, Member, Receipts, Wiring
from capstore.schemas.text import count
from capstore.store import disk
from capstore.store.worktree import in_main_checkout

if TYPE_CHECKING:
    from capstore.schemas.manifest import Request


class PlannedChange(NamedTuple):
    outcome: Outcome
    """What will be true once it is committed."""
    id: str
    receipts: Receipts
    probes: Sequence[tuple[str, Member]] = ()
    policy: Policy = Policy([])
    may_correct_transport: Collection[str] = ()
    """The remote servers that are being added. If one turns out to speak only SSE, the command starts again."""
    next_steps: Sequence[str] = ()
    vendored: Sequence[str] = ()
    shared_folders: "Sequence[Request]" = ()
    """The folders that are being added for the team."""


def plan(state: ProjectState, target: Target, intent: Intent) -> PlannedChange:
    project, generation = state.project, target.generation
    policy = state.policy(target.texts)
    if intent.kind == "rollback":  # It may bring an older manifest back, but not its laxer policy.
        policy = state.policy(state.texts)
    check_target(state, generation, policy, intent)
    is_another = generation["number"] != state.active["number"]
    probes = []
    if is_another and intent.kind != "rollback" and state.options.health:
        probes = due_probes(state, generation, policy)
    layout = _layout(state, target, intent)
    reconciled = _reconcile(state, _first_steps(state, target, probes), layout, target, intent)
    receipts = reconciled.receipts.copy()
    receipts["newest"] = max(state.receipts["newest"], generation["number"])
    receipts["held"] = target.held
    planned = _finish(state, target, reconciled.plan, layout, receipts)
    advice = []
    if planned.outcome.changed:
        members = state.members(active_farm(generation))
        advice = next_steps(project, state.active_members(), members, state.active["wiring"], generation["wiring"])
        if intent.kind in ("add", "import", "remove", "rollback", "sync"):
            _follow_plugin_data(state, members, generation["wiring"], receipts)
    if not state.active["number"]:
        _note_personal_layer_left_behind(state)
    if target.root and is_another:
        new_members = _new_members(state, generation)
        _announce(state, new_members, generation["wiring"], intent)
        if intent.kind in ("add", "import", "edit"):
            from capstore.profiles.change.script_warnings import warn_of_scripts  # noqa: PLC0415 - quick commands add none

            warn_of_scripts(state, generation, new_members)
    remotes, folders = [], []
    if intent.kind in ("add", "import") and intent.addition:
        remotes = [name for name, request in intent.addition.requests.items() if request.url]
        folders = [request for request in intent.addition.requests.values() if request.is_folder]
    return planned._replace(
        probes=probes,
        policy=policy,
        may_correct_transport=remotes,
        next_steps=advice,
        vendored=sorted(layout.vendored),
        shared_folders=[] if state.options.personal else folders,
    )


def plan_texts(state: ProjectState, texts: Texts) -> PlannedChange:
    """Plan to change the manifest or lock, and nothing that hosts see."""
    return _finish(state, Target(state.active, texts), Plan(), empty_layout(), state.receipts)


def plan_relink(project: Project, generation: Generation, steps: Plan) -> None:
    """Mend a generation's link to its farm, which breaks when the store moves."""
    farm, number = active_farm(generation), generation["number"]
    link = f"{STATE_FOLDER}/generations/{number}"
    if farm and disk.link_target(project.path(link)) != _link_to(project, farm):
        steps.add("relink", link, f"point generation {number} at the store", farm=_link_to(project, farm))


def _note_personal_layer_left_behind(state: ProjectState) -> None:
    """git does not bring it to a new work tree."""
    root = state.project.root
    theirs = f"{in_main_checkout(root, root)}/{PERSONAL_MANIFEST}"
    if state.texts.get(PERSONAL_MANIFEST) is None and os.path.exists(theirs):
        state.project.events.warn(f"{theirs} does not count in this work tree; copy it and its lock here to have it")


def _follow_plugin_data(state: ProjectState, members: list[Member], wiring: Wiring, receipts: Receipts) -> None:
    old = state.active_members()
    if any("native" in member for member in (*old, *members)):
        from capstore.profiles.wiring.plugin_data import tell_of_plugin_data  # noqa: PLC0415 - only plugins need it

        restored = [backup for backup in state.receipts["backups"] if backup not in receipts["backups"]]
        hosts = {*wiring["hosts"], *state.active["wiring"]["hosts"]}
        tell_of_plugin_data(state.project, old, members, hosts, restored)


def _announce(state: ProjectState, members: list[Member], wiring: Wiring, intent: Intent) -> None:
    """Show the hooks that are new, and what the hosts cannot take of the members."""
    events = state.project.events
    running = {(one["name"], handler["key"]) for one in state.active_members() for handler in one.get("handlers", ())}
    for member in {member["key"]: member for member in members}.values():
        name = member["name"]
        new = [handler for handler in member.get("handlers", ()) if (name, handler["key"]) not in running]
        if intent.kind == "import" and len(new) > 1:  # The host ran them before, or an approval lists them.
            hooked = ", ".join(dict.fromkeys(handler["event"] for handler in new))
            owner = member.get("part_of", name)
            events.warn(f"`{name}` runs on {hooked}; `capstore info {owner}` lists its {len(new)} handlers")
        else:
            for handler in new:
                events.warn(f"`{name}` runs on {handler['summary']}")
    for gap in gaps(state.project, members, wiring, state.active_members()):
        events.warn(gap)


def _new_members(state: ProjectState, generation: Generation) -> list[Member]:
    """The members of any profile that some host is to get for the first time."""
    old_farms = state.installed_farms().values()
    known: set[object] = set()
    if set(generation["wiring"]["hosts"]) <= set(state.active["wiring"]["hosts"]):
        known = {_identity(member) for farm in old_farms for member in state.members(farm)}
    members = [member for farm in generation["farms"].values() for member in state.members(farm)]
    return [member for member in members if _identity(member) not in known]


def _identity(member: Member) -> object:
    """What makes a member new. The key of a native plugin's member also changes when another part is left out."""
    if "native" in member and member["hash"]:
        return member["native"], member["kind"], member["objects"][0]
    return member["key"]


def _first_steps(state: ProjectState, target: Target, probes: list[tuple[str, Member]]) -> Plan:
    """The operations up to the generation's own record."""
    steps, generation = Plan(), target.generation
    if target.fetched:
        steps.add("fetch", "", f"add {count(target.fetched, 'object')} to the store", rollback_class="discard")
    for _, member in probes:
        steps.add("probe", "", f"check the health of {member['name']}", rollback_class="none")
    farm, number = active_farm(generation), generation["number"]
    if target.root and farm and number != state.active["number"]:
        steps.add(
            "generation",
            f"{STATE_FOLDER}/generations/{number}",
            f"record generation {number}",
            generation=generation,
            root=target.root,
            farm=_link_to(state.project, farm),
        )
    else:
        plan_relink(state.project, generation, steps)
    return steps


def _layout(state: ProjectState, target: Target, intent: Intent) -> Layout:
    project, wiring = state.project, target.generation["wiring"]
    members = state.members(active_farm(target.generation))
    layout = lay_out(project, members, target.generation, target.texts.personal_files())
    for place, key, host in intent.takeover.entries:
        if place in layout.configs or host in wiring["hosts"]:
            layout.want(place, formats.named_by(place), WantedEntry(key, None))
    has_new_files = bool(target.root) and not state.is_in_step()
    if (has_new_files or intent.kind == "sync") and not target.held and not project.is_global:
        add_leftovers(project, wiring["hosts"], layout, hosts_may_differ=has_new_files)
    is_new = target.root and target.generation["number"] != state.active["number"]
    if (is_new or layout.vendored) and not project.is_global:
        drop_lines_of_removed_work_trees(project, layout)
    if intent.kind != "rollback":
        refuse_hiding(project, layout, intent.takeover.names)
    return layout


def _reconcile(state: ProjectState, steps: Plan, layout: Layout, target: Target, intent: Intent) -> Reconciled:
    """Add the operations that put the layout in place, unless something of the user's is in the way."""
    number, events = target.generation["number"], state.project.events
    goal = Goal(layout, max(state.active["number"], number - 1), state.options.backup, intent.takeover.folders)
    goal = goal._replace(keeps_other_files=intent.takeover.keeps_other_files)
    if intent.kind == "rollback":
        goal = goal._replace(returning_to=number)
    elif any(target.texts.get(name) != state.texts.get(name) for name in (MANIFEST, PERSONAL_MANIFEST)):
        goal = goal._replace(is_edit=True)
    receipts = follow_moves(state.project, without_committed_copies(state, goal), layout)
    observed = observe(state.project, goal, receipts)
    if intent.frozen and "vendored" in target.generation["wiring"]:
        check_vendored(layout, observed)
    reconciled = reconcile(steps, goal, receipts, observed)
    if state.options.unattended:
        from capstore.profiles.change.unattended import tracked_configs  # noqa: PLC0415 - only auto-sync asks git

        if tracked := tracked_configs(state.project, reconciled.plan):
            reconciled = reconcile(steps, goal._replace(left_alone=tracked), receipts, observed)
    for note in reconciled.notes:
        events.note(note)
    for warning in (*reconciled.warnings, *untrusted_after_move(state.project, reconciled.moved_items)):
        events.warn(warning)
    clashes = list(reconciled.clashes)
    if intent.kind == "sync":  # It promises that the checkout is exactly what the lock says.
        clashes += [f"{place} has been edited" for place in reconciled.edited]
    if clashes:
        hint = f"pass --backup to move them to {STATE_FOLDER}/backups, from where rollback restores them"
        if intent.kind == "import":
            hint += "; to keep both, rename yours"
        if any(clash.startswith(f"{place} ") for clash in clashes for place in layout.copies):
            hint += f"; {KEEPING_AN_EDIT}"
        raise Conflict("files of yours are in the way", details=clashes, hint=hint, code="in-the-way")
    for place in reconciled.edited:
        events.warn(f"{place} has edits of yours, which were kept")
    return reconciled


def _finish(state: ProjectState, target: Target, steps: Plan, layout: Layout, receipts: Receipts) -> PlannedChange:
    """Add the writes of the manifest and lock, and put all operations in order."""
    project, generation = state.project, target.generation
    before, after = state.texts.by_name(), target.texts.by_name()
    if MANIFEST in after.keys() - before.keys() and project.root == os.path.realpath(os.path.expanduser("~")):
        project.events.warn(
            "this makes your home folder a project, which every folder below it will belong to;"
            " for your own set in all projects, use --global"
        )
    had_patches, has_patches = (any(name.startswith(PATCHES) for name in names) for names in (before, after))
    if has_patches and not os.path.isdir(project.path(PATCHES)):
        steps.add("mkdir", PATCHES, f"create {PATCHES}")
    if had_patches and not has_patches:
        steps.add("rmdir", PATCHES, f"remove {PATCHES} if it is empty", late=True)
    for name in before | after:
        old, new = before.get(name), after.get(name)
        if old != new and not name.startswith("../"):  # A parent's files are its own to change.
            verb = "write"
            if new is None:
                verb = "remove"
            steps.add("write", resolve_place(project, name, layout), f"{verb} {name}", old=old, new=new)
    changed = bool(steps) or generation["number"] != state.active["number"] or receipts != state.receipts
    operations = []
    if changed:
        operations = steps.operations(f"activate generation {generation['number']}")
    state.trust.require(writing_approvals(project, layout.outside_places, {step["path"] for step in operations}))
    outcome = Outcome(
        changed=changed,
        generation=generation["number"],
        profile=generation["profile"],
        hosts=generation["wiring"]["hosts"],
        changes=_changes(state, target),
        plan=operations,
        held=receipts["held"],
        origins=dict(target.origins),
        farms={name: (state.active["farms"].get(name), new) for name, new in generation["farms"].items()},
        unfetched=target.unfetched,
    )
    return PlannedChange(outcome, steps.id, receipts)


def _changes(state: ProjectState, target: Target) -> list[Change]:
    generation = target.generation
    if generation["number"] == state.active["number"]:
        return []
    if target.root:
        return generation["changes"]
    return changes_to(state, generation, generation["profile"])


def _link_to(project: Project, farm: str) -> str:
    """The target of a link to a farm.

    It is relative if the store lies inside the project or around it, so that the two can move together.
    """
    path = project.store.path(farm)
    if project.is_global or is_within(path, project.root):
        return os.path.relpath(path, f"{project.state}/generations")
    return path
