"""`import` displaces nothing that it does not take."""

import json

import pytest

from support.world import contents, skill, write

FREE = {".claude/skills/free/SKILL.md": skill("free")}
SERVER = {".mcp.json": json.dumps({"mcpServers": {"x": {"command": "cat"}}})}


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (SERVER | {".claude/skills/x/SKILL.md": skill("x")}, "also that of the mcp-server `x`"),
        ({".claude/skills/y/SKILL.md": skill("x"), ".claude/skills/x/a/SKILL.md": skill("a")}, "of .claude/skills/x"),
        ({".claude/skills/x/SKILL.md": skill("x"), ".agents/skills/x/notes.md": "Notes."}, "of .agents/skills/x"),
        ({".claude/skills/x/SKILL.md": skill("x"), ".claude/skills/y/SKILL.md": skill("x", "Other.")}, "different"),
        ({".claude/skills/x/SKILL.md": skill("x"), ".agents/skills/x/SKILL.md": skill("x", "Other.")}, "different"),
        (
            {
                ".claude/skills/x/SKILL.md": skill("stays", "See ../../../style.md."),
                ".claude/skills/y/SKILL.md": skill("x"),
                "style.md": "Be brief.",
            },
            "of .claude/skills/x",
        ),
    ],
)
def test_both_stay_as_they_are(world, files, reason):
    write(world.project, FREE | files)
    said = world.run("import", "--no-health", "--host", "claude,codex").err
    assert any("left out `x`" in line and reason in line for line in said.splitlines())
    assert list(world.listed()) == ["free"]
    assert {path: world.read(path) for path in files} == files


def test_a_skill_stays_if_the_manifest_has_a_server_of_its_name(world):
    write(world.project, SERVER)
    world.run("import", "--no-health")
    write(world.project, {".claude/skills/x/SKILL.md": skill("x")})
    before = contents(world.project)
    assert "left out `x`" in world.run("import", "--no-health").err
    assert contents(world.project) == before


def test_equal_copies_become_one_skill(world):
    write(world.project, {".claude/skills/x/SKILL.md": skill("x"), ".agents/skills/x/SKILL.md": skill("x")})
    assert "left out" not in world.run("import").err
    assert list(world.listed()) == ["x"]


@pytest.mark.parametrize(
    "files",
    [
        {".claude/settings.json": '{"permissions": {"deny": ["Skill(old)"]}}'},
        {".claude/settings.json": '{"permissions": {"ask": ["Skill(old *)"]}}'},
        {".claude/settings.local.json": '{"skillOverrides": {"old": "off"}}'},
        {".claude/skills/other/SKILL.md": skill("other", "See ../old/SKILL.md.")},
    ],
)
def test_a_skill_is_not_renamed_while_something_uses_its_old_name(world, files):
    write(world.project, FREE | files | {".claude/skills/old/SKILL.md": skill("new")})
    assert "left out `new`" in world.run("import").err
    assert list(world.listed()) == ["free"]


def test_a_skill_does_not_hide_a_command_in_silence(world):
    write(world.project, FREE | {".agents/skills/ship/SKILL.md": skill("ship"), ".claude/commands/ship.md": "Ship."})
    assert "it would be run in place of .claude/commands/ship.md" in world.run("import").err
    assert list(world.listed()) == ["free"]
    said = world.run("add", write(world.top / "other", {"SKILL.md": skill("ship")}), "--backup").err
    assert "claude runs the skill `ship` in place of .claude/commands/ship.md" in said


@pytest.mark.parametrize(
    ("files", "stays"),
    [
        ({".claude/skills/ship/SKILL.md": skill("team:ship", "Run `bash .claude/skills/ship/go.sh`.")}, True),
        ({"Makefile": "ship:\n\tsh .agents/skills/ship/go.sh\n"}, True),
        ({".claude/commands/fix.md": "Then run `/team:ship`."}, True),
        ({".claude/commands/fix.md": "Then run /ship."}, True),
        ({".github/workflows/nightly.yml": 'prompt: "$team:ship now"'}, True),
        ({".claude/settings.json": '{"permissions": {"allow": ["Skill(team:*)"]}}'}, True),
        ({"README.md": "We ship from src/ship, with /shipping and /ship-it."}, False),
    ],
)
def test_a_skill_is_not_renamed_while_a_file_calls_it_or_has_its_path(world, files, stays):
    write(world.project, FREE | {".claude/skills/ship/SKILL.md": skill("team:ship")} | files)
    said = world.run("import").err
    assert ("team-ship" not in world.listed()) == stays
    assert (next(iter(files)) if stays else "no longer `ship` or `team:ship`") in said


def test_a_users_skill_is_not_renamed_while_a_command_of_theirs_calls_it(world):
    write(world.home, FREE | {".claude/skills/old/SKILL.md": skill("new"), ".claude/commands/go.md": "Run /old."})
    assert "commands/go.md says of `old`" in world.run("import", "--global").err
    assert list(world.listed("--global")) == ["free"]
