"""Native plugins: whole for Claude, and in parts for every other host."""

import json
import os
import re
import tomllib
from pathlib import Path

import pytest
from uv import find_uv_bin

from capstore.store import disk
from support.catalogs import FIXTURES
from support.hooks import fire, hooks_file
from support.mcp import session
from support.registries import publish_npm
from support.servers import serving
from support.team import shell
from support.world import contents, skill, skills, write

EVERY_HOST = "claude,codex,gemini,opencode,copilot,continue,cursor"
MANIFEST = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"


def kit(world, **more):
    top = FIXTURES / "kit"
    files = {str(path.relative_to(top)): path.read_bytes() for path in top.rglob("*") if path.is_file()}
    return world.repository("kit", files | more)


def plugin(name, files, **manifest):
    files = files | {MANIFEST: json.dumps({"name": name} | manifest)}
    return {f"plugins/{name}/{path}": text for path, text in files.items()}


def claudes_manifest(world, name="kit"):
    return json.loads(world.read(f".claude/skills/{name}/{MANIFEST}"))


def names_in(world, folder):
    return sorted(path.name for path in (world.project / folder).iterdir())


def test_claude_gets_the_plugin_and_the_others_get_its_parts(world):
    world.git(world.project, "init", "-q")
    said = world.run("add", kit(world), "--all", "--host", EVERY_HOST).err
    assert names_in(world, ".claude") == ["settings.local.json", "skills"]
    assert names_in(world, ".claude/skills") == ["kit"]
    assert "`kit:critic`" in world.read(".claude/skills/kit/skills/sharpen/SKILL.md")
    assert claudes_manifest(world)["mcpServers"]["probe"]["args"] == ["mcp-run", "probe"]
    assert json.loads(world.read(".claude/settings.local.json"))["disabledMcpjsonServers"] == ["probe"]
    assert "hooks" not in json.loads(world.read(".claude/settings.local.json"))

    text = world.seen(".agents/skills")["sharpen"]
    assert "Ask the `critic` subagent, call mcp__probe__read, then run /ship." in text
    assert world.read(text.split()[-1].rstrip(".")) == "Start with sharpen.\n"
    assert tomllib.loads(world.read(".codex/agents/critic.toml"))["developer_instructions"] == "Be hard.\n"
    assert "The kit is here." in fire(world, "codex", "SessionStart", source="startup").out
    assert world.listed()["sharpen"]["kind"] == "skill"
    assert "claude: trust this folder" in said
    assert "claude: approve the project's servers" in said
    for gap in ("cannot take a plugin's workflows: `kit`", "continue cannot take subagents: `critic`", "subfolder"):
        assert gap in said
        assert gap in world.run("info", "kit").out

    world.run("status")
    teammate = world.teammate()
    assert "run the hooks of" in teammate.run("sync", "--frozen", code=6, error="not-trusted").err
    teammate.run("sync", "--frozen", "--trust")
    assert contents(teammate.project) == contents(world.project)
    world.run("gc")
    world.run("verify")
    world.run("rollback")
    assert contents(world.project) == {}


def test_claude_runs_each_handler_through_us_with_its_own_folders(world):
    world.run(
        "add", kit(world, **{"hooks/hooks.json": hooks_file(Stop='echo "$CLAUDE_PLUGIN_DATA"')}), "--host", "claude"
    )
    ((handler,),) = [group["hooks"] for group in claudes_manifest(world)["hooks"]["Stop"]]
    _, _, *words = handler["command"].split()
    own = {"CLAUDE_PLUGIN_DATA": str(world.top / "data")}
    assert fire(world, *words, env=own).out == f"{world.top}/data\n"
    assert fire(world, "claude", "Stop").out == "", "its entry for hooks that stand alone"
    write(world.home, {".config/capstore/policy.toml": "[deny]\nnetwork = false\n"})
    assert fire(world, *words, env=own).out == f"{world.top}/data\n"
    write(world.home, {".config/capstore/policy.toml": "[deny]\nhooks = true\n"})
    assert "deny.hooks" in fire(world, *words, env=own).json["systemMessage"]


def test_a_server_gets_its_variables_and_folder_and_keeps_its_data(world):
    line = 'pwd; echo "$@" "$CLAUDE_PROJECT_DIR"; echo x >> "$CLAUDE_PLUGIN_DATA/n"; cat "$3/n"'
    arguments = ["-c", line, "sh", "${user_config.level}", "${user_config.token}", "${CLAUDE_PLUGIN_DATA}"]
    settings = {"level": {"default": "info"}, "token": {"required": True}}
    files = plugin(
        "p", {"sub/a": ""}, userConfig=settings, mcpServers={"s": {"command": "sh", "args": arguments, "cwd": "sub"}}
    )
    said = world.run("add", world.repository("source", files), "--all", "--host", "codex", "--no-health").err
    assert "needs CLAUDE_PLUGIN_OPTION_TOKEN" in said

    def output(**variables):
        return world.start("mcp-run", "s", env=variables).communicate()[0].split()

    folder, level, token, data, project, *runs = output(CLAUDE_PLUGIN_OPTION_TOKEN="t")
    assert (folder[-4:], level, token, project, runs) == ("/sub", "info", "t", str(world.project), ["x"])
    world.repository("source", {"plugins/p/sub/a": "newer"})
    world.run("update", "--no-health")
    assert output(CLAUDE_PLUGIN_OPTION_TOKEN="t", CLAUDE_PLUGIN_OPTION_LEVEL="debug")[1:] == [
        "debug",
        "t",
        data,
        project,
        "x",
        "x",
    ]


@pytest.mark.parametrize(("state", "is_named"), [(None, True), ("{", True), (False, True), (True, False)])
def test_run_names_the_plugins_where_nobody_could_tell_claude_to_trust_the_folder(world, state, is_named):
    world.run("add", world.repository("source", plugin("p", {"commands/go.md": "Go."})), "--all", "--host", "claude")
    if isinstance(state, bool):
        state = json.dumps({"projects": {str(world.project): {"hasTrustDialogAccepted": state}}})
    if state:
        write(world.home, {".claude.json": state})
    named = world.run("run", "--", "sh", "-c", 'printf %s "$CLAUDE_CODE_PLUGIN_DIRS"').out
    assert named == (f"{world.project}/.capstore/current/plugins/p" if is_named else "")


