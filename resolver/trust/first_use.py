"""Asking again when an approval is first used for another project's pin.

An approval names no version, and a stranger's lock could pin anything under an approved name. So an approval carries
over only to a project that has used it before, or to a pin that has run here before.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from capstore.resolver.trust.approval import Approval, moved_path, to_records
from capstore.resolver.trust.ledger import Trust
from capstore.resolver.trust.needs import launch_approvals, project_of, tool_approvals
from capstore.schemas.lock import Pin
from capstore.schemas.records import to_data
from capstore.store.listing import fingerprint
from capstore.store.sources.locator import Locator


class Use(NamedTuple):
    """Approvals, and the pin that they are used for."""

    pin: Pin
    approvals: list[Approval]
    is_self_contained: bool = True
    """Whether the same pin does the same in every project."""


def launch_uses(locator: Locator, pins: Iterable[Pin]) -> list[Use]:
    """The uses that the lock shows. A bare command is approved for one project anyway, but its health check is not."""
    uses = []
    for pin in pins:
        if pin.location or pin.health:
            # A hook's command is the lock's word, and it runs among the project's files.
            is_self_contained = bool(pin.location) and not pin.handlers
            uses += [Use(pin, [approval], is_self_contained) for approval in launch_approvals(locator, [pin])]
    return uses


def tool_uses(locator: Locator, pins: Iterable[Pin]) -> list[Use]:
    uses = []
    for pin in pins:
        if approvals := tool_approvals(locator, [pin]):
            uses.append(Use(pin, approvals))
    return uses


def first_use_approvals(
    trust: Trust, root: str, uses: Iterable[Use], vouched: Collection[str] = (), fresh: Collection[str] = ()
) -> list[Approval]:
    """The approvals for uses that are approved, but new both to this project and with this pin.

    A `fresh` pin was resolved here, and so is no stranger's.
    """
    needed = []
    for use in uses:
        if use.pin.name in vouched or (use.pin.name in fresh and use.is_self_contained):
            continue
        if trust.had(use.approvals) and not _is_known(trust, root, use):
            needed += [approval.with_details(pinned_by=project_of(use.pin, root)) for approval in use.approvals]
    return needed


def remember_uses(trust: Trust, root: str, uses: Iterable[Use]) -> None:
    for use in uses:
        if trust.missing(use.approvals):
            continue
        for mark in _marks(root, use):
            if not trust.has_mark(mark):
                trust.set_mark(mark)


def _is_known(trust: Trust, root: str, use: Use) -> bool:
    in_this_project, with_these_bytes = _marks(root, use)
    keys = sorted(to_records(use.approvals))
    in_this_work_tree = fingerprint([keys, root])[:32]  # As earlier releases marked it.
    if trust.has_mark(in_this_work_tree):
        return True
    for present, earlier in trust.earlier_names:
        if trust.has_mark(fingerprint([keys, moved_path(project_of(use.pin, root), present, earlier)])[:32]):
            return True
    return trust.has_mark(in_this_project) or (use.is_self_contained and trust.has_mark(with_these_bytes))


def _marks(root: str, use: Use) -> list[str]:
    pin, keys = use.pin, sorted(to_records(use.approvals))
    content = to_data([pin.hash, pin.npm_packages, pin.pypi_packages, pin.archives, pin.subdir, pin.entrypoint])
    if pin.listing:
        content.append(pin.listing)
    for one in (pin, *pin.supports):
        if one.conda or one.role:
            content += to_data([one.conda_packages, one.npm_packages, one.pypi_packages])
    return [fingerprint([keys, project_of(pin, root)])[:32], fingerprint([keys, content])[:32]]
