"""The manifest and the lock, as a value that the stages pass on."""

from typing import Any, NamedTuple

from capstore.profiles.change.state import ProjectState
from capstore.profiles.project.manifest_file import KeyPath, check_versions, edited, parse_manifest
from capstore.profiles.project.project import no_project
from capstore.profiles.project.texts import OWN, PERSONAL, Layer, Texts
from capstore.resolver.capabilities.launch import all_requested_pins, requested_pins
from capstore.resolver.locking.layering import Resolved, seen_from_below, with_settings_of
from capstore.resolver.locking.lockfile import conceal, parse_lock, reveal
from capstore.schemas.errors import BadInput
from capstore.schemas.lock import Lock, Pin, render_lock
from capstore.schemas.manifest import Manifest, check_manifest
from capstore.schemas.records import from_data, to_data
from capstore.schemas.state import DEFAULT_PROFILE
from capstore.store.trees.patched import Patch

_PERSONAL_KEYS = ("version", "capabilities", "disable", "catalogs", "extends", "prefer", "hold", "runtimes")


class ProjectFiles(NamedTuple):
    """All of a project's texts, and what those of one layer say. A file that does not exist counts as empty."""

    texts: Texts
    manifest: Manifest
    lock: Lock
    layer: Layer = OWN
    beneath: Manifest | None = None
    """The manifest whose hosts, catalogs and other settings this one has too."""

    @property
    def lock_text(self) -> str | None:
        return self.texts.get(self.layer.lock)

    def pins(self, profile: str) -> dict[str, Pin]:
        """A profile's pins with the manifest's settings."""
        return requested_pins(self.manifest, self.lock, profile)

    def all_pins(self) -> list[Pin]:
        return all_requested_pins(self.manifest, self.lock)

    def with_edits(self, edits: dict[KeyPath, Any]) -> "ProjectFiles":
        """Set each key of the manifest to its value, or delete it for None."""
        if not edits:
            return self
        name = self.layer.manifest
        text, data = edited(self.texts.get(name), edits, name)
        manifest = from_data(Manifest, data)
        names = {step for path in edits for step in path}
        check_manifest(manifest, names, name)
        check_versions(manifest, names)
        if self.beneath:
            manifest = with_settings_of(manifest, self.beneath)
        return self._replace(texts=self.texts.replacing(name, text), manifest=manifest)

    def with_lock(self, lock: Lock, root: str) -> "ProjectFiles":
        text = render_lock(conceal(lock, self.manifest, root), is_personal=self.layer == PERSONAL)
        return self._replace(texts=self.texts.replacing(self.layer.lock, text), lock=lock)


def read_files(state: ProjectState) -> ProjectFiles:
    """The files of the layer that the command works on, in a project that has to have a manifest."""
    if state.texts.manifest is None:
        raise no_project(state.project.root)
    if state.options.personal:
        return parse_files(state, state.texts, PERSONAL)
    return parse_files(state, state.texts)


def parse_files(state: ProjectState, texts: Texts, layer: Layer = OWN) -> ProjectFiles:
    """Parse a manifest and its lock. Texts that the active generation has checked already are not parsed again."""
    manifest, beneath = manifest_of(state, texts, layer), _manifest_beneath(state, texts, layer)
    text = texts.get(layer.lock)
    if text is None:
        lock = Lock()
    elif layer == OWN and text == state.stored_texts.lock and "lock" in state.stored_data:
        lock = from_data(Lock, state.stored_data["lock"])
    else:
        lock = parse_lock(text, layer.lock)
    return ProjectFiles(texts, manifest, reveal(lock, manifest), layer, beneath)


def manifest_of(state: ProjectState, texts: Texts, layer: Layer = OWN) -> Manifest:
    manifest = _as_written(state, texts, layer)
    if beneath := _manifest_beneath(state, texts, layer):
        return with_settings_of(manifest, beneath)
    return manifest


def patches_in(texts: Texts) -> list[Patch]:
    return [Patch.as_saved(name, text) for name, text in texts.patches().items()]


def active_profile(state: ProjectState, manifest: Manifest) -> str:
    """The active profile or, if the manifest no longer has it, the default one."""
    if state.active["profile"] in manifest.profiles:
        return state.active["profile"]
    return DEFAULT_PROFILE


def _as_written(state: ProjectState, texts: Texts, layer: Layer) -> Manifest:
    text = texts.get(layer.manifest)
    if text is None:
        return Manifest()
    if layer == OWN and text == state.stored_texts.manifest and "manifest" in state.stored_data:
        return from_data(Manifest, state.stored_data["manifest"])
    manifest = parse_manifest(text, layer.manifest)
    if layer == PERSONAL and (keys := sorted(to_data(manifest).keys() - set(_PERSONAL_KEYS))):
        raise BadInput(
            f"{layer.manifest} has `{keys[0]}`, which only {OWN.manifest} can say",
            hint=f"keep to {', '.join(_PERSONAL_KEYS[1:])}",
        )
    return manifest


def _manifest_beneath(state: ProjectState, texts: Texts, layer: Layer) -> Manifest | None:
    """The manifest of the next layer down, with its paths as they are from this layer's folder."""
    layers = [*texts.inherited_layers(), OWN, PERSONAL]
    if layer == layers[0]:
        return None
    lower = layers[layers.index(layer) - 1]
    manifest = manifest_of(state, texts, lower)
    if lower == OWN:
        return manifest
    steps_up = lower.folder.count("..") - layer.folder.count("..")
    return seen_from_below(Resolved(manifest, Lock()), "/".join([".."] * steps_up)).manifest
