"""Nothing personal changes a tracked file: neither a switch, nor the personal layer."""

import json
import tomllib
from pathlib import Path

import pytest

from support.catalogs import FIXTURES, entry, team
from support.hooks import fire
from support.team import EVERY_HOST, PROBE, changed_in_git, entries, probe_repository, skills_at, tools_of
from support.world import contents, skill, skills, write

RULES = {"rules/style.md": "Use plain words.\n", "rules/sql.md": "Name each column.\n"}


@pytest.fixture
def source(world):
    """The project has the skill `a`, the rule `style` and the server `probe`, and all is committed."""
    source = world.repository("source", skills("a", "b") | RULES)
    world.git(world.project, "init", "-q")
    world.run("add", source, "--only", "a", "--host", EVERY_HOST)
    world.run("add", source, "--kind", "rule", "--only", "style")
    world.run("add", probe_repository(world))
    world.commit(world.project)
    return source


def test_a_switch_and_its_rollback_leave_git_clean_and_flip_the_servers(world, source):
    world.run("add", FIXTURES / "guard", FIXTURES / "kit", "--all", "-p", "other")
    world.run("add", source, "--kind", "rule", "--only", "sql", "-p", "other")
    world.run("add", PROBE, "--as", "second", "--env", "KEY", "-p", "other")
    world.run("add", "--mcp", "http://127.0.0.1:9/mcp", "--as", "far", "--no-health", "-p", "other")
    world.run("add", "--mcp", "http://127.0.0.1:9/mcp", "--as", "paid", "--env", "KEY", "--no-health", "-p", "other")
    world.commit(world.project)
    assert tools_of(world, "second") == []
    world.run("switch", "other", "--no-health")
    assert changed_in_git(world) == []
    assert "echo" in tools_of(world, "second")
    assert "Name each column." in fire(world, "codex", "SessionStart").out
    world.run("rollback")
    assert changed_in_git(world) == []
    assert "plain words" in fire(world, "codex", "SessionStart").out
    for profile in ("other", "default"):
        clone = world.teammate(profile)
        clone.run("sync", "--frozen", "--trust", "--no-health", "-p", profile)
        assert changed_in_git(clone) == []


def test_an_inactive_address_is_turned_off_or_named(world, source):
    said = world.run("add", "--mcp", "http://127.0.0.1:9/mcp", "--as", "far", "--no-health", "-p", "other").err
    assert entries(world)["far"]["url"] == "http://127.0.0.1:9/mcp", "so that a host can log in"
    assert "far" in json.loads(world.read(".claude/settings.local.json"))["disabledMcpjsonServers"]
    assert "codex still connects to the inactive server `far`" in said
    world.run("switch", "other", "--no-health")
    assert "disabledMcpjsonServers" not in str(contents(world.project / ".claude"))


def test_an_unapproved_address_of_another_profile_is_not_written(world):
    manifest = 'hosts = ["claude"]\n[profiles.other]\ncapabilities.far.url = "http://127.0.0.1:9/mcp"\n'
    write(world.project, {"capstore.toml": manifest})
    world.run("sync")
    assert not (world.project / ".mcp.json").exists()


def test_the_personal_layer_lies_on_every_profile_and_stays_out_of_git(world, source):
    world.run("add", "-p", "other", "--extends", "default")
    world.commit(world.project)
    before = contents(world.project)
    world.run("add", "--local", source, "--only", "b")
    world.run("add", "--local", FIXTURES / "guard", FIXTURES / "tabs")
    said = world.run("add", "--local", PROBE, "--as", "mine").err
    assert "codex has no private config for a project, so it does not get the server `mine`" in said
    assert "codex does not run `guard`" in said
    assert '[capabilities."b@' in world.read("capstore.local.lock")
    assert "Do not commit" in world.read("capstore.local.lock")
    state = json.loads((world.home / ".claude.json").read_text())
    assert state["projects"][str(world.project)]["mcpServers"]["mine"]["args"] == ["mcp-run", "--local", "mine"]
    world.run("switch", "other")
    assert skills_at(world.project) == ["a", "b"]
    assert "echo" in tools_of(world, "mine", "--local")
    assert "on duty" in fire(world, "claude", "SessionStart").out
    assert (world.listed()["a"]["layer"], world.listed()["b"]["layer"]) == ("project", "personal")
    assert changed_in_git(world) == []
    world.run("status")
    for _ in range(4):
        world.run("rollback")
    assert contents(world.project) == before
    assert not (world.home / ".claude.json").exists()


def test_a_team_capability_can_be_turned_off_and_on_again(world, source):
    world.run("add", FIXTURES / "kit", "--all")
    world.commit(world.project)
    said = world.run("remove", "--local", "a", "probe", "style", "sharpen").err
    assert tomllib.loads(world.read("capstore.local.toml"))["disable"] == ["a", "probe", "kit/skills/sharpen", "style"]
    assert not {"a", "style", "sharpen"} & world.listed().keys()
    assert "codex still gets the team's rule `style`" in said
    assert changed_in_git(world) == []
    world.run("add", "--local", "a", "sharpen")
    assert {"a", "sharpen"} <= world.listed().keys()


def test_a_personal_version_wins_and_moves_only_with_local(world, source):
    fork = world.repository("fork", skills("a", body="Forked."))
    world.run("add", "--local", fork)
    world.repository("fork", skills("a", body="Forked anew."))
    world.run("update")
    assert "Forked." in world.seen()["a"]
    world.run("update", "--local")
    assert "Forked anew." in world.seen()["a"]
    world.run("remove", "--local", "a")
    assert world.seen()["a"] == skill("a")
    assert changed_in_git(world) == []


