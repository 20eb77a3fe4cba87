"""`sync`: make a checkout what its manifest and lock say."""

from capstore.profiles.change.commit import commit
from capstore.profiles.change.intent import Intent
from capstore.profiles.change.outcome import Outcome
from capstore.profiles.change.plan import plan
from capstore.profiles.change.state import ProjectState, changing
from capstore.profiles.change.target import is_ready, target_for_profile, target_like_main_checkout
from capstore.profiles.project.generations import has_skipped
from capstore.profiles.project.project import Options, Project


def sync(project: Project, options: Options, profile: str | None = None, *, frozen: bool = False) -> Outcome:
    with changing(project, options) as state:
        return sync_from(state, profile, frozen=frozen)


def sync_from(state: ProjectState, profile: str | None = None, *, frozen: bool = False) -> Outcome:
    """Sync a project that is open. With nothing to resolve, this needs only records, and loads no parser or solver."""
    active = state.active
    wanted = profile or active["profile"]
    is_fetched = profile is not None or all(active["farms"].values())
    is_whole = not has_skipped(active)
    intent = Intent("sync", profile, frozen=frozen)
    # Only a review leaves out what has been revoked, and carries a moved checkout's approvals over.
    needs_review = active["live"] or state.options.skip_untrusted or state.project.moved_from()
    if state.options.trust and "review" in active and active["review"]["unapproved"]:
        needs_review = True
    if state.is_in_step() and not needs_review and is_fetched and is_whole and is_ready(state, wanted):
        return commit(state, plan(state, target_for_profile(state, wanted, held=False), intent))
    if not state.options.skip_untrusted and (target := target_like_main_checkout(state, wanted)):
        return commit(state, plan(state, target, intent))
    from capstore.profiles.change.stages import follow_files  # noqa: PLC0415 - the boundary between quick and slow

    return follow_files(state, profile, frozen=frozen)
