"""`link-mode = "vendor"`: plain files that work for people and agents without capstore."""

import json
import os

import pytest

from capstore.profiles.transaction.copies import digest_at
from support.catalogs import FIXTURES
from support.team import EVERY_HOST, changed_in_git, shell, skills_at
from support.world import contents, skill, skills, write


@pytest.fixture
def source(world):
    source = world.repository("source", skills("a", "b", "c"))
    world.commit(world.project, {"capstore.toml": 'link-mode = "vendor"\n'})
    world.run("add", source, "--only", "a,b", "--host", EVERY_HOST)
    return source


def test_a_bare_clone_has_it_all_and_needs_no_farm(world, source):
    uses_root = skill("part", "Read ${CLAUDE_PLUGIN_ROOT}/notes.md")
    plugin = {".claude-plugin/plugin.json": '{"name": "p"}', "skills/part/SKILL.md": uses_root, "notes.md": "Notes."}
    plugin["agents/critic.md"] = "---\nname: critic\ndescription: Finds faults.\n---\nLook.\n"
    world.run("add", FIXTURES / "explain", FIXTURES / "tabs", world.repository("p", plugin), "--all")
    clone = world.teammate()
    files = contents(clone.project)
    assert not [path for path in clone.project.rglob("*") if path.is_symlink()]
    assert ".capstore" not in str(files)
    assert {".claude/commands/explain.md", ".gemini/agents/critic.md", ".claude/rules/capstore-tabs.md"} <= files.keys()
    (part,) = {clone.read(path) for path in files if path.endswith("part/SKILL.md") and ".agents/skills" in path}
    assert clone.read(part.split()[-1]) == "Notes."
    assert "with tabs" in clone.read(json.loads(clone.read(".gemini/settings.json"))["context"]["fileName"][-1])
    clone.run("sync", "--frozen", "--trust")
    assert changed_in_git(clone) == []


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({".claude/skills/a/SKILL.md": "Edited."}, "a differs"),
        ({".claude/skills/a/more.md": "More."}, "a differs"),
        ({".claude/skills/a": None}, "a is missing"),
        ({".agents/capstore/vendored.txt": None}, "does not list them"),
    ],
)
def test_a_frozen_sync_fails_when_they_differ_from_the_lock(world, source, files, cause):
    write(world.project, files)
    for someone in (world, world.teammate()):
        before = contents(someone.project)
        said = someone.run("sync", "--frozen", code=1, error="stale-vendor").err
        assert cause in said
        assert ("--backup" in said) == (cause != "a is missing")
        assert contents(someone.project) == before


def test_a_clone_that_never_synced_can_update_and_remove_them(world, source):
    clone = world.teammate()
    world.repository("source", skills("a", body="Newer."))
    write(clone.project, {"capstore.toml": clone.read("capstore.toml").rpartition("b = ")[0]})
    clone.run("lock", "--trust")
    assert "b is no longer in the lock" in clone.run("sync", "--frozen", code=1, error="stale-vendor").err
    clone.run("update", "--trust")
    assert clone.seen() == {"a": skill("a", "Newer.")}
    clone.commit(clone.project)
    world.commit(world.project)
    shell(world, f"git pull -q --no-rebase --no-edit {clone.project}")
    world.run("sync", "--frozen")
    assert changed_in_git(world) == []


def test_a_profile_or_a_person_changes_none_of_them(world, source):
    world.run("add", source, "--only", "c", "-p", "other")
    world.run("add", FIXTURES / "tabs")
    world.commit(world.project)
    assert "hosts keep the vendored a, b, tabs" in world.run("switch", "other").err
    world.run("add", "--local", FIXTURES / "greeter")
    assert skills_at(world.project) == ["a", "b", "c", "greeter"]
    assert changed_in_git(world) == []
    world.run("gc", "--keep", "0")
    world.run("sync", "--frozen")


def test_leaving_the_mode_takes_them_out(world, source):
    write(world.project, {"capstore.toml": world.read("capstore.toml").replace("vendor", "link", 1)})
    world.run("sync")
    assert (world.project / ".claude/skills/a").is_symlink()
    assert not (world.project / ".agents/capstore").exists()