def test_it_is_edited_by_hand_like_the_manifest(world, source):
    write(
        world.project, {"capstore.local.toml": f'\ufeffcapabilities.b = {{ git = "{source}", path = "skills/b" }}\r\n'}
    )
    assert "capstore.local.lock is stale" in world.run("status", code=1).out
    world.run("sync", "--frozen", code=1, error="stale-lock")
    world.run("sync")
    assert skills_at(world.project) == ["a", "b"]
    assert "--local" in world.run("remove", "b", code=2, error="bad-input").err
    write(world.project, {"capstore.local.toml": 'hosts = ["codex"]\n'})
    assert "capstore.local.toml has `hosts`" in world.run("sync", code=2, error="bad-input").err


def test_policy_and_approvals_hold_for_it(world, source):
    write(world.project, {"capstore.toml": world.read("capstore.toml") + '[policy.deny]\ncapabilities = ["b"]\n'})
    world.run("add", "--local", source, "--only", "b", code=6, error="policy")
    write(world.project, {"capstore.local.toml": 'capabilities.shipped.command = "cat"\n'})
    world.run("sync", code=6, error="not-trusted")
    write(world.project, {"capstore.local.toml": "policy.deny.hooks = true\n"})
    world.run("sync", code=2, error="bad-input")


def test_it_uses_the_teams_catalogs_and_cannot_conflict_with_the_teams_set(world):
    team(world, entry("base"), entry("extra", dependencies={"base": "*"}), entry("rival", conflicts_with=["base"]))
    world.run("add", "base")
    world.run("add", "--local", "extra")
    assert {name: one["layer"] for name, one in world.listed().items()} == {"base": "project", "extra": "personal"}
    world.run("remove", "--local", "extra")
    world.run("add", "--local", "rival", code=3, error="conflict")


def test_a_new_profile_hints_at_extends(world, source):
    assert "--extends default" in world.run("add", source, "--only", "b", "-p", "bare").err
    assert "--extends" not in world.run("add", source, "--only", "b", "-p", "full", "--extends", "default").err
    assert world.listed("-p", "full").keys() == {"a", "b", "probe", "style"}
    world.run("add", "-p", "odd", "--extends", "absent", code=2, error="unknown-profile")


@pytest.mark.parametrize(("first", "ours", "theirs"), [("kbf", "d", "h"), ("f", "b", "k")])
@pytest.mark.parametrize("what", ["skills", "servers"])
def test_two_peoples_additions_merge(world, what, first, ours, theirs):
    source = world.repository("source", skills(*"bdfhk"))

    def add(someone, name):
        if what == "skills":
            someone.run("add", source, "--only", name, "--trust", "--host", "claude,codex")
        else:
            someone.run(
                "add", "--mcp", name, "--no-health", "--trust", "--host", "claude,codex,opencode", "--", "cat", name
            )

    world.git(world.project, "init", "-q", "-b", "main")
    for name in first:
        add(world, name)
    clone = world.teammate()
    for someone, name in ((world, ours), (clone, theirs)):
        add(someone, name)
        someone.commit(someone.project)
    clone.git(clone.project, "pull", "-q", "--no-rebase", "--no-edit")
    clone.run("sync", "--frozen", "--trust", "--no-health")
    assert (
        list(clone.listed())
        == list(tomllib.loads(clone.read("capstore.toml"))["capabilities"])
        == sorted(first + ours + theirs)
    )
    assert changed_in_git(clone) == []


def test_a_committed_link_is_no_personal_file(world, source):
    write(world.top, {"secret.txt": "Secret."})
    world.commit(world.project, {"capstore.local.lock": Path("../secret.txt")})
    assert "came with the repository" in world.run("sync", code=2, error="bad-input").err


def test_its_files_stay_out_of_git_whatever_generation_is_active(world, source):
    write(world.project, {"capstore.local.toml": 'disable = ["b"]\n'})
    assert "which no other manifest brings" in world.run("sync").err
    world.run("rollback")
    assert changed_in_git(world) == []
    assert "`b` stays turned off for you" in world.run("add", source, "--only", "b").err


def test_a_rollback_behind_the_lock_names_the_tracked_configs_that_it_changes(world):
    world.run("add", FIXTURES / "greeter", "--host", "claude")
    teammate = world.teammate()
    teammate.run("sync", "--trust")
    world.run("add", "--mcp", "new", "--no-health", "--", "cat")
    world.commit(world.project)
    teammate.git(teammate.project, "pull", "-q")
    teammate.run("sync", "--trust", "--no-health")
    assert "git tracks .mcp.json; if that blocks a pull" in teammate.run("rollback").err


def test_a_plugins_hooks_are_turned_on_again_by_the_name_that_turned_them_off(world):
    world.run("add", FIXTURES / "kit", "--host", "claude", "--no-health")
    world.run("remove", "--local", "kit-hooks")
    world.run("add", "--local", "kit-hooks", "--no-health")
    assert "kit-hooks" in world.listed()


@pytest.mark.parametrize("is_tracked", [True, False])
def test_a_personal_hook_is_told_of_if_the_file_for_one_person_is_committed(world, source, is_tracked):
    if is_tracked:
        world.git(world.project, "add", "--force", ".claude/settings.local.json")
        world.commit(world.project)
    said = world.run("add", "--local", FIXTURES / "guard").err
    assert ("this has changed .claude/settings.local.json" in said) == is_tracked
    assert bool(changed_in_git(world)) == is_tracked


def test_status_passes_for_a_project_that_has_only_a_personal_layer(world):
    world.run("init", "--host", "claude")
    world.run("add", "--local", world.repository("mine", skills("a")))
    assert "all agree" in world.run("status").out


def test_a_personal_server_has_no_tools_in_a_checkout_without_a_manifest(world):
    assert not tools_of(world, "mine", "--local")