def test_run_says_what_a_plugin_lacks_under_the_id_that_it_gets_there(world):
    world.run("add", world.repository("source", plugin("p", {"commands/go.md": "Go."})), "--all", "--host", "claude")
    claude = write(world.top / "programs", {"claude": "#!/bin/sh\n"}) / "claude"
    claude.chmod(0o755)
    assert "p@inline" not in world.run("run", "--", claude).err
    configs = {"p@skills-dir": {"options": {"level": "high"}}}
    write(world.home / ".claude", {"settings.json": json.dumps({"pluginConfigs": configs})})
    data = write(world.home / ".claude/plugins/data", {"p-skills-dir/saved": "Saved."})
    said = world.run("run", "--", claude).err
    assert "copy `p@skills-dir` to `p@inline` under `pluginConfigs`" in said
    assert f"{data}/p-skills-dir/. {data}/p-inline" in said
    write(
        world.home, {".claude.json": json.dumps({"projects": {str(world.project): {"hasTrustDialogAccepted": True}}})}
    )
    assert "p@inline" not in world.run("run", "--", claude).err


def test_a_server_that_fetches_in_a_way_that_cannot_be_pinned_is_named_once(world):
    servers = {
        "wrapped": {"command": "sh", "args": ["-c", "npx -y served@1.0.0 ."]},
        "flagged": {"command": "uvx", "args": ["--prerelease=allow", "served"]},
        "plain": {"command": "sh", "args": ["-c", "not-npx serve"]},
    }
    source = world.repository("source", plugin("p", {}, mcpServers=servers))
    said = world.run("add", source, "--all", "--host", "claude", "--no-health").err
    assert re.findall(r"`(\w+)` of `p` stays unpinned", said) == ["flagged", "wrapped"]
    assert "stays unpinned" not in world.run("update").err


def test_a_server_that_npx_would_fetch_is_pinned(world):
    def publish(version):
        package = {"name": "served", "version": version, "bin": {"served": "run"}}
        script = (FIXTURES / "probe/server.py").read_text()
        publish_npm(
            world.top / "registry",
            world.env["npm_config_registry"],
            package,
            {"run": f"#!/usr/bin/env python3\n{script}"},
        )

    servers = {"s": {"command": "npx", "args": ["-y", "served@latest"]}, "lost": {"command": "npx", "args": ["absent"]}}
    source = world.repository("source", plugin("p", {}, mcpServers=servers))
    with serving(write(world.top / "registry", {})) as world.env["npm_config_registry"]:
        publish("1.0.0")
        assert (
            "`lost` of `p` stays unpinned" in world.run("add", source, "--all", "--host", "claude", "--no-health").err
        )
        publish("2.0.0")
        disk.remove(str(world.home / ".npm"))
        teammate = world.teammate()
        teammate.env["npm_config_registry"] = world.env["npm_config_registry"]
        assert "npm:served" in teammate.run("sync", "--frozen", code=6, error="not-trusted").err
        teammate.run("sync", "--frozen", "--trust", "--no-health")
        assert teammate.listed()["s"]["version"] == "1.0.0"
        world.run("update", "p", "--no-health")
    assert world.listed()["s"]["version"] == "2.0.0"
    with session(world, "mcp-run", "s") as server:
        assert server.call("read", server.call("variable", "CLAUDE_PLUGIN_ROOT") + f"/{MANIFEST}")
    world.run("remove", "s")
    assert "npm = " not in world.read("capstore.lock")


def test_one_broken_part_costs_only_that_part(world):
    files = skills("good") | {
        "skills/bad/SKILL.md": b"\xff\xfe",
        ".mcp.json": json.dumps({"mcpServers": {"empty": {"type": "http", "url": ""}, "fine": {"command": "cat"}}}),
        "hooks/hooks.json": "{",
    }
    source = world.repository("source", plugin("p", files, agents=["./absent.md", "../outside.md"]))
    said = world.run("add", source, "--all", "--host", "claude,codex", "--no-health").err
    assert list(world.listed()) == ["fine", "good", "p"]
    for cause in ("bad/SKILL.md", ".mcp.json: the server `empty`", "hooks.json is not", "absent.md", "outside.md"):
        assert cause in said
        assert cause in world.run("info", "p").out


def test_a_plugin_whose_only_other_part_is_broken_is_not_taken_for_a_plain_skill(world):
    source = world.repository("source", plugin("p", skills("a") | {"hooks/hooks.json": "{"}))
    assert "hooks.json is not" in world.run("add", source).err


def test_a_plugin_and_one_of_its_parts_are_never_installed_twice(world):
    source = kit(world)
    world.run("add", source, "--kind", "hook", "--host", "codex")
    world.run("add", source, "--all", "--no-health")
    assert "The kit is here." in fire(world, "codex", "SessionStart").out
    manifest = world.read("capstore.toml")
    for flags in (["--kind", "hook"], ["--only", "sharpen"]):
        assert "is there already, in the plugin `kit`" in world.run("add", source, *flags).err
    assert world.read("capstore.toml") == manifest
    world.run("remove", "sharpen", "kit-hooks")
    world.run("add", source, "--kind", "hook", code=3, error="conflict")
    world.run("add", source, "--only", "sharpen")
    assert "sharpen" in world.seen(".agents/skills")


def test_another_name_for_the_entry_breaks_no_reference(world):
    world.run("add", kit(world), "--as", "tools", "--host", "claude,codex", "--no-health")
    assert claudes_manifest(world, "tools")["name"] == "kit"
    assert "Ask the `critic` subagent" in world.seen(".agents/skills")["sharpen"]
    world.run("add", world.repository("other", plugin("kit", {"commands/go.md": "Go."})), "--no-health")
    assert [claudes_manifest(world, name)["name"] for name in ("kit", "tools")] == ["kit", "tools"]


def test_names_are_kept_unless_they_clash_and_references_follow(world):
    def parts(name):
        return skills("code-review", body=f"See `code-review`, {name}:code-review and b:only.") | {
            f"commands/{name}-go.md": "Go.",
            f"agents/{name}-go.md": "Go.",
        }

    source = world.repository("source", plugin("a", parts("a")) | plugin("b", parts("b") | skills("only")))
    world.run("add", source, "--only", "a", "--host", "claude,opencode")
    assert "`code-review` of a is `a-code-review` now" in world.run("add", source, "--all").err
    seen = world.seen(".agents/skills")
    assert list(seen) == ["a-code-review", "b-code-review", "only"]
    assert "See `a-code-review`, a-code-review and only." in seen["a-code-review"]
    assert names_in(world, ".opencode/commands") == names_in(world, ".opencode/agents") == ["a-go.md", "b-go.md"]
    assert "name: a-code-review" in world.read(".claude/skills/a/skills/code-review/SKILL.md"), "OpenCode reads it too"
    world.run("remove", "a-code-review")
    assert 'without = ["skills/code-review"]' in world.read("capstore.toml")
    assert list(world.seen(".agents/skills")) == ["code-review", "only"]


