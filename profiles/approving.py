"""What a project asks its user to approve."""

from capstore.profiles.project import Options, Project
from capstore.profiles.workshop import looking
from capstore.resolver.trust import Approvals, Trust


def wanted_approvals(project: Project) -> Approvals:
    """Read from the manifest and lock alone, so that a fresh clone can be judged before anything is fetched."""
    with looking(project) as shop:
        return {} if shop.texts.manifest is None else shop.approvals()


def grant_all(project: Project, options: Options) -> Approvals:
    trust = Trust(project.store, dry_run=options.dry_run)
    missing = trust.missing(wanted_approvals(project))
    trust.grant(missing)
    return missing
