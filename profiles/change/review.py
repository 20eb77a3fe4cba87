"""Stage 3, review: hold what the lock says to policy, and get the user's approval, before anything is built."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from capstore.profiles.change.files import ProjectFiles, active_profile
from capstore.profiles.change.intent import Intent
from capstore.profiles.change.layers import Stack, stack_of
from capstore.profiles.change.lock import Locked
from capstore.profiles.change.state import ProjectState
from capstore.profiles.change.typed import typed_pins
from capstore.profiles.project.generations import has_skipped
from capstore.resolver.pins.pinner import Pinner
from capstore.resolver.policy.enforce import refuse
from capstore.resolver.policy.subject import subject_of
from capstore.resolver.trust.confinement import confinement_approvals
from capstore.resolver.trust.file_needs import settings_approvals
from capstore.resolver.trust.first_use import first_use_approvals, launch_uses, remember_uses, tool_uses
from capstore.resolver.trust.needs import launch_approvals, needed_approvals, reading_approvals, tool_approvals
from capstore.schemas.lock import Pin
from capstore.schemas.manifest import Manifest
from capstore.schemas.state import Generation
from capstore.store.sources.locator import Locator


class Reviewed(NamedTuple):
    stack: Stack
    profile: str
    """The one to activate."""
    pins: dict[str, dict[str, Pin]]
    """For each profile, its pins with the manifest's settings."""
    team_pins: dict[str, dict[str, Pin]]
    """The same, without this person's additions and omissions."""
    vouched: Collection[str] = ()
    """The capabilities that the user has approved by typing them."""
    fresh: Collection[str] = ()
    skipped: Sequence[str] = ()
    """What is left out for want of an approval."""

    shares_configs: bool = True
    """Whether hosts' configs are to be the same for every profile."""

    @property
    def files(self) -> ProjectFiles:
        return self.stack.whole


def review(state: ProjectState, pinner: Pinner, locked: Locked, intent: Intent) -> Reviewed:
    files, trust, locator = locked.files, state.trust, pinner.fetcher
    typed = []
    if intent.addition:
        typed = typed_pins(trust, locator, files, intent.addition, locked.resolved_here)
        trust.grant([*launch_approvals(locator, typed), *tool_approvals(locator, typed)])
    stack = stack_of(state, files)
    # Locking asks for these too, but only for its own layer, and not every command locks.
    skips = _skips_untrusted(state, intent)
    if not skips:
        trust.require(reading_approvals(locator, stack.whole.manifest, stack.whole.lock))
    profile = _profile_to_activate(state, stack.whole.manifest, intent)
    reviewed = _reviewed(stack, profile)
    reviewed = reviewed._replace(vouched=_names_of(typed, reviewed), fresh=locked.fresh)
    if state.project.is_global or _keeps_earlier_wiring(state, reviewed, intent):
        reviewed = reviewed._replace(shares_configs=False)
    if intent.kind != "remove":  # Denied capabilities can be removed one at a time.
        _enforce_policy(state, reviewed, locked.changed)
    if skips:
        from capstore.profiles.change.untrusted import without_untrusted  # noqa: PLC0415 - it needs the next stage

        reviewed = without_untrusted(state, pinner, reviewed)
    _require_approvals(state, locator, reviewed, intent)
    return reviewed


def _names_of(typed: list[Pin], reviewed: Reviewed) -> set[str]:
    """A support gets another name where a lower layer has one of its own, so it is known by its packages."""
    names = {pin.name for pin in typed if not pin.role}
    if contents := [pin.conda_packages for pin in typed if pin.role]:
        everything = [pin for pins in reviewed.pins.values() for pin in pins.values()]
        names.update(pin.name for pin in everything if pin.role and pin.conda_packages in contents)
    return names


def _skips_untrusted(state: ProjectState, intent: Intent) -> bool:
    """Once a user has chosen to skip, only a plain `sync` or `--trust` asks again."""
    if state.options.skip_untrusted:
        return True
    return has_skipped(state.active) and intent.kind != "sync" and not state.options.trust


def review_again(state: ProjectState, pinner: Pinner, files: ProjectFiles, generation: Generation) -> Reviewed:
    """Review a generation that exists already, and whose objects are to be made again."""
    stack = stack_of(state, files)
    reviewed = _reviewed(stack, generation["profile"])._replace(shares_configs="shared" in generation["wiring"])
    _enforce_policy(state, reviewed, ())
    state.trust.require(launch_approvals(pinner.fetcher, reviewed.pins[reviewed.profile].values()))
    return reviewed


def _keeps_earlier_wiring(state: ProjectState, reviewed: Reviewed, intent: Intent) -> bool:
    """Earlier releases listed only the active profile in configs. An upgrade alone is no reason to edit those."""
    active = state.active
    is_from_a_later_release = "shared" in active["wiring"] or "environments" in active["wiring"]
    is_plain_sync = intent.kind == "sync" and not state.options.skip_untrusted and reviewed.profile == active["profile"]
    if is_from_a_later_release or not is_plain_sync:
        return False
    return reviewed.files.texts == state.stored_texts and not reviewed.files.texts.others


def _reviewed(stack: Stack, profile: str) -> Reviewed:
    pins = teams = {name: stack.team.pins(name) for name in stack.team.manifest.all_profiles()}
    if stack.whole is not stack.team:
        pins = {name: stack.whole.pins(name) for name in teams}
    return Reviewed(stack, profile, pins, teams)


def _profile_to_activate(state: ProjectState, manifest: Manifest, intent: Intent) -> str:
    events = state.project.events
    profile = intent.profile or active_profile(state, manifest)
    if intent.profile is None and profile != state.active["profile"]:
        events.warn(f"the profile {state.active['profile']} is gone, so {profile} takes its place until you switch")
    manifest.lineage(profile)
    if state.receipts["held"] and intent.kind != "sync":
        events.warn("this ends the rollback's hold: all that the manifest and lock say becomes active again")
    return profile


def _enforce_policy(state: ProjectState, reviewed: Reviewed, changed: Collection[str]) -> None:
    """Enforce policy on all of the profile that is to be active, and on what is new in the others."""
    policy = state.policy(reviewed.files.texts)
    if not policy.rules:
        return
    judged = list(reviewed.pins[reviewed.profile].values())
    for pins in reviewed.pins.values():
        judged += [pin for name, pin in pins.items() if name in changed]
    refuse(objection for pin in judged for objection in policy.objections(subject_of(pin)))


def _require_approvals(state: ProjectState, locator: Locator, reviewed: Reviewed, intent: Intent) -> None:
    """Require the approvals of the profile that is to be active. `--trust` approves those of all profiles."""
    trust, files = state.trust, reviewed.files
    active = list(reviewed.pins[reviewed.profile].values())
    everything = [pin for pins in reviewed.pins.values() for pin in pins.values()]
    uses = launch_uses(locator, everything)
    if state.options.trust:
        needed = needed_approvals(locator, files.manifest, files.lock) + settings_approvals(locator.base, everything)
        uses += tool_uses(locator, everything)
    else:
        needed = launch_approvals(locator, active) + tool_approvals(locator, active)
    needed += first_use_approvals(trust, locator.base, uses, reviewed.vouched, reviewed.fresh)
    needed += confinement_approvals(trust, locator, everything, intent.requested)
    if trust.missing(needed):  # If the user has to be asked at all, one list says as much as it can.
        trust.require(needed + settings_approvals(locator.base, active))
    if state.options.trust:  # The next stage sees only the profiles that are fetched.
        remember_uses(trust, locator.base, uses)
