"""Syncing unasked, as a host starts or after git has changed the files. It never resolves, approves or ends a hold."""

import json
import os
import time
from contextlib import suppress
from typing import NamedTuple

from capstore.profiles.actions.sync import sync_from
from capstore.profiles.change.outcome import skipped_notice
from capstore.profiles.change.state import ProjectState, changing, trust_for
from capstore.profiles.hooks.verdict import merged, reply_to
from capstore.profiles.hosts.host import Host
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.launch.fields import Fields, read_fields, write_fields
from capstore.profiles.launch.freshness import record_path, standing_record, watch
from capstore.profiles.project.generations import (
    active_farm,
    current_generation,
    current_number,
    has_skipped,
    members_of,
)
from capstore.profiles.project.project import Options, Project
from capstore.profiles.project.receipts import RECEIPTS, read_receipts
from capstore.profiles.project.texts import OWN, PERSONAL, Texts, is_set
from capstore.profiles.wiring.next_steps import hosts_behind_on_plugins
from capstore.schemas.errors import CapstoreError, describe_os_error
from capstore.schemas.events import Events
from capstore.schemas.places import PATCHES
from capstore.schemas.state import Change
from capstore.store import disk
from capstore.store.objects import Store
from capstore.store.worktree import in_main_checkout

_OPTIONS = Options(command="auto-sync", health=False, unattended=True)
"""No server is probed, since the host is about to start them all."""
_HELD = "capstore: this checkout is held behind its lock by a rollback. `capstore sync` ends that."


class AutoSynced(NamedTuple):
    changes: list[Change]
    warnings: list[str]
    reason: str = ""
    """Why the checkout is behind its lock, in words for the user. Empty if it is not."""


class _Listener(Events):
    def __init__(self) -> None:
        self.warnings: list[str] = []

    def warn(self, message: str) -> None:
        self.warnings.append(message)


def keep_current(project: Project) -> AutoSynced:
    """Sync a checkout that has never been synced or whose manifest asks for it."""
    try:
        if project.is_global:
            return AutoSynced([], [])
        if record := standing_record(project.store.home, project.root):
            return AutoSynced([], [], "".join(record.get("reason", ())))
        texts = project.texts()
        is_new = texts.lock is not None and not current_number(project)
        if not is_new and not asks_for_auto_sync(texts):
            return AutoSynced([], [])
        return _sync(project)
    except (CapstoreError, OSError) as error:
        return AutoSynced([], [], _reason(project, error))


def asks_for_auto_sync(texts: Texts) -> bool:
    return any(is_set(text, "auto-sync", name, if_unreadable=True) for name, text in texts.manifests().items())


def startup_reply(host: Host, message: str) -> str:
    """What a host's start-up hook prints. It asks for a reload even if a server's launcher was the one to sync."""
    assert host.hook_dialect
    reply = dict(host.hook_dialect.after_sync)
    if message:
        forms = {"replies": host.hook_dialect.replies("SessionStart")}
        reply = merged(reply, reply_to("SessionStart", {"message": message}, forms))
    if not reply:
        return ""
    return json.dumps(reply)


def _sync(asked: Project) -> AutoSynced:
    listener, asked_at = _Listener(), time.time_ns()
    project = Project(asked.root, Store(asked.store.home, listener))
    with changing(project, _OPTIONS, trust_for(project)) as state:
        if record := _record_since(project, asked_at):  # Another server's launcher got here first.
            return AutoSynced([], [], "".join(record.get("reason", ())))
        if state.receipts["held"]:
            _leave_record(state, {"reason": [_HELD]}, asked_at)
            return AutoSynced([], [], _HELD)
        if _user_skips(state):
            state = ProjectState(project, _OPTIONS._replace(skip_untrusted=True), state.trust)
        before = state.members(state.installed_farms().get(state.active["profile"]))
        try:
            outcome = sync_from(state, _only_profile(state), frozen=True)
        except (CapstoreError, OSError) as error:
            reason = _reason(project, error)
            _write_record(project, {"reason": [reason], "failed": [str(time.time_ns())]})
            return AutoSynced([], [], reason)
        warnings = list(dict.fromkeys(listener.warnings))
        now = current_generation(project)
        for name in hosts_behind_on_plugins(now["wiring"], before, members_of(project.store, active_farm(now))):
            warnings.append(f"{name} gets the changed plugins, with their hooks and servers, only at its next start")
        changes = [change for change in outcome.changes if change["profile"] == outcome.profile]
        if outcome.skipped:  # That is to be shown at each start.
            reason = f"capstore: {skipped_notice(outcome.skipped)}"
            _leave_record(state, {"reason": [reason]}, asked_at)
            return AutoSynced(changes, warnings, reason)
        replies = [f"{name} {startup_reply(host, '')}" for name, host in HOSTS.items() if host.hook_dialect]
        _leave_record(state, {"reply": replies}, asked_at)
    return AutoSynced(changes, warnings)