def test_removing_a_part_leaves_just_that_out_for_every_host(world):
    world.run("add", kit(world), "--all", "--host", "claude,codex", "--no-health")
    before, lock = contents(world.project), world.read("capstore.lock")
    world.run("remove", "kit-hooks")
    world.run("remove", "polish", "critic", "probe")
    world.run("add", kit(world), "--all")
    assert list(world.listed()) == ["git-tidy", "kit", "sharpen", "ship"]
    assert world.read("capstore.lock") == lock
    assert not claudes_manifest(world).keys() & {"hooks", "mcpServers"}
    assert not any(
        (world.project / ".claude/skills/kit" / path).exists()
        for path in ("extra/polish/SKILL.md", "agents", "hooks/hooks.json", ".mcp.json")
    )
    world.run("rollback", "--to", "1")
    assert contents(world.project) == before


def test_no_hooks_declines_them(world):
    said = world.run("add", kit(world), "--all", "--no-hooks", "--host", "claude,codex", "--no-health").err
    assert "runs on" not in said
    assert "hooks" not in claudes_manifest(world)
    assert not (world.project / ".codex/hooks.json").exists()
    assert "run the hooks of" not in world.teammate().run("sync", code=6, error="not-trusted").err


def test_an_existing_entry_stays_as_it_is_until_its_user_says_so(world):
    source = kit(world)
    write(
        world.project,
        {"capstore.toml": f'hosts = ["claude"]\n[capabilities]\nkit = {{ git = "{source}", kind = "bundle" }}\n'},
    )
    world.run("sync", "--trust", "--no-health")
    commit = world.listed()["kit"]["hash"]
    world.repository("kit", {"notes.md": "Newer."})
    assert "stays as it is" in world.run("add", source, "--all").err
    assert list(world.seen()) == ["polish"]
    world.run("remove", "ship")
    advice = world.run("info", "kit", "--json").json["advice"]
    world.run(*advice.split("`")[1].split()[1:], "--no-health")
    assert names_in(world, ".claude/skills") == ["kit"]
    assert world.listed()["kit"]["hash"] == commit
    assert {"kit-hooks", "ship"} & world.listed().keys() == {"kit-hooks"}


def test_plain_skills_stay_plain_and_tell_of_their_plugin(world):
    files = skills("a", "b") | {"hooks/hooks.json": hooks_file(Stop="true")}
    source = world.repository("source", plugin("p", files))
    assert "its plugin also has hooks" in world.run("add", source, "--only", "a", "--host", "claude").err
    assert "its plugin also has hooks" in world.run("add", source, "--all").err
    assert list(world.seen()) == ["a", "b"]
    advice = world.run("info", "a", "--json").json["advice"]
    world.run(*advice.split("`")[1].split()[1:])
    assert names_in(world, ".claude/skills") == ["p"]
    assert list(world.listed()) == ["a", "b", "p", "p-hooks"]


def test_all_takes_what_a_repository_publishes(world):
    internal = skill("secret").replace("---\nD", "metadata:\n  internal: true\n---\nD")
    servers = {"x": {"command": "x", "extensionToLanguage": {".x": "x"}}}
    listings = [
        {"name": "bare", "source": "./bare"},
        {"name": "lsp", "source": "./lsp", "strict": False, "lspServers": servers},
        {"name": "some", "source": "./", "skills": ["./skills/loose"]},
        {"name": "far", "source": {"source": "github", "repo": "acme/far"}},
    ]
    files = plugin("p", skills("a")) | skills("loose")
    files |= {
        MARKETPLACE: json.dumps({"plugins": listings}),
        "bare/commands/go.md": "Go.",
        "lsp/README.md": "About.",
        "docs/fr/skills/a/SKILL.md": skill("a", "Bonjour"),
        "zh-CN/loose/SKILL.md": skill("loose", "Ni hao"),
        "skills/secret/SKILL.md": internal,
        ".claude/skills/release/SKILL.md": skill("release"),
    }
    source = world.repository("source", files)
    said = world.run("add", source, "--all", "--host", "claude").err
    assert names_in(world, ".claude/skills") == ["bare", "loose", "lsp", "p"]
    assert claudes_manifest(world, "lsp") == {"name": "lsp", "lspServers": servers}
    for words in ("translated copies", "marked internal", "maintainers' own", "1 plugin from other sources"):
        assert words in said
    world.run("add", source, "--only", "secret,release,fr-a")
    assert "Bonjour" in world.seen()["fr-a"]
    alone = world.repository("alone", {".claude/skills/mine/SKILL.md": skill("mine")})
    world.run("add", alone, "--all")
    assert "mine" in world.seen()


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        ({"skills": "./extra"}, ["a", "b", "go", "p"]),
        ({"skills": ["./extra/b"], "commands": "./other"}, ["a", "b", "p", "run"]),
        ({"commands": {"about": {"source": "./other/run.md"}}}, ["a", "about", "p"]),
    ],
)
def test_claudes_rules_for_a_manifests_paths(world, manifest, expected):
    files = skills("a") | {"extra/b/SKILL.md": skill("b"), "commands/go.md": "Go.", "other/run.md": "Run."}
    world.run("add", world.repository("source", plugin("p", files, **manifest)), "--only", "p", "--host", "codex")
    assert list(world.listed()) == expected


@pytest.mark.parametrize("flags", [[], ["--editable"]])
def test_a_plugin_in_the_project_follows_its_files(world, flags):
    write(world.project, plugin("p", skills("a") | {"hooks/hooks.json": hooks_file(SessionStart="echo one")}))
    world.run("add", "./plugins/p", "--all", "--host", "claude,codex", *flags)
    world.run("sync", "--frozen")
    world.run("status")
    write(world.project, {"plugins/p/hooks/hooks.json": hooks_file(SessionStart="echo two")})
    world.run("sync", "--frozen", code=1, error="stale-lock")
    world.run("sync")
    assert "two" in fire(world, "codex", "SessionStart").out


def test_a_catalogs_plugin_is_native_when_added_and_so_is_what_it_needs(world):
    files = plugin("p", skills("a"), dependencies=["q"]) | plugin("q", {"hooks/hooks.json": hooks_file(Stop="true")})
    listings = [{"name": name, "source": f"./plugins/{name}"} for name in "pq"]
    world.run(
        "catalog", "add", "market", world.repository("source", files | {MARKETPLACE: json.dumps({"plugins": listings})})
    )
    world.run("add", "p", "--host", "claude")
    assert names_in(world, ".claude/skills") == ["p", "q"]
    world.teammate().run("sync", "--frozen", "--trust")
    world.run("remove", "q-hooks")
    assert list(world.listed()) == ["a", "p", "q"]
    write(world.project, {"capstore.toml": world.read("capstore.toml").replace("native = true", "native = false")})
    world.run("sync", "--frozen", code=1, error="stale-lock")
    world.run("sync")
    assert names_in(world, ".claude/skills") == ["a"]


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_shared_skill_folder_that_doubles_a_plugins_skills_is_named(world, is_linked):
    write(world.project / ".claude/skills", {})
    if is_linked:
        write(world.project, {".agents/skills": Path("../.claude/skills")})
    said = world.run("add", kit(world), "--all", "--host", "claude,codex,copilot").err
    for text in (said, world.run("info", "kit").out):
        assert ("codex lists a plugin's skills twice" in text) == is_linked


