"""`import`: find what a project has, and make it one change that one rollback undoes."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from capstore.profiles.change.commit import SpeaksSse
from capstore.profiles.change.edits import host_edits
from capstore.profiles.change.files import active_profile, parse_files
from capstore.profiles.change.intent import Intent
from capstore.profiles.change.lock import lock
from capstore.profiles.change.outcome import Outcome
from capstore.profiles.change.select import Selection, enter_requests
from capstore.profiles.change.sources import open_sources
from capstore.profiles.change.stages import activate
from capstore.profiles.change.state import changing
from capstore.profiles.configs import formats
from capstore.profiles.hosts.host import expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.imports.afterwards import tell_what_differs
from capstore.profiles.imports.apm import APM_LOCK, read_apm
from capstore.profiles.imports.enabled_plugins import read_enabled_plugins
from capstore.profiles.imports.fable import read_binding
from capstore.profiles.imports.generators import GENERATORS, is_generator_folder, read_generator_folder
from capstore.profiles.imports.host_config import config_files, read_host_config
from capstore.profiles.imports.imported import Attempts, Imported
from capstore.profiles.imports.installed_skills import read_installed_skills
from capstore.profiles.imports.left_behind import name_what_stays_behind
from capstore.profiles.imports.mentions import mention_warnings
from capstore.profiles.imports.needed_plugins import leave_needed_plugins
from capstore.profiles.imports.server_json import read_server_json
from capstore.profiles.imports.skills_lock import read_skills_lock, users_skills_lock
from capstore.profiles.project.project import Options, Project
from capstore.profiles.wiring.installed_plugins import ENABLED
from capstore.profiles.wiring.outside_links import is_shipped, reading_approval
from capstore.profiles.wiring.places import scope_of
from capstore.resolver.catalogs.official_settings import with_official_settings
from capstore.resolver.locking.locker import Update
from capstore.schemas.errors import BadInput, Conflict, FetchFailed, RolledBack
from capstore.schemas.text import read_text
from capstore.store.origins import is_tracked

_USUAL = ("skills-lock.json", "apm.yml", ".fable/eco.json")
Reader = Callable[[Imported, Any, str], None]


def import_files(project: Project, options: Options, paths: Sequence[str], hosts: Sequence[str]) -> Outcome:
    """Import the named files, or all that the project has. What our links and entries replace goes to the backup.

    An entry that turns out to be broken is left as it is, and the import starts again without it.
    """
    with changing(project, options._replace(backup=True)) as state:
        files = parse_files(state, state.texts)
        with open_sources(state, files.manifest, is_adding=bool(paths)) as pinner:
            earlier, outcome = Attempts(), None
            while outcome is None:
                imported = Imported(state, pinner, files, earlier, named=set(paths), replaces_files=options.backup)
                _read_all(imported, paths)
                digests = read_installed_skills(imported, adopt=not paths)
                leave_needed_plugins(imported)
                imported.name_those_that_stay()
                selection = _select(imported, hosts)
                mentions = mention_warnings(imported)
                outcome = _attempt(imported, selection)
        for warning in mentions:
            project.events.warn(warning)
        tell_what_differs(imported, selection.addition, digests, outcome)
        return outcome


def _attempt(imported: Imported, selection: Selection) -> Outcome | None:
    """None if one of the new entries has failed, which the next attempt then knows."""
    state, pinner, earlier = imported.state, imported.pinner, imported.earlier
    intent = Intent("import", addition=selection.addition, takeover=imported.takeover())
    try:
        locked = lock(
            state, pinner, selection.files, Update(commits=imported.commits), selection.addition, earlier.resolved
        )
        return activate(state, pinner, locked, intent)
    except (BadInput, Conflict, FetchFailed, RolledBack) as error:
        name = error.capability
        if name is None or name not in selection.addition.requests:
            raise
        if isinstance(error, SpeaksSse) and name not in earlier.speak_sse:
            earlier.speak_sse.add(name)
        else:
            earlier.broken[name] = error
        return None


def _read_all(imported: Imported, named: Sequence[str]) -> None:
    project = imported.project
    for path in named or _usual_files(project):
        imported.state.trust.require(reading_approval(project, os.path.abspath(path)))
        if not named and (is_tracked(path) or is_shipped(project, os.path.abspath(path))):
            imported.shipped.add(path)
        try:
            _read(imported, path)
        except BadInput as error:
            if named:
                raise
            imported.errors.append(error)
            project.events.warn(f"left out: {error.message}")
    if not named:
        name_what_stays_behind(imported)


def _usual_files(project: Project) -> list[str]:
    paths = [project.path(place) for place in _USUAL]
    paths += [path for host in HOSTS.values() for path in config_files(project, scope_of(project, host))]
    paths += _plugin_settings(project)
    if project.is_global:
        paths.append(users_skills_lock())
    folders = [project.path(folder) for folder in GENERATORS]
    found = [*filter(os.path.isfile, dict.fromkeys(paths)), *filter(os.path.isdir, folders)]
    return list(map(os.path.relpath, found))


def _plugin_settings(project: Project) -> list[str]:
    places = [place for host in HOSTS.values() for place in scope_of(project, host).plugin_settings]
    return [project.path(expand_place(place)) for place in places]


def _read(imported: Imported, path: str) -> None:
    if os.path.basename(path) == APM_LOCK:
        path = os.path.join(os.path.dirname(path), "apm.yml")
    hint = "correct it, or let its own tool write it again"
    try:
        if is_generator_folder(path):
            read_generator_folder(imported, path)
            return
        if not os.path.isfile(path) or (text := read_text(path)) is None:
            raise BadInput(
                f"there is no file {path}", hint="name a file, or nothing to import all that the project has"
            )
        data = formats.parse(formats.named_by(path), text, path)
        if ENABLED in data or os.path.abspath(path) in _plugin_settings(imported.project):
            read_enabled_plugins(imported, data, path)
        else:
            _reader_for(data, path)(imported, data, path)
    except KeyError as error:
        raise BadInput(f"{path} cannot be imported: `{error.args[0]}` is missing", hint=hint) from None
    except (TypeError, AttributeError, ValueError):
        raise BadInput(f"{path} cannot be imported: a value has the wrong type", hint=hint) from None


def _reader_for(data: dict[str, Any], path: str) -> Reader:
    if isinstance(data.get("skills"), dict) and "version" in data:
        return read_skills_lock
    if os.path.basename(path) == "apm.yml" or ("dependencies" in data and formats.named_by(path) == "yaml"):
        return read_apm
    if "schema_version" in data:
        return read_binding
    server = data.get("server", data)
    if isinstance(server, dict) and server.keys() & {"packages", "remotes"}:
        return read_server_json
    return read_host_config


def _select(imported: Imported, hosts: Sequence[str]) -> Selection:
    """Enter what was found into the active profile, but for the names that it has already."""
    state, files = imported.state, imported.files
    profile = active_profile(state, files.manifest)
    present = files.manifest.requests(profile)
    requests = {
        name: request
        for name, request in sorted(imported.requests.items())
        if name not in present and name not in imported.untouched
    }
    if not (requests or imported.edits or imported.extends) and imported.errors:
        raise imported.errors[0]
    if not (requests or imported.edits or imported.extends or present):
        hint = "name a skills-lock.json, apm.yml, server.json, eco.json or a host's MCP config"
        if not state.project.is_global:
            hint += "; `capstore import --global` takes what you have installed for all projects"
        hint += "; commands, subagents, rules and hooks of your own stay where they are"
        if imported.untouched:
            hint = "all that was found stays as it is, for the reasons above"
        raise BadInput("there is nothing to import", hint=hint)
    requests = with_official_settings(requests, present, state.project.events)
    edits = host_edits(state.project, files.manifest, hosts or imported.hosts) | imported.edits
    # What came with the repository, and was not named, is no more trusted than its manifest would be.
    shipped = [name for name in requests if imported.origins[name] in imported.shipped]
    return enter_requests(state, imported.pinner, files, requests, profile, edits, imported.extends, shipped)
