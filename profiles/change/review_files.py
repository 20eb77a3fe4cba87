"""The second half of the review: what only the fetched files show. It comes before anything is run or linked."""

from collections.abc import Collection
from typing import NamedTuple

from capstore.profiles.change.checks import link_approvals
from capstore.profiles.change.review import Reviewed
from capstore.profiles.change.state import ProjectState
from capstore.profiles.wiring.outside_links import is_shipped, outside_links_of
from capstore.resolver.pins.pinner import Pinner
from capstore.resolver.trust.approval import Approval, to_records
from capstore.resolver.trust.confinement import remember_confinements
from capstore.resolver.trust.file_needs import (
    file_approvals,
    file_approvals_among,
    plugin_features,
    runs_only_its_own_files,
)
from capstore.resolver.trust.first_use import Use, first_use_approvals, launch_uses, remember_uses
from capstore.schemas.lock import Pin
from capstore.schemas.state import Member, Review


class Inspection(NamedTuple):
    """What one profile's members need approved."""

    by_member: dict[str, list[Approval]]
    """The approvals that members' files need, by each member's key. Most members need none, and are left out."""
    uses: list[Use]

    def approvals(self) -> list[Approval]:
        return [approval for approvals in self.by_member.values() for approval in approvals]


def review_files(state: ProjectState, pinner: Pinner, reviewed: Reviewed, farms: dict[str, list[Member]]) -> Review:
    """Ask for what the profile that is to be active needs, and return the record of what all of them need."""
    trust, root = state.trust, pinner.fetcher.base
    found = {name: inspect_members(state, pinner, reviewed.pins[name], members) for name, members in farms.items()}
    uses = [use for inspection in found.values() for use in inspection.uses]
    _approve_typed(state, reviewed.vouched, uses, farms)
    needed = first_use_approvals(trust, root, uses, reviewed.vouched, reviewed.fresh)
    for name, members in farms.items():
        if name == reviewed.profile or state.options.trust:
            needed += found[name].approvals() + link_approvals(state, members)
    trust.require(needed)
    remember_uses(trust, root, uses)
    remember_confinements(trust, pinner.fetcher, (pin for pins in reviewed.pins.values() for pin in pins.values()))
    record = Review(approvals={}, unapproved=[])
    for name, inspection in found.items():
        record["approvals"][name] = {key: to_records(approvals) for key, approvals in inspection.by_member.items()}
        if any(trust.missing(use.approvals) for use in inspection.uses):
            record["unapproved"].append(name)
    record["unapproved"].sort()
    if reviewed.skipped:
        record["skipped"] = list(reviewed.skipped)
    return record


def inspect_members(state: ProjectState, pinner: Pinner, pins: dict[str, Pin], members: list[Member]) -> Inspection:
    """Find what the members need approved. Files that the active generation has had inspected are not read again."""
    inspected = _inspected_before(state)
    by_member = {}
    uses = []
    using_project_files = set()
    for member in members:
        pin = pins[member.get("part_of", member["name"])]
        if "launch" in member and pin.has_tree and not runs_only_its_own_files(member):
            using_project_files.add(pin.name)
        keys = inspected.get(member["key"])
        if keys is None or pin.editable:
            needed = file_approvals(member, pinner.fetcher.identity(pin), pinner.batch.path)
        elif keys:
            needed = file_approvals_among(keys, pinner.fetcher.identity(pin))
        else:
            continue
        if needed:
            by_member[member["key"]] = needed
            uses += [Use(pin, [approval]) for approval in needed]
    for use in launch_uses(pinner.fetcher, pins.values()):
        uses.append(use._replace(is_self_contained=use.is_self_contained and use.pin.name not in using_project_files))
    return Inspection(by_member, uses)


def _inspected_before(state: ProjectState) -> dict[str, Collection[str]]:
    """The keys of the approvals that each installed member's files need."""
    inspected: dict[str, Collection[str]] = {}
    if "review" not in state.active:
        return inspected
    for profile, farm in state.installed_farms().items():
        recorded = state.active["review"]["approvals"].get(profile)
        if recorded is not None:
            inspected |= {member["key"]: recorded.get(member["key"], ()) for member in state.members(farm)}
    return inspected


def _running_parts(use: Use, farms: dict[str, list[Member]]) -> str:
    """What of a capability a host runs without capstore, in words."""
    if commands := dict(use.approvals[0].details).get("handlers"):
        return commands
    own = [member for members in farms.values() for member in members if member["name"] == use.pin.name]
    features = [one for member in own for one in plugin_features(member)]
    return ", ".join(dict.fromkeys(features)) or "hooks or servers that its files declare"


def _approve_typed(
    state: ProjectState, vouched: Collection[str], uses: list[Use], farms: dict[str, list[Member]]
) -> None:
    project = state.project
    for use in uses:
        if use.pin.name not in vouched:
            continue
        if use.approvals[0].kind == "declared-hooks":
            project.events.warn(f"`{use.pin.name}` comes with what a host runs by itself: {_running_parts(use, farms)}")
        state.trust.grant(use.approvals)
    typed = [member for members in farms.values() for member in members if member["name"] in vouched]
    links = [link for link in outside_links_of(project, typed) if not is_shipped(project, link.path)]
    state.trust.grant(link.approval() for link in links)
