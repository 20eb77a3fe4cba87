"""Marketplaces, and plugins that are not native: every host gets their parts."""

import json
import subprocess
import tomllib

import pytest

from support.catalogs import FIXTURES
from support.mcp import session
from support.registries import publish_npm
from support.servers import serving
from support.world import contents, skill, skills, write


def plugin(name, **files):
    parts = skills("review") | {
        ".claude-plugin/plugin.json": json.dumps({"name": name, "version": "1.0.0"}),
        "commands/check.md": f"---\ndescription: Check\n---\nRun ${{CLAUDE_PLUGIN_ROOT}}/bin/{name}-lint\n",
        "agents/critic.md": "---\nname: critic\ndescription: Finds faults\ntools: Read\n---\nBe hard.\n",
        f"bin/{name}-lint": "#!/bin/sh\necho clean\n",
    }
    return {f"plugins/{name}/{path}": text for path, text in (parts | files).items()}


def install_in_parts(world, source, hosts, *names):
    """Install entries as the first release wrote them."""
    lines = [f'{name} = {{ git = "{source}", path = "plugins/{name}", kind = "bundle" }}\n' for name in names]
    write(world.project, {"capstore.toml": f"hosts = {json.dumps(hosts.split(','))}\n[capabilities]\n{''.join(lines)}"})
    return world.run("sync", "--trust")