def _only_profile(state: ProjectState) -> str | None:
    """The active profile, if `sync --profile` has left the others out and nothing has changed since."""
    if state.is_in_step() and not all(state.active["farms"].values()):
        return state.active["profile"]
    return None


def _user_skips(state: ProjectState) -> bool:
    """Whether the user has chosen to do without what is unapproved. A new work tree goes by the main one."""
    project = state.project
    if state.active["number"]:
        return has_skipped(state.active)
    return has_skipped(current_generation(Project(in_main_checkout(project.root, project.root), project.store)))


def _record_since(project: Project, asked_at: int) -> Fields | None:
    """The result of a check that stands, or that has failed while this command was waiting for its turn."""
    with suppress(FileNotFoundError, KeyError, ValueError):
        record = read_fields(record_path(project.store.home, project.root))
        if record["root"] == [project.root] and int(record["failed"][0]) > asked_at:
            return record
    return standing_record(project.store.home, project.root)


def _leave_record(state: ProjectState, result: Fields, asked_at: int) -> None:
    """Record the result with the files that it depends on, unless one of them has changed in the meantime."""
    project = state.project
    layers = [*state.texts.inherited_layers(), OWN, PERSONAL]
    names = {*state.texts.others, *(name for layer in layers for name in layer)}
    names.update(os.path.join(layer.folder, PATCHES) for layer in layers)
    paths = [*map(project.path, sorted(names)), *_live_files(project)]
    paths += [os.path.realpath(path) for path in paths if os.path.islink(path)]
    if any(os.path.lexists(path) and os.lstat(path).st_ctime_ns > asked_at for path in paths):
        return
    paths += [project.current, f"{project.state}/id", f"{project.state}/{RECEIPTS}", *_placed(project)]
    if "reason" in result:
        paths.append(f"{project.store.home}/trust")
    _write_record(project, result | {"watch": [watch(path) for path in paths]})


def _placed(project: Project) -> list[str]:
    """The project's folders and configs that hold something of ours. A branch switch can take that away."""
    receipts = read_receipts(project)
    places = {*receipts["links"], *map(os.path.dirname, receipts["copies"]), *receipts["configs"]}
    return [project.path(place) for place in sorted(places) if not place.startswith(("/", ".git/"))]


def _live_files(project: Project) -> list[str]:
    """The files and folders of the project's own capabilities, which change while the lock stays the same."""
    generation = current_generation(project)
    if not generation["live"]:
        return []
    paths = []
    for source in {member["source"] for member in members_of(project.store, active_farm(generation))}:
        top = project.path(source)
        if not os.path.exists(top):  # It is no folder, but a repository or a package.
            continue
        paths.append(top)
        for here, folders, files in os.walk(top):
            folders[:] = [name for name in folders if name not in (".git", ".capstore", "node_modules", "__pycache__")]
            paths += [f"{here}/{name}" for name in (*folders, *files)]
    return paths


def _write_record(project: Project, fields: Fields) -> None:
    with suppress(OSError):  # It only saves time.
        disk.write(record_path(project.store.home, project.root), write_fields({"root": [project.root]} | fields))


def _reason(project: Project, error: CapstoreError | OSError) -> str:
    if isinstance(error, OSError):
        return f"capstore could not sync {project.root}: {describe_os_error(error)}"
    hint = error.hint
    if error.code != "not-trusted" and "`capstore" not in hint:
        hint = f"{hint or 'remove the cause'}; `capstore sync` tries again"
    return f"capstore could not sync {project.root}: {error}\nhint: {hint}"
