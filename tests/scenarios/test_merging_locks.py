"""`lock`, after git has merged two branches' locks line by line."""

import re

import pytest

from support.world import skill, skills, write


def merge(world, branch, without="nothing"):
    """Merge, and keep both sides of the manifest."""
    world.git(world.project, "merge", branch, check=False)
    assert "<<<<<<<" in world.read("capstore.lock")
    lines = re.sub(rf"(?m)^([<=>]{{7}}|{without} = ).*\n", "", world.read("capstore.toml")).splitlines()
    write(world.project, {"capstore.toml": "\n".join(dict.fromkeys(lines)) + "\n"})


def on_branch(world, *checkout, commands):
    world.git(world.project, "checkout", *checkout)
    world.run("sync")
    for command in commands:
        world.run(*command)
    world.commit(world.project)


@pytest.mark.parametrize("is_added", [False, True])
def test_the_packages_of_a_pin_that_one_side_removed_are_no_obstacle(world, is_added):
    source = world.repository("source", skills("web"))
    write(world.project, {f"{name}.md": name for name in ("style", "tests", "tone")})
    world.run("add", "./style.md", "--host", "claude")
    world.run("add", "pypi:cowsay", "--as", "time")
    world.commit(world.project)
    on_branch(world, "-b", "side", commands=[("remove", "time"), ("add", "./tests.md"), ("add", source)])
    on_branch(world, "main", commands=[("add", "./tone.md")])
    world.repository("source", skills("web", body="Newer."))
    merge(world, "side", without="time")
    if is_added:
        world.git(world.project, "add", "capstore.lock")
    world.run("lock")
    world.run("sync", "--frozen")
    assert (sorted(world.listed()), world.seen()) == (["style", "tests", "tone", "web"], {"web": skill("web")})


def test_each_sides_update_is_kept_and_ours_wins_where_both_have_one(world):
    source = world.repository("source", skills("a", "b", "c", "d"))
    world.run("add", source, "--all", "--host", "claude")
    world.commit(world.project)
    world.repository("source", skills("a", "b", "c", "d", body="Theirs."))
    on_branch(world, "-b", "side", commands=[("update", "a", "c")])
    world.repository("source", skills("a", "b", "c", "d", body="Ours."))
    on_branch(world, "main", commands=[("update", "b", "c")])
    world.repository("source", skills("a", "b", "c", "d", body="Nobody's."))
    merge(world, "side")
    assert re.findall(r"`(\w+)` stays at", world.run("lock").err) == ["c"]
    world.run("sync", "--frozen")
    expected = {"a": skill("a", "Theirs."), "b": skill("b", "Ours."), "c": skill("c", "Ours."), "d": skill("d")}
    assert world.seen() == expected
