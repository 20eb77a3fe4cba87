"""`import` of enabled plugins, of rulesync's and ruler's folders, and of all that a server.json says."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from support.registries import publish_npm
from support.servers import serving
from support.world import contents, skill, skills, write


def plugin(name, body="Do the thing."):
    files = skills(f"of-{name}", body=body) | {".claude-plugin/plugin.json": json.dumps({"name": name})}
    return files | {"commands/go.md": "Go.\n"}


def test_enabled_plugins_come_at_their_installed_commits_and_are_not_loaded_twice(world):
    world.pose_as_github()
    world.repository("acme/far", plugin("far"))
    listed = [{"name": "near", "source": "./near"}, {"name": "far", "source": {"source": "github", "repo": "acme/far"}}]
    market = {".claude-plugin/marketplace.json": json.dumps({"name": "acme", "plugins": listed})}
    old = world.commit(
        world.top / "acme/market", market | {f"near/{path}": text for path, text in plugin("near").items()}
    )
    world.repository("acme/market", {"near/skills/of-near/SKILL.md": skill("of-near", "Newer.")})
    installed = {"version": 2, "plugins": {"near@acme": [{"scope": "project", "gitCommitSha": old}]}}
    write(world.home, {".claude/plugins/installed_plugins.json": json.dumps(installed)})
    enabled = {"near@acme": True, "far@acme": True, "off@acme": False, "lost@unknown": True}
    markets = {"acme": {"source": {"source": "github", "repo": "acme/market"}}}
    files = {
        ".claude/settings.json": json.dumps({"enabledPlugins": enabled, "extraKnownMarketplaces": markets}),
        ".claude/settings.local.json": json.dumps({"enabledPlugins": {"mine@acme": True}}),
    }
    before = contents(write(world.project, files))
    warned = world.run("import").err
    assert "nothing here says where the marketplace `unknown` is" in warned
    assert "`mine`, which stays as it is: it is enabled for you alone" in warned
    assert world.listed().keys() >= {"near", "far"}
    assert "Newer." not in world.read(".claude/skills/near/skills/of-near/SKILL.md")
    world.run("sync")
    assert list(json.loads(world.read(".claude/settings.json"))["enabledPlugins"]) == ["off@acme", "lost@unknown"]
    world.run("rollback")
    assert contents(world.project) == before


def test_rulesyncs_folder(world):
    files = {
        ".rulesync/rules/style.md": '---\ntargets: ["*"]\nglobs: ["*.py"]\n---\nUse four spaces.\n',
        ".rulesync/rules/cursor-only.md": '---\ntargets: ["cursor"]\n---\nBe brief.\n',
        ".rulesync/skills/a/SKILL.md": skill("a"),
        ".rulesync/subagents/planner.md": "Plan.\n",
        ".rulesync/mcp.json": json.dumps(
            {"mcpServers": {"own": {"type": "stdio", "command": "cat", "env": {"KEY": "$MINE"}}}}
        ),
        "rulesync.jsonc": '{"targets": ["claudecode", "takt"]} // Ours.',
        ".claude/skills/a/SKILL.md": skill("a"),
        ".claude/settings.json": json.dumps({"statusLine": {"type": "command", "command": "date"}}),
    }
    before = contents(write(world.project, files))
    warned = world.run("import", "--no-health").err
    assert sorted(world.listed()) == ["a", "own", "style"]
    assert "*.py" in "".join(path.read_text() for path in world.project.glob(".claude/rules/*style*"))
    assert "`cursor-only`, which stays as it is" in warned
    assert "left out subagents" in warned
    assert 'KEY = "${MINE}"' in world.read("capstore.toml")
    assert "left out the hosts takt" in warned
    world.run("rollback")
    assert contents(world.project) == before


def test_rulers_folder(world):
    settings = '[mcp_servers.own]\ncommand = "cat"\n[agents.cursor.mcp_servers.other]\ncommand = "cat"\n'
    files = {
        ".ruler/AGENTS.md": "Test first.\n",
        ".ruler/ruler.toml": settings,
        ".ruler/skills/x/a/SKILL.md": skill("a"),
    }
    write(world.project, files | {"CLAUDE.md": "<!-- Source: .ruler/AGENTS.md -->\n\nTest first.\n"})
    warned = world.run("import", ".ruler", "--no-health", "--host", "claude").err
    assert sorted(world.listed()) == ["a", "own", "ruler-agents"]
    assert "CLAUDE.md has rules that ruler wrote there" in warned
    assert "left out agents.cursor.mcp_servers" in warned


@pytest.fixture
def registry(world):
    with serving(write(world.top / "registry", {})) as url:
        world.env["npm_config_registry"] = url
        program = '#!/bin/sh\necho "$*|$LEVEL|$AUTHORIZATION"'
        publish_npm(world.top / "registry", url, {"name": "tell", "version": "1.0.0", "bin": "cli"}, {"cli": program})
        yield url


def server_json(world, **package):
    package = {"registryType": "npm", "identifier": "tell", "version": "1.0.0"} | package
    write(world.project, {"server.json": json.dumps({"name": "io.github.acme/tell", "packages": [package]})})


def test_named_arguments_defaults_and_secret_templates_reach_the_server(world, registry):
    arguments = [
        {"type": "named", "name": "--port", "default": "8080"},
        {"type": "named", "name": "--root", "isRequired": True, "format": "filepath"},
        {"type": "named", "name": "--quiet", "format": "boolean", "default": "true"},
        {"type": "named", "name": "--to", "value": "{db_host}:1", "variables": {"db_host": {"default": "here"}}},
        {"type": "named", "name": "--extra"},
    ]
    variables = [
        {"name": "LEVEL", "default": "info"},
        {"name": "AUTHORIZATION", "value": "Bearer {api_token}", "isSecret": True, "variables": {"api_token": {}}},
    ]
    server_json(world, packageArguments=arguments, environmentVariables=variables, registryBaseUrl=registry)
    assert "which have no default: --extra" in world.run("import", "server.json", "--no-health").err
    with world.start("mcp-run", "tell", env={"ROOT": "/data", "API_TOKEN": "word"}) as server:
        assert server.communicate()[0] == "--port 8080 --root /data --quiet --to here:1|info|Bearer word\n"
    assert tomllib.loads(world.read("capstore.toml"))["capabilities"]["tell"]["env"] == ["API_TOKEN", "ROOT"]


def test_a_package_of_another_registry_is_not_taken_from_the_usual_one(world, registry):
    server_json(world, registryBaseUrl="https://packages.example.invalid")
    refused = world.run("import", "server.json", code=2, error="bad-input").err
    assert "is on the registry packages.example.invalid" in refused


def test_an_apm_dependency_that_is_gone_costs_only_itself(world):
    world.pose_as_github()
    world.repository("acme/one", skills("a"))
    write(world.project, {"apm.yml": "dependencies:\n  apm:\n    - acme/gone\n    - acme/one\n"})
    assert "`acme/gone`, which stays as it is" in world.run("import", "--host", "claude").err
    assert list(world.listed()) == ["a"]


def installed_by_claude(world, user_settings):
    """Claude has installed `kit@acme` itself, and the project enables it."""
    world.pose_as_github()
    market = {"name": "acme", "plugins": [{"name": "kit", "source": "./"}]}
    world.repository("acme/market", plugin("kit") | {".claude-plugin/marketplace.json": json.dumps(market)})
    known = {"extraKnownMarketplaces": {"acme": {"source": {"source": "github", "repo": "acme/market"}}}}
    records = {"plugins": {"kit@acme": [{"scope": "user"}]}}
    files = {"plugins/installed_plugins.json": records, "settings.json": known | user_settings}
    write(world.home / ".claude", {name: json.dumps(data) for name, data in files.items()})
    write(world.project, {".claude/settings.json": json.dumps({"enabledPlugins": {"kit@acme": True}})})


def test_a_plugin_that_claudes_own_copy_hides_is_named(world):
    installed_by_claude(world, {})
    assert "will not load" not in world.run("import").err
    installed_by_claude(world, {"enabledPlugins": {"kit@acme": True}})
    write(world.project, {".claude/settings.json": "{}"})
    assert "claude will not load capstore's `kit`" in world.run("status", code=1).text
    world.run("remove", "kit")
    assert "take `kit@acme` out of `enabledPlugins`" in world.run("add", "acme/market", "--only", "kit").err


def test_a_plugin_stays_with_claude_if_a_line_of_the_users_would_keep_ours_from_loading(world):
    installed_by_claude(world, {"enabledPlugins": {"kit@acme": False}})
    assert "would then load neither copy" in world.run("import", code=None).err
    assert "kit@acme" in world.read(".claude/settings.json")


def test_a_plugin_stays_with_claude_until_its_settings_and_data_are_copied(world):
    options = {"options": {"level": "high"}}
    installed_by_claude(world, {"pluginConfigs": {"kit@acme": options}})
    data = write(world.home / ".claude/plugins/data", {"kit-acme/count": "2"})
    said = world.run("import", code=None).err
    assert "copy `kit@acme` to `kit@skills-dir`" in said
    assert f"cp -Rp {data}/kit-acme/. {data}/kit-skills-dir" in said
    assert "kit@acme" in world.read(".claude/settings.json")
    installed_by_claude(world, {"pluginConfigs": {"kit@acme": options, "kit@skills-dir": options}})
    write(data, {"kit-skills-dir/count": "2"})
    world.run("import")
    assert "kit" in world.listed()


def test_a_hidden_plugin_is_named_although_one_of_its_skills_has_its_name(world):
    installed_by_claude(world, {"enabledPlugins": {"kit@acme": True}})
    source = world.repository("named", plugin("kit") | {"skills/kit/SKILL.md": skill("kit")})
    said = world.run("add", source, "--kind", "plugin", "--host", "claude").err
    assert "claude will not load capstore's `kit`" in said


def test_an_import_of_committed_skills_says_how_people_without_capstore_keep_them(world):
    write(world.project, {".claude/skills/a/SKILL.md": skill("a")})
    assert "vendor" not in world.run("import", "--dry-run").err
    world.commit(world.project, {})
    assert '`link-mode = "vendor"`' in world.run("import", "--trust").err


def test_an_import_of_plugins_says_whom_else_it_affects(world):
    installed_by_claude(world, {"enabledPlugins": {"kit@acme": True}})
    assert "`NAME@skills-dir`" in world.run("import", "--global", "--dry-run").err
    assert "without capstore" not in world.run("import", "--dry-run").err
    world.commit(world.project, {})
    assert "for people without capstore" in world.run("import", "--trust").err


@pytest.mark.parametrize("place", [".agents", "state/skills"])
def test_skills_that_were_added_for_all_projects_keep_their_origin(world, place):
    source = world.repository("source", skills("a"))
    entry = {"source": source, "sourceType": "git", "sourceUrl": source, "skillPath": "skills/a/SKILL.md"}
    record = json.dumps({"version": 3, "skills": {"a": entry}, "dismissed": {}})
    write(world.home, {f"{place}/.skill-lock.json": record, ".agents/skills/a/SKILL.md": skill("a")})
    if place != ".agents":
        world.env["XDG_STATE_HOME"] = str(world.home / "state")
    world.run("import", "--global")
    world.repository("source", skills("a", body="New."))
    world.run("update", "--global")
    assert "New." in (world.home / ".agents/skills/a/SKILL.md").read_text()


@pytest.mark.parametrize(
    ("place", "twin"),
    [
        (".claude/skills/a", {".claude/skills/a": Path("../../.agents/skills/a")}),
        (".cursor/skills/a", {".cursor/skills/a/SKILL.md": skill("a")}),
    ],
)
def test_a_committed_link_or_copy_that_becomes_ours_is_named_until_git_lets_go_of_it(world, place, twin):
    world.commit(world.project, {".agents/skills/a/SKILL.md": skill("a")} | twin)
    line = f"git rm -r --cached -- {place}"
    assert f"`{line}`" in world.run("import", "--trust").err
    world.commit(world.project)
    assert f"`{line}`" in world.run("status").out
    world.git(world.project, *line.split()[1:])
    assert "git still tracks" not in world.run("status").out


@pytest.mark.parametrize("is_edited", [False, True])
def test_an_edit_of_claudes_copy_of_a_plugin_is_named(world, is_edited):
    installed_by_claude(world, {})
    copy = write(world.home / ".claude/plugins/cache/kit", plugin("kit") | {".in_use": ""})
    if is_edited:
        write(copy, {".claude-plugin/plugin.json": '{"name": "kit", "description": "Mine."}', "data/saved.json": "{}"})
    records = {"plugins": {"kit@acme": [{"scope": "user", "installPath": str(copy)}]}}
    write(world.home, {".claude/plugins/installed_plugins.json": json.dumps(records)})
    said = world.run("import").err
    assert ("in 1 file, such as .claude-plugin/plugin.json" in said) == is_edited
    assert ("lacks 1 file of the copy" in said) == ("such as data/saved.json" in said) == is_edited


@pytest.mark.parametrize(("folder", "is_named"), [("*/kit/*", True), ("acme/kit-two/1", False)])
def test_a_setting_that_runs_from_claudes_copy_of_a_plugin_is_named(world, folder, is_named):
    installed_by_claude(world, {})
    settings = {"statusLine": {"type": "command", "command": f"node ~/.claude/plugins/cache/{folder}/index.js"}}
    write(world.project, {".claude/settings.local.json": json.dumps(settings)})
    assert ("`statusLine` in " in world.run("import").err) == is_named


def test_a_new_manifest_is_in_the_order_of_the_alphabet(world):
    write(
        world.project,
        {".claude/skills/a/SKILL.md": skill("a"), ".mcp.json": '{"mcpServers": {"z": {"command": "cat"}}}'},
    )
    world.run("import", "--no-health")
    assert list(tomllib.loads(world.read("capstore.toml"))["capabilities"]) == ["a", "z"]


def run_the_copy_step(said):
    subprocess.run(re.search("`(cp -Rp .*?)`", said)[1], shell=True, check=True)


def test_the_copy_step_backs_up_what_another_project_has_saved(world):
    installed_by_claude(world, {})
    files = {"kit-skills-dir/notes": "theirs", "kit-skills-dir.backup-1/notes": "older", "kit-acme/notes": "mine"}
    data = write(world.home / ".claude/plugins/data", files)
    os.utime(data / "kit-skills-dir/notes", (0, 0))
    said = world.run("import", code=None).err
    assert "replaces 1 file, such as notes, for every project" in said
    run_the_copy_step(said)
    assert "by hand" not in world.run("import").err
    assert [path.read_text() for path in sorted(data.glob("kit-skills-dir*/notes"))] == ["mine", "older", "theirs"]


def test_older_data_that_differs_from_another_projects_is_named(world):
    installed_by_claude(world, {})
    data = write(world.home / ".claude/plugins/data", {"kit-acme/notes": "mine", "kit-skills-dir/notes": "theirs"})
    os.utime(data / "kit-acme/notes", (0, 0))
    assert f"whose notes differs from that in {data}/kit-acme" in world.run("import").err
    write(data, {"kit-acme/notes": "newest"})
    assert f"whose notes differs from that in {data}/kit-skills-dir" in world.run("rollback").err


@pytest.mark.parametrize("from_an_earlier_try", [{}, {"state/gate": "off"}])
def test_a_data_folder_from_an_earlier_try_does_not_count_as_copied(world, from_an_earlier_try):
    installed_by_claude(world, {})
    ours = write(world.home / ".claude/plugins/data/kit-skills-dir", from_an_earlier_try)
    for name in from_an_earlier_try:
        os.utime(ours / name, (0, 0))
    write(ours.parent, {"kit-acme/state/gate": "on"})
    run_the_copy_step(world.run("import", code=None).err)
    world.run("import")
    assert (ours / "state/gate").read_text() == "on"
    assert "settings or data" not in world.run("rollback").err


@pytest.mark.parametrize("leaving", [["rollback"], ["remove", "kit"]])
def test_a_plugin_that_goes_says_how_claudes_own_gets_its_data(world, leaving):
    installed_by_claude(world, {})
    world.run("import")
    data = write(world.home / ".claude/plugins/data", {"kit-skills-dir/gate": "on"})
    run_the_copy_step(world.run(*leaving).err)
    assert (data / "kit-acme/gate").read_text() == "on"


def test_adding_a_plugin_that_claude_has_data_for_says_how_to_keep_that(world):
    installed_by_claude(world, {})
    data = write(world.home / ".claude/plugins/data", {"kit-acme/gate": "on"})
    run_the_copy_step(world.run("add", "acme/market", "--only", "kit", "--host", "claude").err)
    assert (data / "kit-skills-dir/gate").read_text() == "on"


def test_a_teammate_who_syncs_an_import_is_told_how_to_keep_the_plugins_data(world):
    installed_by_claude(world, {})
    world.run("import")
    data = write(world.home / ".claude/plugins/data", {"kit-acme/gate": "on"})
    world.project = write(world.top / "clone", {name: world.read(name) for name in ("capstore.toml", "capstore.lock")})
    run_the_copy_step(world.run("sync", "--trust").err)
    assert (data / "kit-skills-dir/gate").read_text() == "on"


def test_a_teammate_who_has_turned_a_plugin_off_is_told_how_to_keep_it_off(world):
    installed_by_claude(world, {})
    world.run("import")
    world.project = write(world.top / "clone", {name: world.read(name) for name in ("capstore.toml", "capstore.lock")})
    write(world.project, {".claude/settings.local.json": '{"enabledPlugins": {"kit@acme": false}}'})
    (world.home / ".claude/plugins/installed_plugins.json").unlink()
    assert "to keep it off, call that line `kit@skills-dir`" in world.run("sync", "--trust").err


def call_claudes_copies(world, name, *keys):
    """Claude has installed these, and the manifest of each has this name."""
    copy = write(world.home / ".claude/plugins/cache/copy", {".claude-plugin/plugin.json": json.dumps({"name": name})})
    records = {key: [{"scope": "user", "installPath": str(copy)}] for key in keys}
    write(world.home, {".claude/plugins/installed_plugins.json": json.dumps({"plugins": records})})


def test_plugins_clash_by_the_names_in_their_manifests(world):
    installed_by_claude(world, {"enabledPlugins": {"other@acme": True}})
    call_claudes_copies(world, "kit", "kit@acme", "other@acme")
    assert "would then load only one of it and `other@acme`" in world.run("import", code=None).err
    write(world.project, {".claude/settings.json": None})
    assert "it has installed `other@acme` itself" in world.run("add", "acme/market", "--host", "claude").err


def test_a_plugins_data_goes_to_the_name_in_its_manifest(world):
    installed_by_claude(world, {})
    world.repository("acme/market", plugin("stated"))
    call_claudes_copies(world, "stated", "kit@acme")
    data = write(world.home / ".claude/plugins/data", {"kit-acme/gate": "on"})
    run_the_copy_step(world.run("import", code=None).err)
    assert (data / "stated-skills-dir/gate").read_text() == "on"
    assert "settings or data" not in world.run("import").err


def test_a_plugins_secret_settings_have_to_be_given_again(world):
    installed_by_claude(world, {})
    options = {"token": {"sensitive": True}, "level": {}}
    world.repository("acme/market", {".claude-plugin/plugin.json": json.dumps({"name": "kit", "userConfig": options})})
    said = world.run("import").err
    assert "without its secret settings (token)" in said
    assert "`claude plugin configure kit@skills-dir`" in said


@pytest.mark.parametrize("name", ["SKILL.md", "notes.md"])
def test_a_plugin_does_not_take_the_place_of_a_folder_of_its_name(world, name):
    installed_by_claude(world, {})
    write(world.project, {f".claude/skills/kit/{name}": skill("kit")})
    assert "left out `kit`" in world.run("import", code=2, error="bad-input").err
    assert "kit@acme" in world.read(".claude/settings.json")
    assert world.read(f".claude/skills/kit/{name}") == skill("kit")


def test_a_plugins_part_does_not_take_the_place_of_a_file_of_the_users(world):
    installed_by_claude(world, {})
    world.repository("acme/market", {"commands/go.md": "The plugin's."})
    write(world.project, {".gemini/commands/go.toml": 'prompt = "Mine."'})
    said = world.run("import", "--host", "claude,gemini", code=3, error="in-the-way").err
    assert ".gemini/commands/go.toml" in said
    assert "rename yours" in said
    assert "is kept as .capstore/backups" in world.run("import", "--host", "claude,gemini", "--backup").err


def test_a_dangling_link_that_skills_has_left_is_replaced(world):
    source = world.repository("source", skills("a"))
    entry = {"source": source, "sourceType": "git", "skillPath": "skills/a/SKILL.md"}
    record = json.dumps({"version": 1, "skills": {"a": entry}})
    write(world.project, {"skills-lock.json": record, ".claude/skills/a": Path("../../.agents/skills/gone")})
    world.run("import", "--host", "claude")
    assert world.read(".claude/skills/a/SKILL.md") == skill("a")


@pytest.mark.parametrize("stated_in", ["manifest", "marketplace", None])
def test_a_plugin_stays_if_one_that_stays_depends_on_it(world, stated_in):
    installed_by_claude(world, {})
    write(world.project, {".claude/settings.local.json": '{"enabledPlugins": {"top@acme": true}}'})
    top = {place: {"name": "top"} for place in ("manifest", "marketplace")}
    if stated_in:
        top[stated_in]["dependencies"] = ["kit"]
    plugins = world.home / ".claude/plugins"
    files = {
        "cache/top/.claude-plugin/plugin.json": top["manifest"],
        "acme/.claude-plugin/marketplace.json": {"plugins": [top["marketplace"]]},
        "known_marketplaces.json": {"acme": {"installLocation": str(plugins / "acme")}},
        "installed_plugins.json": {"plugins": {"top@acme": [{"installPath": str(plugins / "cache/top")}]}},
    }
    write(plugins, {name: json.dumps(data) for name, data in files.items()})
    said = world.run("import", code=None).err
    assert ("`top@acme` stays with claude, and needs it there" in said) == bool(stated_in)
    assert ("kit@acme" in world.read(".claude/settings.json")) == bool(stated_in)


def test_a_plugin_stays_if_it_depends_on_one_that_stays(world):
    installed_by_claude(world, {"enabledPlugins": {"base@acme": True}})
    manifest = {".claude-plugin/plugin.json": '{"name": "kit", "dependencies": ["base"]}'}
    records = {"kit@acme": [{"installPath": str(write(world.home / ".claude/plugins/cache/kit", manifest))}]}
    write(world.home, {".claude/plugins/installed_plugins.json": json.dumps({"plugins": records})})
    assert "it needs `base@acme`, which stays with claude" in world.run("import", code=2, error="bad-input").err


def test_a_plugin_whose_dependency_is_nowhere_costs_only_itself(world):
    installed_by_claude(world, {})
    world.repository("acme/market", {".claude-plugin/plugin.json": '{"name": "kit", "dependencies": ["gone"]}'})
    write(world.project, {".claude/skills/own/SKILL.md": skill("own")})
    assert "left out `kit`, which stays as it is: `kit` cannot be installed" in world.run("import").err
    assert list(world.listed()) == ["own"]


@pytest.mark.parametrize(("place", "refresh"), [("market", "sync"), ("../market", "update kit")])
def test_a_plugin_that_claude_runs_from_a_local_folder(world, place, refresh):
    listing = json.dumps({"name": "acme", "plugins": [{"name": "kit", "source": "./kit"}]})
    files = {f"kit/{path}": text for path, text in plugin("kit").items()}
    market = write(world.project / place, files | {".claude-plugin/marketplace.json": listing, ".gitignore": "*.local"})
    world.commit(world.project if refresh == "sync" else market)
    markets = {"acme": {"source": {"source": "directory", "path": place}}}
    settings = {"enabledPlugins": {"kit@acme": True}, "extraKnownMarketplaces": markets}
    write(world.project, {".claude/settings.json": json.dumps(settings), f"{place}/kit/deny.local": "rm"})
    assert (
        "it would lose its deny.local, which git ignores"
        in world.run("import", "--trust", code=2, error="bad-input").err
    )
    (market / "kit/deny.local").unlink()
    assert f"sees an edit after `capstore {refresh}`" in world.run("import", "--trust").err
    write(market, {"kit/commands/go.md": "Edited."})
    world.run(*refresh.split())
    assert world.read(".claude/skills/kit/commands/go.md") == "Edited."


def test_a_plugin_stays_if_it_would_lose_a_server(world):
    installed_by_claude(world, {})
    world.repository("acme/market", {".mcp.json": json.dumps({"own": {"type": "http", "url": "${BASE}/mcp"}})})
    assert "it would lose a server: .mcp.json: `own`" in world.run("import", code=2, error="bad-input").err


def test_an_entry_of_a_skills_lock_without_a_source_costs_only_its_own_origin(world):
    source = world.repository("source", skills("b"))
    entries = {"a": {"path": "a"}, "b": {"source": source, "sourceType": "git"}}
    write(world.project, {"skills-lock.json": json.dumps({"version": 1, "skills": entries})})
    assert "the origin of `a`, which has no `source`" in world.run("import", "--host", "claude").err
    assert source in world.read("capstore.toml")


def test_a_skill_stays_if_it_links_to_ignored_files_that_a_tool_has_yet_to_generate(world):
    texts = {"made": "See [it](./.generated/api.md#top).", "dead": "See [it](gone.md) and [that](../../x.md)."}
    files = {f".claude/skills/{name}/SKILL.md": skill(name, text) for name, text in texts.items()}
    world.commit(world.project, files | {".gitignore": ".generated/"})
    assert "`made`, which stays as it is: it links to .generated/api.md" in world.run("import", "--trust").err
    assert list(world.listed()) == ["dead"]


def test_many_moved_folders_take_one_note(world):
    write(world.project, {f".claude/skills/{name}/SKILL.md": skill(name) for name in "abcdef"})
    said = world.run("import").err
    assert "your .claude/skills/a and 5 more are kept in capabilities" in said
    assert "is kept as" not in said


def test_of_two_plugins_with_one_program_the_second_stays(world):
    installed_by_claude(world, {})
    market = {"name": "acme", "plugins": [{"name": "kit", "source": "./"}, {"name": "two", "source": "./two"}]}
    files = {"two/.claude-plugin/plugin.json": '{"name": "two"}', ".claude-plugin/marketplace.json": json.dumps(market)}
    world.repository("acme/market", files | dict.fromkeys(["bin/go", "two/bin/go"], "#!/bin/sh\n"))
    write(world.project, {".claude/settings.json": '{"enabledPlugins": {"kit@acme": true, "two@acme": true}}'})
    assert "left out `two`, which stays as it is: `kit` and `two` both want" in world.run("import").err
    assert "two@acme" in world.read(".claude/settings.json")


@pytest.mark.parametrize("flags", [[], ["--global"]])
def test_the_users_copy_of_a_plugin_comes_before_another_projects(world, flags):
    installed_by_claude(world, {"enabledPlugins": {"kit@acme": True}} if flags else {})
    old, new = (world.commit(world.top / "acme/market", {"notes.md": text}) for text in ("Old.", "New."))
    records = [
        {"scope": "project", "projectPath": "/gone", "gitCommitSha": old},
        {"scope": "user", "gitCommitSha": new},
    ]
    write(world.home, {".claude/plugins/installed_plugins.json": json.dumps({"plugins": {"kit@acme": records}})})
    world.run("import", *flags)
    assert world.run("info", "kit", "--json", *flags).json["commit"] == new


def enable(world, name, source):
    market = {
        ".claude-plugin/marketplace.json": json.dumps(
            {"name": "acme", "plugins": [{"name": name, "source": source, "version": "1.7.0"}]}
        )
    }
    world.repository("acme/market", market)
    markets = {"acme": {"source": {"source": "github", "repo": "acme/market"}}}
    settings = {"enabledPlugins": {f"{name}@acme": True}, "extraKnownMarketplaces": markets}
    write(world.project, {".claude/settings.json": json.dumps(settings)})


FOR_ANOTHER_TOOL = json.dumps(
    {"name": "long-name", "version": "9.0.0", "logo": "a.svg", "mcpServers": {"theirs": {"command": "cat"}}}
)


@pytest.mark.parametrize(
    ("name", "manifests"),
    [
        ("pg", {".cursor-plugin/plugin.json": FOR_ANOTHER_TOOL}),
        ("pg", {".codex-plugin/plugin.json": FOR_ANOTHER_TOOL}),
        ("My_Pg", {}),
    ],
)
@pytest.mark.parametrize("source", ["./", "./inner"])
def test_a_plugin_without_claudes_manifest_keeps_its_marketplaces_name(world, name, manifests, source):
    world.pose_as_github()
    files = skills("tune") | manifests
    world.repository("acme/market", {f"{source}/{path}": text for path, text in files.items()})
    enable(world, name, source)
    assert "runs by itself" not in world.run("import").err
    (manifest,) = world.project.glob(".claude/skills/*/.claude-plugin/plugin.json")
    assert json.loads(manifest.read_text()) == {"name": name, "version": "1.7.0"}
    assert "1.7.0" in world.run("list").out
    world.run("sync", "--frozen")


def test_a_plugin_of_another_repository_stays_if_it_would_lose_its_marketplaces_name(world):
    world.pose_as_github()
    world.repository("acme/far", skills("tune") | {".cursor-plugin/plugin.json": FOR_ANOTHER_TOOL})
    enable(world, "pg", {"source": "github", "repo": "acme/far"})
    assert "its parts would be renamed" in world.run("import", code=2, error="bad-input").err


@pytest.mark.parametrize(("rule", "stays"), [("Skill(kit:tune)", True), ("Skill(other:tune)", False)])
def test_a_plugin_stays_if_a_rule_needs_the_prefix_that_its_top_skill_would_lose(world, rule, stays):
    world.pose_as_github()
    files = {"kit/SKILL.md": skill("tune"), "kit/.claude-plugin/plugin.json": '{"name": "kit"}'}
    world.repository("acme/market", files)
    enable(world, "kit", "./kit")
    write(world.home, {".claude/settings.json": json.dumps({"permissions": {"deny": [rule]}})})
    assert ("says of `kit:tune`" in world.run("import", code=None).err) == stays
    assert (world.project / ".claude/skills/kit").exists() != stays


@pytest.mark.parametrize(("path", "is_named"), [("package.json", True), ("setup.mjs", True), ("README.md", False)])
def test_a_script_that_would_install_the_skills_again_is_named(world, path, is_named):
    text = json.dumps({"scripts": {"prepare": "skills add acme/skills -y"}})
    write(world.project, {".claude/skills/own/SKILL.md": skill("own"), path: text})
    assert (f"another installer may run from {path}" in world.run("import").err) == is_named


def test_two_entries_for_one_plugin_stay_with_claude(world):
    world.pose_as_github()
    listed = [{"name": name, "source": "./kit"} for name in ("old", "older")] + [{"name": "free", "source": "./free"}]
    files = {f"{name}/{path}": text for name in ("kit", "free") for path, text in plugin(name).items()}
    market = {".claude-plugin/marketplace.json": json.dumps({"name": "acme", "plugins": listed})}
    world.repository("acme/market", files | market)
    markets = {"acme": {"source": {"source": "github", "repo": "acme/market"}}}
    enabled = {f"{entry['name']}@acme": True for entry in listed}
    write(
        world.project,
        {".claude/settings.json": json.dumps({"enabledPlugins": enabled, "extraKnownMarketplaces": markets})},
    )
    assert "are all called `kit:…`" in world.run("import").err
    assert list(json.loads(world.read(".claude/settings.json"))["enabledPlugins"]) == ["old@acme", "older@acme"]
    assert os.listdir(world.project / ".claude/skills") == ["free"]


@pytest.mark.parametrize(("folder", "is_named"), [("acme/kit/1", True), ("acme/kit-two/1", False)])
@pytest.mark.parametrize("place", ["project/.mcp.json", "home/.claude.json", "project/.claude/commands/go.md"])
def test_a_server_or_text_that_runs_from_claudes_copy_of_a_plugin_is_named(world, place, folder, is_named):
    installed_by_claude(world, {})
    server = {"command": "cat", "args": [f"/claude/plugins/cache/{folder}/server.js"]}
    top, _, path = place.partition("/")
    write(getattr(world, top), {path: json.dumps({"mcpServers": {"own": server}})})
    told = world.run("import", "--no-health").err
    assert (f"{path} goes on using claude's own copy of `kit`" in told) == is_named


@pytest.mark.parametrize(
    ("place", "is_link"),
    [
        ("project/.git/hooks/pre-commit", True),
        ("project/.git/hooks/pre-commit", False),
        ("home/bin/kit", True),
        ("home/.claude/line.sh", True),
        ("home/.zshrc", False),
    ],
)
def test_a_git_hook_link_or_alias_that_leads_to_claudes_copy_is_named(world, place, is_link):
    world.git(world.project, "init", "-q")
    installed_by_claude(world, {})
    world.env["PATH"] += f":{world.home}/bin"
    program = "/claude/plugins/cache/acme/kit/1/run.sh"
    top, _, path = place.partition("/")
    write(getattr(world, top), {path: Path(program) if is_link else f"sh {program}"})
    assert world.run("import", "--no-health").err.count(f"{path} goes on using claude's own copy of `kit`") == 1


@pytest.mark.parametrize(("clone", "is_named"), [("acme", True), ("acme-two", False)])
def test_a_setting_that_runs_from_the_clone_of_its_marketplace_is_named(world, clone, is_named):
    installed_by_claude(world, {"statusLine": {"command": f"~/.claude/plugins/marketplaces/{clone}/line.sh"}})
    assert ("`statusLine` in" in world.run("import").err) == is_named


@pytest.mark.parametrize(("lines", "is_named"), [("!.claude/skills/**", True), (".claude/*\n!.claude/skills/", False)])
def test_an_ignore_file_that_shows_our_links_to_git_is_named(world, lines, is_named):
    world.commit(world.project, {".gitignore": lines, ".claude/skills/a/SKILL.md": skill("a")})
    world.run("import", "--trust")
    world.git(world.project, "rm", "-rq", "--cached", ".claude/skills/a")
    assert ("git would add .claude/skills/a" in world.run("status").out) == is_named


@pytest.mark.parametrize("is_uninstalled", [False, True])
def test_a_rollback_says_which_plugins_claude_has_to_install_again(world, is_uninstalled):
    installed_by_claude(world, {})
    world.run("import")
    if is_uninstalled:
        write(world.home, {".claude/plugins/installed_plugins.json": "{}"})
    assert ("run `claude plugin install kit@acme --scope project`" in world.run("rollback").err) == is_uninstalled


def test_a_plugin_stays_if_claude_has_another_marketplaces_of_its_name(world):
    installed_by_claude(world, {})
    records = world.home / ".claude/plugins/installed_plugins.json"
    installed = json.loads(records.read_text())
    installed["plugins"]["kit@elsewhere"] = [{"scope": "user"}]
    records.write_text(json.dumps(installed))
    assert "only one of it and `kit@elsewhere`" in world.run("import", code=2, error="bad-input").err


def test_the_files_that_rulesync_has_generated_are_named(world):
    rules = {"root": "Ask @alice first.\n", "style": "Use plain words.\n"}
    files = {f".rulesync/rules/{name}.md": f'---\ntargets: ["*"]\n---\n{text}' for name, text in rules.items()}
    files |= {"CLAUDE.md": rules["root"], ".claude/rules/style.md": rules["style"], ".claude/rules/own.md": "Mine."}
    for name in "ab":
        files[f".rulesync/skills/{name}/SKILL.md"] = skill(name)
        files[f".claude/skills/{name}/SKILL.md"] = skill(name, "Adapted.")
    write(world.project, files)
    said = world.run("import", "--host", "claude").err
    assert re.findall(r"(\S+) has rules that rulesync wrote", said) == ["CLAUDE.md", ".claude/rules/style.md"]
    assert "adapted to their hosts: `a`, `b`" in said
