"""A minimal conflict, told as chains from what the user asked for to the clash."""

from collections.abc import Callable, Iterable

from capstore.resolver.formula import Formula
from capstore.resolver.solver import FEATURE, Rule
from capstore.schemas.errors import Conflict
from capstore.schemas.lock import Pin
from capstore.schemas.places import MANIFEST


def explain(formula: Formula, asked_by: Callable[[str], str], settled: Iterable[str] = ()) -> Conflict:
    """`settled` names what was installed before: the headline blames the newcomer."""
    rules, before = formula.minimal_conflict(), set(settled)
    roots = sorted((rule for rule in rules if rule.kind == "asks"), key=lambda rule: rule.target in before)
    untold = [rule for rule in rules if rule.kind != "asks"]
    lines = []
    pending = [(rule, 0) for rule in reversed(roots)]
    while pending:
        rule, depth = pending.pop()
        lines.append("  " * depth + _sentence(formula, rule, asked_by))
        reached = {id(pin) for pin in formula.answers(rule)} if rule.kind in ("asks", "depends", "requires") else set()
        following = [other for other in untold if any(id(pin) in reached for pin in formula.owners[other])]
        untold = [other for other in untold if other not in following]
        pending += [(other, depth + 1) for other in reversed(following)]
    if formula.problem.targets and any(rule.kind == "platforms" for rule in rules):
        lines.append(f"{MANIFEST} asks for the platforms {', '.join(formula.problem.targets)}")
    first, *others = (f"`{rule.target}`" for rule in roots)
    if others:
        hint = f"remove {' or '.join(others)}, or keep {'the two' if len(others) == 1 else 'them'} in separate profiles"
    elif any(rule.kind in ("depends", "requires") and not formula.answers(rule) for rule in rules):
        hint = "add what is missing, or a catalog that has it; `capstore update CATALOG` reads one anew"
    else:
        hint = f"ask for another version of {first}; `capstore info {roots[0].target}` lists them"
    return Conflict(
        f"{first} cannot be installed" + (f" with {_listed(others)}" if others else ""), details=lines, hint=hint
    )


def _sentence(formula: Formula, rule: Rule, asked_by: Callable[[str], str]) -> str:
    owner = f"{rule.owner} {_versions(formula.owners[rule])}".rstrip()
    target = rule.target if rule.wanted == "*" else f"{rule.target} {rule.wanted}"
    if rule.kind == "platforms":
        return f"{owner} runs only on {target}"
    if rule.kind == "conflicts":
        return f"{owner} conflicts with {target.replace(FEATURE, 'any other provider of ')}"
    answers = formula.answers(rule)
    if rule.kind == "requires":
        names = list(dict.fromkeys(pin.name for pin in answers))
        providers = "nothing provides" if not names else f"only {_listed(names)} provide{'s' * (len(names) == 1)}"
        return f"{owner} requires {target}, which {providers}"
    text = f"{asked_by(rule.target)} asks for {target}" if rule.kind == "asks" else f"{owner} depends on {target}"
    if answers:
        return text
    if known := formula.labelled.get(rule.target):
        return f"{text}, but there is only {_versions(known) or 'one without a version'}"
    return f"{text}, which is in no catalog" + " and not beside it" * (rule.kind == "depends")


def _versions(pins: list[Pin]) -> str:
    versions = list(dict.fromkeys(pin.version for pin in pins if pin.version))
    return ", ".join(versions if len(versions) < 6 else [*versions[:3], f"and {len(versions) - 3} more"])


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
