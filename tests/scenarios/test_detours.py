"""However a checkout gets to its lock, it ends as a fresh clone does, and git sees no change on the way."""

import os
import shutil

import pytest

from support.catalogs import FIXTURES
from support.team import changed_in_git, teammate_with_mirrors
from support.world import contents, skill, write

DETOURS = {
    "skipping first": ["sync --skip-untrusted", "sync --trust"],
    "granting after a skip": ["sync --skip-untrusted", "trust grant", "sync"],
    "revoking": ["sync --trust", "trust revoke --all", "sync --skip-untrusted", "sync --trust"],
    "another profile first": ["sync --profile plain", "sync --trust", "switch default"],
    "trusting with another profile": ["sync --profile plain --trust", "sync", "switch default --trust"],
    "doing without": ["sync --trust", "remove --local NAME", "add --local NAME"],
}


def add(world, mirrors, kind):
    """Add one capability of that kind, and return its name."""
    hosts = ("--host", "claude,codex,gemini", "--no-health")
    if kind == "package":
        mirrors.wheel("first", "1.0")
        world.run("add", "pypi:first", *hosts)
        return "first"
    if kind == "skill with packages":
        mirrors.wheel("first", "1.0")
        world.run("add", world.repository("doc", {"SKILL.md": skill("doc")}), "--with", "pypi:first", *hosts)
        return "doc"
    world.commit(shutil.copytree(FIXTURES / kind, world.top / kind))
    world.run("add", f"file://{world.top}/{kind}", "--all", *hosts)
    return kind


def installed(world):
    files = {path: file for path, file in contents(world.project).items() if not path.startswith("capstore.local.")}
    return files, os.path.basename(os.path.realpath(world.project / ".capstore/current"))


@pytest.mark.parametrize("kind", ["shout", "kit", "guard", "probe", "tabs", "package", "skill with packages"])
def test_a_detour_ends_where_a_fresh_clone_does(world, mirrors, kind):
    world.commit(world.project)
    name = add(world, mirrors, kind)
    world.run("add", world.repository("other", {"SKILL.md": skill("other")}), "--profile", "plain")
    fresh = teammate_with_mirrors(world, mirrors, "fresh")
    fresh.run("sync", "--trust", "--no-health")
    for number, (detour, commands) in enumerate(DETOURS.items()):
        used = teammate_with_mirrors(world, mirrors, f"used{number}")
        for command in commands:
            words = command.replace("NAME", name).split()
            used.run(*words, *(() if words[0] == "trust" else ("--no-health",)))
            assert changed_in_git(used) == [], f"{detour}: {command}"
        assert installed(used) == installed(fresh), detour


def test_one_profile_alone_keeps_the_committed_name_of_a_server_that_clashes_in_another(world, mirrors):
    world.commit(world.project)
    world.run("add", world.repository("plain", {"SKILL.md": skill("plain")}), "--host", "codex")
    for name in ("kit", "probe"):
        world.commit(shutil.copytree(FIXTURES / name, world.top / name))
        world.run("add", f"file://{world.top}/{name}", "--all", "--profile", "full", "--no-health")
    assert "[mcp_servers.kit-probe]" in world.read(".codex/config.toml")
    used = world.teammate()
    used.run("sync", "--profile", "default", "--trust")
    assert changed_in_git(used) == []


def test_a_link_of_ours_that_a_pull_puts_over_a_vendored_copy_is_no_edit(world):
    manifest = 'hosts = ["claude"]\nlink-mode = "vendor"\n'
    world.commit(world.project, {"capstore.toml": manifest})
    world.commit(shutil.copytree(FIXTURES / "explain", world.top / "explain"))
    world.run("add", f"file://{world.top}/explain")
    used = world.teammate()
    used.run("sync")
    write(world.project, {"capstore.toml": world.read("capstore.toml").replace('"vendor"', '"link"')})
    world.run("sync")
    world.commit(world.project)
    used.git(used.project, "pull", "-q")
    assert (used.project / ".claude/commands/explain.md").is_symlink()
    used.run("sync")
    assert contents(used.project) == contents(world.project)