def test_an_ignore_file_that_hides_them_is_named(world, source):
    write(world.project, {".gitignore": ".claude/\n"})
    assert "git ignores" in world.run("add", source, "--only", "c").err


def test_a_work_trees_lines_that_hide_them_are_named_and_go_with_it(world):
    world.commit(world.project)
    source = world.repository("source", skills("a", "b"))
    write(world.project, {"capstore.toml": 'link-mode = "copy"\n'})
    world.run("add", source, "--only", "a", "--host", "claude")
    world.commit(world.project)
    shell(world, "git worktree add -q ../linked && cd ../linked && capstore sync")
    write(world.project, {"capstore.toml": world.read("capstore.toml").replace('"copy"', '"vendor"')})
    assert "such as .claude/skills/a/SKILL.md" in world.run("sync").err
    assert "`git add --force .claude/skills/a`" in world.run("status", code=1).out
    shell(world, "git add --force .claude/skills/a && capstore status && git reset -q")
    shell(world, "git worktree remove --force ../linked")
    assert "git ignores" not in world.run("sync").err
    assert "linked" not in world.read(".git/info/exclude")
    world.run("status")


def test_converted_line_ends_are_named(world, source):
    world.commit(world.project)
    shell(world, "git clone -q -c core.autocrlf=true . ../converted")
    assert "CRLF" in world.run("sync", "--frozen", cwd=world.top / "converted", code=1, error="stale-vendor").err


def test_a_clones_index_cannot_claim_the_users_files(world):
    write(world.home, {".claude.json": "{}"})
    world.commit(world.project, {"capstore.toml": 'hosts = ["claude"]\n', "capabilities/mine/SKILL.md": "Mine."})
    places = [str(world.home / ".claude.json"), ".git/hooks", "capabilities/mine", ".claude/skills/../../.git"]
    index = "".join(f"{digest_at(os.path.normpath(world.project / place))}  {place}\n" for place in places)
    write(world.project, {".agents/capstore/vendored.txt": index})
    world.run("sync")
    assert all(os.path.exists(os.path.normpath(world.project / place)) for place in places)


def test_a_personal_skill_changes_nothing_that_git_shows_for_gemini(world):
    world.commit(world.project, {"capstore.toml": 'link-mode = "vendor"\n', ".geminiignore": "secrets/\n"})
    source = world.repository("source", skills("a", "b"))
    world.run("add", source, "--only", "a", "--host", "claude,gemini")
    world.commit(world.project)
    world.run("add", source, "--only", "b", "--local")
    assert world.git(world.project, "status", "--porcelain") == ""
    assert "!/.agents/skills/*" in world.read(".geminiignore")


def test_a_merge_conflict_in_the_list_fails_the_check_until_a_sync(world, source):
    index = world.read(".agents/capstore/vendored.txt")
    write(world.project, {".agents/capstore/vendored.txt": f"<<<<<<< ours\n{index}=======\n>>>>>>> theirs\n"})
    assert "merge conflict" in world.run("sync", "--frozen", code=1, error="stale-vendor").err
    world.run("sync")
    assert world.read(".agents/capstore/vendored.txt") == index


def test_turning_off_a_vendored_plugins_hooks_keeps_nothing_from_the_user(world):
    world.commit(world.project, {"capstore.toml": 'link-mode = "vendor"\n'})
    world.run("add", FIXTURES / "kit", "--host", "claude,codex", "--no-health")
    assert "hosts keep" not in world.run("remove", "--local", "kit-hooks").err
    assert "hosts keep the vendored polish;" in world.run("remove", "--local", "polish").err


def test_status_says_which_edited_copies_git_would_overwrite(world):
    source = world.repository("source", skills("ours", "mine"))
    world.commit(world.project, {"capstore.toml": 'hosts = ["claude"]\nlink-mode = "vendor"\n'})
    world.run("add", source, "--only", "ours")
    world.run("add", source, "--only", "mine", "--local")
    write(world.project, {f".claude/skills/{name}/SKILL.md": "Edited." for name in ("ours", "mine")})
    said = world.run("status", code=1).out
    assert ".claude/skills/mine has been edited; git ignores it" in said
    assert ".claude/skills/ours has been edited\n" in said
