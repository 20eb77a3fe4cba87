"""`import` changes neither what a repository shares nor what it publishes."""

import json
import shutil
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


@pytest.mark.parametrize("rule", ["capabilities/", "capabilities/*", "/*/\n!/.claude/", "/*\n!/.claude/"])
def test_a_committed_skill_stays_if_git_ignores_its_new_place(world, rule):
    world.commit(world.project, OWN | {".gitignore": f"{rule}\n"})
    assert "git would no longer have it" in left_by_import(world, ".claude/skills/own")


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


@pytest.mark.parametrize("is_in_git", [True, False])
def test_the_files_that_name_the_folder_of_moved_skills_are_named(world, is_in_git):
    files = {
        "NOTES.md": "See .claude/skills.",
        ".claude/rules/style.md": "---\npaths: .claude/skills/**\n---\nBe brief.",
        ".claude/skills/own/SKILL.md": skill("own", "Run .claude/skills/own/go."),
    }
    write(world.project, files)
    if is_in_git:
        world.commit(world.project)
    said = world.run("import", "--trust").err
    assert ".claude/skills is named in 2 files of yours, such as .claude/rules/style.md, NOTES.md;" in said
    assert "is named in" not in world.run("import").err


@pytest.mark.parametrize(
    ("text", "is_named"),
    [
        ("Glob `.claude/skills/*/SKILL.md`.", True),
        ("grep -ri topic .claude/skills/", True),
        ("find .claude/skills -name SKILL.md", True),
        ("You will find it in .claude/skills/own.", False),
        ("ls .claude/skills/*/SKILL.md", False),
    ],
)
def test_a_skill_that_searches_among_the_links_is_named(world, text, is_named):
    write(world.project, {".claude/skills/own/SKILL.md": skill("own", text)})
    assert ("told to search .claude/skills by 1 skill, such as `own`" in world.run("import").err) == is_named


def test_a_mention_of_a_linked_folder_counts_too(world):
    files = {".agents/skills/own/SKILL.md": skill("own"), ".claude/skills": Path("../.agents/skills")}
    world.commit(world.project, files | {"ci.sh": "sh .claude/skills/own/go"})
    assert ".claude/skills is named in 1 file of yours, such as ci.sh;" in world.run("import", "--trust").err


def test_a_host_that_overlooks_that_a_skill_is_for_its_user_alone_is_named(world):
    for_claude = "---\nname: {}\ndescription: Careful.\ndisable-model-invocation: true\n---\nGo.\n"
    for_codex = "policy:\n  allow_implicit_invocation: false\n"
    files = {f".claude/skills/{name}/SKILL.md": for_claude.format(name) for name in ("wipe", "both")}
    files |= {
        ".claude/skills/both/agents/openai.yaml": for_codex,
        ".agents/skills/deploy/agents/openai.yaml": for_codex,
    }
    write(world.project, OWN | files | {".agents/skills/deploy/SKILL.md": skill("deploy")})
    said = world.run("import").err
    assert "codex may offer the model what only you are meant to start: `wipe`;" in said
    assert "claude may offer the model what only you are meant to start: `deploy`;" in said


def test_a_link_that_only_the_importer_has_costs_the_team_no_host(world):
    world.commit(world.project, {".agents/skills/own/SKILL.md": skill("own"), ".gitignore": ".claude/skills\n"})
    write(world.project, {".claude/skills": Path("../.agents/skills")})
    world.run("import", "--trust")
    teammate = world.teammate()
    teammate.run("sync")
    assert teammate.read(".agents/skills/own/SKILL.md") == teammate.read(".claude/skills/own/SKILL.md") == skill("own")


@pytest.mark.parametrize(("folder", "is_named"), [(".agents", True), (".claude", False)])
def test_the_prefix_that_codex_takes_from_the_repositorys_plugin_is_said_to_go(world, folder, is_named):
    write(world.project, {PLUGIN: '{"name": "kit"}', f"{folder}/skills/own/SKILL.md": skill("own")})
    assert ("codex no longer puts `kit:` before" in world.run("import").err) == is_named


@pytest.mark.parametrize("scope", [(), ("--global",)])
@pytest.mark.parametrize("flags", [(), ("--backup",)])
def test_a_rollback_does_not_return_to_an_import_without_its_folders(world, scope, flags):
    top = write(world.home if scope else world.project, OWN)
    world.run("import", *scope)
    world.run("rollback", *scope)
    refused = world.run("rollback", "--to", "1", *scope, *flags, code=3, error="in-the-way").err
    assert "does not redo an import" in refused
    assert not (top / ".claude/skills/own").is_symlink()
    world.run("import", *scope)
    world.run("rollback", "--to", "1", *scope)
    world.run("sync", *scope)


def test_a_rollback_names_an_imported_folder_that_has_been_deleted(world):
    write(world.project, OWN)
    world.run("import")
    world.run("remove", "own")
    shutil.rmtree(world.project / "capabilities")
    assert "names capabilities/own again, which is gone" in world.run("rollback").err
    assert world.seen() == {"own": skill("own")}


@pytest.mark.parametrize(
    ("path", "is_named"),
    [
        (".codex/skills/own/SKILL.md", True),
        (".agents/skills/own/SKILL.md", False),
        ("../other/.codex/skills/own/SKILL.md", False),
    ],
)
def test_a_path_by_which_codex_no_longer_turns_a_skill_off_is_named(world, path, is_named):
    write(world.project, {".codex/skills/own/SKILL.md": skill("own")})
    write(world.home, {".codex/config.toml": f'[[skills.config]]\npath = "{world.project}/{path}"\nenabled = false\n'})
    assert ("so codex loads `own` again" in world.run("import").err) == is_named
    assert ('write `name = "own"`' in world.run("status").out) == is_named
