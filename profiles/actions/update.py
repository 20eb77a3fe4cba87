"""`update`: move pins to what their sources hold now."""

from collections.abc import Sequence
from typing import Any

from capstore.profiles.change.edits import refuse_foreign
from capstore.profiles.change.files import ProjectFiles, read_files
from capstore.profiles.change.intent import Intent
from capstore.profiles.change.lock import Locked, lock
from capstore.profiles.change.outcome import Outcome
from capstore.profiles.change.sources import open_sources
from capstore.profiles.change.stages import activate
from capstore.profiles.change.state import ProjectState, changing
from capstore.profiles.project.inventory import unknown_capability
from capstore.profiles.project.manifest_file import KeyPath, table_of
from capstore.profiles.project.project import Options, Project
from capstore.resolver.capabilities.reads import to_install
from capstore.resolver.locking.locker import Update
from capstore.resolver.locking.moves import new_place
from capstore.resolver.pins.pinner import Pinner
from capstore.resolver.trust.needs import reading_approvals
from capstore.schemas.errors import BadInput, Conflict, FetchFailed
from capstore.schemas.manifest import Request
from capstore.store.trees.git_mirror import is_commit


def update(project: Project, options: Options, names: Sequence[str] = (), profile: str | None = None) -> Outcome:
    with changing(project, options) as state:
        files = read_files(state)
        _check_names(state, files, names, profile)
        wanted = Update(names=set(names), everything=not names, profile=profile, held=files.manifest.hold)
        with open_sources(state, files.manifest) as pinner:
            files, _ = follow_moves(state, pinner, files, wanted)
            locked = lock_update(state, pinner, files, wanted)
            outcome = activate(state, pinner, locked, Intent("edit"))
    if locked.gone:
        raise _left_behind(locked, outcome, options)
    return outcome


def lock_update(state: ProjectState, pinner: Pinner, files: ProjectFiles, wanted: Update) -> Locked:
    """Lock. If one source cannot be fetched, the error says how to go on without it."""
    try:
        return lock(state, pinner, files, wanted)
    except FetchFailed as error:
        locked = {pin.name for pin in files.lock.capabilities.values()}
        if wanted.everything and error.capability in locked and len(locked) > 1 and not pinner.fetcher.offline:
            way_on = f"`capstore hold {error.capability}` lets the others go on without it"
            error.hint = "; ".join(filter(None, (error.hint, way_on)))
        raise


def follow_moves(
    state: ProjectState, pinner: Pinner, files: ProjectFiles, wanted: Update
) -> tuple[ProjectFiles, dict[str, str]]:
    """Point entries at the folders that their sources have moved them to. Also returns those folders, by name."""
    entries: dict[KeyPath, tuple[str, Request]] = {}
    for profile, table in files.manifest.all_profiles().items():
        for name, entry in table.capabilities.items():
            if isinstance(entry, Request) and (entry.git or entry.archive) and wanted.covers(profile, name):
                entries[(*table_of(profile), name, "path")] = name, entry
    state.trust.require(reading_approvals(pinner.fetcher, files.manifest, files.lock))
    if fixed := sorted({name for name, entry in entries.values() if is_commit(entry.ref)}):
        state.project.events.note(f"fixed at a commit by `ref`, so no later one is looked for: {', '.join(fixed)}")
    pinner.fetcher.prefetch([(entry, None) for _, entry in entries.values()], to_install)
    kinds = {pin.name: pin.kind for pin in files.lock.capabilities.values()}
    moved = {}
    edits: dict[KeyPath, Any] = {}
    for path, (name, entry) in entries.items():
        folder = new_place(pinner, name, entry, kinds.get(name))
        if folder is not None:
            state.project.events.warn(f"`{name}` has moved upstream, from {entry.path or '.'} to {folder or '.'}")
            moved[name] = folder or "."
            edits[path] = folder or None
    return files.with_edits(edits), moved


def _check_names(state: ProjectState, files: ProjectFiles, names: Sequence[str], profile: str | None) -> None:
    manifest = files.manifest
    profiles = list(manifest.all_profiles())
    if profile:
        profiles = manifest.lineage(profile)[-1:]
    known: set[str] = set()
    for each in profiles:
        known.update(files.lock.pins(each), manifest.requests(each))
    for name in names:
        if name not in known and name not in manifest.catalogs:
            refuse_foreign(state, name)
            raise unknown_capability(name, known)
    held = sorted(set(names or known) & set(manifest.hold))
    if held and names:
        raise Conflict(f"`{held[0]}` is held", hint=f"run `capstore hold {held[0]} --release` first", code="on-hold")
    if held:
        state.project.events.note(f"held, and so not looked at: {', '.join(held)}")


def _left_behind(locked: Locked, outcome: Outcome, options: Options) -> BadInput:
    (name, error), *more = locked.gone.items()
    details = [*error.details, *(line for _, other in more for line in (other.message, *other.details))]
    pinned = {pin.name for pin in locked.files.lock.capabilities.values()}  # A plugin stands for its parts.
    others = ", ".join(change["name"] for change in outcome.changes if change["name"] in pinned)
    if others and options.dry_run:
        details.append(f"the others would be updated: {others}")
    elif others:
        details.append(f"the others were updated: {others}")
    hint = f"`capstore remove {name}` drops it, and `capstore hold {name}` keeps it as it is locked"
    if error.code == "patch-failed":
        hint = f"`{name}` stays as it is locked. To go on, {error.hint}"
    return BadInput(error.message, details=details, hint=hint, code=error.code)
