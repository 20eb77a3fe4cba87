"""Completing a profile with what its catalogs and dependencies bring."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from capstore.resolver.catalogs.catalog import OFFICIAL
from capstore.resolver.catalogs.layers import Layers, still_fits
from capstore.resolver.locking.candidates import Candidates, CatalogPins, systems_of
from capstore.resolver.locking.locker import has_wanted_form
from capstore.resolver.locking.lockfile import stale
from capstore.resolver.locking.siblings import is_beside, look_beside
from capstore.resolver.solver.problem import Problem, closure, names_needed_by, providers_among
from capstore.resolver.solver.solve import solve
from capstore.resolver.solver.walk import plain_walk
from capstore.schemas.errors import BadInput, Conflict, FetchFailed
from capstore.schemas.lock import CatalogPin, LockedProfile, Pin
from capstore.schemas.manifest import Request
from capstore.schemas.names import suggest
from capstore.schemas.places import MANIFEST
from capstore.schemas.records import shared_fields
from capstore.schemas.source import Source
from capstore.store.facts import platform_name
from capstore.store.versions import order, satisfies

if TYPE_CHECKING:
    from capstore.resolver.locking.locker import Locker


def _check_owners(chosen: dict[str, Pin]) -> None:
    for pin in chosen.values():
        for name, owner in pin.owners.items():
            if chosen[name].owner not in (None, owner):
                message = f"`{pin.name}` depends on {owner}/{name}, not on {chosen[name].owner}/{name}"
                raise Conflict(message, hint=f"add a catalog that has {owner}/{name} in a later layer")


def _newer_but_less_portable(pin: Pin, versions: Iterable[Pin]) -> Pin | None:
    for other in versions:
        if order(other.version) > order(pin.version) and systems_of(other) < systems_of(pin):
            return other
    return None


class Resolution:
    def __init__(self, locker: "Locker") -> None:
        self._locker = locker
        self._pinner = locker.pinner
        manifest, old, update = locker.manifest, locker.old, locker.update
        self._manifest, self._old, self._update = manifest, old, update
        named = {pin.name for pin in old.capabilities.values() if pin.catalog} | manifest.catalogs.keys()
        self._changed = {
            name
            for name, catalog in manifest.signed_catalogs().items()
            if not still_fits(old.catalogs.get(name), catalog)
        }
        used = {pin.catalog for pin in old.capabilities.values() if pin.catalog and pin.catalog != OFFICIAL}
        self._changed |= (old.catalogs.keys() | used) - manifest.catalogs.keys()
        self._moving: set[str] = set()
        if update.everything or named.intersection(update.names):
            self._moving = set(manifest.catalogs)
        self._layers = Layers(self._pinner.fetcher, manifest.signed_catalogs(), old, locker.trust, self._moving)
        self._catalog_pins = CatalogPins(self._layers, self._pinner.events)
        self._beside: dict[tuple[str | None, ...], Pin | None] = {}

    def catalog_pins(self) -> dict[str, CatalogPin]:
        if self._locker.frozen and self._changed:
            raise stale([f"catalog `{name}` is not locked as it is written" for name in sorted(self._changed)])
        return self._layers.pins()

    def resolve(
        self, profile: str, requests: dict[str, Request], direct: dict[str, Pin], before: dict[str, Pin]
    ) -> tuple[LockedProfile, list[Pin]]:
        record = LockedProfile(inherited=self._inherited(profile), prefer=self._manifest.preferences(profile))
        asked_by: dict[str, str] = {}
        wanted: dict[str, str] = {}
        for step, ranges in record.inherited.items():
            for name, range_ in ranges.items():
                asked_by[name] = f"the profile {step}"
                wanted[name] = range_
        for name, request in requests.items():
            asked_by.pop(name, None)
            if request.is_direct and not request.has_tree:
                wanted[name] = "*"
            else:
                wanted[name] = request.version or "*"
        locked = self._still_locked(profile, wanted, direct, before)
        for name, request in requests.items():
            if name in locked and locked[name].hash and not has_wanted_form(locked[name], request):
                del locked[name]
        targets = [platform_name(target) for target in self._manifest.platforms]

        def within(pins: dict[str, Pin]) -> dict[str, Pin] | None:
            """What of these the profile needs, if they are enough."""
            while True:
                needed = plain_walk(Problem(Candidates(pins, prefer=record.prefer), wanted, targets=targets))
                if needed is None or len(needed) == len(pins):
                    return needed
                pins = needed

        chosen = None
        if record.prefer == self._old.profiles.get(profile, record).prefer:
            chosen = within(locked | direct)
        if chosen is None:
            if self._locker.frozen:
                raise stale([f"profile {profile} needs other capabilities or versions than are locked"])
            candidates = Candidates(
                direct, self._catalog_pins, locked, record.prefer, self._finder(profile, locked), not targets
            )
            candidates.last_resorts = self._last_resorts(profile, requests, before)
            self._check_names(candidates, wanted)
            problem = Problem(candidates, wanted, self._wishes(profile, candidates, wanted), targets)
            solution = solve(problem, asked_by, before)
            chosen = within(solution) or solution
            _check_owners(chosen)
            self._report(chosen, candidates, before)
            for name, pin in sorted(candidates.last_resorts.items()):
                if chosen.get(name) is pin:
                    self._report_left_behind(pin)
            self._pinner.prefetch(chosen.values())
        # A plugin that a native one needs is native too, unless it has an entry of its own.
        native = closure([name for name, request in requests.items() if request.native], chosen)
        native -= {name for name, request in requests.items() if not request.native}
        sealed = []
        for name, pin in sorted(chosen.items()):
            if name in native and pin.plugin is not None and not (pin.hash or pin.native):
                pin = replace(pin, native=True)
            if name not in direct:
                pin = self._locker.seal_or_keep(profile, pin, before.get(name))
            sealed.append(pin)
        return record, sealed

    def _inherited(self, profile: str) -> dict[str, dict[str, str]]:
        known: dict[str, dict[str, str]] = {}
        for locked in self._old.profiles.values():
            known |= locked.inherited
        inherited = {}
        for step in self._manifest.lineage(profile):
            if "/" not in step:
                continue
            if self._locker.frozen and step not in known:
                raise stale([f"the profile {step} is not locked"])
            catalog = step.partition("/")[0]
            moves = self._update.covers(profile, catalog) or catalog in self._changed
            if step in known and not moves:
                inherited[step] = known[step]
            else:
                inherited[step] = self._layers.profile(step)
        return inherited

    def _still_locked(
        self, profile: str, wanted: dict[str, str], direct: dict[str, Pin], before: dict[str, Pin]
    ) -> dict[str, Pin]:
        """The old pins that may stay: the profile still reaches them, their origin stands, and no update names them."""
        providers = providers_among(before.values())
        locked: dict[str, Pin] = {}
        pending: list[tuple[str, Pin | None]] = [(name, None) for name in wanted]
        visited: set[str] = set()
        for name, asker in pending:  # It grows as needs are read.
            if (old := before.get(name)) is None:
                continue
            if old.catalog:
                stands = old.catalog not in self._changed
            else:
                stands = asker is not None and is_beside(old, asker)
            is_new = name not in direct and name not in locked
            if is_new and stands and not self._update.covers(profile, name) and (now := self._refreshed(old)):
                locked[name] = now
            if name not in visited or (is_new and name in locked):
                visited.add(name)
                now = direct.get(name) or locked.get(name)
                unmoved = None
                if now and (now.hash, now.path) == (old.hash, old.path):
                    unmoved = now
                pending += [(need, unmoved) for need in names_needed_by(old, providers)]
        return locked

    def _last_resorts(self, profile: str, requests: dict[str, Request], before: dict[str, Pin]) -> dict[str, Pin]:
        return {
            name: pin
            for name, pin in before.items()
            if pin.catalog
            and pin.catalog not in self._changed
            and self._update.covers(profile, name)
            and not self._pinner.fetcher.is_live(pin)
            and (name not in requests or has_wanted_form(pin, requests[name]))
        }

    def _report_left_behind(self, pin: Pin) -> None:
        assert pin.catalog
        if offered := self._catalog_pins.named(pin.name):
            labels = ", ".join(one.label for one in offered)
            self._pinner.events.warn(
                f"`{pin.name}` stays at {pin.label}: its catalog now has {labels}, which does not fit"
            )
            return
        message = f"the catalog {pin.catalog} no longer has `{pin.name}`"
        if new_name := self._layers.catalogs[pin.catalog].new_name_of(pin.name):
            message += f"; it is called `{new_name}` now, so remove it and add that"
        self._locker.gone[pin.name] = self._catalog_pins.broken.get(pin.name) or BadInput(
            message, hint="remove or hold it", code="unknown-capability"
        )

    def _refreshed(self, pin: Pin) -> Pin | None:
        """The pin as its source is now, or None if it is gone. Only a folder that git pins can have changed."""
        if not self._pinner.fetcher.is_live(pin) or not pin.has_tree:
            return pin
        try:
            if pin.catalog:
                catalog = self._layers.catalogs[pin.catalog]
                for entry in catalog.index.named(pin.name):
                    candidate = catalog.candidate(entry)
                    if candidate.path == pin.path:
                        return candidate
                return None
            request = Request(**shared_fields(Source, pin))
            if pin.plugin is not None:
                request = replace(request, kind="bundle", native=pin.native)
            return self._pinner.look(pin.name, request)
        except FetchFailed:
            return None

    def _finder(self, profile: str, locked: dict[str, Pin]) -> Callable[[str, Pin], Pin | None]:
        def find(name: str, asker: Pin) -> Pin | None:
            if (
                name in locked
                and is_beside(locked[name], asker)
                and (not asker.catalog or asker is locked.get(asker.name))
            ):
                return locked[name]
            if self._update.covers(profile, name):  # The asker keeps its old commit if its own files are unchanged.
                asker = replace(asker, commit=None)
            key = name, asker.location, asker.commit, asker.members.get(name), asker.path
            if key not in self._beside:
                self._beside[key] = look_beside(self._pinner, name, asker)
            return self._beside[key]

        return find

    def _check_names(self, candidates: Candidates, wanted: dict[str, str]) -> None:
        for name in wanted:
            if candidates.named(name, None):
                continue
            removed = self._changed - self._manifest.catalogs.keys()
            gone = {pin.catalog for pin in self._old.capabilities.values() if pin.name == name} & removed
            if gone:
                raise Conflict(
                    f"`{name}` comes from the catalog {gone.pop()}, and no other has it", hint=f"remove `{name}` first"
                )
            hint = suggest(name, self._layers.names(), or_any=False) or "`capstore search WORD` looks through them"
            unknown = BadInput(
                f"no catalog has `{name}`",
                hint=f"{hint} (`capstore update CATALOG` reads one anew)",
                code="unknown-capability",
            )
            raise self._catalog_pins.broken.get(name, unknown)

    def _wishes(self, profile: str, candidates: Candidates, wanted: dict[str, str]) -> list[Pin]:
        """The pins that the solver should choose if it can, the most important first.

        Held and locked entries stay. Then those that are updated by name get their best version. Then the rest stays.
        """
        locked = sorted(candidates.locked.items())
        wishes = [pin for name, pin in locked if name in self._update.held]
        wishes += [pin for name, pin in locked if name in wanted and satisfies(pin.version, wanted[name])]
        for name in sorted(wanted):
            if name in self._update.names and self._update.covers(profile, name):
                wishes += [pin for pin in candidates.named(name, None) if satisfies(pin.version, wanted[name])]
        wishes += [pin for name, pin in locked if name not in wanted]
        return wishes

    def _report(self, chosen: dict[str, Pin], candidates: Candidates, before: dict[str, Pin]) -> None:
        events = self._pinner.events
        provided = {one for pin in chosen.values() for one in pin.provides}
        required = {one for pin in chosen.values() for one in pin.requires}
        for needed, favourite in candidates.prefer.items():
            if not any(needed in pin.provides for pin in candidates.named(favourite, None)):
                known = sorted(self._layers.providers(needed))
                events.warn(f"the preferred `{favourite}` does not provide {needed}. {suggest(favourite, known)}")
            elif needed in required and favourite not in chosen:
                events.warn(
                    f"`{favourite}` is preferred for {needed}, but another provider is there, or it does not fit"
                )
        for name, pin in chosen.items():
            if name in before:
                continue
            for missing in sorted(set(pin.recommends) - provided):
                events.note(f"`{pin.name}` would also use {missing}, which nothing in the profile provides")
            passed = _newer_but_less_portable(pin, candidates.named(pin.name, None))
            if passed and candidates.portable_first:
                events.note(
                    f"`{pin.name}` {passed.version} runs only on {', '.join(passed.platforms)}, so the lock has "
                    f"{pin.version}; `platforms` in {MANIFEST} says which ones it must serve"
                )
