"""Stage 4, realize: fetch and build all that the lock names, and make the farms. Only the store changes."""

import json
from contextlib import suppress
from typing import NamedTuple

from capstore.profiles.change.caches import explain_failed_fetch, substitute
from capstore.profiles.change.changed_files import count_changed_files
from capstore.profiles.change.files import ProjectFiles
from capstore.profiles.change.intent import Intent
from capstore.profiles.change.review import Reviewed
from capstore.profiles.change.review_files import review_files
from capstore.profiles.change.shared import common_rules, plugins_for_configs
from capstore.profiles.change.state import ProjectState
from capstore.profiles.change.target import Lineage, Target, lineage_of, successor
from capstore.profiles.change.vendoring import make_vendored_farm
from capstore.profiles.change.wiring import gives_environments, wiring_of
from capstore.profiles.farm.builder import FarmBuilder, farm_settings
from capstore.profiles.hosts.table import host_names
from capstore.profiles.project.generations import PARSED, active_farm
from capstore.profiles.project.texts import Texts
from capstore.resolver.locking.lockfile import conceal
from capstore.resolver.pins.builder import Builder
from capstore.resolver.pins.pinner import Pinner
from capstore.resolver.policy.enforce import enforce, refuse
from capstore.resolver.policy.policy import cite
from capstore.resolver.trust.file_needs import makes_a_host_run
from capstore.schemas.errors import Conflict, Denied, FetchFailed
from capstore.schemas.lock import Lock, Pin
from capstore.schemas.manifest import Manifest
from capstore.schemas.places import MANIFEST, VENDOR_FOLDER
from capstore.schemas.records import to_data
from capstore.schemas.state import Environment, Member
from capstore.store.batch import Batch
from capstore.store.roots import Root
from capstore.store.tree import Files, literal
from capstore.store.trees.git_mirror import mirror_name


class Farms(NamedTuple):
    addresses: dict[str, str | None]
    """By profile. None is for one that could not be made without fetching or asking more."""
    members: dict[str, list[Member]]
    origins: dict[str, dict[str, int]]
    unfetched: list[str]
    """The other profiles that would have been fetched if this command were not offline."""


def realize(state: ProjectState, pinner: Pinner, reviewed: Reviewed, intent: Intent) -> Target:
    files, batch = reviewed.files, pinner.batch
    builder = farm_builder(state, pinner, files.manifest, has_environments=gives_environments(state, files.texts))
    farms = make_farms(state, pinner, builder, reviewed, intent)
    record = review_files(state, pinner, reviewed, farms.members)
    wiring = wiring_of(state, pinner, builder, reviewed, farms.members)
    kept: list[str | None] = []
    if files.manifest.link_mode == "vendor" and not state.project.is_global:
        wiring["vendored"], members = make_vendored_farm(state, pinner, builder, reviewed)
        kept = [wiring["vendored"], *(address for member in members for address in member["objects"])]
    environment = Environment(
        files=stage_files(batch, reviewed.stack.own, state.project.root),
        farms=dict(sorted(farms.addresses.items())),
        wiring=wiring,
        live=any(map(pinner.fetcher.is_live, [*files.lock.capabilities.values(), *files.lock.catalogs.values()])),
    )
    lineage = _lineage(state, batch, files, environment, intent)
    root = _root(pinner, files.lock, farms, [environment["files"], lineage.base, *kept])
    fetched = batch.commit()
    generation = successor(state, environment, reviewed.profile, record, lineage)
    if generation is not state.active:
        count_changed_files(state, generation)
    return Target(generation, files.texts, root, fetched=fetched, origins=farms.origins, unfetched=farms.unfetched)


def make_farms(state: ProjectState, pinner: Pinner, builder: FarmBuilder, reviewed: Reviewed, intent: Intent) -> Farms:
    """Make the farm of the profile that is to be active. The others are made too, if that needs no question."""
    files, active = reviewed.files, reviewed.profile
    wanted = [name for name in reviewed.pins if intent.profile is None or name == active]
    needed = [pin for name in wanted for pin in reviewed.pins[name].values()]
    for_configs = plugins_for_configs(reviewed, wanted)
    substitution = substitute(state, pinner.batch, files.manifest, needed + for_configs)
    pinner.prefetch(needed)
    for pin in for_configs:
        with suppress(FetchFailed, Denied):
            pinner.restore(pin)
    farms = Farms(dict.fromkeys(reviewed.pins), {}, substitution.origins, [])
    at_hand = {pin.hash for pin in files.lock.capabilities.values() if pin.hash and pinner.batch.has(pin.hash)}
    for name in sorted(reviewed.pins, key=lambda name: name != active):
        pins = reviewed.pins[name]
        if name not in wanted and not all(pin.hash in at_hand or pin.is_folder for pin in pins.values()):
            continue
        try:
            address, members = builder.farm(pins, _personal_names(reviewed, name), _varying_rules(reviewed, name))
            _check_members(state, pinner, files, name, members, intent)
        except (FetchFailed, Denied, Conflict) as error:
            if isinstance(error, FetchFailed) and name == active:
                _blame_users_of_support(error, pins, intent)
                raise explain_failed_fetch(error, substitution, state.project.store) from None
            is_the_profiles_fault = isinstance(error, Conflict) and error.code != "incompatible"
            if name == active or is_the_profiles_fault or any(typed in pins for typed in intent.requested):
                raise
            state.project.events.warn(f"profile {name} is not ready for offline use: {error.message}")
            if error.code == "offline":
                farms.unfetched.append(name)
            continue
        farms.addresses[name], farms.members[name] = address, members
        at_hand.update(address for member in members for address in member["objects"])
    return farms


