"""Rules: found in any host's dialect, and given to each host in its own."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from support.world import contents, skills, write

EVERY_HOST = "claude,codex,gemini,opencode,copilot,continue,cursor"
STANDARDS = {
    "rules/style.md": "Use plain words.\n",
    "rules/README.md": "About these rules.\n",
    ".claude/rules/api/errors.md": '---\npaths: ["src/api/**"]\n---\nReturn typed errors.\n',
    ".cursor/rules/react.mdc": "---\nglobs: *.tsx,src/**/*.{js,jsx}\nalwaysApply: false\n---\nHooks.\n",
    ".cursor/rules/style.mdc": "---\nalwaysApply: true\n---\nUse plain words.\n",
    ".github/instructions/sql.instructions.md": '---\napplyTo: "**/*.sql"\n---\nName each column.\n',
    "AGENTS.md": "Run the tests. See @docs/testing.md, and tag @alice.\n",
    "CLAUDE.md": "@AGENTS.md\n",
    "docs/testing.md": "Tests use real parts.\n",
}


def instructions_of_codex(world):
    return tomllib.loads(world.read(".codex/config.toml"))["developer_instructions"]


def test_every_rule_of_a_repository_reaches_every_host_once(world):
    world.git(world.project, "init", "-q")
    source = world.repository("standards", STANDARDS)
    said = world.run("add", source, "--kind", "rule", "--all", "--host", EVERY_HOST).err
    assert list(world.listed()) == ["api-errors", "react", "sql", "standards-agents", "style"]
    gap = (
        "codex, gemini, opencode, continue cannot scope a rule to paths, so it is always sent, with its paths in words"
    )
    assert f"{gap}: `api-errors`, `react`, `sql`" in said
    assert world.run("info", "react", "--json").json["gaps"] == [f"{gap}: `react`"]

    assert world.read(".claude/rules/capstore-react.md") == '---\npaths: ["*.tsx", "src/**/*.{js,jsx}"]\n---\nHooks.\n'
    assert not (world.project / ".claude/rules/capstore-react.md").is_symlink()
    assert "globs: **/*.sql\nalwaysApply: false" in world.read(".cursor/rules/capstore-sql.mdc")
    assert "alwaysApply: true" in world.read(".cursor/rules/capstore-style.mdc")
    assert not (world.project / ".github/instructions").exists(), "Copilot reads Claude's"
    assert "only to files that match `src/api/**`" in world.read(".continue/rules/capstore-api-errors.md")
    (joined,) = json.loads(world.read(".opencode/opencode.json"))["instructions"]
    assert json.loads(world.read(".gemini/settings.json")) == {"context": {"fileName": ["GEMINI.md", joined]}}
    for text in (world.read(joined), instructions_of_codex(world)):
        assert [text.count(words) for words in ("plain words", "real parts", "`@alice`", "About")] == [1, 1, 1, 0]

    world.run("status")
    teammate = world.teammate()
    teammate.run("sync", "--frozen")
    assert contents(teammate.project) == contents(world.project)
    world.run("rollback")
    assert contents(world.project) == {}


def test_copilot_alone_gets_its_own_dialect(world):
    world.run("add", world.repository("standards", STANDARDS), "--kind", "rule", "--only", "style", "--host", "copilot")
    assert world.read(".github/instructions/capstore-style.instructions.md").startswith('---\napplyTo: "**"\n')


def test_the_users_own_settings_stay_and_come_back_as_they_were(world):
    theirs = {
        ".codex/config.toml": 'developer_instructions = "Be brief."  # Mine.\n',
        ".gemini/settings.json": '{"context": {"fileName": "AGENTS.md"}}',
    }
    write(world.project, theirs)
    world.run("add", write(world.top / "one", {"style.md": "Use plain words."}) / "style.md", "--host", "codex,gemini")
    assert instructions_of_codex(world).startswith("Be brief.\n\n")
    assert json.loads(world.read(".gemini/settings.json"))["context"]["fileName"][:-1] == ["AGENTS.md"]
    world.run("remove", "style")
    assert {name: world.read(name) for name in theirs} == theirs


def test_settings_of_the_users_home_that_a_project_would_hide(world):
    write(world.home, {".codex/config.toml": 'developer_instructions = "Mine."'})
    write(world.home, {".gemini/settings.json": '{"context": {"fileName": ["NOTES.md"]}}'})
    source = world.repository("standards", STANDARDS)
    said = world.run("add", f"{source}#main", "--kind", "rule", "--only", "style", "--host", "codex,gemini").err
    assert "in place of your own `developer_instructions`" in said
    assert json.loads(world.read(".gemini/settings.json"))["context"]["fileName"][0] == "NOTES.md"


def test_a_teammate_is_told_of_their_files_that_the_projects_list_lacks(world):
    world.run("add", world.repository("standards", STANDARDS), "--kind", "rule", "--only", "style", "--host", "gemini")
    teammate = world.teammate()
    write(teammate.home, {".gemini/settings.json": '{"context": {"fileName": ["AGENTS.md", "GEMINI.md"]}}'})
    assert "gemini will not read your AGENTS.md, since" in teammate.run("sync").err
    assert "will not read your AGENTS.md, since" in teammate.run("status").out
    settings = teammate.read(".gemini/settings.json").replace('"GEMINI.md"', '"GEMINI.md", "AGENTS.md"')
    write(teammate.project, {".gemini/settings.json": settings})
    assert "will not read" not in teammate.run("status").out


def test_a_clone_replaces_committed_rules_that_are_behind_but_not_edited_ones(world):
    source = world.repository("standards", STANDARDS)
    world.run("add", source, "--kind", "rule", "--only", "style", "--host", "codex")
    behind = world.read(".codex/config.toml")
    world.run("add", source, "--kind", "rule", "--only", "sql")
    write(world.project, {".codex/config.toml": behind})
    teammate = world.teammate()
    teammate.run("sync", "--frozen")
    assert "Name each column." in instructions_of_codex(teammate)
    write(teammate.project, {".codex/config.toml": teammate.read(".codex/config.toml").replace("plain", "fine")})
    teammate.run("remove", "sql", code=3, error="in-the-way")


def test_only_a_rules_own_files_move_its_pin(world):
    source = world.repository("standards", STANDARDS)
    world.run("add", source, "--kind", "rule", "--only", "AGENTS.md", "--host", "claude")
    world.repository("standards", {"rules/style.md": "Other."})
    assert not world.run("update", "--json").json["changed"]
    world.repository("standards", {"docs/testing.md": "Tests are quick."})
    world.run("update")
    assert "Tests are quick." in world.read(".claude/rules/capstore-standards-agents.md")
    world.repository("standards", {"AGENTS.md": None})
    assert "AGENTS.md" in world.run("update", code=2, error="nothing-there").err


@pytest.mark.parametrize(
    "files",
    [
        {"rules/a.md": b"\xef\xbb\xbf---\r\npaths: src/**, lib/**\r\n---\r\nText.\r\n"},
        {"Rules/A.MD": "\n\n---\nPaths:\n  - src/**\n  - lib/**\n---\n\nText.\n\n"},
        {"rules/a.mdc": "---\nglobs: [src/**, lib/**]\n---\nText."},
        {"a.md": "---\napplyTo: 'src/**,lib/**'\n---\nText.", "README.md": "About."},
        {"rules/a.md": Path("../text/a.md"), "text/a.md": "---\npaths: [src/**, lib/**]\n---\nText."},
    ],
)
def test_a_rule_as_people_save_it(world, files):
    world.run("add", world.repository("standards", files), "--kind", "rule", "--all", "--host", "claude")
    assert list(world.listed()) == ["a"]
    assert world.read(".claude/rules/capstore-a.md") == '---\npaths: ["src/**", "lib/**"]\n---\nText.\n'


def test_a_source_without_rules_is_refused(world):
    source = world.repository("empty", {"README.md": "Nothing."})
    assert "there is no rule" in world.run("add", source, "--kind", "rule", "--all", code=2, error="bad-input").err


def test_what_would_not_work_as_its_author_meant_is_said(world):
    source = world.repository("standards", {"rules/a.md": "See [more](../more.md).", "more.md": "More."})
    assert "will not find: more.md" in world.run("add", source, "--kind", "rule", "--host", "codex").err
    write(world.project, {"AGENTS.md": "Ours."})
    assert "reads AGENTS.md itself will get it twice" in world.run("add", "./AGENTS.md").err


def test_a_declared_rule_without_text_is_refused(world):
    source = world.repository("empty", {"capability.yaml": "kind: rule\n", "rule.md": ""})
    assert "has no text in rule.md" in world.run("add", source, code=2, error="bad-input").err


def test_the_kind_chooses_between_a_rule_and_a_skill_of_one_name(world):
    source = world.repository("source", skills("style", "other") | {"rules/style.mdc": "Be brief."})
    world.run("add", source, "--kind", "rule", "--only", "style", "--host", "claude")
    assert world.listed()["style"]["kind"] == "rule"
    assert "other" in world.run("add", source, "--kind", "rule", "--only", "other", code=2, error="bad-input").err


@pytest.mark.parametrize(
    ("path", "text", "sort"),
    [
        ("agents/critic.md", "Find faults.", "subagent"),
        ("critic.md", "---\nname: critic\ntools: Read\n---\nFind faults.", "subagent"),
        ("ship.md", "---\nargument-hint: TAG\n---\nShip it.", "command"),
        (".agents/rules/style.md", "Be brief.", None),
    ],
)
def test_a_file_that_is_no_rule_is_not_made_one_in_silence(world, path, text, sort):
    write(world.project, {path: text})
    told = world.run("add", f"./{path}", "--host", "claude").err
    assert re.findall(r"looks like a (\w+)", told) == ([sort] if sort else [])
