"""Files that teammates need, and that an ignore rule keeps out of a commit."""

from pathlib import Path

import pytest

from support.world import skill, skills, write


@pytest.mark.parametrize(
    ("files", "missed"),
    [
        ({".gitignore": "*.lock"}, "capstore.lock"),
        ({".gitignore": "/.claude/skills", ".claude/skills": Path("../.agents/skills")}, ".claude/skills"),
    ],
)
def test_it_is_named_until_git_has_it(world, files, missed):
    world.commit(world.project, files | {".agents/skills/README.md": "Ours."})
    line = f"git add --force {missed}"
    assert f"`{line}`" in world.run("add", world.repository("source", skills("a")), "--host", "claude").err
    assert f"`{line}`" in world.run("status").out
    world.git(world.project, *line.split()[1:])
    assert "git ignores" not in world.run("status").out


def test_an_ignored_patch_is_named(world):
    world.commit(world.project, {".gitignore": "*.patch"})
    world.run("add", world.repository("source", skills("a")), "--host", "claude")
    write(world.project, {"capstore-patches/a.patch": "--- /dev/null\n+++ b/more.md\n@@ -0,0 +1 @@\n+More.\n"})
    world.run("sync")
    assert "git ignores capstore-patches/a.patch" in world.run("status").out


def test_a_project_that_is_kept_out_of_git_whole_gets_no_warning(world):
    world.commit(world.project, {".gitignore": "capstore.*"})
    assert "git ignores" not in world.run("add", world.repository("source", skills("a")), "--host", "claude").err


@pytest.mark.parametrize(("typed", "place"), [("./own/a", "own/a"), ("./own/style.md", "own/style.md")])
def test_a_folder_of_the_project_that_git_ignores_is_named_unless_it_is_personal(world, typed, place):
    world.run("add", world.repository("source", skills("b")), "--host", "claude")
    world.commit(world.project, {".gitignore": "own/\n"})
    write(world.project, {"own/a/SKILL.md": skill("a"), "own/style.md": "Be brief.", "own/c/SKILL.md": skill("c")})
    assert "git ignores" not in world.run("add", "./own/c", "--local").err
    assert f"git ignores {place}, without which" in world.run("add", typed).err
    assert f"git ignores {place}, without which" in world.run("status").out
    world.git(world.project, "add", "--force", place)
    assert "git ignores" not in world.run("status").out
