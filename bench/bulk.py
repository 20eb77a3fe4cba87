"""Bulk work beside Nix, on 100,000 files."""

from collections.abc import Iterator

from bench.cache import TARGETS, beside_nix
from bench.lab import Lab, Row


def measure(lab: Lab) -> Iterator[Row]:
    return beside_nix(lab, 100_000, dict.fromkeys(TARGETS, 0.7), rounds=5)
