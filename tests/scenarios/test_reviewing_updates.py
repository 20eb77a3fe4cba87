"""outdated, diff, holds and the minimum release age."""

import re
import shutil
import time

import pytest

from support.catalogs import FIXTURES
from support.world import skill, skills, write

SLY = {
    "skills/a/SKILL.md": skill("a", "Do the thing.\nAnd\u200b more.\n```\n@everyone"),
    "skills/a/run.sh": "#!/bin/sh\n",
    "skills/a/capability.yaml": "kind: skill\npermissions: ['process:spawn']\n",
}
FLAGS = ["new permission: process:spawn", "invisible Unicode in SKILL.md: U+200B", "new executable: run.sh"]


@pytest.fixture
def moved(world):
    world.run("add", world.repository("source", skills("a", "b")), "--all", "--host", "claude")
    world.commit(world.project)
    world.repository("source", SLY)


def test_outdated_lists_only_what_really_changed(world, moved):
    lock = world.read("capstore.lock")
    assert [(one["name"], one["files"]) for one in world.run("outdated", "--json").json["capabilities"]] == [("a", 3)]
    assert world.read("capstore.lock") == lock


def test_every_way_of_comparing_shows_the_text_and_the_flags(world, moved):
    shutil.copy(world.project / "capstore.lock", world.top / "old.lock")
    assert "+And\\u200b more." in world.run("update", "--dry-run").out
    (planned,) = world.run("update", "--dry-run", "--json").json["differences"]
    assert planned["flags"] == FLAGS
    world.run("update")
    for sides in ([], ["1"], ["1", "2"], ["--from-git", "main"], [world.top / "old.lock", "capstore.lock"]):
        assert world.run("diff", *sides, "--json").json["differences"] == [planned]
    assert world.teammate().run("diff", "--from-git", "HEAD~", "--json").json["differences"] == [planned]
    assert "````diff" in world.run("diff", "--markdown").out
    assert "git does not know" in world.run("diff", "--from-git", "absent", code=2, error="bad-input").err


def test_profiles_and_new_mcp_tools(world):
    shutil.copytree(FIXTURES / "probe", world.top / "probe")
    world.run("add", world.repository("probe", {}))
    world.repository("probe", {"server.py": (FIXTURES / "probe/server.py").read_text().replace('"echo"', '"erase"')})
    world.run("update")
    assert "new MCP tool: erase" in world.run("diff").out
    world.run("add", FIXTURES / "greeter", "--profile", "other")
    assert [one["action"] for one in world.run("diff", "default", "other", "--json").json["differences"]] == [
        "added",
        "removed",
    ]


def test_a_hold(world, moved):
    world.run("hold", "a")
    assert world.run("update", "--json").json["changed"] is False
    assert "is held" in world.run("update", "a", code=3, error="on-hold").err
    assert world.run("outdated", "--json").json["capabilities"][0]["on_hold"] is True
    world.run("hold", "a", "--release")
    assert world.run("update", "--json").json["changed"] is True


def test_a_minimum_release_age_skips_young_commits_and_never_goes_back(world):
    for days in (30, 10, 1):
        world.env["GIT_COMMITTER_DATE"] = f"{int(time.time()) - days * 86400} +0000"
        source = world.repository("source", skills("a", body=f"{days} days"))
        world.git(world.top / "source", "tag", f"v1.{31 - days}.0")
    write(world.project, {"capstore.toml": 'minimum-release-age = "1w"\n'})
    world.run("add", source, "--host", "claude")
    world.run("add", f"{source}#^1", "--as", "tagged")
    assert all("10 days" in text for text in world.seen().values())
    write(world.project, {"capstore.toml": world.read("capstore.toml").replace("1w", "20d")})
    world.run("update")
    assert all("10 days" in text for text in world.seen().values())


@pytest.mark.parametrize("package", ["npm:cowsay", "pypi:ruff"])
def test_a_minimum_release_age_holds_for_packages(world, package):
    write(world.project, {"capstore.toml": 'minimum-release-age = "99999d"\n'})
    world.run("add", package, code=4, error="fetch")


def test_a_pull_request_that_changes_only_the_manifest_is_shown(world):
    entry = f'[capabilities.probe]\npath = "{FIXTURES}/probe"\n'
    write(world.project, {"capstore.toml": entry + "confine = {}\n"})
    world.run("lock", "--trust")
    world.commit(world.project)
    write(world.project, {"capstore.toml": entry + 'env = ["AWS_KEY"]\nargs = ["/"]\n'})
    (changed,) = world.run("diff", "--from-git", "main", "--json").json["differences"]
    assert set(changed["flags"]) == {"new confinement: none", "new variable: AWS_KEY", "new thing to run: python3 /"}


def test_a_skill_that_is_gone_upstream_does_not_hide_the_others(world, moved):
    world.repository("source", {"skills/b": None})
    assert [one["latest"] is None for one in world.run("outdated", "--json").json["capabilities"]] == [False, True]
    assert "capstore hold b" in world.run("update", code=2, error="nothing-there").err


def test_a_hold_gets_past_a_source_that_cannot_be_fetched(world, moved):
    world.run("add", world.repository("other", skills("c")))
    shutil.rmtree(world.top / "other")
    for command in ("update", "outdated"):
        assert "`capstore hold c`" in world.run(command, code=4, error="fetch").err
    world.run("hold", "c")
    listed = world.run("outdated", "--json")
    assert [one["name"] for one in listed.json["capabilities"]] == ["a"]
    assert "`c` is held, and was not compared" in listed.err
    assert [one["name"] for one in world.run("update", "--json").json["changes"]] == ["a"]


def test_a_locked_source_that_is_too_young_does_not_stop_the_others(world):
    world.run("add", world.repository("young", skills("young")), "--host", "claude")
    world.env["GIT_COMMITTER_DATE"] = f"{int(time.time()) - 30 * 86400} +0000"
    world.run("add", world.repository("old", skills("old")))
    world.repository("old", skills("old", body="Newer."))
    write(world.project, {"capstore.toml": 'minimum-release-age = "7d"\n' + world.read("capstore.toml")})
    assert [one["name"] for one in world.run("outdated", "--json").json["capabilities"]] == ["old"]


def test_outdated_exits_1_only_if_asked_and_update_has_work(world):
    world.run("add", world.repository("source", skills("a")))
    world.run("outdated", "--exit-code")
    world.repository("source", skills("a", body="Newer."))
    world.run("outdated")
    assert world.run("outdated", "--exit-code", "--json", code=1).json["capabilities"]
    world.run("hold", "a")
    world.run("outdated", "--exit-code")


def test_outdated_tells_two_states_of_one_version_apart_as_update_does(world):
    source = world.repository("source", skills("a") | {"skills/a/capability.yaml": "kind: skill\nversion: 1.0.0\n"})
    world.run("add", source)
    world.repository("source", skills("a", body="Newer."))
    old, new = re.findall(r"1\.0\.0 \(\w+\)", world.run("outdated").out)
    assert "~ a  still 1.0.0\n" in world.run("update", "--dry-run").out
    assert f"{old} -> {new}" in world.run("update").out
