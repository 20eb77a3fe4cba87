"""Servers that write beside their code."""

import json
import os

import pytest

from support.hooks import fire, hooks_file
from support.mcp import session
from support.world import write

COUNTER = """#!/usr/bin/env node
const fs = require("fs");
fs.appendFileSync(__dirname + "/starts", "VERSION ");
fs.appendFileSync(__dirname + "/settings", "!");
console.log(fs.readFileSync(__dirname + "/starts", "utf8") + fs.readFileSync(__dirname + "/settings", "utf8"));
"""


def publish(mirrors, version, settings="same"):
    files = {"cli.js": COUNTER.replace("VERSION", version[0]), "settings": settings}
    mirrors.npm({"name": "counter", "version": version, "bin": "cli.js"}, files)


def test_its_data_follows_updates_and_rollbacks_and_the_store_stays_clean(world, mirrors):
    publish(mirrors, "1.0.0")
    world.run("add", "--mcp", "npm:counter", "--writable", "--no-health", "--host", "claude")
    assert world.run("mcp-run", "counter").out == "1 same!\n"
    publish(mirrors, "2.0.0")
    world.run("update", "--no-health")
    assert world.run("mcp-run", "counter").out == "1 2 same!!\n"
    world.run("rollback")
    assert world.run("mcp-run", "counter").out == "1 2 1 same!!!\n"
    publish(mirrors, "3.0.0", "other")
    world.run("update", "--no-health")
    world.run("gc", "--keep", "0")
    started = world.run("mcp-run", "counter")
    assert started.out == "1 2 1 3 other!\n"
    with open(started.err.split()[-1]) as kept:
        assert kept.read() == "same!!!"
    assert len(list(world.store.glob("data/*/copies/*"))) == 1
    world.run("verify")


def test_a_python_server_imports_from_its_copy(world, mirrors):
    mirrors.wheel("counter", "1.0", code="file = open(__file__ + '.starts', 'a+'); file.write('x'); print(file.tell())")
    world.run("add", "--mcp", "pypi:counter", "--no-health", "--host", "claude")
    world.run("add", "counter", "--writable", "--no-health")
    assert [world.run("mcp-run", "counter").out for _ in range(2)] == ["1\n", "2\n"]
    world.run("verify")


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write everywhere")
def test_a_probe_that_meets_the_read_only_store_names_the_remedy(world, mirrors):
    publish(mirrors, "1.0.0")
    assert "--writable" in world.run("add", "--mcp", "npm:counter", "--host", "claude", code=7, error="unhealthy").err


def test_any_server_can_name_its_data_folder(world):
    entry = 'notes = { command = "sh", args = ["-c", "echo $FILE"], variables = { FILE = "${CAPSTORE_DATA}/notes" } }'
    write(world.project, {"capstore.toml": f'hosts = ["claude"]\n[capabilities]\n{entry}\n'})
    world.run("sync", "--trust", "--no-health")
    assert world.run("mcp-run", "notes").out == f"{next(world.store.glob('data/notes-*'))}/notes\n"


def test_a_pasted_package_gets_its_official_entrys_settings(world):
    line = ["npx", "-y", "@modelcontextprotocol/server-memory"]
    said = world.run("add", "--mcp", "--as", "memory", "--host", "claude", "--", *line).err
    assert "MEMORY_FILE_PATH" in said
    assert "keeps its data in .agent-memory.jsonl, and starts empty" in said
    with session(world, "mcp-run", "memory") as server:
        assert server.call("create_entities", entities=[{"name": "kept", "entityType": "t", "observations": []}])
    assert "kept" in world.read(".agent-memory.jsonl")
    world.run("verify")


def test_the_remedy_is_named_for_a_plugins_server_that_says_much_after_the_refusal(world):
    script = 'echo "EACCES: mkdir $CLAUDE_PLUGIN_ROOT/node_modules" >&2; seq 40 >&2; exit 1'
    files = {".claude-plugin/plugin.json": '{"name": "kit"}', "start.sh": script}
    files[".mcp.json"] = '{"s": {"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/start.sh"]}}'
    said = world.run("add", world.repository("kit", files), "--host", "claude").err
    assert "`capstore add kit --writable`" in said
    assert "| 20\n" not in said


@pytest.mark.parametrize("is_plugin", [False, True])
def test_a_writable_hook_keeps_what_it_saves_beside_itself(world, is_plugin):
    files = {"hooks/hooks.json": hooks_file(SessionStart='sh "${CLAUDE_PLUGIN_ROOT}/count.sh"')}
    files["count.sh"] = 'cd "$(dirname "$0")"; echo x >> seen; wc -l < seen'
    if is_plugin:
        files[".claude-plugin/plugin.json"] = '{"name": "kit"}'
    said = world.run("add", world.repository("kit", files), "--host", "claude,codex").err
    assert "`capstore add kit --writable`" in said
    assert "seems to write" not in world.run("add", "kit", "--writable").err
    fire(world, "codex", "SessionStart")
    assert '"additionalContext": "2' in fire(world, "codex", "SessionStart").out
    if is_plugin:
        manifest = json.loads(world.read(".claude/skills/kit/.claude-plugin/plugin.json"))
        command = manifest["hooks"]["SessionStart"][0]["hooks"][0]["command"].split()[1:]
        with world.start(*command, env={"CLAUDE_PLUGIN_ROOT": str(world.project / ".claude/skills/kit")}) as hook:
            assert hook.communicate("{}")[0].strip() == "3"
    world.run("verify")


@pytest.mark.parametrize("own_file", [None, "own.jsonl"])
def test_a_plugins_package_gets_its_official_entrys_settings_unless_its_author_has_chosen(world, own_file):
    server = {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"]}
    if own_file:
        server["env"] = {"MEMORY_FILE_PATH": "${CLAUDE_PROJECT_DIR}/" + own_file}
    manifest = json.dumps({"name": "kit", "mcpServers": {"memory": server}})
    source = world.repository("kit", {".claude-plugin/plugin.json": manifest})
    said = world.run("add", source, "--all", "--host", "claude").err
    assert ("keeps its data in .agent-memory.jsonl, and starts empty" in said) == (own_file is None)
    teammate = world.teammate()
    teammate.run("sync", "--frozen", "--trust", "--no-health")
    with session(teammate, "mcp-run", "memory") as server:
        assert server.call("create_entities", entities=[{"name": "kept", "entityType": "t", "observations": []}])
    assert "kept" in teammate.read(own_file or ".agent-memory.jsonl")
