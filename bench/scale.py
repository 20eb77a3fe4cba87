"""A thousand capabilities, and what ten times the size costs."""

import shutil
from collections.abc import Callable, Iterator

from bench.cache import many_skills, tree
from bench.core import HOSTS, cold_add, quick_commands
from bench.lab import Lab, Machine, Row, medians


def measure(lab: Lab) -> Iterator[Row]:
    thousand = lab.repository("acme/thousand", many_skills(1000))
    yield cold_add(lab, thousand, 1000, "1,000 skills", 0.5, rounds=3)
    machine = populated(lab, thousand)
    yield from quick_commands(machine, ", 1,000 capabilities", {"list": 2, "sync": 2, "switch": 2.5, "rollback": 2.5})
    yield from one_more(lab, machine)
    yield from tenfold(lab, "capabilities", 1000, with_capabilities)
    yield from tenfold(lab, "files", 3000, with_files)
    yield from tenfold(lab, "generations", 30, with_generations)
    yield from tenfold(lab, "projects", 10, with_projects)


def populated(lab: Lab, repository: str) -> Machine:
    """Its profile `other` differs in ten capabilities."""
    machine = lab.machine("populated")
    machine.capstore("add", repository, "--all", *HOSTS)
    with (machine.project / "capstore.toml").open("a") as manifest:
        manifest.write('\n[profiles.other]\nextends = ["default"]\n')
    changed = {path: text + "Changed.\n" for path, text in many_skills(10).items()}
    machine.capstore("add", lab.repository(f"{repository}-changed", changed), "--all", "--profile", "other")
    return machine


def one_more(lab: Lab, full: Machine) -> Iterator[Row]:
    empty = lab.machine("empty")
    empty.capstore("init", *HOSTS)
    empty.capstore("sync")
    edits = iter(range(1000))

    def publish() -> str:
        return lab.repository(
            "acme/single", {"SKILL.md": f"---\nname: single\ndescription: Edit {next(edits)}.\n---\n"}
        )

    def add(machine: Machine) -> float:
        seconds = machine.capstore("add", publish())
        machine.capstore("rollback")
        return seconds

    def update(machine: Machine) -> float:
        publish()
        return machine.capstore("update", "single")

    for name, work in (("add", add), ("update", update)):
        for machine in (full, empty) if work is update else ():
            machine.capstore("add", publish())
        ours, floor = medians(lambda: work(full), lambda: work(empty), rounds=7)  # noqa: B023
        yield Row(f"{name} one skill among 1,000", ours, 2, "in an empty project", floor)


Costs = dict[str, tuple[float, float]]


def tenfold(lab: Lab, what: str, size: int, costs: Callable[[Lab, int], Costs]) -> Iterator[Row]:
    """The command that grows most, for time and for memory."""
    small, large = costs(lab, size), costs(lab, size * 10)
    for place, (label, unit) in enumerate((("time", "s"), ("memory", "MB"))):
        worst = max(small, key=lambda command: large[command][place] / small[command][place])
        work = f"{size * 10:,} {what}, {label}: `{worst}`, the worst of {len(small)} commands"
        yield Row(work, large[worst][place], 12, f"{size:,}", small[worst][place], unit)


def timed(machine: Machine, *lines: str) -> Costs:
    """The lines run in turn, three times over."""
    runs = [[(machine.capstore(*line.split()), machine.peak_megabytes) for line in lines] for _ in range(3)]
    return {line: sorted(costs)[1] for line, costs in zip(lines, zip(*runs, strict=True), strict=True)}


def with_capabilities(lab: Lab, size: int) -> Costs:
    machine = populated(lab, lab.repository(f"acme/size-{size}", many_skills(size)))
    changing = ("switch other", "rollback", "remove skill-77", "diff", "rollback --to 2")
    return timed(machine, "list", "sync", "status", "verify", "update", "graph", "gc --dry-run", *changing)


def with_files(lab: Lab, size: int) -> Costs:
    machine = lab.machine("files")
    tree(machine.project / "../tree", size)
    machine.capstore("init", *HOSTS)
    costs = timed(machine, "store add ../tree", "gc")
    machine.capstore("add", "../tree")
    return costs | timed(machine, "list", "sync", "status", "verify", "update", "cache push ../cache --force")


def with_generations(lab: Lab, size: int) -> Costs:
    machine = populated(lab, lab.repository(f"acme/history-{size}", many_skills(12)))
    for number in range(size):
        machine.capstore("switch", "default" if number % 2 else "other")
    return timed(machine, "generations", "list", "switch other", "rollback", "doctor", "gc --dry-run", "store du")


def with_projects(lab: Lab, size: int) -> Costs:
    machine = populated(lab, lab.repository(f"acme/shared-{size}", many_skills(12)))
    for number in range(size):
        machine.project = shutil.copytree(machine.project, machine.home / f"project-{number}", symlinks=True)
        machine.capstore("sync")
    return timed(machine, "list", "switch other", "rollback", "verify", "gc", "store du")
