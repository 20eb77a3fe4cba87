"""Where one profile's candidates come from, and which of them is best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from capstore.resolver.catalogs.layers import Layers
from capstore.resolver.solver.problem import platforms_of
from capstore.schemas.errors import BadInput
from capstore.schemas.events import Events
from capstore.schemas.lock import Pin
from capstore.store.versions import order

_CHANNELS = ("experimental", "beta", "stable")


def systems_of(pin: Pin) -> int:
    return len({platform.partition("/")[0] for platform in platforms_of(pin.platforms)})


class CatalogPins:
    """The catalogs' entries as pins, each made once."""

    def __init__(self, layers: Layers, events: Events) -> None:
        self.layers = layers
        self._events = events
        self._pins: dict[str, list[Pin]] = {}
        self.broken: dict[str, BadInput] = {}
        """Names of which no version loads."""

    def named(self, name: str) -> list[Pin]:
        if name not in self._pins:
            self._pins[name] = self._load(name)
        return self._pins[name]

    def _load(self, name: str) -> list[Pin]:
        catalog, entries, failures = self.layers.look_up(name)
        if catalog is None:
            return []
        pins = [catalog.candidate(entry) for entry in entries]
        for failure in failures:
            error = BadInput(f"catalog {catalog.name}: {failure.message}", details=failure.details, hint=failure.hint)
            self._events.warn(f"left out: {error.message}")
            if not entries:
                self.broken.setdefault(name, error)
        return pins


@dataclass
class Candidates:
    fixed: dict[str, Pin]
    """Names that have one candidate whoever asks."""
    catalog_pins: CatalogPins | None = None
    locked: dict[str, Pin] = field(default_factory=dict)
    prefer: dict[str, str] = field(default_factory=dict)
    beside: Callable[[str, Pin], Pin | None] = lambda name, asker: None
    portable_first: bool = True
    """Whether pins that run on more systems come first. Without stated platforms, a lock should serve them all."""
    last_resorts: dict[str, Pin] = field(default_factory=dict)
    """The locked pins that are being updated. One stays if its catalog no longer has a version that fits."""
    _named: dict[str, list[Pin]] = field(default_factory=dict)
    _providing: dict[str, list[Pin]] = field(default_factory=dict)

    def named(self, name: str, asker: Pin | None) -> Sequence[Pin]:
        if name in self.fixed:
            return [self.fixed[name]]
        if asker and name in asker.members:
            return list(filter(None, [self.beside(name, asker)]))
        # A catalog's entry follows the layers. Any other capability was written for its own neighbours.
        if not asker or (asker.catalog and self._listed(name)):
            return self._listed(name)
        near = self.beside(name, asker)
        if not near:
            return self._listed(name)
        return [near, *(pin for pin in self._listed(name) if pin is not near)]

    def providing(self, provided: str, asker: Pin) -> Sequence[Pin]:
        if provided not in self._providing:
            self._providing[provided] = self._ranked_providers(provided)
        return self._providing[provided]

    def _ranked_providers(self, provided: str) -> list[Pin]:
        names = {name for name, pin in (self.fixed | self.locked).items() if provided in pin.provides}
        if self.catalog_pins:
            names |= self.catalog_pins.layers.providers(provided)
        if provided in self.prefer:
            names.add(self.prefer[provided])
        providers = []
        for name in sorted(names):
            versions = [pin for pin in self.named(name, None) if provided in pin.provides]
            if versions:
                providers.append(versions)
        providers.sort(key=lambda versions: self._rank(versions[0], provided), reverse=True)
        return [pin for versions in providers for pin in versions]

    def _listed(self, name: str) -> list[Pin]:
        if name not in self._named:
            pins = []
            if self.catalog_pins:
                pins += self.catalog_pins.named(name)
            pins.sort(key=lambda pin: (*self._merit(pin), order(pin.version)), reverse=True)
            if name in self.locked:
                pins.insert(0, self.locked[name])
            if name in self.last_resorts:
                pins.append(self.last_resorts[name])
            self._named[name] = pins
        return self._named[name]

    def _merit(self, pin: Pin) -> tuple[int, int]:
        portability = systems_of(pin) if self.portable_first else 0
        return portability, _CHANNELS.index(pin.channel)

    def _rank(self, pin: Pin, provided: str) -> tuple[int, ...]:
        layer = 1  # What comes from no catalog outranks them all.
        if self.catalog_pins and pin.catalog in self.catalog_pins.layers.catalogs:
            layer = -list(self.catalog_pins.layers.catalogs).index(pin.catalog)
        return self.prefer.get(provided) == pin.name, pin.name in self.locked, *self._merit(pin), layer
