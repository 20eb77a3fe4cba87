"""From the manifest's settings to a generation's wiring: all that decides what goes where, beyond its members."""

import os
from collections.abc import Iterable

from capstore.profiles.change.review import Reviewed
from capstore.profiles.change.shared import shared_config
from capstore.profiles.change.state import ProjectState
from capstore.profiles.farm.builder import FarmBuilder
from capstore.profiles.hosts.table import FALLBACK, HOSTS, host_names
from capstore.profiles.project.generations import has_skipped
from capstore.profiles.project.texts import PERSONAL, Texts
from capstore.profiles.wiring.desktop import write_desktop_settings
from capstore.profiles.wiring.shell import write_startup_file
from capstore.resolver.capabilities.launch import is_general_runtime
from capstore.resolver.locking.supports import is_for_the_shell
from capstore.resolver.pins.pinner import Pinner
from capstore.schemas.kinds import KIND_FACTS
from capstore.schemas.lock import Pin
from capstore.schemas.places import MANIFEST
from capstore.schemas.state import Member, Wiring
from capstore.store.origins import tracked_among


def wiring_of(
    state: ProjectState, pinner: Pinner, builder: FarmBuilder, reviewed: Reviewed, made: dict[str, list[Member]]
) -> Wiring:
    files = reviewed.files
    manifest = files.manifest
    hosts = host_names(manifest.hosts, MANIFEST)
    if not hosts and files.lock.capabilities and not state.is_in_step():
        example = f'hosts = ["{FALLBACK[0]}"]'
        state.project.events.warn(f"no host will see these: add `{example}`, or the like, to {MANIFEST}")
    wiring = Wiring(hosts=hosts, link_mode=manifest.link_mode, read_grants=manifest.read_grants)
    if manifest.read_grants and not builder.maker.settings.is_global and (tracked := _tracked_grants(state, hosts)):
        wiring["tracked_grants"] = tracked
    if parents := [layer.folder for layer in files.texts.inherited_layers()]:
        wiring["parents"] = parents
    is_from_a_shell = not state.options.unattended and not state.options.dry_run
    if is_from_a_shell and any(HOSTS[name].is_desktop_program or not HOSTS[name].project.servers for name in hosts):
        write_desktop_settings(state.project.store)
    if manifest.auto_sync and not state.project.is_global:
        wiring["auto_sync"] = True

    teams = [pin for pins in reviewed.team_pins.values() for pin in pins.values()]
    if events := _events(pin for pin in teams if not pin.is_loaded_whole):
        wiring["hook_events"] = events
    if events := _events(pin for pin in teams if pin.is_loaded_whole):
        wiring["plugin_events"] = events
    if files.texts.get(PERSONAL.manifest) is not None:
        pins = [pin for pins in reviewed.pins.values() for pin in pins.values()]
        wiring["personal"] = True
        wiring["personal_events"] = _events(pin for pin in pins if pin.name in reviewed.stack.personal)
    if gives_environments(state, files.texts):
        wiring["environments"] = True
        if _has_programs(teams):  # Committed configs stay the same for somebody who skips these, or does without.
            wiring["shell"] = "team"
        elif _has_programs(pin for pins in reviewed.pins.values() for pin in pins.values()):
            wiring["shell"] = "personal"
        if "shell" in wiring:
            write_startup_file(state.project.store)
    if reviewed.shares_configs and (shared := shared_config(state, pinner, builder, reviewed, made)):
        wiring["shared"] = shared
    return wiring


def gives_environments(state: ProjectState, texts: Texts) -> bool:
    """Earlier releases gave packages and hosts' shells none. An upgrade alone is no reason for a new generation."""
    return "environments" in state.active["wiring"] or has_skipped(state.active) or texts != state.stored_texts


def _tracked_grants(state: ProjectState, hosts: list[str]) -> list[str]:
    """A grant names this machine's store, so it must not go into a file that is committed."""
    project = state.project
    files = {path: name for name in hosts if (path := HOSTS[name].project.grants) in HOSTS[name].project.private}
    tracked = tracked_among(project.root, [path for path in files if path and os.path.exists(project.path(path))])
    for path in tracked:
        if path not in state.active["wiring"].get("tracked_grants", ()):
            project.events.warn(
                f"git tracks {path}, which is meant for one person, so it gets no path of yours, and {files[path]}"
                f" may ask before it reads a skill's files;"
                f" to end that, move what the team needs of it elsewhere, then run `git rm --cached {path}`,"
                " which deletes it for those who pull"
            )
    return tracked


def _events(pins: Iterable[Pin]) -> list[str]:
    return sorted({handler.event for pin in pins for handler in pin.handlers if handler.command})


def _has_programs(pins: Iterable[Pin]) -> bool:
    """Whether any of them has something for the agent's shell."""
    return any(
        KIND_FACTS[pin.kind].goes_on_path or is_general_runtime(pin) or (pin.uses and is_for_the_shell(pin))
        for pin in pins
    )
