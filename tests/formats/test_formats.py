"""What a release stored opens, whole, in every later one.

Each archive here holds a project, its store and a cache as `record` left them. They are never made again: a new
format gets a new archive, with `python tests/formats/test_formats.py FILE` and `tests` on PYTHONPATH.
"""

import subprocess
import sys
from pathlib import Path

import pytest

from capstore.store import disk
from support.catalogs import FIXTURES, entry, merged
from support.mcp import session
from support.world import World, skill, skills, write

STORE = ".capstore/store"


def record(archive):
    world = World("/tmp/capstore-formats")
    world.env["CAPSTORE_HOME"] = str(world.project / STORE)
    world.pose_as_github()
    write(world.project, {".mcp.json": "// Mine.\n{}\n", ".claude/skills/a/SKILL.md": "mine"})
    world.repository("acme/skills", skills("a") | {"b/skill.md": "No front matter."})
    world.repository("acme/catalog", merged(entry("app", dependencies={"lib": "^1"}), entry("lib")))
    world.repository("acme/probe", {path.name: path.read_text() for path in (FIXTURES / "probe").glob("*.*")})
    world.run("add", "acme/skills", "--all", "--host", "claude,cursor", "--backup")
    world.run("catalog", "add", "team", "acme/catalog")
    world.run("add", "app", "--profile", "other")
    world.run("add", "acme/probe")
    world.run("cache", "push", world.top / "cache")
    neutral = ["--owner=0", "--group=0", "--numeric-owner", "--exclude=mirrors/*", "--exclude=bytecode"]
    subprocess.run(["tar", "-czf", archive, *neutral, "-C", world.top, "project", "cache"], check=True)
    disk.remove(str(world.top))


@pytest.mark.parametrize("archive", sorted(Path(__file__).parent.glob("*.tar.gz")), ids=lambda path: path.name)
def test_it_still_opens(world, archive):
    subprocess.run(["tar", "-xzf", archive, "-C", world.top], check=True)
    clone = World(world.top / "clone")
    write(clone.project, {name: world.read(name) for name in ("capstore.toml", "capstore.lock")})
    clone.run("sync", "--frozen", "--offline", "--trust", "--cache", world.top / "cache")
    assert list(clone.listed()) == ["a", "b", "probe"]

    world.env["CAPSTORE_HOME"] = str(world.project / STORE)
    for command in ("verify", "status", "generations", "sync --frozen --offline", "gc", "doctor"):
        world.run(*command.split())
    assert world.seen()["a"] == skill("a")
    with session(world, "mcp-run", "probe") as server:
        assert server.call("echo", "hi") == "hi"
    world.run("switch", "other", "--offline")
    assert list(world.seen(".cursor/skills")) == ["app", "lib"]
    world.run("rollback", "--to", "0")
    assert (world.seen(), world.read(".mcp.json")) == ({"a": "mine"}, "// Mine.\n{}\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
