"""`import` changes neither what a repository shares nor what it publishes."""

import json
from pathlib import Path

import pytest

from support.world import skill, write

OWN = {".claude/skills/own/SKILL.md": skill("own")}
PLUGIN = ".claude-plugin/plugin.json"


def left_by_import(world, place):
    """The warning for the skill `own`, which has to stay at its place while another is taken."""
    write(world.project, {".cursor/skills/team/SKILL.md": skill("team")})
    said = world.run("import", "--trust", "--host", "claude").err
    assert list(world.listed()) == ["team"]
    assert (world.project / place / "SKILL.md").is_file()
    assert not (world.project / place).is_symlink()
    (warning,) = [line for line in said.splitlines() if "left out `own`" in line]
    return warning


@pytest.mark.parametrize("rule", ["/.claude/skills/own/", ".claude/", "own\n!/capabilities/own"])
@pytest.mark.parametrize("file", [".gitignore", ".git/info/exclude"])
def test_a_skill_that_git_ignores_is_not_moved_into_git(world, file, rule):
    world.commit(world.project)
    write(world.project, OWN | {".claude/skills/own/.env": "TOKEN=1", file: f"{rule}\n"})
    assert "yours alone" in left_by_import(world, ".claude/skills/own")
    assert ".env" not in world.git(world.project, "status", "--short", "--untracked-files=all")


def test_a_project_that_an_outer_repository_ignores_is_imported_whole(world):
    world.git(world.project.parent, "init", "-q")
    write(world.project.parent, {".gitignore": "*\n"})
    write(world.project, OWN | {"capstore.toml": "version = 1\n"})
    world.run("import")
    assert list(world.listed()) == ["own"]


def test_a_committed_file_is_not_moved_to_where_git_ignores_it(world):
    world.commit(world.project, OWN | {".claude/skills/own/lib/notes.txt": "Needed."})
    world.commit(world.project, {".gitignore": "lib/\n"})
    assert "would ignore capabilities/own/lib/notes.txt" in left_by_import(world, ".claude/skills/own")


@pytest.mark.parametrize(
    ("files", "place", "reason"),
    [
        ({PLUGIN: '{"name": "kit"}', ".agents/skills": Path("../skills")}, "skills/own", "own plugin kit"),
        ({PLUGIN: '{"name": "kit"}', ".agents/skills/own": Path("../../skills/own")}, "skills/own", "own plugin kit"),
        ({PLUGIN: json.dumps({"name": "kit", "skills": "./.claude/skills"})}, ".claude/skills/own", "own plugin kit"),
        ({".agents/skills": Path("../skills")}, "skills/own", "only links to skills"),
    ],
)
def test_what_the_repository_publishes_stays_in_it(world, files, place, reason):
    world.commit(world.project, files | {f"{place}/SKILL.md": skill("own")})
    assert reason in left_by_import(world, place)
