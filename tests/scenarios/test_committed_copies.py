"""A committed folder is the repository's own, even where capstore once had a copy with the same bytes."""

import pytest

from support.team import changed_in_git
from support.world import contents, skill, skills, write

MINE = {".claude/skills/mine/SKILL.md": skill("mine")}
pytestmark = pytest.mark.parametrize("mode", ["vendor", "copy"])


@pytest.fixture
def source(world):
    return world.repository("source", skills("mine", "other"))


@pytest.fixture
def back_on_main(world, mode):
    """The skill was imported on another branch."""
    world.commit(world.project, MINE)
    world.git(world.project, "checkout", "-qb", "trial")
    write(world.project, {"capstore.toml": f'link-mode = "{mode}"\n'})
    world.run("import", "--trust")
    world.commit(world.project)
    world.git(world.project, "checkout", "-q", "main")


def test_an_add_on_a_branch_from_before_the_import_deletes_nothing(world, source, back_on_main):
    said = world.run("add", source, "--only", "other", "--host", "claude").err
    assert ".claude/skills/mine stays as the repository's own" in said
    assert world.read(".claude/skills/mine/SKILL.md") == skill("mine")
    world.run("status")


def test_such_a_branch_can_be_imported_and_rolled_back(world, back_on_main):
    world.run("import", "--trust")
    assert world.read("capabilities/mine/SKILL.md") == world.read(".claude/skills/mine/SKILL.md") == skill("mine")
    world.run("rollback", "--to", "0")
    assert world.read(".claude/skills/mine/SKILL.md") == skill("mine")


def test_a_skill_that_a_teammate_takes_out_and_commits_survives_the_sync(world, source, mode):
    world.commit(world.project, {"capstore.toml": f'link-mode = "{mode}"\n'})
    world.run("add", source, "--all", "--host", "claude")
    teammate = world.teammate()
    teammate.run("sync")
    world.run("remove", "mine")
    world.commit(world.project, MINE)
    teammate.git(teammate.project, "pull", "-q")
    teammate.run("sync")
    assert changed_in_git(teammate) == []
    assert teammate.read(".claude/skills/mine/SKILL.md") == skill("mine")


@pytest.mark.parametrize("text", [skill("mine"), skill("mine", "The team's own.")])
def test_removing_a_personal_skill_leaves_the_one_that_the_team_has_committed(world, source, mode, text):
    world.commit(world.project, {"capstore.toml": f'link-mode = "{mode}"\nhosts = ["claude"]\n'})
    world.run("add", "--local", source, "--only", "mine")
    write(world.project, {".claude/skills/mine/SKILL.md": text})
    world.git(world.project, "add", "--force", ".claude/skills/mine")
    world.commit(world.project)
    world.run("remove", "--local", "mine")
    assert world.read(".claude/skills/mine/SKILL.md") == text


def test_the_rollback_of_an_import_still_gives_the_committed_folder_back(world, mode):
    world.commit(world.project, MINE | {"capstore.toml": f'link-mode = "{mode}"\n'})
    before = contents(world.project)
    world.run("import", "--trust")
    world.run("rollback")
    assert contents(world.project) == before
