"""Resolving and searching in large catalogs."""

import json
import random
from collections.abc import Iterator

from bench.lab import Lab, Row, medians, wipe

ROOTS = 50


def measure(lab: Lab) -> Iterator[Row]:
    small, large = (costs(lab, size) for size in (10_000, 100_000))
    yield Row(f"resolve and lock {ROOTS} roots among 10,000 entries, with backtracking", small["resolve"][0], 2)
    yield Row("`search` among 10,000 entries", small["search"][0], 0.3)
    for work in small:
        for place, (measure_, unit) in enumerate((("time", "s"), ("memory", "MB"))):
            yield Row(
                f"{work} among 100,000 entries, {measure_}", large[work][place], 12, "10,000", small[work][place], unit
            )


def catalog(size: int) -> dict[str, str]:
    """Two versions of each name. Each depends on names further down, some narrowly, so the newest is often wrong."""
    dice, names, files = random.Random(1), size // 2, {}
    for number in range(names):
        lower = range(number + 1, names)
        for major in (1, 2):
            needs = dice.sample(lower, min(len(lower), dice.choice((0, 1, 1, 2, 3))))
            manifest = {
                "name": f"cap-{number}",
                "kind": "resource",
                "version": f"{major}.0.0",
                "description": f"Helps with topic{number % 997} and topic{number % 991}.",
                "dependencies": {f"cap-{need}": dice.choice(("*", "*", "*", "^1")) for need in needs},
                "provides": [f"service.s{number % 200}"],
                "requires": [f"service.s{dice.randrange(200)}"] if dice.random() < 0.05 else [],
                "conflicts_with": [f"cap-{dice.randrange(names)}@^2"] if dice.random() < 0.05 else [],
            }
            files[f"cap-{number}/{major}/capability.json"] = json.dumps(manifest)
    return files


def costs(lab: Lab, size: int) -> dict[str, tuple[float, float]]:
    machine = lab.machine("catalog")
    machine.capstore("catalog", "add", "team", lab.repository(f"acme/catalog-{size}", catalog(size)))
    manifest, lock = machine.project / "capstore.toml", machine.project / "capstore.lock"
    empty = lock.read_text()
    results = {"search": (*medians(lambda: machine.capstore("search", "topic42"), rounds=9), machine.peak_megabytes)}
    manifest.write_text(manifest.read_text() + "".join(f'cap-{number} = "*"\n' for number in range(ROOTS)))

    def resolve() -> float:
        lock.write_text(empty)
        wipe(*machine.home.glob(".local/share/capstore/objects/*"))
        return machine.capstore("lock")

    results["resolve"] = (*medians(resolve, rounds=5), machine.peak_megabytes)
    wipe(lab.top / "github/acme")
    return results
