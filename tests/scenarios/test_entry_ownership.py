"""Whose a config entry is: the user's own come back, and ours do not linger in a clone."""

import json
import re
import shutil
from pathlib import Path

import pytest

from capstore.profiles.hosts.table import HOSTS
from support.catalogs import FIXTURES
from support.team import shell
from support.world import contents, skills, write

MINE = {"one": {"command": "mine"}, "two": {"command": "mine too"}}


def add_server(world, name, *more):
    world.run("add", "--mcp", name, "--no-health", *more, "--", "cat")


def servers(world):
    return json.loads(world.read(".mcp.json"))["mcpServers"]


@pytest.fixture
def displaced(world):
    """Returns the files as they were before two commands each displaced an entry."""
    before = contents(write(world.project, {".mcp.json": json.dumps({"mcpServers": MINE})}))
    for name in MINE:
        add_server(world, name, "--host", "claude", "--backup")
    return before


def test_a_rollback_past_several_backups_restores_every_byte(world, displaced):
    world.run("rollback", "--to", "0")
    assert contents(world.project) == displaced


@pytest.mark.parametrize("removed", [["one"], ["one", "two"]])
def test_displaced_entries_come_back_even_if_ours_have_gone_since(world, displaced, removed):
    world.run("remove", *removed)
    world.run("rollback", "--to", "0")
    assert servers(world) == MINE
    assert not list((world.project / ".capstore/backups").iterdir())


def test_a_backup_stays_if_a_newer_entry_of_the_users_has_its_name(world, displaced):
    world.run("remove", "one", "two")
    write(world.project, {".mcp.json": json.dumps({"mcpServers": {"one": {"command": "newer"}}})})
    assert "your earlier one stays in .capstore/backups" in world.run("rollback", "--to", "0").err
    assert servers(world) == MINE | {"one": {"command": "newer"}}
    (backup,) = (world.project / ".capstore/backups").iterdir()
    assert json.loads(backup.read_text())["mcpServers"] == MINE


@pytest.mark.parametrize("command", [("sync",), ("remove", "one")])
def test_a_clone_drops_committed_entries_of_servers_that_no_profile_has(world, command):
    add_server(world, "one", "--env", "KEY", *(word for host in HOSTS for word in ("--host", host)))
    world.run("add", world.repository("source", skills("a")), "-p", "other")
    clone = world.teammate()
    assert "mcp-run" in str(contents(clone.project))
    if command == ("sync",):
        write(clone.project, {"capstore.toml": re.sub(r"(?m)^one = .*", "", clone.read("capstore.toml"))})
    clone.run(*command)
    assert "mcp-run" not in str(contents(clone.project))
    clone.run("status")


def test_an_entry_that_only_resembles_ours_stays(world):
    theirs = {"one": {"command": "capstore", "args": ["mcp-run", "one"], "env": {"KEY": "literal"}}}
    write(world.project, {".mcp.json": json.dumps({"mcpServers": theirs})})
    world.run("add", world.repository("source", skills("a")), "--host", "claude")
    assert servers(world) == theirs


def test_after_a_branch_switch_the_only_advice_is_to_sync(world):
    world.run("add", world.repository("source", skills("a")), "--host", "claude")
    world.commit(world.project)
    world.git(world.project, "checkout", "-b", "feature")
    add_server(world, "one")
    world.commit(world.project)
    world.git(world.project, "checkout", "main")
    assert {one["fix"] for one in world.run("status", "--json", code=1).json["findings"]} == {"capstore sync"}


@pytest.mark.parametrize("name", ["a", "b"])
def test_remove_keeps_the_comments_above_an_entry(world, name):
    world.run("add", world.repository("source", skills("a", "b")), "--all", "--host", "claude")
    commented = world.read("capstore.toml").replace("\na =", "\n# Ours.\na =").replace("\nb =", "\n\n# Theirs.\nb =")
    write(world.project, {"capstore.toml": commented})
    world.run("remove", name)
    kept = [line for line in commented.splitlines() if line and not line.startswith(f"{name} =")]
    assert [line for line in world.read("capstore.toml").splitlines() if line] == kept


def test_an_entry_that_was_handed_to_the_user_stays_theirs(world):
    add_server(world, "one", "--host", "claude")
    edited = {"one": servers(world)["one"] | {"env": {"PROXY": "${PROXY}"}}}
    write(world.project, {".mcp.json": json.dumps({"mcpServers": edited})})
    world.run("remove", "one")
    write(world.project, {"capstore.toml": "# Edited.\n" + world.read("capstore.toml")})
    world.run("sync")
    assert servers(world) == edited


