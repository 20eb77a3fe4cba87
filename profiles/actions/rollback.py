"""`rollback`: return to an earlier generation. It needs only records, never a source."""

import os
import re

from capstore.profiles.change.commit import commit
from capstore.profiles.change.intent import Intent
from capstore.profiles.change.outcome import Outcome
from capstore.profiles.change.plan import plan
from capstore.profiles.change.state import ProjectState, changing
from capstore.profiles.change.target import Target
from capstore.profiles.hosts.host import expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.generations import read_generation
from capstore.profiles.project.project import Options, Project
from capstore.profiles.project.texts import Texts
from capstore.profiles.wiring.managed_paths import ADOPTED
from capstore.profiles.wiring.places import scope_of
from capstore.schemas.errors import BadInput, Conflict
from capstore.schemas.places import MANIFEST
from capstore.schemas.state import Generation


def rollback(project: Project, options: Options, to: int | None = None) -> Outcome:
    with changing(project, options) as state:
        target = _earlier_target(state, to)
        _check_adopted_folders(state, target)
        planned = plan(state, target, Intent("rollback"))
        outcome = commit(state, planned)
    if outcome.held and not options.dry_run:
        _note_changed_configs(project, outcome)
    _warn_of_moved_folders(project, outcome, target.texts.manifest or "")
    return outcome


def _earlier_target(state: ProjectState, number: int | None) -> Target:
    if number is None:
        number = state.active["parent"]
    if number is None:
        raise BadInput(
            "there is nothing to roll back: generation 0 is the empty start",
            hint="`capstore generations` lists the others",
        )
    generation = read_generation(state.project, number)
    texts = _texts_after_rollback(state, generation)
    stored = state.project.stored_texts(generation["files"])
    held = texts.lock != stored.lock or (texts.manifest != stored.manifest and texts.lock is not None)
    held = held or (texts.others != stored.others and texts.lock is not None)
    # Otherwise the next start would bring back what a folder of the project holds now.
    undoes_folders = generation["files"] == state.active["files"] and generation["farms"] != state.active["farms"]
    held = held or ("auto_sync" in generation["wiring"] and undoes_folders)
    return Target(generation, texts, held=held)


def _texts_after_rollback(state: ProjectState, earlier: Generation) -> Texts:
    """Take back capstore's own edits of the manifest and lock, and nobody else's."""
    project, active = state.project, state.active
    if not state.is_in_step():
        return state.texts
    if earlier["lineage"] == active["lineage"]:
        return project.stored_texts(earlier["files"])
    if earlier["number"] < active["lineage"]:
        return project.stored_texts(active["base"])
    return state.texts


def _check_adopted_folders(state: ProjectState, target: Target) -> None:
    """The manifest that comes back may name folders that an import made, and that are gone since."""
    project, manifest = state.project, target.texts.manifest or ""
    if manifest == state.texts.manifest:
        return
    named = set(re.findall(rf'path = "({ADOPTED}/[^"/]+)"', manifest))
    for folder in sorted(folder for folder in named if not os.path.lexists(project.path(folder))):
        if place := _users_skill(state, os.path.basename(folder)):
            raise Conflict(
                f"generation {target.generation['number']} needs {folder}, and a rollback has moved that to {place}",
                hint="a rollback does not redo an import: run `capstore import` again",
                code="in-the-way",
            )
        project.events.warn(f"{MANIFEST} names {folder} again, which is gone; restore it before the next `sync`")


def _users_skill(state: ProjectState, name: str) -> str | None:
    """The place of the user's own folder of that name among a host's skills."""
    project = state.project
    for folder in (folder for host in HOSTS.values() for folder in scope_of(project, host).skills):
        place = f"{project.place(expand_place(folder))}/{name}"
        path = project.path(place)
        if os.path.isdir(path) and not os.path.islink(path) and place not in state.receipts["copies"]:
            return place
    return None


def _note_changed_configs(project: Project, outcome: Outcome) -> None:
    """Behind its lock, a checkout's committed configs are not those of the commit."""
    edited = [step["path"] for step in outcome.plan if step["kind"] == "edit" and "/.git/" not in f"/{step['path']}"]
    if not edited:
        return
    from capstore.store.origins import tracked_among  # noqa: PLC0415 - it asks git, which is slow

    if tracked := tracked_among(project.root, edited):
        project.events.note(
            f"git tracks {', '.join(tracked)}; if that blocks a pull, run `capstore sync` first,"
            " and `git checkout` a file that then differs only in the order of its entries"
        )


def _warn_of_moved_folders(project: Project, outcome: Outcome, manifest: str) -> None:
    """Warn of folders that the manifest still names, although undoing an import has moved them back."""
    for step in outcome.plan:
        if step["kind"] == "move" and f'"{step["path"]}"' in manifest:
            project.events.warn(
                f"{MANIFEST} still names {step['path']}, which is {step['arguments']['other']} again:"
                " remove that entry, or run `capstore import` once more"
            )
