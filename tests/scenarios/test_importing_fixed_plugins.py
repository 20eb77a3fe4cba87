"""A marketplace may fix a plugin of another repository at a commit or tag, and move that later."""

import json
import re
import shlex

import pytest

from support.hooks import hooks_file
from support.world import skills, write


def release(world, version):
    files = skills("of-far", body=f"Version {version}.") | {".claude-plugin/plugin.json": '{"name": "far"}'}
    commit = world.commit(world.top / "acme/far", files)
    world.git(world.top / "acme/far", "tag", f"v{version}")
    return commit


def list_it(world, folder="", **fixed):
    market = {"name": "acme", "plugins": [{"name": "far", "source": {"source": "github", "repo": "acme/far"} | fixed}]}
    world.commit(world.top / "acme/market", {f"{folder}.claude-plugin/marketplace.json": json.dumps(market)})


def install(world, top, commit, **place):
    markets = {"acme": {"source": {"source": "github", "repo": "acme/market"} | place}}
    records = {"plugins": {"far@acme": [{"scope": "user", "gitCommitSha": commit}]}}
    write(world.home, {".claude/plugins/installed_plugins.json": json.dumps(records)})
    settings = {"enabledPlugins": {"far@acme": True}, "extraKnownMarketplaces": markets}
    write(top, {".claude/settings.json": json.dumps(settings)})


def version_in(top):
    return int(re.search(r"Version (\d)", (top / ".claude/skills/far/skills/of-far/SKILL.md").read_text())[1])


@pytest.mark.parametrize(
    ("key", "scope", "place"),
    [
        ("sha", [], {}),
        ("ref", [], {"ref": "main"}),
        ("sha", ["--global"], {"path": "inner/.claude-plugin/marketplace.json"}),
    ],
)
def test_the_commands_that_import_gives_make_it_follow_its_marketplace(world, key, scope, place):
    world.pose_as_github()
    commits = {version: release(world, version) for version in (1, 2, 3)}
    fixed = commits if key == "sha" else {version: f"v{version}" for version in commits}
    top, folder = world.home if scope else world.project, "inner/" if "path" in place else ""
    list_it(world, folder, **{key: fixed[1]})
    install(world, top, commits[1], **place)
    advice = re.search(r"chooses next for: far\. To follow it, run (.*)", world.run("import", *scope).err)[1]
    for command in re.findall(r"`capstore (.*?)`", advice):
        world.run(*shlex.split(command))
    assert version_in(top) == 1
    list_it(world, folder, **{key: fixed[2]})
    world.run("update", *scope)
    assert version_in(top) == 2


def test_it_comes_at_the_installed_commit_and_update_says_why_it_stays(world):
    world.pose_as_github()
    installed, listed = release(world, 1), release(world, 2)
    list_it(world, sha=listed)
    install(world, world.project, installed)
    world.run("import")
    for command in ("outdated", "update"):
        assert "fixed at a commit by `ref`, so no later one is looked for: far" in world.run(command).err
    assert version_in(world.project) == 1


def test_one_that_follows_a_branch_needs_no_warning(world):
    world.pose_as_github()
    installed = release(world, 1)
    list_it(world, ref="main")
    install(world, world.project, installed)
    assert "marketplace chooses" not in world.run("import").err
    release(world, 2)
    assert "fixed at" not in world.run("update").err
    assert version_in(world.project) == 2


def move_it(world, repository, old, new, listed):
    """Commit version 1 in one folder and version 2 in another. Returns the first commit."""
    top, commits = world.top / repository, []
    for version, folder in enumerate((old, new), 1):
        files = skills("of-far", body=f"Version {version}.") | {".claude-plugin/plugin.json": '{"name": "far"}'}
        if commits:
            world.git(top, "rm", "-rq", *(f"{old}{path}" for path in files))
        commits.append(world.commit(top, {f"{folder}{path}": text for path, text in files.items()} | listed(folder)))
    return commits[0]


@pytest.mark.parametrize(("old", "new"), [("plugins/far/", ""), ("", "plugins/far/"), ("before/", "after/")])
def test_one_that_its_marketplace_has_moved_since_comes_from_its_old_folder(world, old, new):
    def listed(folder):
        market = {"name": "acme", "plugins": [{"name": "far", "source": f"./{folder}"}]}
        return {".claude-plugin/marketplace.json": json.dumps(market)}

    world.pose_as_github()
    install(world, world.project, move_it(world, "acme/market", old, new, listed))
    world.run("import")
    assert version_in(world.project) == 1
    world.run("update")
    assert version_in(world.project) == 2


def test_one_that_another_repository_has_moved_to_its_top_comes_as_it_is_now(world):
    world.pose_as_github()
    install(world, world.project, move_it(world, "acme/far", "inner/", "", lambda folder: {}))
    list_it(world)
    assert "no longer has the `far` that is installed" in world.run("import").err
    assert version_in(world.project) == 2


@pytest.mark.parametrize(("text", "differs"), [(b"one\r\ntwo\r\n", False), (b"one\nthree\n", True)])
def test_line_ends_alone_are_no_edit_of_claudes_copy(world, text, differs):
    world.pose_as_github()
    world.commit(world.top / "acme/far", {"run.cmd": "one\ntwo\n"})
    list_it(world)
    install(world, world.project, release(world, 1))
    records = {"far@acme": [{"installPath": str(write(world.home / "copy", {"run.cmd": text}))}]}
    write(world.home, {".claude/plugins/installed_plugins.json": json.dumps({"plugins": records})})
    assert ("differs from the copy" in world.run("import").err) == differs


def test_a_plugins_many_hooks_are_one_line(world):
    world.pose_as_github()
    world.commit(world.top / "acme/far", {"hooks/hooks.json": hooks_file(Stop="echo one", SessionStart="echo two")})
    list_it(world)
    install(world, world.project, release(world, 1))
    said = world.run("import").err
    assert (said.count("`far-hooks` runs on"), "info far` lists its 2 handlers" in said) == (1, True)
    assert "echo two" in world.run("info", "far").out