def test_a_selection_of_loose_skills_stays_plain_although_it_lists_a_missing_one(world):
    listed = {"some": ["./skills/a", "./skills/gone"], "none": ["./skills/lost"]}
    entries = [{"name": name, "source": "./", "strict": False, "skills": paths} for name, paths in listed.items()]
    source = world.repository("source", skills("a", "b") | {MARKETPLACE: json.dumps({"name": "m", "plugins": entries})})
    world.run("add", source, "--all", "--host", "claude")
    assert list(world.listed()) == list(world.seen()) == ["a", "b"]

    said = world.run("add", source, "--kind", "plugin", "--only", "some", cwd=write(world.top / "other", {})).err
    assert "its marketplace's entry lists ./skills/gone, which does not exist" in said


def test_a_plugin_whose_only_skill_is_missing_is_not_passed_over_in_silence(world):
    source = world.repository("source", skills("a") | plugin("hollow", {}, skills=["./gone"]))
    said = world.run("add", source, "--all", "--host", "claude").err
    assert f"`hollow`: {MANIFEST} lists ./gone, which does not exist" in said


@pytest.mark.parametrize(("hosts", "is_kept"), [("claude,codex", True), ("claude,opencode", False)])
def test_a_skill_file_that_is_only_data_stays_or_is_named(world, hosts, is_kept):
    path = "skills/i18n/german/SKILL.md"
    said = world.run("add", kit(world, **{path: skill("german")}), "--all", "--host", hosts).err
    assert (world.project / ".claude/skills/kit" / path).exists() == is_kept
    assert (f"left out of the plugin `kit`: {path}" in said) != is_kept
    assert (path in world.run("info", "kit").out) != is_kept


def test_a_hook_that_checks_that_it_is_the_main_script_runs_although_claude_names_a_link(world):
    script = "if (import.meta.url === `file://${process.argv[1]}`) console.log('ran')"
    files = {"hooks/hooks.json": hooks_file(Stop="node ${CLAUDE_PLUGIN_ROOT}/main.mjs"), "main.mjs": script}
    world.run("add", kit(world, **files), "--host", "claude")
    ((handler,),) = [group["hooks"] for group in claudes_manifest(world)["hooks"]["Stop"]]
    linked = {"CLAUDE_PLUGIN_ROOT": str(world.project / ".claude/skills/kit")}
    assert fire(world, *handler["command"].split()[2:], env=linked).out == "ran\n"


def test_all_passes_over_the_top_if_the_marketplace_lists_that_plugin_elsewhere(world):
    files = plugin("one", {"commands/go.md": "Go."}) | {MANIFEST: '{"name": "one"}', "commands/go.md": "Go."}
    files[MARKETPLACE] = json.dumps({"name": "m", "plugins": [{"name": "one", "source": "./plugins/one"}]})
    said = world.run("add", world.repository("twice", files), "--all", "--host", "claude").err
    assert "--only can name: one-plugin" in said
    assert sorted(world.listed()) == ["go", "one"]


@pytest.mark.parametrize(("path", "is_named"), [("SKILL.md", True), ("skills/solo/SKILL.md", False)])
def test_a_skill_that_loses_its_plugins_prefix_is_named(world, path, is_named):
    source = world.repository("solo", {MANIFEST: '{"name": "solo"}', path: skill("solo")})
    assert ("not `PLUGIN:NAME`" in world.run("add", source, "--kind", "plugin", "--host", "claude").err) == is_named


@pytest.mark.parametrize(("hosts", "is_named"), [("claude", False), ("claude,codex", True)])
def test_parts_that_get_other_names_are_named_as_they_are_added(world, hosts, is_named):
    servers = {"mcpServers": {name: {"command": "cat"} for name in ("nanoBanana", "draw", "plain")}}
    source = world.repository("source", plugin("kit", skills("draw") | {".mcp.json": json.dumps(servers)}))
    said = world.run("add", source, "--all", "--host", hosts, "--no-health").err
    assert ("of `kit`, `draw` is `kit-draw`, `nanoBanana` is `nanobanana`\n" in said) == is_named
    assert "parts of" not in world.run("add", FIXTURES / "greeter").err


@pytest.mark.parametrize("url", ["./", "https://example.com/kit.git"])
def test_all_finds_nothing_more_in_a_command_called_skill_or_a_marketplace_that_lists_itself(world, url):
    listing = {"plugins": [{"name": "kit", "source": {"source": "url", "url": url}}]}
    files = {MANIFEST: '{"name": "kit"}', "commands/skill.md": "Go."}
    source = world.repository("kit", files | {".agents/plugins/marketplace.json": json.dumps(listing)})
    assert "also lists" not in world.run("add", source, "--all", "--host", "claude").err
    assert {name: one["kind"] for name, one in world.listed().items()} == {"kit": "bundle", "skill": "prompt"}


def test_another_host_does_not_look_like_an_update_of_each_part(world):
    world.run(
        "add",
        world.repository("kit", plugin("kit", skills("a", "kit") | {"commands/go.md": "Go."})),
        "--host",
        "claude",
    )
    assert world.run("add", FIXTURES / "greeter", "--host", "codex", "--json").json["changes"][0]["name"] == "greeter"
    assert "~" not in world.run("rollback").out


@pytest.mark.parametrize(("field", "is_named"), [("transcript_path", True), ("session_id", False)])
def test_a_hook_that_reads_claudes_transcript_is_named_for_the_other_hosts(world, field, is_named):
    files = {"hooks/hooks.json": hooks_file(Stop='sh "${CLAUDE_PLUGIN_ROOT}/stop.sh"'), "stop.sh": f"jq .{field}"}
    said = world.run("add", world.repository("kit", plugin("kit", files)), "--host", "claude,codex,gemini").err
    assert ("warning: each of codex, gemini has a form of transcript of its own" in said) == is_named


def test_a_skill_that_stands_for_its_plugin_is_not_said_to_lack_the_plugins_files(world):
    write(world.project, {"capstore.toml": 'link-mode = "copy"\n'})
    source = world.repository("kit", plugin("kit", skills("kit") | {"commands/go.md": "Go."}))
    assert "which lacks" not in world.run("add", source, "--host", "claude,codex").err