def _blame_users_of_support(error: FetchFailed, pins: dict[str, Pin], intent: Intent) -> None:
    """If what failed holds the packages that new capabilities' own files ask for, name those capabilities."""
    users = [pin.name for pin in pins.values() if pin.own_packages and error.capability in pin.uses]
    if new := sorted(set(users).intersection(intent.requested)):
        error.capability = new[0]
        error.details.append(f"the files of {', '.join(new)} ask for these; `add --no-packages` does without them")


def _personal_names(reviewed: Reviewed, profile: str) -> set[str]:
    """Those of a profile's pins that are not the team's."""
    teams, pins = reviewed.team_pins[profile], reviewed.pins[profile]
    return {name for name in reviewed.stack.personal if name in pins and pins[name] != teams.get(name)}


def _varying_rules(reviewed: Reviewed, profile: str) -> set[str]:
    if not reviewed.shares_configs:
        return set()
    common = common_rules(reviewed)
    return {name for name, pin in reviewed.pins[profile].items() if pin.has_rules and common.get(name) != pin}


def farm_builder(
    state: ProjectState,
    pinner: Pinner,
    manifest: Manifest,
    current: str | None = None,
    *,
    has_environments: bool = True,
) -> FarmBuilder:
    """A farm builder that reuses what the active generation has made. Texts name the farm as `current`, if given."""
    settings = farm_settings(state.project, host_names(manifest.hosts, MANIFEST))
    settings = settings._replace(has_environments=has_environments)
    if manifest.link_mode == "vendor" and not state.project.is_global:
        settings = settings._replace(current=VENDOR_FOLDER)
    if current:
        settings = settings._replace(current=current)
    known = [member for farm in state.installed_farms().values() for member in state.members(farm)]
    return FarmBuilder(pinner, Builder(pinner, state.trust), settings, known, active_farm(state.active))


def stage_files(batch: Batch, files: ProjectFiles, root: str) -> str | None:
    """Stage the project's files as one object, with their checked data."""
    lock = to_data(conceal(files.lock, files.manifest, root))
    data = {
        "manifest": to_data(files.manifest),
        "lock": {key: dict(sorted(table.items())) for key, table in lock.items()},
    }
    if files.beneath:  # It has settings that are not its own.
        del data["manifest"]
    return _stage_texts(batch, files.texts, {PARSED: literal(json.dumps(data).encode())})


def _stage_texts(batch: Batch, texts: Texts, more: Files) -> str | None:
    files = {name: literal(data) for name, data in texts.as_stored().items()} | more
    if not files:
        return None
    return batch.add_own(files, "a manifest and its lock")


def _check_members(
    state: ProjectState, pinner: Pinner, files: ProjectFiles, profile: str, members: list[Member], intent: Intent
) -> None:
    policy, manifest = state.policy(files.texts), files.manifest
    has_keys = any(request.keys for request in manifest.requests(profile).values())
    if manifest.signed_by or policy.having("require.signed-by") or has_keys:
        from capstore.profiles.change.signatures import check_signatures  # noqa: PLC0415 - few projects ask for it

        check_signatures(state, pinner, files, profile, members)
    for rule in policy.having("deny.hooks"):
        running = [member["name"] for member in members if makes_a_host_run(member, pinner.batch.path)]
        if intent.kind != "remove":
            refuse(f"`{name}`, whose files make a host run something, is denied by {cite(rule)}" for name in running)
    requested = intent.requested
    enforce(policy, state.project.store, [member for member in members if member["name"] in requested])


def _lineage(
    state: ProjectState, batch: Batch, files: ProjectFiles, environment: Environment, intent: Intent
) -> Lineage:
    """The new generation's lineage. A sync follows the user's files, so its rollback has no edit of ours to undo."""
    is_sync = intent.kind == "sync"
    if state.is_in_step() and not (is_sync and files.texts != state.texts):
        return lineage_of(state.active)
    if is_sync:
        return Lineage(None, environment["files"])
    return Lineage(None, _stage_texts(batch, state.texts, {}))


def _root(pinner: Pinner, lock: Lock, farms: Farms, more: list[str | None]) -> Root:
    """All that gc has to keep for the generation."""
    objects = {pin.hash for pin in lock.capabilities.values() if pin.hash and pinner.batch.has(pin.hash)}
    for members in farms.members.values():
        for member in members:
            objects.update(member["objects"])
    objects.update(address for address in (*more, *farms.addresses.values()) if address)
    repositories = {pin.git for pin in (*lock.capabilities.values(), *lock.catalogs.values()) if pin.git}
    mirrors = {*map(mirror_name, repositories), *map(pinner.fetcher.index_name, lock.catalogs.values())}
    return Root(objects=sorted(objects), mirrors=sorted(mirrors))
