"""From a manifest and the last lock to the next lock. Only what the manifest changed, or an update names, moves."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from capstore.resolver.capabilities.formats.table import FORMATS, read_plugin
from capstore.resolver.capabilities.own_packages import own_packages, own_runtimes, plugins_packages
from capstore.resolver.capabilities.reads import to_install
from capstore.resolver.locking.lockfile import assemble, stale
from capstore.resolver.locking.server_packages import server_packages
from capstore.resolver.locking.supports import Supports, is_for_the_shell
from capstore.resolver.pins.builder import Builder
from capstore.resolver.pins.pinner import Pinner
from capstore.resolver.trust.ledger import Trust
from capstore.schemas.errors import BadInput, FetchFailed, concerning
from capstore.schemas.kinds import KIND_FACTS
from capstore.schemas.lock import CatalogPin, Lock, LockedProfile, Pin
from capstore.schemas.manifest import Manifest, Request
from capstore.schemas.packages import OWN_PACKAGES
from capstore.schemas.places import is_within
from capstore.schemas.records import to_data
from capstore.schemas.source import Source
from capstore.store.packages.package_json import both_ranges
from capstore.store.packages.protocol import NeedsRuntime
from capstore.store.packages.table import ecosystem_of
from capstore.store.sources.locator import Locator

if TYPE_CHECKING:
    from capstore.resolver.locking.dependencies import Resolution

_NO_REQUEST = Request()
_LEAVE_IT_LOCKED = ("nothing-there", "patch-failed")
"""The errors that cost an update only the one capability."""
Resolved = dict[object, Pin]
"""The pins that have been worked out. Lockers that start from one lock, and stage into one batch, may share them."""


@dataclass(frozen=True)
class Update:
    """Which pins may move."""

    names: Collection[str] = ()
    everything: bool = False
    profile: str | None = None
    held: Collection[str] = ()
    ignores_holds: bool = False
    commits: Mapping[str, str] = field(default_factory=dict)
    """For new entries that are to start at a given commit."""

    def covers(self, profile: str, name: str) -> bool:
        return self.profile in (None, profile) and (self.everything or name in self.names) and name not in self.held


def fits(pin: Pin, request: Request) -> bool:
    """Whether a pin is an answer to a request that names its source."""
    return (
        pin.catalog is None
        and (pin.location, pin.path, pin.file, pin.ref, pin.root, pin.editable)
        == (request.location, request.path, request.file, request.ref, request.root, request.editable)
        and request.sha256 in (None, pin.sha256)
        and request.kind in (None, pin.kind)
        and request.archives == pin.archives
        and has_wanted_form(pin, request)
        and (not request.is_package or (request.version or "") == pin.wanted)
        and (bool(request.location) or (request.url, request.command) == (pin.url, pin.command))
    )


def has_wanted_form(pin: Pin, request: Request) -> bool:
    """Whether a plugin is native just if the request says so, and is read in its format."""
    return pin.plugin is None or (pin.native, pin.format) == (request.native, request.format)


def check_patchable(name: str, source: Source, locator: Locator) -> None:
    if locator.is_live(source):
        raise BadInput(
            f"`{name}` is the folder {source.location}, so it takes no patch", hint="edit that folder itself"
        )
    if not source.has_tree:
        raise BadInput(
            f"`{name}` comes from {source.origin or 'no source'}, and only files of a repository, archive or folder"
            " can be patched",
            hint="add it from its repository",
        )


class Locker:
    def __init__(
        self,
        pinner: Pinner,
        manifest: Manifest,
        old: Lock,
        update: Update,
        trust: Trust,
        *,
        patches: Mapping[str, str],
        frozen: bool = False,
        resolved: Resolved | None = None,
    ) -> None:
        """`patches` has the digest of the patch for each name that has one."""
        self.resolved: Resolved = {} if resolved is None else resolved
        self.may_pin_runtime: Callable[[NeedsRuntime], bool] = lambda need: False
        """Whether the caller will meet such a need. Then it is raised even where there is a second best."""
        self.patches = patches
        self.trust = trust
        self.pinner = pinner
        self.manifest = manifest
        self.old = old
        self.update = update
        if not update.ignores_holds:
            self.update = replace(update, held=manifest.hold)
        self.frozen = frozen
        self.gone: dict[str, BadInput] = {}
        """What its source no longer has, or its patch no longer fits. That stays as it is locked."""
        # Which supports a pin uses is worked out last, and anew.
        bare = {key: replace(pin, uses=()) if pin.uses else pin for key, pin in old.capabilities.items()}
        self._locked = {name: replace(old, capabilities=bare).pins(name) for name in old.profiles}
        self._by_name: dict[str, list[Pin]] = {}
        for pin in bare.values():
            self._by_name.setdefault(pin.name, []).append(pin)
        self._wanted = {profile: manifest.requests(profile) for profile in manifest.all_profiles()}
        self.pasted: dict[str, Request] = {}
        """What the command lines of plugins' servers ask for, by the names of their packages' pins."""
        self.supports = Supports(self)

    def lock(self) -> Lock:
        wanted = self._wanted
        kept: dict[tuple[str, str], Pin | None] = {}
        for profile, requests in wanted.items():
            for name, request in requests.items():
                if request.is_direct:
                    kept[profile, name] = self._kept(profile, name, request)
        moving = [
            (profile, name) for (profile, name), pin in kept.items() if not pin or self.update.covers(profile, name)
        ]
        if self.frozen and moving:
            raise stale([f"`{name}` of profile {profile} is not locked as it is written" for profile, name in moving])
        sources = [(wanted[profile][name], self.update.commits.get(name)) for profile, name in moving]
        self.pinner.fetcher.prefetch(sources, to_install)
        profiles = {}
        for profile, requests in wanted.items():
            direct = {}
            for name, request in sorted(requests.items()):
                if request.is_direct:
                    with concerning(name):
                        direct[name] = self._direct(profile, name, request, kept[profile, name])
            record, pins = self._complete(profile, requests, direct)
            pins += server_packages(self, profile, pins, self._locked.get(profile, {}))
            profiles[profile] = record, self.supports.complete(profile, pins)
        return assemble(profiles, self._catalog_pins())

    def request_for(self, profile: str, pin: Pin) -> Request:
        """A pin's entry. The package of a plugin's server goes by the plugin's, and by its own command line."""
        if not pin.server_of:
            return self._wanted[profile].get(pin.name, _NO_REQUEST)
        request, pasted = self._wanted[profile].get(pin.server_of[0], _NO_REQUEST), self.pasted[pin.name]
        return replace(request, with_=pasted.with_, runtimes=request.runtimes | pasted.runtimes)

    def earlier_support(self, profile: str, name: str) -> Pin | None:
        candidates = [self._locked.get(profile, {}).get(name), *self._by_name.get(name, ())]
        return next((pin for pin in candidates if pin and pin.role), None)

    def close_over(self, profile: str, pin: Pin, earlier: Pin | None) -> Pin:
        """The pin with its own packages."""
        try:
            return Builder(self.pinner, self.trust).close_over(pin, earlier, self.supports.surroundings(profile, pin))
        except NeedsRuntime as need:
            if pin.server_of:
                need = NeedsRuntime(
                    need.message,
                    pin.server_of[0],
                    need.runtime,
                    need.version,
                    need.otherwise,
                    is_missing=need.is_missing,
                )
            if need.otherwise is None or self.may_pin_runtime(need):
                raise need from None
            self.pinner.events.warn(f"{need.message}; {need.hint}")
            return need.otherwise

    def seal(self, profile: str, pin: Pin, before: Pin | None) -> Pin:
        """Hash a chosen pin. If only the repository around it moved, the lock stays as it is, unless it was named."""
        if pin.patch != self._patch_for(pin.name, pin):
            pin = replace(pin, patch=self.patches.get(pin.name), hash=None)
        if pin.hash is None and pin is not before:
            request = self.request_for(profile, pin)
            runtimes = self.manifest.runtimes | request.runtimes
            key = repr([to_data(pin), request.with_, request.without, runtimes, request.allow_scripts])
            if key not in self.resolved:
                pin = self.pinner.with_what_it_runs(self._with_packages(profile, pin, before))
                self.resolved[key] = self.pinner.seal(pin)
            pin = self.resolved[key]
        if before and pin.name not in self.update.names and replace(pin, commit=before.commit) == before:
            return before
        return pin

    def seal_or_keep(self, profile: str, pin: Pin, before: Pin | None) -> Pin:
        """Like `seal`, but the locked version stays if the newer one is not there, or its patch does not fit."""
        try:
            return self.seal(profile, pin, before)
        except BadInput as error:
            if error.code not in _LEAVE_IT_LOCKED or before is None or not self.update.covers(profile, pin.name):
                raise
            self.gone[pin.name] = error
            return self.seal(profile, before, before)

    def _patch_for(self, name: str, source: Source) -> str | None:
        patch = self.patches.get(name)
        if patch:
            check_patchable(name, source, self.pinner.fetcher)
        if patch and self.frozen and not any(pin.patch == patch for pin in self._by_name.get(name, ())):
            raise stale([f"the patch for `{name}` is not the one that is locked"])
        return patch

    def _with_packages(self, profile: str, pin: Pin, before: Pin | None) -> Pin:
        if self.update.covers(profile, pin.name):
            before = None
        if pin.is_package or (KIND_FACTS[pin.kind].has_packages and pin.has_tree and not pin.editable):
            return self.close_over(profile, pin, before)
        if is_for_the_shell(pin) and pin.has_tree and OWN_PACKAGES not in self.request_for(profile, pin).without:
            return self._with_own_packages(pin, before)
        return pin

    def _with_own_packages(self, pin: Pin, before: Pin | None) -> Pin:
        """One that is locked without any stays so until it is updated: earlier releases did not look for them."""
        if before and not before.own_packages and before.optional_runtimes == pin.optional_runtimes:
            return pin
        tree, folder, *_ = self.pinner.open(pin)
        warn = self.pinner.events.detail if before else self.pinner.events.warn
        folders, found = [folder], set[str]()
        if pin.plugin is not None:
            folders = [os.path.dirname(path) for path in tree.under(folder) if path.lower().endswith("/skill.md")]
            if pin.native:  # Its folder may also hold the skills of other plugins.
                own = read_plugin(tree, folder, pin, pin.file).skills.values()
                folders = [one for one in folders if any(is_within(one, skill) for skill in own)]
            found = plugins_packages(tree, folder, pin.name, warn)
        found.update(item for each in folders for item in own_packages(tree, each, pin.name, warn))
        if before and self.frozen:  # The lock has none of an ecosystem whose packages could not be had.
            ecosystems = {package.partition(":")[0] for package in before.own_packages}
            found = {package for package in found if package.partition(":")[0] in ecosystems}
        if found:
            pin = replace(pin, own_packages=tuple(sorted(found)))
        for runtime, wanted in sorted({item for each in folders for item in own_runtimes(tree, each)}):
            ranges = {runtime: both_ranges(pin.optional_runtimes.get(runtime), wanted)}
            pin = replace(pin, optional_runtimes=pin.optional_runtimes | ranges)
        return pin

    def _kept(self, profile: str, name: str, request: Request) -> Pin | None:
        candidates = [self._locked.get(profile, {}).get(name), *self._by_name.get(name, ())]
        for pin in candidates:
            if pin and not pin.role and fits(pin, request):
                return pin
        return None

    def _direct(self, profile: str, name: str, request: Request, kept: Pin | None) -> Pin:
        commit, patch = self.update.commits.get(name), self._patch_for(name, request)
        if kept and not self.update.covers(profile, name) and not self.pinner.fetcher.is_live(request):
            return self._with_patch(profile, request, kept, patch)
        forms = [replace(request, native=True, format=form) for form in (None, *FORMATS)]
        forms.append(replace(request, native=False, format=None))
        in_other_form = next(filter(None, (self._kept(profile, name, form) for form in forms)), None)
        if not kept and in_other_form and not self.update.covers(profile, name):
            commit = in_other_form.commit
        try:
            found = self.pinner.look(name, request, commit, patch)
            if kept and kept.kind == "skill" and found.plugin is not None and not self.pinner.fetcher.is_live(request):
                raise BadInput(f"`{name}`: {request.origin} is a plugin now, and no skill", code="nothing-there")
            pin = self.seal(profile, found, kept)
        except FetchFailed as error:
            if kept and error.code == "too-new":
                return kept
            if kept and self.update.ignores_holds and name in self.manifest.hold:
                self.pinner.events.warn(f"`{name}` is held, and was not compared: {error.message}")
                return self._with_patch(profile, request, kept, patch)
            raise
        except BadInput as error:
            if not kept or error.code not in _LEAVE_IT_LOCKED:
                raise
            if self.pinner.fetcher.is_live(request) and not self.update.ignores_holds:
                raise
            self.gone[name] = error
            return self._with_patch(profile, request, kept, patch)
        if kept and self.pinner.fetcher.cutoff and self._is_older(pin, kept):
            return kept
        if kept and (new := [need for need in pin.needs if need not in kept.needs]):
            self.pinner.events.warn(f"`{name}` now depends on {', '.join(new)}; add it again to get what is missing")
        return pin

    def _with_patch(self, profile: str, request: Request, kept: Pin, patch: str | None) -> Pin:
        """The locked version, with the patch that it is to have now."""
        if kept.patch == patch:
            return kept
        found = self.pinner.look(kept.name, replace(request, sha256=kept.sha256), kept.commit, patch)
        return self.seal(profile, replace(found, version=found.version or kept.version), kept)

    def _is_older(self, pin: Pin, kept: Pin) -> bool:
        """Whether a pin predates the locked one. A minimum age may hold an update back, but never undoes one."""
        if pin.git and pin.commit and kept.commit and pin.commit != kept.commit:
            mirror = self.pinner.fetcher.mirror(pin.git)
            return mirror.time_of(pin.commit) < mirror.time_of(kept.commit)
        if pin.is_package and (ecosystem := ecosystem_of(pin)):
            return ecosystem.is_older_version(pin.version, kept.version)
        return False

    def _complete(
        self, profile: str, requests: dict[str, Request], direct: dict[str, Pin]
    ) -> tuple[LockedProfile, list[Pin]]:
        """Add what catalogs and dependencies bring. Most profiles have neither, and skip the solver."""
        related = any(pin.dependencies or pin.requires or pin.recommends or pin.conflicts for pin in direct.values())
        ranged = any((request.version and request.has_tree) or not request.is_direct for request in requests.values())
        if related or ranged or self.manifest.platforms or any("/" in step for step in self.manifest.lineage(profile)):
            return self._resolution.resolve(profile, requests, direct, self._locked.get(profile, {}))
        return LockedProfile(), list(direct.values())

    def _catalog_pins(self) -> dict[str, CatalogPin]:
        if not self.manifest.catalogs:
            return {}
        return self._resolution.catalog_pins()

    @cached_property
    def _resolution(self) -> "Resolution":
        from capstore.resolver.locking.dependencies import Resolution  # noqa: PLC0415 - see `_complete`

        return Resolution(self)