def test_an_inner_project_that_shares_the_config_leaves_the_outer_ones_entries(world):
    add_server(world, "one", "--host", "claude")
    world.commit(world.project, {"inner/.mcp.json": Path("../.mcp.json"), "inner/capstore.toml": 'hosts = ["claude"]'})
    world.run("sync", "--trust", cwd=world.project / "inner")
    assert list(servers(world)) == ["one"]


def test_a_rollback_to_another_branch_of_the_history_restores_an_entry(world):
    write(world.project, {".mcp.json": json.dumps({"mcpServers": MINE})})
    world.run("add", world.repository("source", skills("a")), "--host", "claude")
    world.run("rollback")
    add_server(world, "one", "--host", "claude", "--backup")
    assert "warning" not in world.run("rollback", "--to", "1").err
    assert servers(world) == MINE


def remote(world, path, *more, **expected):
    return world.run("add", "--mcp", f"http://127.0.0.1:9/{path}", "--as", "one", "--no-health", *more, **expected)


@pytest.mark.parametrize("host", ["codex", "opencode"])
def test_a_project_does_not_inherit_the_token_of_a_global_server_with_its_name(world, host):
    remote(world, "mine", "--global", "--env", "TOKEN", "--host", host)
    assert "credentials" in remote(world, "theirs", "--host", host, code=3, error="overlap").err
    remote(world, "mine", "--host", host)


def test_status_reports_a_global_server_that_would_keep_codex_from_starting(world):
    add_server(world, "one", "--host", "codex")
    remote(world, "mine", "--global", "--host", "codex")
    assert "fail to start" in world.run("status", code=1).out
    world.run("remove", "one")


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (["--env", "A", "--env", "B"], "bad-input"),
        (["--header", "nocolon"], "usage"),
        (["--header", "X: \u00e9"], "usage"),
    ],
)
def test_what_a_remote_server_could_not_get_is_refused(world, flags, error):
    remote(world, "mcp", *flags, code=2, error=error)


@pytest.mark.parametrize("is_synced", [False, True])
def test_a_clone_takes_out_the_committed_entries_of_rules_and_hooks_that_it_removes(world, is_synced):
    write(world.project, {"rules/style.md": "Say PINEAPPLE.\n"})
    shutil.copytree(FIXTURES / "guard", world.project / "guard")
    world.run("add", "./rules/style.md", "./guard", "--host", "codex,gemini")
    clone = world.teammate()
    if is_synced:
        clone.run("sync", "--trust")
    clone.run("remove", "style", "guard")
    configs = "".join(map(clone.read, (".codex/config.toml", ".codex/hooks.json", ".gemini/settings.json")))
    assert ("capstore" in configs, "developer_instructions" in configs) == (False, False)


def test_a_clone_that_starts_vendoring_or_drops_a_host_leaves_no_rule_behind(world):
    write(world.project, {"rules/style.md": "Say PINEAPPLE.\n"})
    world.run("add", "./rules/style.md", "--host", "codex,gemini")
    clone = world.teammate()
    write(
        clone.project,
        {"capstore.toml": 'link-mode = "vendor"\n' + clone.read("capstore.toml").replace('"codex", ', "")},
    )
    clone.run("sync")
    assert clone.read(".gemini/settings.json").count("RULES.md") == 1
    assert "PINEAPPLE" not in clone.read(".codex/config.toml")


@pytest.mark.parametrize("staging", ["true", "git add -A", "git commit -qam merged"])
def test_a_server_that_one_side_removed_does_not_come_back_with_the_others_config(world, staging):
    add_server(world, "old", "--host", "claude")
    world.commit(world.project)
    shell(world, "git checkout -qb other && capstore add --mcp new --no-health -- cat && git commit -qam new")
    shell(world, "git checkout -q - && capstore sync && capstore remove old && git commit -qam gone")
    shell(world, "! git merge other && git checkout --theirs .mcp.json capstore.toml capstore.lock")
    shell(world, f"sed -i.bak /^old/d capstore.toml && capstore lock && {staging}")
    world.run("sync", "--no-health")
    assert list(servers(world)) == ["new"]


def test_a_dead_entry_that_comes_without_a_new_lock_fails_status_until_sync_removes_it(world):
    add_server(world, "old", "--host", "claude")
    add_server(world, "kept")
    first = world.commit(world.project)
    world.run("remove", "old")
    world.commit(world.project)
    world.git(world.project, "checkout", first, "--", ".mcp.json")
    assert "edit .mcp.json" in world.run("status", code=1).out
    assert "the committed entry `old` leaves .mcp.json" in world.run("sync").err
    assert list(servers(world)) == ["kept"]
    world.run("status")
