"""`lock`: bring the lock in line with the manifest, and activate nothing."""

from capstore.profiles.change.commit import commit
from capstore.profiles.change.files import ProjectFiles, manifest_of, read_files
from capstore.profiles.change.lock import lock_layers
from capstore.profiles.change.outcome import Outcome
from capstore.profiles.change.plan import plan_texts
from capstore.profiles.change.sources import open_sources
from capstore.profiles.change.state import ProjectState, changing
from capstore.profiles.hosts.table import host_names
from capstore.profiles.project.project import Options, Project
from capstore.resolver.locking.conflicts import merged, sides_in_index, sides_in_text
from capstore.resolver.locking.lockfile import reveal
from capstore.schemas.events import Events
from capstore.schemas.lock import Lock
from capstore.schemas.places import LOCK, MANIFEST
from capstore.schemas.toml import MERGE_MARKER


def write_lock(project: Project, options: Options) -> Outcome:
    with changing(project, options) as state:
        is_conflicted = bool(state.texts.manifest is not None and MERGE_MARKER.search(state.texts.lock or ""))
        if is_conflicted:
            files = _with_both_sides(state)
        else:
            files = read_files(state)
        host_names(files.manifest.hosts, MANIFEST)
        with open_sources(state, files.manifest) as pinner:
            locked = lock_layers(state, pinner, files, frozen=False)
            pinner.batch.commit()
        if is_conflicted:
            _warn_of_dropped_pins(project.events, files.lock, locked.files.lock)
        return commit(state, plan_texts(state, locked.files.texts))


def _with_both_sides(state: ProjectState) -> ProjectFiles:
    """The files, with the pins of both sides of the lock's merge conflict to choose from."""
    manifest = manifest_of(state, state.texts)
    sides = sides_in_index(state.project.root) or sides_in_text(state.texts.lock or "")
    both = reveal(merged(sides), manifest)
    state.project.events.note(f"resolved the merge conflict in {LOCK}")
    return ProjectFiles(state.texts._replace(lock=None), manifest, both)


def _warn_of_dropped_pins(events: Events, both: Lock, new: Lock) -> None:
    kept = {pin.name: pin for pin in new.capabilities.values()}
    for key, pin in both.capabilities.items():
        if key not in new.capabilities and pin.name in kept and (pin.location or not pin.role):
            events.warn(
                f"`{pin.name}` stays at {kept[pin.name].label}, although one side has {pin.label};"
                f" `capstore update {pin.name}` takes the newest"
            )
