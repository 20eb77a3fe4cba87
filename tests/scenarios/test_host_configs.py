"""Editing other programs' config files."""

import json
import os
from pathlib import Path

import pytest

from capstore.profiles.configs import formats
from capstore.profiles.hosts.table import HOSTS
from capstore.store import disk
from support.catalogs import FIXTURES
from support.world import contents, write

THEIR_FILES = {
    ".mcp.json": '{\r\n\t// Mine.\r\n\t"mcpServers": {\r\n\t\t"mine": {"command": "x"},\r\n\t}\r\n}',
    ".codex/config.toml": '# Mine.\nmodel = "m"\n\n[mcp_servers.mine]\ncommand = "x"  # note\n',
    ".gemini/settings.json": '\ufeff{"ui": {}}',
    "opencode.jsonc": "{\n  /* Mine. */\n}\n",
    ".cursor/mcp.json": "",
    ".claude/settings.local.json": '{"permissions": {"additionalDirectories": ["/mine"]}}',
}
ALL = ",".join(HOSTS)


def add_probe(world, *arguments, **settings):
    return world.run("add", FIXTURES / "probe", "--no-health", *arguments, **settings)


@pytest.mark.parametrize("scope", [[], ["--global"]])
def test_all_hosts_get_the_server_and_rollback_restores_every_byte(world, scope):
    write(world.project, THEIR_FILES)
    write(
        world.home, {".claude.json": '{"numStartups": 3}', ".continue/config.yaml": "name: mine # note\nmodels: []\n"}
    )

    def everything():
        return contents(world.project), contents(world.home, skip=(".local",))

    before = everything()
    assert "restart" in add_probe(world, FIXTURES / "greeter", "--host", ALL, *scope).err
    files = [host["servers"] for host in world.run("hosts", "--json", *scope).json["hosts"]]
    assert all("mcp-run" in world.read(file) for file in files)
    world.run("status", *scope)
    world.run("rollback", *scope)
    assert everything() == before


def test_read_grants_are_in_the_plan_and_can_be_turned_off(world):
    command = ["add", FIXTURES / "greeter", "--host", "claude,copilot"]
    plan = world.run(*command, "--dry-run").out
    assert "additionalDirectories" in plan
    assert "allowed_directories" in plan
    world.run(*command)
    grants = json.loads((world.home / ".copilot/permissions-config.json").read_text())
    assert grants == {"locations": {str(world.project): {"allowed_directories": [f"{world.store}/objects"]}}}
    write(world.project, {"capstore.toml": "read-grants = false\n" + world.read("capstore.toml")})
    world.run("sync")
    assert not (world.home / ".copilot").exists()
    assert not (world.project / ".claude/settings.local.json").exists()


def test_one_bad_config_stops_all_hosts(world):
    before = contents(write(world.project, {"opencode.json": '{"mcp": '}))
    assert "opencode.json cannot be edited" in add_probe(world, "--host", ALL, code=2, error="bad-config").err
    assert contents(world.project) == before


def test_a_linked_config_stays_a_link_and_keeps_its_mode(world):
    real = write(world.home, {"dotfiles/mcp.json": "{}"}) / "dotfiles/mcp.json"
    real.chmod(0o600)
    write(world.project, {".mcp.json": real})
    add_probe(world, "--host", "claude")
    assert ((world.project / ".mcp.json").readlink(), real.stat().st_mode & 0o777) == (real, 0o600)
    assert "probe" in real.read_text()


def test_a_hosts_own_write_at_the_last_moment_is_kept(world):
    write(world.project, {".mcp.json": "{}"})

    def interfere():
        sync = os.fsync

        def and_write(descriptor):
            sync(descriptor)
            if (
                any(name.startswith("..mcp.json") for name in disk.names_in("."))
                and "theme" not in Path(".mcp.json").read_text()
            ):
                Path(".mcp.json").write_text('{"theme": "dark"}')

        os.fsync = and_write

    add_probe(world, "--host", "claude", prepare=interfere)
    assert json.loads(world.read(".mcp.json")).keys() == {"theme", "mcpServers"}


def test_later_edits_survive_a_rollback(world):
    add_probe(world, "--host", "claude")
    write(world.project, {".mcp.json": world.read(".mcp.json").replace("{\n", '{\n  "theme": "dark",\n', 1)})
    world.run("rollback")
    assert json.loads(world.read(".mcp.json")) == {"theme": "dark"}


@pytest.mark.parametrize("edited_since", [False, True])
def test_the_users_server_of_the_same_name_is_a_clash_that_backup_settles(world, edited_since):
    mine = '{\n  "mcpServers": {\n    "a": {},\n    "probe": {"command": "mine"} // note\n  }\n}\n'
    write(world.project, {".mcp.json": mine})
    assert "is not capstore's" in add_probe(world, "--host", "claude", code=3, error="in-the-way").err
    add_probe(world, "--host", "claude", "--backup")
    assert "mcp-run" in world.read(".mcp.json")
    if edited_since:
        write(world.project, {".mcp.json": "// later\n" + world.read(".mcp.json")})
    world.run("rollback")
    restored = world.read(".mcp.json")
    assert formats.parse("json", restored, "") == formats.parse("json", mine, "")
    assert restored.startswith("// later") if edited_since else restored == mine


def test_a_setting_that_the_user_added_to_our_entry_survives_a_change(world):
    add_probe(world, "--host", "claude", "--env", "ONE")
    write(world.project, {".mcp.json": world.read(".mcp.json").replace('"command"', '"timeout": 5, "command"')})
    world.run("status")
    add_probe(world, "--env", "TWO")
    written = json.loads(world.read(".mcp.json"))["mcpServers"]["probe"]
    assert (written["timeout"], list(written["env"])) == (5, ["TWO"])


@pytest.mark.parametrize(("host", "file"), [("claude", ".mcp.json"), ("codex", ".codex/config.toml")])
def test_a_merge_conflict_in_a_hosts_config_is_named(world, host, file):
    write(world.project, {file: "<<<<<<< ours\n=======\n>>>>>>> theirs\n"})
    adding = ("add", "--mcp", "s", "--no-health", "--host", host, "--", "cat")
    assert "merge conflict" in world.run(*adding, code=2, error="bad-config").err


def test_a_private_config_that_git_tracks_gets_no_path_of_this_machine(world):
    private, text = ".claude/settings.local.json", '{"permissions": {"allow": ["Bash(ls)"]}}\n'
    world.commit(world.project, {private: text})
    world.git(world.project, "add", "--force", private)
    assert f"`git rm --cached {private}`" in world.run("add", FIXTURES / "greeter", "--host", "claude").err
    assert world.read(private) == text
    teammate = world.teammate()
    teammate.run("sync", "--frozen", "--trust")
    assert teammate.git(teammate.project, "status", "--porcelain") == ""
    world.git(world.project, "rm", "--cached", private)
    world.run("add", FIXTURES / "glossary")
    assert str(world.store) in world.read(private)
