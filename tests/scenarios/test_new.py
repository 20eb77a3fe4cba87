"""`capstore new`."""

import json

import pytest

from capstore.profiles.actions.new import STARTERS
from capstore.schemas.kinds import ADDABLE_KINDS
from support.hooks import hooks_file
from support.world import write


def test_every_kind_has_a_starter():
    assert STARTERS.keys() == {*ADDABLE_KINDS, "plugin"}


@pytest.mark.parametrize("kind", STARTERS)
def test_a_new_capability_is_valid_and_installs(world, kind):
    world.run("new", kind, "tools/2024")
    checked = world.run("validate", "tools/2024", "--json").json
    assert (checked["errors"], checked["warnings"]) == ([], [])
    world.run("add", "./tools/2024", "--all", "--host", "claude")
    assert world.listed()["2024"]["kind"] == kind.replace("plugin", "bundle")


def test_nothing_is_overwritten_and_a_bad_name_is_explained(world):
    world.run("new", "skill", "notes")
    world.run("new", "rule", "notes", code=3, error="exists")
    assert "`my-notes`" in world.run("new", "skill", "My Notes", code=2, error="bad-input").err


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".claude-plugin/plugin.json", '{"name": '),
        (".claude-plugin/plugin.json", '{"name": "kit", "commands": ["./absent.md"]}'),
        (".claude-plugin/marketplace.json", '{"plugins": [{"name": "other", "source": "./absent"}]}'),
        ("hooks/hooks.json", '{"hooks": {'),
        (".mcp.json", '{"mcpServers": {"s": {"args": []}}}'),
    ],
)
def test_validate_names_a_plugins_broken_file(world, file, text):
    world.run("new", "plugin", "kit")
    write(world.project / "kit", {file: text})
    for path in ("kit", "kit/.claude-plugin/plugin.json"):
        (error,) = world.run("validate", path, "--json", code=1).json["errors"]
        assert error.startswith(f"kit/{file}:1: ")


def test_the_line_that_new_gives_installs_a_plugin_whole_and_a_plain_add_tells_of_that(world):
    line = "`capstore add ./kit --kind plugin`"
    assert line in world.run("new", "plugin", "kit").err
    assert f"`first` is a plain skill; {line}" in world.run("add", "./kit", "--editable", "--host", "claude").err
    world.run(*line.strip("`").split()[1:])
    assert world.listed()["kit"]["kind"] == "bundle"
    assert list(world.seen(".claude/skills/kit/skills")) == ["first"]
    assert world.seen() == {}


@pytest.mark.parametrize(
    ("keys", "cause", "is_mended"),
    [
        ({"version": 1}, "`version` must be text", False),
        ({"name": "My Kit"}, "`name` must have no spaces", False),
        ({"userConfig": {"token": {"type": "string"}}}, "`token` in `userConfig` must have `title`, `desc", False),
        ({"commands": {"go": {"source": "agents/a.md"}}}, "`agents/a.md` in `commands` must start with `./`", False),
        ({"skills": "skills"}, "`skills` in `skills` must start with `./`", True),
        ({"agents": "./agents"}, "`agents` must list .md files", True),
    ],
)
def test_a_manifest_that_claude_refuses_fails_validation_and_add_mends_it_or_says_so(world, keys, cause, is_mended):
    world.run("new", "plugin", "kit")
    manifest = json.dumps({"name": "kit"} | keys)
    write(world.project / "kit", {".claude-plugin/plugin.json": manifest, "agents/a.md": "Review it."})
    (error,) = world.run("validate", "kit", "--json", code=1).json["errors"]
    assert error.startswith("kit/.claude-plugin/plugin.json:1: ")
    assert cause in error
    told = world.run("add", "./kit", "--kind", "plugin", "--host", "claude").err
    assert ("refuses its manifest" in told) != is_mended


def test_validate_warns_of_a_file_that_a_plugin_names_and_lacks(world):
    world.run("new", "plugin", "kit")
    server = {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/server.js", "${CLAUDE_PLUGIN_ROOT}/skills"]}
    write(world.project / "kit", {".mcp.json": json.dumps({"mcpServers": {"s": server}})})
    (warning,) = world.run("validate", "kit", "--json").json["warnings"]
    assert warning.endswith("names server.js, which does not exist")


def test_publish_warns_of_a_plugins_broken_part(world):
    world.run("new", "plugin", "kit")
    write(world.project / "kit", {"hooks/hooks.json": "{bad"})
    assert "hooks/hooks.json:1: " in world.run("publish", "kit", "oci://x.invalid/kit:1", "--dry-run").err


@pytest.mark.parametrize(("event", "is_named"), [("PreTooluse", True), ("PreToolUse", False)])
def test_validate_warns_of_an_event_in_a_letter_case_that_claude_ignores(world, event, is_named):
    world.run("new", "plugin", "kit")
    write(world.project / "kit", {"hooks/hooks.json": hooks_file(**{event: "true"})})
    assert (f"kit/hooks/hooks.json:1: write `{event}` as" in world.run("validate", "kit").err) == is_named


def test_validate_warns_of_a_hooks_file_that_claude_refuses(world):
    world.run("new", "plugin", "kit")
    write(world.project / "kit", {"hooks/hooks.json": '{"Stop": [{"hooks": [{"command": "true"}]}]}'})
    assert 'hooks/hooks.json:1: put the events inside "hooks"' in world.run("validate", "kit").err


@pytest.mark.parametrize(("start", "is_named"), [("", True), ("sh ", False)])
def test_validate_warns_of_a_hooks_program_that_is_not_executable(world, start, is_named):
    world.run("new", "plugin", "kit")
    hooks = hooks_file(Stop=start + '"${CLAUDE_PLUGIN_ROOT}/stop.sh"')
    write(world.project / "kit", {"hooks/hooks.json": hooks, "stop.sh": "true"})
    assert (
        "hooks/hooks.json:1: a hook runs stop.sh, which is not executable" in world.run("validate", "kit").err
    ) == is_named


@pytest.mark.parametrize(
    ("path", "text", "told"),
    [
        ("agents/a.md", "---\nname: a\ntools: [Read\n---\nReview.", "not valid YAML"),
        ("agents/a.md", "Review.", "no front matter"),
        ("commands/c.md", "---\ndescription: Never closed.\nGo.", "no front matter"),
        ("commands/c.md", "Go.", None),
    ],
)
def test_validate_warns_of_broken_front_matter_in_a_plugins_commands_and_subagents(world, path, text, told):
    world.run("new", "plugin", "kit")
    write(world.project / "kit", {path: text})
    warnings = world.run("validate", "kit", "--json").json["warnings"]
    assert [one.startswith(f"kit/{path}:") and told in one for one in warnings] == ([True] if told else [])