@pytest.mark.parametrize(
    "root",
    [
        "$CLAUDE_PLUGIN_ROOT",
        "${OTHER:-${CLAUDE_PLUGIN_ROOT}}",
        "${CLAUDE_PLUGIN_ROOT:-/nowhere}",
        "${CLAUDE_PLUGIN_ROOT:-${OTHER}}",
    ],
)
def test_each_shell_spelling_of_the_root_leads_there_for_other_hosts(world, root):
    files = skills("a", body=f'cat "{root}/notes.txt"') | {"notes.txt": "Found."}
    world.run("add", world.repository("kit", plugin("kit", files)), "--kind", "plugin", "--host", "codex")
    assert shell(world, world.seen(".agents/skills")["a"].splitlines()[-1]) == "Found."


@pytest.mark.parametrize("hosts", ["claude", "codex,gemini"])
def test_a_text_that_has_the_agent_copy_the_plugins_files_is_named(world, hosts):
    step = '```sh\ncp "${CLAUDE_PLUGIN_ROOT}/form.md" SPEC.md\n```'
    files = skills("lone", body=step) | skills("long", "plain") | {"skills/long/steps.md": step, "form.md": "Form."}
    source = world.repository("kit", plugin("kit", files | {"commands/start.md": step}))
    said = world.run("add", source, "--host", hosts).err
    assert sorted(re.findall(r"`(\w+)` of `kit` seems to copy its own files in (\S+),", said)) == [
        ("lone", "SKILL.md"),
        ("long", "steps.md"),
        ("start", "start.md"),
    ]


@pytest.mark.parametrize(("variable", "is_named"), [("ROOT", True), ("DATA", False)])
def test_a_hook_that_writes_into_its_plugin_is_named(world, variable, is_named):
    files = {"hooks/hooks.json": hooks_file(Stop='sh "${CLAUDE_PLUGIN_ROOT}/hooks/log.sh"')}
    files["hooks/log.sh"] = f'date >> "$CLAUDE_PLUGIN_{variable}/log"'
    said = world.run("add", world.repository("kit", plugin("kit", files)), "--host", "claude").err
    assert ("`kit-hooks` seems to write into its own folder in hooks/log.sh" in said) == is_named


@pytest.mark.parametrize("is_local", [False, True])
def test_a_plugin_brings_the_one_beside_it_that_it_depends_on(world, is_local):
    files = plugin("top", {"commands/go.md": "Go."}, dependencies=["base"]) | plugin(
        "base", {"commands/aid.md": "Aid."}
    )
    source = write(world.project / "kits", files) if is_local else world.repository("kits", files)
    assert "required by top" in world.run("add", source, "--only", "top", "--host", "claude").out
    assert claudes_manifest(world, "base")["name"] == "base"
    assert "depends on base" in world.run("why", "base").out
    world.teammate().run("sync", "--frozen", "--trust")
    world.run("update")
    world.run("remove", "top")
    assert world.listed() == {}


@pytest.mark.parametrize(
    ("step", "is_named"),
    [
        ('find ~/.claude -name "clone.sh"', True),
        ('bash "$HOME/.claude/plugins/cache/kit/clone.sh"', True),
        (r'command: "SH=$(ls \"$HOME/a.sh\" \"$HOME/.claude/plugins/marketplaces/kit/a.sh\")"', True),
        ("KIT=~/.claude/plugins/cache/kit", True),
        ("jq . ${CLAUDE_CONFIG_DIR:-$HOME/.claude}/plugins/installed_plugins.json", True),
        ("find ~/.claude/projects -name '*.jsonl'", False),
        ("Plugins usually lie in ~/.claude/plugins.", False),
    ],
)
def test_a_text_that_looks_for_its_files_among_claudes_own_plugins_is_named(world, step, is_named):
    source = world.repository("kit", plugin("kit", skills("clone", body=step) | {"commands/go.md": "Go."}))
    said = world.run("add", source, "--host", "claude").err
    assert ("`clone` of `kit` seems to look for a plugin's files under ~/.claude in SKILL.md" in said) == is_named


@pytest.mark.parametrize(
    ("command", "where"),
    [
        ("sh ~/.claude/plugins/marketplaces/kit/a.sh", "its command"),
        ("python3 ${CLAUDE_PLUGIN_ROOT}/hooks/finder.py", "hooks/finder.py"),
        ("python3 ${CLAUDE_PLUGIN_ROOT}/hooks/plain.py", None),
    ],
)
def test_a_hook_that_looks_among_claudes_own_plugins_is_named(world, command, where):
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}}
    files = {
        "hooks/hooks.json": json.dumps(hooks),
        "hooks/finder.py": 'top = Path.home() / ".claude" / "plugins"',
        "hooks/plain.py": "# Others lie in ~/.claude/plugins.",
    }
    said = world.run("add", world.repository("kit", plugin("kit", files)), "--all", "--host", "claude").err
    assert re.findall(r"files under ~/.claude in (.*), and will not", said) == ([where] if where else [])


@pytest.mark.parametrize(
    ("file", "text", "is_named"),
    [
        ("scripts/wrapper.txt", 'const base = join(configDir, "plugins", "cache", "kit");', True),
        ("scripts/line.sh", 'base="$cfg/plugins/cache/kit"', True),
        ("commands/setup.md", "Stop unless installed_plugins.json has it.", True),
        ("scripts/line.sh", "# It may lie in plugins/cache.\ncat plugins/cache.md", False),
        ("README.md", "Claude puts it into ~/.claude/plugins/cache/kit.", False),
        ("tests/line.sh", 'base="$cfg/plugins/cache/kit"', False),
    ],
)
def test_any_file_that_a_plugin_may_use_is_searched_for_claudes_records(world, file, text, is_named):
    source = world.repository("kit", plugin("kit", {"commands/go.md": "Go.", file: text}))
    said = world.run("add", source, "--all", "--host", "claude").err
    assert re.findall(r"files under ~/.claude in (.*), and will not", said) == ([file] if is_named else [])


@pytest.mark.parametrize(
    ("text", "is_named"),
    [
        ('DATA = Path.home() / ".claude/plugins/data/kit-acme"', True),
        ('DATA = config / "plugins" / "data" / ID', True),
        ('DATA = os.environ["CLAUDE_PLUGIN_DATA"]  # plugins/database', False),
    ],
)
def test_a_script_that_spells_out_its_data_folder_is_named(world, text, is_named):
    source = world.repository("kit", plugin("kit", {"commands/go.md": "Go.", "cli.py": text}))
    said = world.run("add", source, "--all", "--host", "claude").err
    assert ("data folder in cli.py, and its hooks and servers now use plugins/data/kit-skills-dir" in said) == is_named


