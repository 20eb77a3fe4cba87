"""Choosing at most one pin per name so that every need is met.

The answer is the one that a greedy walk gives when it never takes a step that leads to a dead end. Usually the plain
walk gets through, and reads only the entries that it picks. Otherwise a SAT solver tells it which steps are safe.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple, Protocol

from capstore.schemas.lock import Pin
from capstore.store.facts import runs_on
from capstore.store.versions import satisfies

PLATFORMS = ("linux/x86_64", "linux/arm64", "macos/x86_64", "macos/arm64")
FEATURE = "feature:"
"""Marks a conflict with every other provider of an id."""


class Rule(NamedTuple):
    """One thing that the user or a capability demands. All versions of a name that demand it share one rule."""

    kind: Literal["asks", "depends", "requires", "conflicts", "platforms"]
    owner: str
    target: str
    wanted: str = "*"


class Universe(Protocol):
    """Candidates, best first. The same candidate is always the same object."""

    def named(self, name: str, asker: Pin | None) -> Sequence[Pin]: ...

    def providing(self, provided: str, asker: Pin) -> Sequence[Pin]: ...


class Problem(NamedTuple):
    universe: Universe
    wanted: dict[str, str]
    wishes: Sequence[Pin] = ()
    """If its name is installed, it should be as this pin. An earlier wish matters more than all later ones."""
    targets: Sequence[str] = ()
    """Platforms that the whole solution must run on. It always has to run on some."""

    def roots(self) -> list[Rule]:
        return [Rule("asks", "", name, wanted) for name, wanted in sorted(self.wanted.items())]

    def options(self, rule: Rule, asker: Pin | None) -> Sequence[Pin]:
        if rule.kind == "requires" and asker:
            return self.universe.providing(rule.target, asker)
        return self.universe.named(rule.target, asker)

    def platform_choices(self) -> list[frozenset[str]]:
        return [platforms_of((target,)) for target in self.targets] or [frozenset(PLATFORMS)]


@cache
def platforms_of(stated: tuple[str, ...]) -> frozenset[str]:
    return frozenset(platform for platform in PLATFORMS if runs_on(stated, platform))


def needs_of(pin: Pin) -> Iterator[Rule]:
    yield from (Rule("depends", pin.name, name, wanted) for name, wanted in sorted(pin.dependencies.items()))
    yield from (Rule("requires", pin.name, provided) for provided in sorted(pin.requires))


def closure(names: Iterable[str], pins: dict[str, Pin]) -> set[str]:
    """The names, and all of `pins` that they need."""
    providers: dict[str, list[str]] = {}
    for pin in pins.values():
        for provided in pin.provides:
            providers.setdefault(provided, []).append(pin.name)
    reached: set[str] = set()
    pending = list(names)
    while pending:
        if (name := pending.pop()) in pins and name not in reached:
            reached.add(name)
            pending += [
                *pins[name].dependencies,
                *(one for need in pins[name].requires for one in providers.get(need, ())),
            ]
    return reached


def meets(pin: Pin, rule: Rule) -> bool:
    """For a conflict: whether the pin is what the rule forbids."""
    if rule.kind == "requires" or rule.target.startswith(FEATURE):
        return pin.name != rule.owner and rule.target.removeprefix(FEATURE) in pin.provides
    return (
        pin.name == rule.target
        and satisfies(pin.version, rule.wanted)
        and (rule.kind, rule.owner) != ("conflicts", pin.name)
    )


def conflicts_of(pin: Pin) -> list[Rule]:
    return [Rule("conflicts", pin.name, target, wanted) for target, wanted in sorted(pin.conflicts.items())]


def labels_of(pin: Pin) -> list[str]:
    """What a conflict may call it."""
    return [pin.name, *(FEATURE + provided for provided in pin.provides)]


def walk(
    problem: Problem, options: Callable[[Rule, Pin | None], Iterable[Pin]], accept: Callable[[Pin], bool]
) -> dict[str, Pin] | None:
    """Meet each need with the first pin that is accepted. Providers come last, since one may be there anyway."""
    chosen: dict[str, Pin] = {}
    provided: dict[str, set[str]] = {}
    by_name: deque[tuple[Rule, Pin | None]] = deque((rule, None) for rule in problem.roots())
    by_id: deque[tuple[Rule, Pin | None]] = deque()
    while by_name or by_id:
        rule, asker = (by_name or by_id).popleft()
        if rule.kind == "requires":
            if any(name != rule.owner for name in provided.get(rule.target, ())):
                continue
        elif rule.target in chosen:
            if not meets(chosen[rule.target], rule):
                return None
            continue
        pin = next(
            (one for one in options(rule, asker) if one.name not in chosen and meets(one, rule) and accept(one)), None
        )
        if pin is None:
            return None
        chosen[pin.name] = pin
        for one in pin.provides:
            provided.setdefault(one, set()).add(pin.name)
        for need in needs_of(pin):
            (by_id if need.kind == "requires" else by_name).append((need, pin))
    return chosen


def plain_walk(problem: Problem) -> dict[str, Pin] | None:
    """The walk without foresight. None does not mean that there is no solution."""
    wished = {pin.name: pin for pin in reversed(problem.wishes)}
    present: dict[str, list[Pin]] = {}
    forbidden: dict[str, list[Rule]] = {}
    platforms, choices = frozenset(PLATFORMS), problem.platform_choices()

    def accept(pin: Pin) -> bool:
        nonlocal platforms
        left, rules, labels = platforms & platforms_of(pin.platforms), conflicts_of(pin), labels_of(pin)
        if (
            wished.get(pin.name, pin) is not pin
            or not all(left & choice for choice in choices)
            or any(meets(other, rule) for rule in rules for other in present.get(rule.target, ()))
            or any(meets(pin, rule) for label in labels for rule in forbidden.get(label, ()))
        ):
            return False
        platforms = left
        for label in labels:
            present.setdefault(label, []).append(pin)
        for rule in rules:
            forbidden.setdefault(rule.target, []).append(rule)
        return True

    return walk(problem, problem.options, accept)
