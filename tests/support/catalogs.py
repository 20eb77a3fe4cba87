"""Catalogs, written in a line each."""

from pathlib import Path

import yaml

from support.world import skill

FIXTURES = Path(__file__).parent.parent / "fixtures"


def entry(name, version="1.0.0", **declared):
    manifest = {"name": name, "kind": "skill", "version": version} | declared
    return {
        f"{name}/{version}/capability.yaml": yaml.safe_dump(manifest),
        f"{name}/{version}/SKILL.md": skill(name, f"Version {version}."),
    }


def merged(*entries):
    return {path: text for files in entries for path, text in files.items()}


def team(world, *entries):
    """Make a git catalog, and add it to the project."""
    world.run("init", "--host", "claude", code=None)
    world.run("catalog", "add", "team", world.repository("catalog", merged(*entries)))


def versions(world, *arguments):
    return {name: one["version"] for name, one in world.listed(*arguments).items()}