@pytest.mark.parametrize("hosts", ["claude", "codex"])
def test_a_script_outside_the_skills_that_does_nothing_through_a_link_is_named_if_a_text_runs_it(world, hosts):
    guarded = "if (fileURLToPath(import.meta.url) === process.argv[1]) main()"
    files = {"commands/go.md": 'Run node "${CLAUDE_PLUGIN_ROOT}/lib/used.mjs".', "lib/used.mjs": guarded}
    said = world.run("add", world.repository("kit", plugin("kit", files | {"lib/aside.mjs": guarded})), "--host", hosts)
    assert "`kit` compares its own path with its command line in lib/used.mjs" in said.err


@pytest.mark.parametrize(("body", "is_named"), [("Think.", False), ("Run scripts/link.test.mjs.", True)])
def test_a_skills_own_test_is_named_only_if_the_agent_is_told_to_run_it(world, body, is_named):
    files = {
        "SKILL.md": skill("a", body),
        "scripts/link.test.mjs": "if (fileURLToPath(import.meta.url) === process.argv[1]) main()",
    }
    said = world.run("add", world.repository("a", files), "--host", "claude").err
    assert ("compares its own path" in said) == is_named


def test_doctor_names_a_plugins_server_that_failed_its_health_check(world):
    servers = {"dead": {"command": "false"}, "alive": {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/run.py"]}}
    files = plugin("kit", {"run.py": (FIXTURES / "probe/server.py").read_text()}, mcpServers=servers)
    world.run("add", world.repository("kit", files), "--all", "--host", "codex")
    assert re.findall(r"`(\w+)` has not passed a health check", world.run("doctor").out) == ["dead"]


def test_an_update_that_leaves_one_behind_names_a_plugin_and_not_its_parts(world):
    world.run("add", world.repository("kit", plugin("kit", {"commands/go.md": "Go."})), "--all", "--host", "codex")
    world.run("add", world.repository("source", {"skills/a/SKILL.md": skill("a")}))
    world.repository("kit", plugin("kit", {"commands/go.md": "Go on."}))
    world.repository("source", {"skills/a": None, "README.md": "Moved."})
    assert "the others were updated: kit\n" in world.run("update", code=2, error="nothing-there").err


def test_such_a_script_is_named_behind_a_wrapper_and_despite_a_realpath_elsewhere(world):
    guarded = "fs.realpathSync(folder)" + "\n" * 40 + "if (fileURLToPath(import.meta.url) === process.argv[1]) main()"
    files = {
        "commands/go.md": "Run `$ROOT/lib/wrapper.sh`.",
        "lib/wrapper.sh": 'node "$here/inner.mjs"',
        "lib/inner.mjs": guarded,
        "lib/aside.mjs": guarded,
    }
    said = world.run("add", world.repository("kit", plugin("kit", files)), "--host", "claude").err
    assert "command line in lib/inner.mjs, which" in said


def test_info_names_every_part_that_add_has_only_counted(world):
    files = {f"commands/go-{number}.md": "---\nmodel: opus\n---\nGo." for number in range(13)}
    assert "and 1 more" in world.run("add", world.repository("kit", plugin("kit", files)), "--host", "codex").err
    assert world.run("info", "kit", "--json").json["gaps"][0].count("`go-") == 13


def test_a_global_plugin_that_claude_loads_in_place_of_the_projects_is_named(world):
    source = kit(world)
    world.run("add", source, "--all", "--global", "--host", "claude")
    said = world.run("add", source, "--all", "--host", "claude").err
    assert "will not load" not in said
    assert "twice" not in said
    world.run("remove", "--global", "polish")
    assert "will not load this project's `kit`" in world.run("status", code=1).out
    world.run("rollback", "--global")
    world.run("status")

    kit(world, **{"skills/sharpen/more.md": "Newer."})
    assert "claude will not load this project's `kit`" in world.run("update").err
    assert "capstore remove --global kit" in world.run("doctor", code=1).out
    world.run("remove", "--global", "kit")
    world.run("status")


def test_a_users_plugin_hides_by_its_manifests_name_and_not_its_folders(world):
    world.run("add", kit(world), "--all", "--host", "claude")
    write(world.home, {f".claude/skills/kit/{MANIFEST}": '{"name": "other"}', f".claude/skills/bad/{MANIFEST}": "{"})
    assert "skills/kit" not in world.run("status").out
    write(world.home, {f".claude/skills/mine/{MANIFEST}": '{"name": "kit"}'})
    assert f"since it prefers {world.home}/.claude/skills/mine" in world.run("status", code=1).out


def test_a_plugin_that_is_turned_off_in_claude_is_named(world):
    write(world.home, {".claude/settings.json": '{"enabledPlugins": {"kit@skills-dir": false}}'})
    assert "claude has the plugin `kit` turned off" in world.run("add", kit(world), "--all", "--host", "claude").err
    assert "turned off" in world.run("status").out
    write(world.project, {".claude/settings.json": '{"enabledPlugins": {"kit@skills-dir": true}}'})
    assert "turned off" not in world.run("status").out


def test_a_line_that_turns_a_global_plugin_off_by_its_old_id_is_named(world):
    world.run("add", kit(world), "--all", "--host", "claude", "--global")
    write(world.project, {".claude/settings.json": '{"enabledPlugins": {"kit@acme": false, "other@acme": false}}'})
    said = world.run("add", FIXTURES / "greeter", "--host", "claude").err
    assert re.findall(r"`(\S+)` in .claude/settings.json is not the id", said) == ["kit@acme"]
    assert "call the line `kit@skills-dir`" in world.run("status").out
    write(world.project, {".claude/settings.json": '{"enabledPlugins": {"kit@acme": false, "kit@skills-dir": false}}'})
    assert "is not the id" not in world.run("status").out


def test_an_approval_names_the_feature_of_a_plugin_that_it_is_for(world):
    world.run("add", world.repository("kit", plugin("kit", {"settings.json": "{}"} | skills("a"))), "--host", "claude")
    assert "declare (a plugin's settings" in world.teammate().run("sync", code=6, error="not-trusted").err


def test_mended_skills_share_the_rest_of_their_plugin_and_repair_mends_them_all(world):
    files = {f"skills/{name}/SKILL.md": "It has no front matter." for name in "abc"}
    files |= {"data.bin": "data", "skills/a/own": "a"}
    world.run("add", world.repository("source", plugin("big", files)), "--kind", "plugin", "--all", "--host", "codex")
    folders = [(world.project / ".agents/skills" / name).resolve() for name in "abc"]
    shared = [folder.parent.parent / "data.bin" for folder in folders]
    assert len(set(shared)) == 3
    assert len({path.stat().st_ino for path in shared}) == 1
    assert (folders[0] / "own").stat().st_ino != (folders[1].parent / "a/own").stat().st_ino

    shared[0].chmod(0o644)
    shared[0].write_text("edit")
    world.run("verify", code=1)
    world.run("repair", "--offline")
    world.run("verify")
    assert [path.read_text() for path in shared] == ["data"] * 3


def test_a_hook_gets_user_settings_in_its_arguments(world):
    handler = {"type": "command", "command": "echo", "args": ["level=${user_config.level}"]}
    files = plugin("p", {}, userConfig={"level": {"default": "low"}}, hooks={"Stop": [{"hooks": [handler]}]})
    world.run("add", world.repository("source", files), "--all", "--host", "claude")
    manifest = json.loads(world.read(f".claude/skills/p/{MANIFEST}"))
    words = manifest["hooks"]["Stop"][0]["hooks"][0]["command"].split()[2:]
    assert fire(world, *words).out == "level=low\n"
    assert fire(world, *words, env={"CLAUDE_PLUGIN_OPTION_LEVEL": "$(a) b"}).out == "level=$(a) b\n"


def test_a_hook_finds_the_files_that_claudes_copy_lacks(world):
    hooks = hooks_file(Stop='cat "${CLAUDE_PLUGIN_ROOT}/hooks/hooks.json"')
    world.run("add", kit(world, **{"hooks/hooks.json": hooks}), "--host", "claude")
    ((handler,),) = [group["hooks"] for group in claudes_manifest(world)["hooks"]["Stop"]]
    linked = {"CLAUDE_PLUGIN_ROOT": str(world.project / ".claude/skills/kit")}
    assert fire(world, *handler["command"].split()[2:], env=linked).out == hooks


@pytest.mark.parametrize("flags", [[], ["--writable"]])
def test_a_hook_that_copies_its_plugins_files_is_named(world, flags):
    files = {"hooks/hooks.json": hooks_file(Stop='cp "${CLAUDE_PLUGIN_ROOT}/a.md" "${CLAUDE_PLUGIN_DATA}"'), "a.md": ""}
    said = world.run("add", world.repository("kit", plugin("kit", files)), "--host", "claude", *flags).err
    assert ("`kit-hooks` seems to copy its own files" in said) == (not flags)


@pytest.mark.parametrize(
    ("keys", "commands"),
    [
        ({}, ["listed", "usual"]),
        ({"commands": "./own"}, ["listed", "own"]),
        ({"commands": {"named": {"source": "./own/own.md"}}}, ["listed", "named"]),
    ],
)
def test_a_marketplaces_entry_adds_to_a_plugins_commands_and_subagents(world, keys, commands):
    texts = ["commands/usual.md", "own/own.md", "more/listed.md", "agents/first.md", "agents/deep/second.md"]
    files = plugin("kit", dict.fromkeys(texts, "Go."), **keys)
    entry = {"name": "kit", "source": "./plugins/kit", "commands": ["./more/listed.md"]}
    files[MARKETPLACE] = json.dumps({"name": "m", "plugins": [entry | {"agents": ["./agents/deep/second.md"]}]})
    assert "left out" not in world.run("add", world.repository("source", files), "--all", "--host", "claude").err
    assert sorted(world.listed()) == sorted(["kit", "first", "second", *commands])
    assert claudes_manifest(world)["agents"] == ["./agents/deep/second.md", "./agents/first.md"]


@pytest.mark.parametrize(("listed", "expected"), [("./skills/a", ["a"]), ("./gone", ["a", "b"])])
@pytest.mark.parametrize("keys", [{}, {"skills": "./skills/"}])
def test_a_plugin_at_its_marketplaces_top_has_only_the_skills_that_its_entry_finds(world, keys, listed, expected):
    entries = [{"name": "kit", "source": "./", "skills": [listed]}]
    files = skills("a", "b") | {MANIFEST: json.dumps({"name": "kit"} | keys)}
    files[MARKETPLACE] = json.dumps({"name": "m", "plugins": entries})
    world.run("catalog", "add", "m", world.repository("source", files))
    world.run("add", "kit", "--host", "claude")
    assert sorted(world.listed()) == [*expected, "kit"]
    assert list(world.seen(".claude/skills/kit/skills")) == expected


def test_a_servers_setting_that_claude_refuses_does_not_cost_the_plugin(world):
    remote = {"type": "http", "url": "https://x.invalid/mcp", "alwaysLoad": True}
    language = {"command": "gopls", "extensionToLanguage": {".go": "go"}}
    files = {
        ".mcp.json": json.dumps({"mcpServers": {"far": remote | {"tools": ["query"], "timeout": "5"}}}),
        ".lsp.json": json.dumps({"good": language, "odd": language | {"languages": ["go"]}, "bad": {"command": "x"}}),
    }
    said = world.run("add", world.repository("source", plugin("kit", files)), "--host", "claude", "--no-health").err
    assert "`tools` of the server `far`" in said
    assert "`languages` of the language server `odd`" in said
    assert "the language server `bad`, which has no valid" in said
    assert claudes_manifest(world)["mcpServers"] == {"far": remote}
    assert claudes_manifest(world)["lspServers"] == {"good": language, "odd": language}


@pytest.mark.parametrize(
    ("name", "rivals"),
    [
        ("guard", plugin("aaa", skills("guard"))),
        ("guard", plugin("zzz", skills("guard"))),
        ("aaa-go", plugin("aaa", skills("go")) | plugin("bbb", skills("go"))),
    ],
)
def test_no_part_takes_the_place_of_another_plugin(world, name, rivals):
    own = plugin(name, {f"commands/{name}.md": "Go.", "hooks/hooks.json": hooks_file(Stop="true")})
    world.run("add", world.repository("source", own | rivals), "--all", "--host", "claude")
    assert "Stop" in claudes_manifest(world, name)["hooks"]
    assert world.listed()[name].get("part_of") in (None, name)


def test_a_plugin_that_is_off_by_default_is_on_once_added(world):
    files = plugin("kit", {"commands/go.md": "Go."}, defaultEnabled=False)
    world.run("add", world.repository("source", files), "--all", "--host", "claude")
    assert "defaultEnabled" not in claudes_manifest(world)


@pytest.mark.parametrize("hosts", ["claude", "claude,opencode"])
def test_a_skill_at_a_plugins_top_finds_its_folder_and_is_told_to_lack_its_data(world, hosts):
    text = skill("inner", "Run ${CLAUDE_PLUGIN_ROOT}/go.sh ${CLAUDE_PLUGIN_DATA}")
    source = world.repository("source", plugin("kit", {"SKILL.md": text, "go.sh": "true"}))
    said = world.run("add", source, "--kind", "plugin", "--host", hosts).err
    assert "Run ${CLAUDE_SKILL_DIR}/go.sh" in world.read(".claude/skills/kit/SKILL.md")
    assert "left out of the plugin `kit`: its data folder" in said


@pytest.mark.parametrize("mode", ["link", "copy"])
@pytest.mark.parametrize("has_policy", [False, True])
def test_two_plugins_with_equal_handlers_each_run_their_own_script(world, mode, has_policy):
    hooks, files = hooks_file(Stop='sh "${CLAUDE_PLUGIN_ROOT}/go.sh"'), {}
    for name in ("alpha", "beta"):
        files |= plugin(name, {"hooks/hooks.json": hooks, "go.sh": f"echo {name}"})
    write(world.project, {"capstore.toml": f'link-mode = "{mode}"\n'})
    world.run("add", world.repository("source", files), "--all", "--host", "claude")
    if has_policy:
        write(world.home, {".config/capstore/policy.toml": "[deny]\nnetwork = false\n"})
    for name in ("alpha", "beta"):
        words = claudes_manifest(world, name)["hooks"]["Stop"][0]["hooks"][0]["command"].split()[2:]
        own = {"CLAUDE_PLUGIN_ROOT": str(world.project / ".claude/skills" / name)}
        assert fire(world, *words, env=own).out == f"{name}\n"


def test_one_command_under_two_matchers_runs_once(world):
    handler = {"type": "command", "command": f"echo x >> {world.top}/ran"}
    groups = [{"matcher": matcher, "hooks": [handler]} for matcher in ("Bash", "Bash|Write")]
    files = plugin("kit", {}, hooks={"PreToolUse": groups})
    world.run("add", world.repository("source", files), "--all", "--host", "claude,codex")
    first, second = claudes_manifest(world)["hooks"]["PreToolUse"]
    assert first["hooks"] == second["hooks"]
    fire(world, "codex", "PreToolUse", tool_name="Bash", tool_input={"command": "true"})
    assert (world.top / "ran").read_text() == "x\n"


def test_a_module_of_a_skills_plugin_is_not_sought_on_pypi(world):
    files = {"skills/sharpen/run.py": "import kit_core, not_anywhere\n", "shared/kit_core.py": ""}
    told = world.run("add", kit(world, **files), "--all", "--host", "claude", "--no-health").err
    assert "import not_anywhere, which nothing provides" in told


UV_PROJECT = {"pyproject.toml": '[project]\nname = "kit"\nversion = "1"\n', "hello.py": "print('hello')\n"}


@pytest.mark.parametrize(
    "command",
    [
        'uv run --quiet --directory "${CLAUDE_PLUGIN_ROOT}" hello.py',
        'cd "${CLAUDE_PLUGIN_ROOT}" && uv run hello.py',
        'sh "${CLAUDE_PLUGIN_ROOT}/hooks/start.sh"',
    ],
)
def test_a_hook_that_has_uv_make_an_environment_in_its_plugin_runs(world, command):
    script = 'TOP="$(dirname "$0")/.."\nexec uv --project "$TOP" run "$TOP/hello.py"\n'
    files = UV_PROJECT | {"hooks/hooks.json": hooks_file(Stop=command), "hooks/start.sh": script}
    said = world.run("add", world.repository("kit", plugin("kit", files)), "--host", "claude").err
    assert "`kit-hooks` installs its own packages" in said
    ((handler,),) = [group["hooks"] for group in claudes_manifest(world)["hooks"]["Stop"]]
    path = os.pathsep.join([os.path.dirname(find_uv_bin()), world.env["PATH"]])
    assert fire(world, *handler["command"].split()[2:], env={"PATH": path}).out == "hello\n"
    world.run("verify")


@pytest.mark.parametrize(
    ("entry", "is_copied"),
    [
        ({"args": ["run", "--project", "${CLAUDE_PLUGIN_ROOT}", "serve"]}, True),
        ({"args": ["run", "serve"], "cwd": "${CLAUDE_PLUGIN_ROOT}"}, True),
        ({"args": ["run", "--script", "${CLAUDE_PLUGIN_ROOT}/hello.py"], "cwd": "${CLAUDE_PLUGIN_ROOT}"}, False),
        ({"args": ["run", "serve"]}, False),
    ],
)
def test_only_a_server_that_has_uv_work_in_its_plugin_gets_a_copy(world, entry, is_copied):
    files = UV_PROJECT | {".mcp.json": json.dumps({"mcpServers": {"own": {"command": "uv"} | entry}})}
    said = world.run("add", world.repository("kit", plugin("kit", files)), "--host", "claude", "--no-health").err
    assert ("`own` installs its own packages" in said) == is_copied


def test_a_writable_plugin_that_goes_says_where_it_has_saved_beside_its_code(world):
    files = {"hooks/hooks.json": hooks_file(Stop='date > "${CLAUDE_PLUGIN_ROOT}/state.txt"')}
    world.run("add", world.repository("kit", plugin("kit", files)), "--writable", "--host", "claude")
    ((handler,),) = [group["hooks"] for group in claudes_manifest(world)["hooks"]["Stop"]]
    data = world.home / ".claude/plugins/data/kit-skills-dir"
    fire(world, *handler["command"].split()[2:], env={"CLAUDE_PLUGIN_DATA": str(data)})
    said = world.run("remove", "kit").err
    assert Path(re.search(r"has saved 1 file beside its code, such as (\S+/state.txt);", said)[1]).is_file()
    assert "cp -Rp" not in said


def test_parts_that_a_plugin_links_to_elsewhere_in_its_repository_are_in_claudes_copy(world):
    shared = {"shared/git/push.md": "Push.", "shared/ship.md": "Ship.", "shared/critic.md": skill("critic")}
    shared |= {"shared/tune/SKILL.md": skill("tune"), "shared/tune/notes.md": Path("../ship.md")}
    links = {
        "commands/git": "git",
        "commands/ship.md": "ship.md",
        "agents/critic.md": "critic.md",
        "skills/tune": "tune",
    }
    files = plugin(
        "kit",
        {place: Path(f"../../../shared/{target}") for place, target in links.items()},
        agents=["./agents/critic.md"],
    )
    world.run("add", world.repository("source", shared | files), "--only", "kit", "--host", "claude,codex")
    top = (world.project / ".claude/skills/kit").resolve()
    for place in ("commands/git/push.md", "commands/ship.md", "agents/critic.md", "skills/tune/notes.md"):
        assert (top / place).resolve(strict=True) == top / place
    assert names_in(world, ".agents/skills") == ["git-push", "ship", "tune"]
    assert claudes_manifest(world)["agents"] == ["./agents/critic.md"]
    world.run("remove", "git-push", "tune")
    assert names_in(world, ".claude/skills/kit/commands") == ["ship.md"]
    assert not (world.project / ".claude/skills/kit/skills/tune/SKILL.md").exists()
