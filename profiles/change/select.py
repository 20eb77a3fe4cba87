"""Stage 1, select: from what the user typed to the edited manifest."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from capstore.profiles.change.edits import extends_edit, host_edits, split_catalog_profiles
from capstore.profiles.change.files import ProjectFiles, active_profile
from capstore.profiles.change.intent import Addition
from capstore.profiles.change.merge import entry_edits, is_same_source, merged
from capstore.profiles.change.plugin_entries import replaced_skills, settle_plugins
from capstore.profiles.change.sources import approve_typed_sources
from capstore.profiles.change.state import ProjectState
from capstore.profiles.change.typed import accepted_pins, approve_typed_additions, approve_typed_packages
from capstore.profiles.hosts.host import expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.manifest_file import KeyPath, table_of
from capstore.profiles.project.project import Project
from capstore.profiles.project.texts import OWN
from capstore.profiles.wiring.places import scope_of
from capstore.resolver.capabilities.rules import RULE_FILES
from capstore.resolver.catalogs.official_settings import with_official_settings
from capstore.resolver.pins.pinner import Pinner
from capstore.resolver.policy.enforce import refuse
from capstore.resolver.requests.choice import Choice
from capstore.resolver.requests.choose import choose_requests, name_clash, with_environment
from capstore.resolver.requests.needed import Needed
from capstore.schemas.errors import BadInput, Conflict
from capstore.schemas.launch import launch_settings
from capstore.schemas.lock import Pin
from capstore.schemas.manifest import Profile, Request
from capstore.schemas.names import check_name
from capstore.schemas.places import is_within
from capstore.schemas.records import shared_fields
from capstore.schemas.source import Source
from capstore.store.packages.table import settings_for
from capstore.store.sources.locator import Locator

_AMENDING_SETTINGS = {"writable", "allow-scripts"}


class Selection(NamedTuple):
    files: ProjectFiles
    addition: Addition


def select(
    state: ProjectState,
    pinner: Pinner,
    files: ProjectFiles,
    typed: Sequence[str],
    choice: Choice,
    profile: str | None,
    hosts: Sequence[str],
) -> Selection:
    """Look into the typed sources, and enter what is chosen from them into a profile."""
    edits = {}
    if files.layer == OWN:
        edits = host_edits(state.project, files.manifest, hosts)
    if profile:
        check_name(profile, "--profile")
    else:
        profile = active_profile(state, files.manifest)
    inherited, sources = split_catalog_profiles(typed)
    approve = partial(approve_typed_sources, state, pinner.fetcher, files.lock)
    present = {}
    if profile in files.manifest.all_profiles():
        present = files.manifest.requests(profile)
    amended = _amended(sources, choice, present)
    requests = {}
    if not amended:
        requests = choose_requests(pinner, sources, choice, present.values(), approve)
        needed = Needed(pinner, present | requests, approve)
        for name, request in requests.items():
            needed.add_those_of(name, request)
        requests |= needed.requests
        requests = settle_plugins(state, pinner, files, requests, present, choice)
        requests = with_official_settings(requests, present, state.project.events)
    if choice.makes_native:
        files = _without_replaced_skills(pinner, files, profile, requests)
    requests |= amended
    approve_typed_additions(state.trust, pinner.fetcher, files.lock.pins(profile), requests, choice)
    return enter_requests(state, pinner, files, requests, profile, edits, inherited, unvouched=amended)


def _amended(typed: Sequence[str], choice: Choice, present: dict[str, Request]) -> dict[str, Request]:
    """The entries that are only given packages, scripts, a runtime or a writable copy. Their names approve nothing."""
    settings = launch_settings(choice.launch).keys()
    amends = settings or choice.packages or choice.runtimes or choice.declines_packages
    if not amends or settings - _AMENDING_SETTINGS or not set(typed) <= present.keys():
        return {}
    if choice.launch.allow_scripts and not all(present[name].location for name in typed):
        return {}  # A catalog's entry is added again by its name, which approves the scripts too.
    amended = {}
    for name in typed:
        old, launch = present[name], choice.launch
        scripts = tuple(dict.fromkeys([*old.allow_scripts, *launch.allow_scripts]))
        request = replace(old, writable=old.writable or launch.writable, allow_scripts=scripts)
        amended[name] = with_environment(request, choice)
    return amended


def enter_requests(
    state: ProjectState,
    pinner: Pinner,
    files: ProjectFiles,
    requests: dict[str, Request],
    profile: str,
    other_edits: dict[KeyPath, Any],
    inherited: Sequence[str],
    unvouched: Collection[str] = (),
) -> Selection:
    """Put requests into the manifest. All but the `unvouched` count as approved by the user."""
    manifest, policy = files.manifest, state.policy(files.texts)
    edits = other_edits | extends_edit(manifest, profile, adding=inherited)
    written = manifest.all_profiles().get(profile, Profile()).capabilities
    visible = {}
    if profile in manifest.all_profiles():
        visible = manifest.requests(profile)
    accepted = accepted_pins(state.trust, pinner.fetcher, files)
    vouched = {}
    for name, typed in requests.items():
        _refuse_host_folder(state.project, pinner.fetcher, typed)
        _warn_of_own_rule(state.project, pinner.fetcher, typed)
        # Before it is fetched. The rest is judged once it is known.
        refuse(policy.objections({"name": name, "source": typed.origin, "label": ""}))
        old = visible.get(name)
        if old and not is_same_source(old, typed):
            if name in written:
                raise name_clash(name, old, typed)
            old = None
        request = merged(name, old, typed, state.project.events)
        edits |= entry_edits(profile, name, written.get(name), request)
        if name in unvouched:
            continue
        # Settings that were there are vouched for only if the user had approved them. Bounds only narrow.
        if name in accepted:
            vouched[name] = request
        else:
            vouched[name] = replace(typed, confine=request.confine)
    approve_typed_sources(state, pinner.fetcher, files.lock, vouched.values())
    approve_typed_packages(state.trust, pinner.fetcher, vouched)
    _warn_of_unused_settings(state.project, requests)
    return Selection(files.with_edits(edits), Addition(profile, requests, vouched, inherited, accepted))


def _without_replaced_skills(
    pinner: Pinner, files: ProjectFiles, profile: str, requests: dict[str, Request]
) -> ProjectFiles:
    written = files.manifest.all_profiles().get(profile, Profile()).capabilities
    replaced = replaced_skills(pinner.fetcher, requests, written)
    return files.with_edits({(*table_of(profile), name): None for name in replaced})


def _refuse_host_folder(project: Project, locator: Locator, request: Request) -> None:
    if not request.is_folder or locator.will_be_moved_to(project.path(request.location)):
        return
    path = locator.local(request.location)
    skill_folders = {folder for host in HOSTS.values() for folder in scope_of(project, host).skills}
    for folder in skill_folders:
        if is_within(path, project.path(expand_place(folder))):
            raise Conflict(
                f"{request.location} is inside {folder}, where its own link would go",
                hint="`capstore import` moves it elsewhere in the project, and adds it from there",
            )


def _warn_of_own_rule(project: Project, locator: Locator, request: Request) -> None:
    if not request.is_folder or not request.file:
        return
    path = os.path.relpath(f"{locator.local(request.location)}/{request.file}", project.root)
    folders = [host.project.rules for host in HOSTS.values() if isinstance(host.project.rules, str)]
    if path in RULE_FILES or any(is_within(path, folder) for folder in folders):
        project.events.warn(f"a host that reads {path} itself will get it twice; move it to rules/, and add that")


def _warn_of_unused_settings(project: Project, requests: dict[str, Request]) -> None:
    """Warn of package settings near the current folder that do not count.

    npm and uv go by the current folder. A lock has to mean the same from every folder, so we go by the project's.
    """
    here = os.path.realpath(".")
    for name, request in requests.items():
        if not request.is_package or here == project.root:
            continue
        pin = Pin(name=name, **shared_fields(Source, request))
        with suppress(BadInput, OSError):
            nearest = settings_for(here, pin)
            if nearest and nearest != settings_for(project.root, pin):
                project.events.warn(
                    f"{nearest.path} does not count for {request.origin}: only the settings of {project.root} do."
                    " Put them there, or run `capstore init` here"
                )
