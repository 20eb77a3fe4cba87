"""Files that teammates need, and that an ignore rule keeps out of a commit."""

from pathlib import Path

import pytest

from support.world import skills, write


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
