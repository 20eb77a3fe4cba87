"""Stage 6, commit: try what is new, then apply the plan all or nothing. The approvals are saved with it."""

import os

from capstore.profiles.change.outcome import Outcome
from capstore.profiles.change.plan import PlannedChange
from capstore.profiles.change.state import ProjectState
from capstore.profiles.change.vendored_files import hidden_from_git
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.generations import current_generation
from capstore.profiles.project.project import Project
from capstore.profiles.transaction import journal
from capstore.profiles.wiring.host_lists import lapsed_skill_switches
from capstore.schemas.errors import RolledBack, concerning
from capstore.schemas.places import MANIFEST, PATCHES
from capstore.schemas.state import Backup, Journal

_MOST_NOTES = 5


class SpeaksSse(RolledBack):
    code = "unhealthy"


def commit(state: ProjectState, planned: PlannedChange) -> Outcome:
    project, outcome = state.project, planned.outcome
    if state.options.dry_run:
        return outcome
    if planned.probes:
        _check_health(state, planned)
    if not outcome.changed:
        state.trust.save()
        if project.roots and not project.roots.is_for(project.root):
            project.claim()  # A moved or copied checkout registers its new path, or gc would count it as vanished.
        return outcome
    project.claim()
    record = Journal(id=planned.id, command=state.options.command, operations=outcome.plan, receipts=planned.receipts)
    record["trust"] = state.trust.unsaved
    journal.apply(project, record, outcome.generation)
    _note_backups(project, [one for one in planned.receipts["backups"] if one not in state.receipts["backups"]])
    _warn_of_git(state, planned)
    for sentence in lapsed_skill_switches(project, outcome.hosts):
        project.events.warn(sentence)
    for step in planned.next_steps:
        project.events.note(step)
    return outcome


def _note_backups(project: Project, backups: list[Backup]) -> None:
    by_folder: dict[str, list[tuple[str, str]]] = {}
    for backup in backups:
        saved = project.path(backup["saved"]) if project.is_global else backup["saved"]
        by_folder.setdefault(os.path.dirname(saved), []).append((backup["path"], saved))
    for folder, moves in by_folder.items():
        tell = project.events.note
        if len(moves) > _MOST_NOTES:
            tell(f"your {moves[0][0]} and {len(moves) - 1} more are kept in {folder}")
            tell = project.events.detail
        for path, saved in moves:
            tell(f"your {path} is kept as {saved}")


def _warn_of_git(state: ProjectState, planned: PlannedChange) -> None:
    """Say where git would now leave out a file that belongs in a commit, or keep one that does not."""
    project = state.project
    hidden = hidden_from_git(project, planned.vendored) if planned.vendored else None
    if hidden:
        project.events.warn(hidden)
    _warn_of_personal_edits(project, planned.outcome)
    has_new_patch = any(step["path"].startswith(PATCHES) for step in planned.outcome.plan)
    if state.texts.lock is None or has_new_patch or planned.shared_folders:
        from capstore.profiles.change.uncommitted import missed_by_git  # noqa: PLC0415 - it asks git, which is slow

        for sentence in missed_by_git(project, planned.shared_folders):
            project.events.warn(sentence)
    if not any(step["path"].endswith("/info/exclude") for step in planned.outcome.plan):
        return
    from capstore.profiles.change.hidden_files import hidden_files, tracked_links  # noqa: PLC0415 - many changes have no use for it

    sentences = [] if hidden else list(hidden_files(project))
    if any(backup not in state.receipts["backups"] for backup in planned.receipts["backups"]):
        sentences += tracked_links(project)
    for sentence in sentences:
        project.events.warn(sentence)


def _warn_of_personal_edits(project: Project, outcome: Outcome) -> None:
    """A host's file for one person takes what is not the team's, even in a repository that has committed it."""
    paths = {step["path"] for step in outcome.plan}
    edited = [path for name in outcome.hosts for path in HOSTS[name].project.private if path in paths]
    if not edited or MANIFEST in paths:
        return
    if current_generation(project)["wiring"].keys() & {"personal", "tracked_grants"}:
        from capstore.store.origins import tracked_among  # noqa: PLC0415 - it asks git, which is slow

        for path in tracked_among(project.root, edited):
            project.events.warn(
                f"this has changed {path}, which git tracks although it is meant for one person; that can block a pull"
                f" until the team runs `git rm --cached {path}`"
            )


def _check_health(state: ProjectState, planned: PlannedChange) -> None:
    from capstore.profiles.health.check import check_health  # noqa: PLC0415 - most changes have nothing to probe

    speak_sse = check_health(state.project, list(planned.probes), planned.policy, offline=state.options.offline)
    # Not every host falls back to the older transport, so its entry has to say so.
    if typed := [name for name in speak_sse if name in planned.may_correct_transport]:
        with concerning(typed[0]):
            raise SpeaksSse(f"`{typed[0]}` speaks only SSE", hint='give it `"type": "sse"`, or `transport = "sse"`')
    for name in speak_sse:
        state.project.events.warn(f'`{name}` speaks only SSE: give it `transport = "sse"` in {MANIFEST}')
