"""Hosts' files and folders that the user moves after capstore has written there, leaving a link."""

import json
import os

import pytest

from support.world import skills, write


def move_to_dotfiles(world, path):
    new = write(world.home / "dotfiles/deep/down", {}) / path.name
    path.rename(new)
    path.symlink_to(new)


@pytest.mark.parametrize("scope", [[], ["--global"]], ids=["project", "global"])
@pytest.mark.parametrize("inner", ["", "skills", "settings"])
def test_links_and_entries_follow_a_move(world, scope, inner):
    world.run("add", world.repository("source", skills("a", "b")), "--all", "--host", "claude", *scope)
    top = (world.home if scope else world.project) / ".claude"
    (settings,) = top.glob("settings*.json")
    moved, granted = {"": top, "skills": top / "skills", "settings": settings}[inner], settings.read_text()
    move_to_dotfiles(world, moved)
    world.run("remove", "b", *scope)
    world.run("status", *scope)
    assert [path.parent.name for path in top.glob("skills/*/SKILL.md")] == os.listdir(top / "skills") == ["a"]
    assert settings.read_text() == granted
    world.run("rollback", "--to", "0", *scope)
    assert moved.is_symlink()
    assert moved.exists()
    assert not list(top.glob("skills/*"))
    assert json.loads(settings.read_text() if settings.exists() else "{}") == {}


@pytest.mark.parametrize("scope", [[], ["--global"]], ids=["project", "global"])
def test_copies_follow_a_move(world, scope):
    world.run("add", world.repository("source", skills("a", "b")), "--all", "--host", "kiro", *scope)
    top = (world.home if scope else world.project) / ".kiro"
    move_to_dotfiles(world, top)
    world.run("remove", "b", *scope)
    world.run("status", *scope)
    assert os.listdir(top / "skills") == ["a"]


def test_rollback_returns_a_displaced_entry_through_a_new_link(world):
    mine = json.dumps({"mcpServers": {"mine": {"command": "cat"}}})
    write(world.project, {".mcp.json": mine})
    world.run("import", "--no-health")
    move_to_dotfiles(world, world.project / ".mcp.json")
    world.run("rollback")
    assert (world.project / ".mcp.json").is_symlink()
    assert world.read(".mcp.json") == mine


def test_the_links_of_another_checkout_are_not_taken_for_moved_ones(world):
    source = world.repository("source", skills("a"))
    world.run("add", source, "--host", "claude")
    first, world.project = world.project, write(world.top / "second", {})
    world.run("add", source, "--host", "claude")
    target = os.readlink(first / ".claude/skills/a")
    (world.project / ".claude").rename(world.top / "old")
    (world.project / ".claude").symlink_to(first / ".claude")
    world.run("sync", code=3, error="in-the-way")
    assert os.readlink(first / ".claude/skills/a") == target
