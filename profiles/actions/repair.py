"""verify and repair. A repair makes again what was there; it never changes a version."""

import os
from contextlib import suppress
from typing import Any, NamedTuple

from capstore.profiles.actions.gc import project_of
from capstore.profiles.change.commit import commit
from capstore.profiles.change.files import parse_files, read_files
from capstore.profiles.change.intent import Intent
from capstore.profiles.change.outcome import Outcome
from capstore.profiles.change.plan import plan
from capstore.profiles.change.realize import farm_builder, make_farms, stage_files
from capstore.profiles.change.review import review_again
from capstore.profiles.change.sources import open_sources
from capstore.profiles.change.stages import follow_files
from capstore.profiles.change.state import ProjectState
from capstore.profiles.change.target import Target
from capstore.profiles.change.vendoring import make_vendored_farm
from capstore.profiles.project.generations import generation_numbers, read_generation
from capstore.profiles.project.project import Options, Project
from capstore.profiles.project.receipts import RECEIPTS, read_receipts
from capstore.profiles.project.roots import restore_roots, root_of
from capstore.profiles.transaction import journal
from capstore.resolver.trust.ledger import Trust
from capstore.schemas.errors import CapstoreError, Mismatch, NeedsRecovery
from capstore.schemas.settings import load_settings
from capstore.store import disk
from capstore.store.batch import Batch
from capstore.store.gc import discard_object
from capstore.store.objects import Store
from capstore.store.rescue import rescue_edits
from capstore.store.roots import Roots, all_roots, rooted_objects
from capstore.store.tree import LINK, File, link, walk
from capstore.store.verify import Damage, stored_listing, verify


class Repaired(NamedTuple):
    mended: list[Damage]
    lost: list[Damage]
    """Still damaged, because no source has those bytes now."""
    outcome: Outcome | None

    def as_json(self) -> dict[str, Any]:
        return {"mended": self.mended, "lost": self.lost, "project": self.outcome and self.outcome.as_json()}


def repair(store: Store, project: Project | None, options: Options) -> Repaired:
    if project is None:
        with store.using():
            return Repaired(*_repair_objects(store, options), None)
    with project.taking_turns():
        if not options.dry_run:
            restore_roots(project)
            _repair_records(project)
        mended, lost = _repair_objects(store, options)
        return Repaired(mended, lost, _repair_checkout(project, options))


def _repair_checkout(project: Project, options: Options) -> Outcome | None:
    """Put the active generation's links, copies and entries back. None if there is nothing whole to link to."""
    state, roots = ProjectState(project, options), project.roots
    generation = state.active
    if (
        roots
        and generation["number"]
        and project.store.damaged.intersection(roots.read(generation["number"])["objects"])
    ):
        return _replace_generation(state)
    if roots is None and os.path.islink(project.current) and state.texts.lock is not None:
        return follow_files(state, None, frozen=True)  # The store has forgotten it.
    if roots and generation["number"] == 0 and roots.numbers() and not os.path.islink(project.current):
        generation = read_generation(project, roots.numbers()[-1])
    return commit(state, plan(state, Target(generation, state.texts, held=state.receipts["held"]), Intent("repair")))


def _replace_generation(state: ProjectState) -> Outcome | None:
    """Activate the same pins in a new generation. A build, or a later release, may make other bytes of them."""
    if state.options.dry_run or not state.is_in_step():
        return None
    try:
        outcome = follow_files(state, None, frozen=True)
    except CapstoreError:  # `_make_again` has met the same error, and has said so.
        return None
    if outcome.generation != state.active["number"]:
        state.project.events.note(f"generation {outcome.generation} is active in its place, made from the same lock")
    return outcome


def _repair_records(project: Project) -> None:
    """Set aside what cannot be read. Links are recognized by their targets, and intact copies by their content."""

    def set_aside(name: str) -> None:
        with suppress(FileNotFoundError):
            disk.rename(f"{project.state}/{name}", f"{project.state}/{name}.unreadable")
            project.events.note(f"set the unreadable {name} aside")

    if journal.inspect(project)[0] == "Corrupted":
        set_aside(journal.JOURNAL)
    try:
        read_receipts(project)
    except NeedsRecovery:
        set_aside(RECEIPTS)
    journal.recover(project)
    for number in generation_numbers(project)[1:]:
        assert project.roots
        try:
            generation = read_generation(project, number)
        except NeedsRecovery:
            disk.remove(project.roots.path(number))
            project.events.warn(
                f"dropped generation {number}, whose record is lost; `capstore sync` installs from the lock"
            )
            continue
        try:
            project.roots.read(number)
        except NeedsRecovery:
            project.roots.add(number, root_of(project, generation))


def _repair_objects(store: Store, options: Options) -> tuple[list[Damage], list[Damage]]:
    rooted = rooted_objects(store)
    damages = verify(store, {*store.addresses(), *rooted})
    store.damaged.update(damage["address"] for damage in damages)
    if options.dry_run:
        return damages, []
    with Batch(store, load_settings().limits) as batch:
        for damage in damages:
            rescue_edits(store, damage)
            _salvage(batch, damage["address"], damage["origin"])
        batch.commit()
    for roots in all_roots(store):
        for number in roots.numbers()[::-1]:
            if store.damaged.intersection(roots.read(number)["objects"]):
                _make_again(store, roots, number, options)
    for address in store.damaged - rooted:  # Nothing needs it, and a later install must not find it.
        discard_object(store, address)
        store.damaged.discard(address)
    mended = [damage for damage in damages if damage["address"] not in store.damaged]
    lost = [damage for damage in damages if damage["address"] in store.damaged]
    return mended, lost


def _make_again(store: Store, roots: Roots, number: int, options: Options) -> None:
    """Fetch and build a generation's objects from its own manifest and lock."""
    project = project_of(store, roots)
    if project is None:
        return
    try:
        generation = read_generation(project, number)
        state = ProjectState(project, options, Trust(store, ask=False))
        if generation["files"] in store.damaged:
            files = read_files(state)
        else:
            files = parse_files(state, project.stored_texts(generation["files"]))
        with open_sources(state, files.manifest, texts=files.texts) as pinner:
            try:
                reviewed = review_again(state, pinner, files, generation)
                has_environments = "environments" in generation["wiring"]
                builder = farm_builder(state, pinner, files.manifest, has_environments=has_environments)
                make_farms(state, pinner, builder, reviewed, Intent("repair"))
                if "vendored" in generation["wiring"]:
                    make_vendored_farm(state, pinner, builder, reviewed)
                stage_files(pinner.batch, files, project.root)
            finally:
                pinner.batch.commit()
    except CapstoreError as error:
        store.events.warn(f"generation {number} of {project.root}: {error}")
    if store.damaged.intersection(roots.read(number)["objects"]):
        store.events.warn(f"generation {number} of {project.root} needs an object that could not be mended")


def _salvage(batch: Batch, address: str, origin: str) -> None:
    """Stage a good copy of a damaged object if it only gained files, or lost links, modes or its listing."""
    with suppress(OSError, Mismatch):
        files = dict(walk(batch.store.path(address)))
        if expected := stored_listing(batch.store, address):
            if any(path not in files for path, line in expected.items() if line.kind != LINK):
                return
            intact = {}
            for path, line in expected.items():
                if line.kind == LINK:
                    intact[path] = link(line.value)
                else:
                    intact[path] = File(line.kind, line.size, files[path].chunks)
            files = intact
        batch.add_own(files, origin, expected=address)
