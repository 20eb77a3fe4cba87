"""A minimal conflict, told as chains from what the user asked for to the clash."""

from collections.abc import Callable, Iterable

from capstore.resolver.solver.problem import FEATURE, Constraint
from capstore.resolver.solver.sat import Formula
from capstore.schemas.errors import Conflict
from capstore.schemas.lock import Pin
from capstore.schemas.places import MANIFEST


def explain(formula: Formula, asked_by: Callable[[str], str], settled: Iterable[str] = ()) -> Conflict:
    """The error for a formula with no solution. `settled` names what was there before, so a newcomer is blamed."""
    constraints, before = formula.minimal_conflict(), set(settled)
    roots = sorted(
        (constraint for constraint in constraints if constraint.kind == "asks"),
        key=lambda constraint: constraint.target in before,
    )
    untold = [constraint for constraint in constraints if constraint.kind != "asks"]
    lines = []
    pending = [(constraint, 0) for constraint in reversed(roots)]
    while pending:
        constraint, depth = pending.pop()
        lines.append("  " * depth + _sentence(formula, constraint, asked_by))
        reached = set()
        if constraint.kind in ("asks", "depends", "requires"):
            reached = {id(pin) for pin in formula.answers(constraint)}
        following = [other for other in untold if any(id(pin) in reached for pin in formula.owners[other])]
        untold = [other for other in untold if other not in following]
        pending += [(other, depth + 1) for other in reversed(following)]
    if formula.problem.targets and any(constraint.kind == "platforms" for constraint in constraints):
        lines.append(f"{MANIFEST} asks for the platforms {', '.join(formula.problem.targets)}")
    first, *others = (f"`{constraint.target}`" for constraint in roots)
    message = f"{first} cannot be installed"
    if others:
        message += f" with {_listed(others)}"
        them = "the two" if len(others) == 1 else "them"
        hint = f"remove {' or '.join(others)}, or keep {them} in separate profiles"
    elif any(
        constraint.kind in ("depends", "requires") and not formula.answers(constraint) for constraint in constraints
    ):
        hint = "add what is missing, or a catalog that has it; `capstore update CATALOG` reads one anew"
    else:
        hint = f"ask for another version of {first}; `capstore info {roots[0].target}` lists them"
    error = Conflict(message, details=lines, hint=hint)
    error.capability = roots[0].target
    return error


def _sentence(formula: Formula, constraint: Constraint, asked_by: Callable[[str], str]) -> str:
    owner = f"{constraint.owner} {_versions(formula.owners[constraint])}".rstrip()
    target = constraint.target
    if constraint.wanted != "*":
        target += f" {constraint.wanted}"
    if constraint.kind == "platforms":
        return f"{owner} runs only on {target}"
    if constraint.kind == "conflicts":
        return f"{owner} conflicts with {target.replace(FEATURE, 'any other provider of ')}"
    answers = formula.answers(constraint)
    if constraint.kind == "requires":
        return f"{owner} requires {target}, which {_who_provides(answers)}"
    if constraint.kind == "asks":
        text = f"{asked_by(constraint.target)} asks for {target}"
    else:
        text = f"{owner} depends on {target}"
    if answers:
        return text
    if known := formula.labelled.get(constraint.target):
        return f"{text}, but there is only {_versions(known) or 'one without a version'}"
    if constraint.kind == "depends":
        return f"{text}, which is in no catalog and not beside it"
    return f"{text}, which is in no catalog"


def _who_provides(providers: list[Pin]) -> str:
    names = list(dict.fromkeys(pin.name for pin in providers))
    if not names:
        return "nothing provides"
    if len(names) == 1:
        return f"only {names[0]} provides"
    return f"only {_listed(names)} provide"


def _versions(pins: list[Pin]) -> str:
    versions = list(dict.fromkeys(pin.version for pin in pins if pin.version))
    if len(versions) > 5:
        versions = [*versions[:3], f"and {len(versions) - 3} more"]
    return ", ".join(versions)


def _listed(words: list[str]) -> str:
    if len(words) == 1:
        return words[0]
    return f"{', '.join(words[:-1])} and {words[-1]}"
