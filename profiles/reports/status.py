"""Whether a checkout is what its manifest and lock say. It fails exactly when `sync` has work to do, or would fail."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

from capstore.profiles.actions.sync import sync_from
from capstore.profiles.change.checks import host_switches, wiring_gaps
from capstore.profiles.change.files import manifest_of, read_files
from capstore.profiles.change.hidden_files import hidden_files, tracked_links
from capstore.profiles.change.layers import stack_of
from capstore.profiles.change.lock import lock_layers
from capstore.profiles.change.plan import plan_relink
from capstore.profiles.change.sources import open_sources
from capstore.profiles.change.state import ProjectState, read_only_state
from capstore.profiles.change.target import reconcile_active
from capstore.profiles.change.uncommitted import missed_by_git
from capstore.profiles.change.vendored_files import hidden_from_git
from capstore.profiles.hosts.table import HOSTS, host_names
from capstore.profiles.launch.requirements import shortcomings
from capstore.profiles.project.generations import has_skipped
from capstore.profiles.project.project import Project
from capstore.profiles.project.receipts import vendored_digests
from capstore.profiles.transaction import journal
from capstore.profiles.wiring.host_lists import lapsed_skill_switches
from capstore.profiles.wiring.installed_plugins import hidden_plugins
from capstore.profiles.wiring.name_overlaps import RENAME, hidden_skills, merged_servers, repeated
from capstore.profiles.wiring.rules import hidden_instructions
from capstore.resolver.pins.pinner import Pinner
from capstore.resolver.policy.enforce import objections
from capstore.resolver.trust.recorded import recorded_approvals
from capstore.schemas.errors import BadInput, CapstoreError, CheckFailed
from capstore.schemas.lock import Lock
from capstore.schemas.places import LOCK, MANIFEST, VENDOR_INDEX
from capstore.schemas.text import read_text
from capstore.store.objects import Store
from capstore.store.origins import is_ignored


class Finding(NamedTuple):
    code: str
    message: str
    fix: str
    is_problem: bool = True


class Status(NamedTuple):
    generation: int
    profile: str
    hosts: list[str]
    capabilities: int
    journal: str
    held: bool
    findings: list[Finding]

    @property
    def ok(self) -> bool:
        return not any(finding.is_problem for finding in self.findings)

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"ok": self.ok, "findings": [finding._asdict() for finding in self.findings]}


def status(project: Project) -> Status:
    with project.taking_turns():
        journal_state, _ = journal.inspect(project)
        state = read_only_state(project)
        findings = [*_journal_findings(journal_state), *_file_findings(state), *_member_findings(state)]
        if journal_state == "Clean" and (state.is_in_step() or state.receipts["held"]):
            findings += _vendor_findings(state) or _exclude_findings(state)
            findings += _placement_findings(state)  # In any other state, `sync` decides what belongs.
        if state.texts.manifest is not None and not any(finding.is_problem for finding in findings):
            findings += _rehearse_sync(project)
        return Status(
            generation=state.active["number"],
            profile=state.active["profile"],
            hosts=state.active["wiring"]["hosts"],
            capabilities=len(state.active_members()),
            journal=journal_state,
            held=any(finding.code == "held" for finding in findings),
            findings=list(dict.fromkeys(findings)),
        )


def _journal_findings(journal_state: str) -> list[Finding]:
    message = f"a command was interrupted (journal state {journal_state})"
    if journal_state == "Clean":
        return []
    if journal_state == "Corrupted":
        return [Finding("journal", message, "capstore repair")]
    return [Finding("journal", message, "capstore recover")]


def _file_findings(state: ProjectState) -> list[Finding]:
    """Whether the manifest, the lock and the active generation agree."""
    if state.texts.manifest is None:
        if state.active["number"]:
            return [
                Finding(
                    "no-manifest",
                    f"{MANIFEST} is gone",
                    "restore it from git, unless this branch is meant to have none",
                )
            ]
        return []
    with ExitStack() as stack:
        try:
            files = read_files(state)
            if files.texts.lock is None and not files.manifest.sources():
                has_only_personal_layer = state.active["number"] and state.is_in_step()
                return [] if has_only_personal_layer else [_behind(state)]
            host_names(files.manifest.hosts, MANIFEST)
            pinner = stack.enter_context(open_sources(state, files.manifest))
            lock_layers(state, pinner, files, frozen=True)
            whole = stack_of(state, files).whole
        except CheckFailed as error:
            findings = _stale_lock(error)
            if state.receipts["held"]:
                findings.append(_behind(state))
            return findings
        except CapstoreError as error:
            if isinstance(error, BadInput) and error.code != "merge-conflict":
                raise
            return [Finding(error.code, str(error), error.hint)]
        if not state.is_in_step():
            return [_behind(state)]
        return [*_skipped(state), *_changed_folders(state, pinner, whole.lock)]


def _skipped(state: ProjectState) -> Iterator[Finding]:
    if has_skipped(state.active):
        for name in state.active["review"]["skipped"]:
            yield Finding("not-trusted", f"`{name}` was skipped for want of an approval", "capstore sync")


def _stale_lock(error: CheckFailed) -> list[Finding]:
    lock, fix = error.message.partition(" ")[0], "capstore sync"
    if lock.startswith("../"):
        fix = error.hint
    return [Finding("stale-lock", f"{lock} is stale: {cause}", fix) for cause in error.details]


def _behind(state: ProjectState) -> Finding:
    if state.receipts["held"]:
        return Finding("held", "the project is held behind its lock by a rollback", "capstore sync")
    if state.active["number"]:
        return Finding("behind", f"{MANIFEST} or {LOCK} has changed since the last sync", "capstore sync")
    return Finding("behind", "nothing is installed yet", "capstore sync")


def _changed_folders(state: ProjectState, pinner: Pinner, lock: Lock) -> Iterator[Finding]:
    for profile, farm in state.active["farms"].items():
        if farm is None:
            continue
        snapshots = {member["name"]: member["objects"][0] for member in state.members(farm) if member["objects"]}
        for name, pin in lock.pins(profile).items():
            is_snapshot = name in snapshots and pinner.fetcher.is_live(pin) and not pin.editable
            if is_snapshot and (now := pinner.capture(pin)).hash != snapshots[name]:
                what = pin.location
                if now.includes:
                    what += f", or a file that it refers to, such as {now.includes[0]},"
                message = f"{what} has changed since `{name}` was installed"
                if profile != state.active["profile"]:
                    message += f" in profile {profile}"
                yield Finding("folder-changed", message, "capstore sync")


def _member_findings(state: ProjectState) -> Iterator[Finding]:
    """Whether what is active is whole, approved and allowed, and can run here."""
    project, members, wiring = state.project, state.active_members(), state.active["wiring"]
    for member in members:
        if not all(map(project.store.has, member["objects"])):
            yield Finding("missing-object", f"the store has lost `{member['name']}`", "capstore repair")
        incompatible, degraded = shortcomings(member)
        for text in incompatible:
            cause, _, fix = text.rpartition(": ")
            yield Finding("incompatible", cause, fix)
        for text in degraded:
            cause, _, fix = text.rpartition(": ")
            yield Finding("degraded", f"degraded: {cause}", fix, is_problem=False)
        for approval in state.trust.missing(recorded_approvals(state.active, [member])):
            yield Finding("not-trusted", f"not approved: {approval.sentence}", "capstore trust grant")
    for overlap in merged_servers(project, members, wiring):
        yield Finding("overlap", overlap, RENAME)
    for overlap in hidden_skills(project, members, wiring):
        yield Finding("overlap", overlap, RENAME, is_problem=False)
    for overlap in hidden_plugins(project, members, wiring):
        cause, _, fix = overlap.partition("; ")
        yield Finding("overlap", cause, fix)
    for switch in (*host_switches(project, members, wiring), *lapsed_skill_switches(project, wiring["hosts"])):
        cause, _, fix = switch.partition("; ")
        yield Finding("overlap", cause, fix, is_problem=False)
    for overlap in repeated(project, members, wiring):
        yield Finding("overlap", overlap, "remove one of the two", is_problem=False)
    if any(member["kind"] == "rule" for member in members):
        for name in wiring["hosts"]:
            if hidden := hidden_instructions(project, HOSTS[name]):
                yield Finding("overlap", f"{name} {hidden}", "add those to this project too", is_problem=False)
    for gap in wiring_gaps(project, members, wiring):
        yield Finding("gap", gap, "", is_problem=False)
    policy = state.policy(state.texts)
    for member in members:
        for objection in objections(policy, project.store, [member]):
            yield Finding("policy", objection, f"capstore remove {member.get('part_of', member['name'])}")


def _vendor_findings(state: ProjectState) -> list[Finding]:
    if "vendored" not in state.active["wiring"]:
        return []
    places = vendored_digests(read_text(state.project.path(VENDOR_INDEX)))
    if hidden := hidden_from_git(state.project, places):
        cause, _, fix = hidden.partition("; ")
        return [Finding("stale-vendor", cause, fix)]
    return []


def _exclude_findings(state: ProjectState) -> list[Finding]:
    project = state.project
    sources = manifest_of(state, state.texts).sources() if state.is_in_step() else []
    found = (*hidden_files(project), *tracked_links(project), *missed_by_git(project, sources))
    sentences = (sentence.rpartition("; ") for sentence in found)
    return [Finding("overlap", cause, fix, is_problem=False) for cause, _, fix in sentences]


def _placement_findings(state: ProjectState) -> list[Finding]:
    """Whether the links, copies and config entries are in place."""
    try:
        reconciled = reconcile_active(state)
    except BadInput as error:
        return [Finding(error.code, error.message, error.hint)]
    steps = reconciled.plan
    plan_relink(state.project, state.active, steps)
    telling = ("link", "unlink", "place", "swap", "edit", "relink")
    due = [step["summary"] for step in (*steps.before, *steps.after) if step["kind"] in telling]
    fix = "capstore sync --backup" if reconciled.clashes else "capstore repair"
    return [
        *(Finding("in-the-way", clash, "capstore sync --backup") for clash in reconciled.clashes),
        *(Finding("edited-copy", _edited(state, place), "capstore sync --backup") for place in reconciled.edited),
        *(Finding("drift", f"still to do: {summary}", fix) for summary in due),
    ]


def _edited(state: ProjectState, place: str) -> str:
    if is_ignored(state.project.path(place)):
        return f"{place} has been edited; git ignores it, so a pull that brings that name would overwrite your edit"
    return f"{place} has been edited"


def _rehearse_sync(project: Project) -> list[Finding]:
    """What a dry run of `sync` finds. The checks before this one explain the usual causes, but it has the last word."""
    state = read_only_state(Project(project.root, Store(project.store.home)))  # With a store that prints nothing.
    unfetched = [name for name, farm in state.active["farms"].items() if farm is None]
    profile = None
    if unfetched:  # `sync --profile` leaves the others out on purpose, so that is the sync to rehearse.
        profile = state.active["profile"]
    try:
        outcome = sync_from(state, profile)
    except CapstoreError as error:
        if error.code == "offline":
            return [Finding("behind", error.message, "capstore sync")]
        return [Finding(error.code, str(error), error.hint)]
    findings = [
        Finding("unfetched", f"profile {name} has not been fetched", "capstore sync", is_problem=False)
        for name in unfetched
    ]
    due = [f"profile {name} has not been fetched" for name in outcome.unfetched]
    if outcome.changed:
        steps = [step["summary"] for step in outcome.plan if step["rollback_class"] == "undo"]
        changes = [f"`{change['name']}` of profile {change['profile']} differs" for change in outcome.changes]
        due += changes or [f"still to do: {', '.join(steps) or 'record this checkout as it is now'}"]
    return findings + [Finding("behind", message, "capstore sync") for message in due]
