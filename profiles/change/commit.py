"""Stage 6, commit: try what is new, then apply the plan all or nothing. The approvals are saved with it."""

from capstore.profiles.change.outcome import Outcome
from capstore.profiles.change.plan import PlannedChange
from capstore.profiles.change.state import ProjectState
from capstore.profiles.change.vendored_files import hidden_from_git
from capstore.profiles.transaction import journal
from capstore.schemas.errors import RolledBack, concerning
from capstore.schemas.places import MANIFEST
from capstore.schemas.state import Journal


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
    for backup in planned.receipts["backups"]:
        if backup not in state.receipts["backups"]:
            saved = project.path(backup["saved"]) if project.is_global else backup["saved"]
            project.events.note(f"your {backup['path']} is kept as {saved}")
    _warn_of_git(state, planned)
    for step in planned.next_steps:
        project.events.note(step)
    return outcome


def _warn_of_git(state: ProjectState, planned: PlannedChange) -> None:
    """Say where git would now leave out a file that belongs in a commit, or keep one that does not."""
    project = state.project
    hidden = hidden_from_git(project, planned.vendored) if planned.vendored else None
    if hidden:
        project.events.warn(hidden)
    if not any(step["path"].endswith("/info/exclude") for step in planned.outcome.plan):
        return
    from capstore.profiles.change.hidden_files import hidden_files, tracked_links  # noqa: PLC0415 - many changes have no use for it

    sentences = [] if hidden else list(hidden_files(project))
    if any(backup not in state.receipts["backups"] for backup in planned.receipts["backups"]):
        sentences += tracked_links(project)
    for sentence in sentences:
        project.events.warn(sentence)


def _check_health(state: ProjectState, planned: PlannedChange) -> None:
    from capstore.profiles.health.check import check_health  # noqa: PLC0415 - most changes have nothing to probe

    speak_sse = check_health(state.project, list(planned.probes), planned.policy, offline=state.options.offline)
    # Not every host falls back to the older transport, so its entry has to say so.
    if typed := [name for name in speak_sse if name in planned.may_correct_transport]:
        with concerning(typed[0]):
            raise SpeaksSse(f"`{typed[0]}` speaks only SSE", hint='give it `"type": "sse"`, or `transport = "sse"`')
    for name in speak_sse:
        state.project.events.warn(f'`{name}` speaks only SSE: give it `transport = "sse"` in {MANIFEST}')
