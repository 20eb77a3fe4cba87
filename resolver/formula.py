"""A problem as clauses, for when the plain walk meets a dead end."""

from collections.abc import Iterator
from itertools import combinations

from pysat.solvers import Solver

from capstore.resolver.solver import (
    PLATFORMS,
    Problem,
    Rule,
    conflicts_of,
    labels_of,
    meets,
    needs_of,
    platforms_of,
    walk,
)
from capstore.schemas.lock import Pin

_PAIRWISE = 12
"""Up to this many versions, "at most one" is a clause per pair. Beyond, it is a chain, which grows linearly."""


class Formula:
    """Variable N says that pin N is installed. The next four each say that the solution runs on a platform."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.pins: list[Pin] = []
        self.owners: dict[Rule, list[Pin]] = {}
        self.labelled: dict[str, list[Pin]] = {}
        self._numbers: dict[int, int] = {}
        self._answers: dict[tuple[str, ...], list[Pin]] = {}
        for rule in problem.roots():
            self._take(rule, None)
        for pin in self.pins:  # It grows as needs are read.
            for rule in needs_of(pin):
                self._take(rule, pin)
            limits = [Rule("platforms", pin.name, ", ".join(pin.platforms))] if pin.platforms else []
            for rule in (*conflicts_of(pin), *limits):
                self.owners.setdefault(rule, []).append(pin)
        self._platforms = {platform: len(self.pins) + place for place, platform in enumerate(PLATFORMS, 1)}
        self._last = len(self.pins) + len(PLATFORMS)

    def answers(self, rule: Rule) -> list[Pin]:
        """Every pin that meets a need, or that a conflict forbids."""
        label = f"feature:{rule.target}" if rule.kind == "requires" else rule.target
        if rule.kind not in ("asks", "depends"):
            return [pin for pin in self.labelled.get(label, ()) if meets(pin, rule)]
        if (label, rule.wanted) not in self._answers:
            self._answers[label, rule.wanted] = [pin for pin in self.labelled.get(label, ()) if meets(pin, rule)]
        return self._answers[label, rule.wanted]

    def solve(self) -> dict[str, Pin] | None:
        with Solver(name="minisat22", bootstrap_with=self._standing_clauses()) as solver:
            for rule in self.owners:
                solver.append_formula(self._clauses(rule))
            # Leaning towards what the walk will want lets one model answer most of its questions.
            first = {pin.name: pin for pin in reversed([*self._wishes(), *self.pins])}
            solver.set_phases([self._number(pin) * (1 if first[pin.name] is pin else -1) for pin in self.pins])
            if not solver.solve():
                return None
            model = solver.get_model()

            def settle(literals: list[int]) -> bool:
                nonlocal model
                if not all(model[abs(literal) - 1] == literal for literal in literals):
                    if not solver.solve(literals):
                        return False
                    model = solver.get_model()
                solver.append_formula([[literal] for literal in literals])
                return True

            granted: set[str] = set()
            for wish in self._wishes():
                rivals = [-self._number(pin) for pin in self.labelled[wish.name] if pin is not wish]
                if wish.name not in granted and settle(rivals):
                    granted.add(wish.name)
            return walk(
                self.problem,
                lambda rule, asker: [*self.problem.options(rule, asker), *self.answers(rule)],
                lambda pin: settle([self._number(pin)]),
            )

    def minimal_conflict(self) -> list[Rule]:
        """Rules that cannot all hold, although any fewer could."""
        with Solver(name="minisat22", bootstrap_with=self._standing_clauses()) as solver:
            switches = dict(enumerate(self.owners, self._last + 1))
            for switch, rule in switches.items():
                solver.append_formula([[-switch, *clause] for clause in self._clauses(rule)])
            solver.solve(list(switches))
            doubtful = sorted(solver.get_core())
            needed: list[int] = []
            while doubtful:
                switch = doubtful.pop()
                if solver.solve(needed + doubtful):
                    needed.append(switch)
                else:
                    doubtful = sorted(set(doubtful).intersection(solver.get_core()))
            return [switches[switch] for switch in sorted(needed)]

    def _take(self, rule: Rule, asker: Pin | None) -> None:
        self.owners.setdefault(rule, []).extend([asker] if asker else [])
        for pin in self.problem.options(rule, asker):
            if id(pin) not in self._numbers:
                self.pins.append(pin)
                self._numbers[id(pin)] = len(self.pins)
                for label in labels_of(pin):
                    self.labelled.setdefault(label, []).append(pin)

    def _number(self, pin: Pin) -> int:
        return self._numbers[id(pin)]

    def _wishes(self) -> list[Pin]:
        return [pin for pin in self.problem.wishes if id(pin) in self._numbers]

    def _clauses(self, rule: Rule) -> list[list[int]]:
        owners = [-self._number(pin) for pin in self.owners[rule]]
        if rule.kind == "platforms":
            lacking = set(PLATFORMS) - platforms_of(self.owners[rule][0].platforms)
            return [[owner, -self._platforms[platform]] for owner in owners for platform in sorted(lacking)]
        answers = [self._number(pin) for pin in self.answers(rule)]
        if rule.kind == "conflicts":
            return [[owner, -other] for owner in owners for other in answers]
        # A need that nothing meets forces two opposites, because the solver takes no empty clause.
        return (
            [[owner, *answers] for owner in owners]
            if owners
            else [answers]
            if answers
            else [[self._last], [-self._last]]
        )

    def _standing_clauses(self) -> Iterator[list[int]]:
        yield [self._last, -self._last]
        for choice in self.problem.platform_choices():
            yield sorted(self._platforms[platform] for platform in choice)
        for name in dict.fromkeys(pin.name for pin in self.pins):
            numbers = [self._number(pin) for pin in self.labelled[name]]
            if len(numbers) <= _PAIRWISE:
                yield from ([-first, -second] for first, second in combinations(numbers, 2))
                continue
            for place, number in enumerate(numbers):
                self._last += 1  # True once this or an earlier version is installed.
                yield [-number, self._last]
                if place:
                    yield from ([-(self._last - 1), self._last], [-(self._last - 1), -number])
