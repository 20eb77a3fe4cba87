"""Projects inside projects."""

import shutil

import pytest

from support.mcp import session
from support.team import PROBE, changed_in_git, shell, skills_at, tools_of
from support.world import skill, skills, write


@pytest.fixture
def source(world):
    source = world.repository("source", skills("a", "b", "c"))
    world.commit(world.project, {"own/SKILL.md": skill("own"), "top.txt": "At the top.", "apps/web/.keep": ""})
    shutil.copy(PROBE / "server.py", world.project)
    world.run("add", source, "--only", "a", "--host", "claude")
    world.run("add", "./own")
    world.run("add", "--mcp", "probe", "--", "python3", "server.py")
    return source


@pytest.fixture
def child(world, source):
    world.run("init", "--inherit", cwd=world.project / "apps/web")
    return world.project / "apps/web"


def test_a_child_has_its_parents_capabilities_and_hosts_without_new_approvals(world, source, child):
    world.run("add", source, "--only", "b", cwd=child)
    assert skills_at(child) == ["a", "b", "own"]
    assert skills_at(world.project) == ["a", "own"]
    assert "hosts" not in (child / "capstore.toml").read_text()
    assert "a@" not in (child / "capstore.lock").read_text()
    with session(world, "mcp-run", "probe", cwd=child) as server:
        assert server.call("read", "top.txt") == "At the top."
    clone = world.teammate()
    clone.run("sync", "--frozen", "--trust", cwd=clone.project / "apps/web")
    assert skills_at(clone.project / "apps/web") == ["a", "b", "own"]
    assert changed_in_git(clone) == []


def test_it_follows_its_parent_and_never_writes_it(world, source, child):
    world.run("add", source, "--only", "c")
    world.run("add", source, "--only", "b", "-p", "review")
    world.run("status", cwd=child, code=1)
    world.run("sync", "--frozen", cwd=child)
    assert skills_at(child) == ["a", "c", "own"]
    world.run("switch", "review", cwd=child)
    assert skills_at(child) == ["b"]
    parents = world.read("capstore.toml"), world.read("capstore.lock")
    world.run("rollback", "--to", "1", cwd=child)
    assert (world.read("capstore.toml"), world.read("capstore.lock")) == parents
    assert "inherited from" in world.run("update", "a", cwd=child, code=2, error="bad-input").err


def test_it_can_turn_one_off_but_not_its_parents_policy(world, source, child):
    assert "still finds the parent's a" in world.run("remove", "a", "probe", cwd=child).err
    assert skills_at(child) == ["own"]
    assert tools_of(world, "probe", cwd=child) == []
    write(world.project, {"capstore.toml": world.read("capstore.toml") + '[policy.deny]\ncapabilities = ["b"]\n'})
    world.run("add", source, "--only", "b", cwd=child, code=6, error="policy")


def test_a_stale_parent_is_named(world, source, child):
    write(
        world.project,
        {"capstore.toml": world.read("capstore.toml") + f'z = {{ git = "{source}", path = "skills/c" }}\n'},
    )
    assert "`capstore lock` in ../.." in world.run("sync", cwd=child, code=1, error="stale-lock").err


def test_so_is_one_whose_lock_has_more_than_its_manifest(world, source, child):
    write(world.project, {"capstore.toml": world.read("capstore.toml").replace("\na = ", "\n# a = ")})
    world.run("sync", "--frozen", cwd=child, code=1, error="stale-lock")


def test_the_parents_servers_start_inside_a_child_that_does_not_inherit(world, source):
    child = world.project / "apps/web"
    shell(world, f"capstore init --host claude && capstore add {source} --only b", cwd=child)
    with session(world, "mcp-run", "probe", cwd=child) as server:
        assert server.call("read", "top.txt") == "At the top."
    world.run("mcp-run", "absent", cwd=child, code=2, error="unknown-capability")


def test_a_clone_cannot_inherit_from_the_project_that_it_is_put_into(world, source):
    stranger = world.project / "vendor/stranger"
    world.commit(stranger, {"capstore.toml": "inherit = true\n"})
    world.run("sync", cwd=stranger, code=2, error="no-parent")


@pytest.mark.parametrize("command", ["list", "status", "sync"])
def test_a_project_above_the_work_tree_is_named(world, source, command):
    world.commit(world.project / "inner", {"file": "x"})
    assert "lies above this git work tree" in world.run(command, cwd=world.project / "inner").err


def test_a_first_command_in_the_home_folder_says_that_it_makes_a_project(world):
    home, source = world.env["HOME"], world.repository("own", skills("own"))
    assert "home folder" not in world.run("hosts", cwd=home).err
    assert "makes your home folder a project" in world.run("add", source, "--host", "claude", cwd=home).err
    assert "home folder" not in world.run("update", cwd=home).err
