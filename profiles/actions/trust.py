"""`trust`: list and grant what a project asks its user to approve."""

from capstore.profiles.change.all_approvals import asked_by_files, asked_by_lock, unapproved, uses_in_lock
from capstore.profiles.change.files import read_files
from capstore.profiles.change.layers import stack_of
from capstore.profiles.change.sources import open_sources
from capstore.profiles.change.state import ProjectState, looking, trust_for
from capstore.profiles.project.project import Options, Project
from capstore.resolver.trust.approval import RecordedApproval
from capstore.resolver.trust.confinement import remember_confinements
from capstore.resolver.trust.first_use import remember_uses


def missing_approvals(project: Project, *, offline: bool) -> list[RecordedApproval]:
    """The approvals that the project needs and the user has not given."""
    silent = trust_for(project, dry_run=True)
    state = ProjectState(project, Options(dry_run=True, offline=offline, health=False), silent)
    if state.texts.manifest is None:
        return []
    files = read_files(state)
    with project.store.using(), open_sources(state, files.manifest) as pinner:
        return unapproved(state, pinner, files)


def grant_all(project: Project, options: Options) -> list[RecordedApproval]:
    """Grant all that the project needs, and return the approvals that are new."""
    with looking(project, options) as state:
        if state.texts.manifest is None:
            return []
        files, trust = stack_of(state, read_files(state), is_strict=False).whole, state.trust
        with open_sources(state, files.manifest) as pinner:
            granted = trust.missing(asked_by_lock(state, pinner.fetcher, files))
            trust.grant(granted)  # This lets the next step read what it has to.
            by_files, uses = asked_by_files(state, pinner, files)
            granted += trust.missing(by_files)
            trust.grant(by_files)
            remember_uses(trust, project.root, uses + uses_in_lock(pinner.fetcher, files))
            remember_confinements(trust, pinner.fetcher, files.all_pins())
            return granted