def test_each_part_reaches_each_host_in_its_dialect(world):
    servers = {
        "probe": {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"]},
        "absent": {"command": "no-such-runtime"},
    }
    extras = {
        ".mcp.json": json.dumps(servers),
        "server.py": (FIXTURES / "probe/server.py").read_text(),
        "hooks/hooks.json": '{"hooks": {"Stop": []}}',
    }
    source = world.repository("source", plugin("kit", **extras))
    world.git(world.project, "init", "-q")
    said = install_in_parts(world, source, "claude,codex,gemini,opencode,copilot,continue", "kit").err
    assert all(
        words in said
        for words in ("not activated: Stop", "`no-such-runtime` cannot be started", "continue cannot take subagents")
    )
    assert list(world.listed()) == ["absent", "check", "critic", "kit", "probe", "review"]
    assert "Read" in world.read(".claude/agents/critic.md")
    assert tomllib.loads(world.read(".codex/agents/critic.toml"))["developer_instructions"] == "Be hard.\n"
    assert not any(
        (world.project / path).is_symlink() for path in (".codex/agents/critic.toml", ".gemini/agents/critic.md")
    )
    assert "subagent" in world.read(".opencode/agents/critic.md")
    assert "Be hard" in world.read(".github/agents/critic.agent.md")
    assert (
        subprocess.check_output([world.read(".claude/commands/check.md").split()[-1]], cwd=world.project) == b"clean\n"
    )
    assert world.run("run", "--", "kit-lint").out == "clean\n"
    with session(world, "mcp-run", "probe") as server:
        assert server.call("read", server.call("variable", "CLAUDE_PLUGIN_ROOT") + "/server.py")
    teammate = world.teammate()
    teammate.run("sync", "--frozen", code=6, error="not-trusted")
    teammate.run("sync", "--frozen", "--trust")
    assert contents(teammate.project) == contents(world.project)
    assert "part of the plugin `kit`" in world.run("update", "critic", code=2, error="bad-input").err
    world.run("remove", "kit")
    assert set(contents(world.project)) == {"capstore.toml", "capstore.lock"}


def test_names_that_two_plugins_claim_go_to_neither(world):
    source = world.repository("source", plugin("a") | plugin("b", **{"skills/b/SKILL.md": skill("b")}))
    install_in_parts(world, source, "claude", "a", "b")
    assert list(world.seen()) == ["a-review", "b", "b-review"]
    assert sorted(path.name for path in world.project.glob(".claude/agents/*")) == ["a-critic.md", "b-critic.md"]
    assert world.run("run", "--", "b-lint").out == "clean\n"
    world.run("add", source, "--all", "--kind", "skill", "--profile", "plain")
    assert {one["kind"] for one in world.listed("-p", "plain").values()} == {"skill"}


def test_the_plugins_root_is_filled_in_where_a_list_allows_a_program(world):
    command = '---\nallowed-tools: ["Bash(${CLAUDE_PLUGIN_ROOT}/bin/a-lint:*)"]\n---\nLint.\n'
    install_in_parts(world, world.repository("source", plugin("a", **{"commands/check.md": command})), "claude", "a")
    assert '["Bash(.capstore/current/share/a/bin/a-lint:*)"]' in world.read(".claude/commands/check.md")


def test_a_later_change_reports_no_part_as_renamed(world):
    servers = json.dumps({"one": {"command": "cat"}, "two": {"command": "tac"}})
    world.run("add", world.repository("source", plugin("a", **{".mcp.json": servers})), "--no-health")
    assert " now" not in world.run("add", world.repository("other", skills("b")), "--no-health").err


def test_a_marketplace_is_a_catalog_in_all_of_its_source_forms(world):
    world.pose_as_github()
    commit = world.commit(world.top / "acme/far", {"commands/far.md": "Far.", "inner/commands/inner.md": "Inner."})
    url = f"file://{world.top}/acme/far"
    sources = {
        "plain": "kit",
        "local": {"source": "local", "path": "./plugins/kit"},
        "hub": {"source": "github", "repo": "acme/far"},
        "address": {"source": "url", "url": url, "sha": commit},
        "part": {"source": "git-subdir", "url": url, "path": "inner", "ref": "main"},
        "packed": {"source": "npm", "package": "packed", "version": "1.0.0"},
        "script": {"source": "command", "command": f"touch {world.top}/ran"},
    }
    listings = [{"name": name, "source": source} for name, source in sources.items()]
    listings.append({"name": "chosen", "source": "./", "strict": False, "skills": ["./skills/one", "./skills/absent"]})
    marketplace = json.dumps({"name": "m", "metadata": {"pluginRoot": "./plugins"}, "plugins": listings})
    source = world.repository(
        "market", plugin("kit") | skills("one", "two") | {".claude-plugin/marketplace.json": marketplace}
    )
    world.run("catalog", "add", "market", source)
    with serving(write(world.top / "registry", {})) as world.env["npm_config_registry"]:
        publish_npm(
            world.top / "registry",
            world.env["npm_config_registry"],
            {"name": "packed", "version": "1.0.0"},
            {"commands/go.md": "Go."},
        )
        expected = {
            "plain": "check",
            "local": "check",
            "hub": "far",
            "address": "far",
            "part": "inner",
            "packed": "go",
            "chosen": "one",
        }
        for name, part in expected.items():
            world.run("add", name, "--profile", name)
            assert part in world.listed("-p", name)
    assert "two" not in world.listed("-p", "chosen")
    assert "`command` source" in world.run("add", "script", code=2, error="bad-input").err
    assert not (world.top / "ran").exists()


@pytest.mark.parametrize("name", ["wshobson-agents", "claude-plugins-official", "obra-superpowers", "blader-humanizer"])
def test_every_file_of_every_local_plugin_in_the_corpus_is_installed(world, corpus, name):
    folder = corpus(name)
    listings = json.loads((folder / ".claude-plugin/marketplace.json").read_text())["plugins"]
    local = {
        one["name"]: folder / one["source"]
        for one in listings
        if isinstance(one["source"], str) and (folder / one["source"]).is_dir()
    }
    world.run("init", "--host", "claude,opencode")
    world.run("catalog", "add", "market", f"file://{folder}")
    world.run("add", *local, "--no-health")
    members = json.loads(world.read(".capstore/current/farm.json"))["members"]
    for plugin_name, top in local.items():
        expected = {
            "skills": len([*top.glob("skills/*/SKILL.md")] or [*top.glob("SKILL.md")]),
            "commands": len(list(top.glob("commands/**/*.md"))),
            "agents": len(list(top.glob("agents/**/*.md"))),
        }
        links = [
            path.split("/")
            for one in members
            if one.get("part_of", one["name"]) == plugin_name
            for path in one["links"]
        ]
        installed = {
            part: sum(
                (world.project / folder / steps[-1]).exists() for steps in links if "/".join(steps[:-1]) == section
            )
            for part, section, folder in (
                ("skills", "skills", ".agents/skills"),
                ("commands", "commands/plain", ".opencode/commands"),
                ("agents", "agents/opencode", ".opencode/agents"),
            )
        }
        whole = {path.relative_to(top) for path in top.rglob("*.md") if path.name != "SKILL.md"}
        assert all((world.project / ".claude/skills" / plugin_name / path).exists() for path in whole)
        assert installed == expected, plugin_name


def test_why_and_graph_lead_through_the_plugin_to_its_part(world):
    files = {".claude-plugin/plugin.json": '{"name": "kit"}', "commands/ship.md": "Ship it."}
    world.run("add", world.repository("kit", files), "--all")
    (chain,) = world.run("why", "ship", "--json").json["chains"]
    assert [(step["name"], step["reason"]) for step in chain] == [("kit", "contains ship"), ("ship", "")]
    pin = world.listed()["kit"]["pin"]
    assert world.run("graph").out == f"kit {pin}\n└── ship {pin}\n"
    assert world.run("graph", "--json").json["edges"] == [{"from": "kit", "to": "ship", "reason": "contains ship"}]


def test_a_marketplace_is_also_a_catalog_of_what_it_declares_for_capstore(world):
    marketplace = json.dumps({"name": "m", "plugins": [{"name": "kit", "source": "./plugins/kit"}]})
    declared = {"notes/capability.yaml": "kind: resource\n", "profiles/all.yaml": "capabilities: [kit, notes]\n"}
    files = plugin("kit") | skills("bare") | declared | {".claude-plugin/marketplace.json": marketplace}
    assert "has 2 capabilities" in world.run("catalog", "add", "team", world.repository("market", files)).err
    world.run("add", "profile:team/all", "--host", "claude", "--no-health")
    assert {"kit", "notes"} <= world.listed().keys()


def test_a_bundle_beside_a_marketplace_has_its_members(world):
    catalog = write(world.top / "catalog", plugin("kit"))
    marketplace = json.dumps({"name": "m", "plugins": [{"name": "kit", "source": "./plugins/kit"}]})
    write(catalog, {".claude-plugin/marketplace.json": marketplace})
    world.run("new", "bundle", "team", cwd=catalog)
    report = world.run("audit", catalog, "--json").json
    assert [entry["name"] for entry in report["entries"]] == ["kit", "team", "team-skill"]


@pytest.mark.parametrize(("more", "name"), [({}, "kit"), (skills("kit"), "kit-plugin")])
def test_a_plugin_is_an_entry_of_a_catalog_that_is_no_marketplace(world, more, name):
    world.run("catalog", "add", "team", world.repository("catalog", plugin("kit") | more))
    world.run("add", name, "--host", "claude", "--no-health")
    assert (world.project / f".claude/skills/{name}/commands/check.md").exists()
    assert world.run("audit", world.top / "catalog", "--json").json["ok"]


def test_only_a_subagent_that_has_settings_is_said_to_lose_them(world):
    free = {"agents/free.md": "---\nname: free\ndescription: Reviews\nmodel: inherit\n---\nReview.\n"}
    said = install_in_parts(world, world.repository("source", plugin("kit", **free)), "codex", "kit").err
    assert "gets it without them: `critic`\n" in said
