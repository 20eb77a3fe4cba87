"""After `import`, a server gets what it got before. What cannot be kept exactly stays as it is, with a warning."""

import json
import random
import re
import sys

import pytest

from support.catalogs import FIXTURES
from support.recorded_entries import HOSTS, VARIABLES, entries_now, take_record, write_entries
from support.registries import publish_npm
from support.servers import serving
from support.world import contents, skill, skills, write

PROBE = {"command": sys.executable, "args": [str(FIXTURES / "probe/server.py")]}


def config(world, servers, file=".mcp.json", key="mcpServers"):
    write(world.project, {file: json.dumps({key: servers})})


def started(world, name):
    with world.start("mcp-run", name) as server:
        return server.communicate("")[0]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("host", HOSTS)
def test_a_recording_server_receives_the_same_or_its_entry_stays(world, host, seed):
    world.env |= VARIABLES
    before, expected = write_entries(world, host, random.Random(seed), 16)
    warned = world.run("import", "--no-health").err
    after, imported = entries_now(world, host), world.listed()
    assert len(imported) >= 6
    for name, entry in before.items():
        if name in imported:
            started(world, name)
            assert take_record(world, name) == expected[name], entry
        else:
            assert after[name] == entry
            assert f"`{name}`, which stays as it is" in warned


@pytest.mark.parametrize(
    ("file", "key", "entry", "reason"),
    [
        (".cursor/mcp.json", "mcpServers", {"command": "cat", "envFile": ".env"}, "lose its `envFile`"),
        (".cursor/mcp.json", "mcpServers", {"command": "cat -u"}, "has spaces"),
        (".cursor/mcp.json", "mcpServers", {"command": "cat", "env": {"A": "${A}"}}, "as cursor does"),
        (".vscode/mcp.json", "servers", {"command": "cat", "env": {"A": "${input:key}"}}, "only vscode can fill in"),
        ("opencode.json", "mcp", {"command": ["cat"], "environment": {"A": "{file:a}"}}, "only opencode can fill in"),
        (".mcp.json", "mcpServers", {"command": "cat", "cwd": "sub"}, "lose its `cwd`"),
        (".mcp.json", "mcpServers", {"command": "cat", "tools": []}, "lose its `tools`"),
        (".mcp.json", "mcpServers", {"url": "https://x.invalid/", "oauth": {"clientId": "a"}}, "lose its `oauth`"),
        (".mcp.json", "mcpServers", {"url": "https://${HOST:-x.invalid}/"}, "would not get the default"),
        (".mcp.json", "mcpServers", {"url": "https://x.invalid/s/Zk3x9QmT2vLp8RwY4nBc7/mcp"}, "URL may hold a secret"),
        (".mcp.json", "mcpServers", {"command": "cat", "args": ["0a1b2c3d4e5f60718293a4b5"]}, "argument 1 may hold"),
        (".mcp.json", "mcpServers", {"command": "cat", "args": ["https://x.invalid/?apiKey=word"]}, "argument 1 may"),
        (".mcp.json", "mcpServers", None, "no valid `command`"),
        (".mcp.json", "mcpServers", {"command": "cat", "args": ["\ud800"]}, "half of a Unicode character"),
        (".cursor/mcp.json", "mcpServers", {"command": "/bin/cat -u"}, "has spaces"),
        (".vscode/mcp.json", "servers", {"command": "cat", "env": {"A": None}}, "is `null`"),
        (".mcp.json", "mcpServers", {"type": "http", "url": ""}, "no valid `command`"),
        (".mcp.json", "mcpServers", {"url": "ws://x.invalid"}, "does not start with https://"),
        (".mcp.json", "mcpServers", {"command": "cat", "env": {"a-b": "c"}}, "not a variable's name"),
    ],
)
def test_an_entry_that_cannot_be_kept_costs_only_itself(world, file, key, entry, reason):
    config(world, {"odd": entry, "fine": {"command": "cat"}}, file, key)
    warned = world.run("import", "--no-health").err
    assert "`odd`, which stays as it is" in warned
    assert reason in warned
    assert list(world.listed()) == ["fine"]
    assert json.loads(world.read(file))[key]["odd"] == entry


def test_a_short_value_that_may_be_a_secret_is_named_and_a_digest_is_not(world):
    config(world, {"own": {"command": "cat", "args": ["--port", "8080", "x9Fq2ab", f"image@sha256:{'a1' * 32}"]}})
    assert "which you commit: its argument 3." in world.run("import", "--no-health").err


@pytest.fixture
def registry(world):
    with serving(write(world.top / "registry", {})) as url:
        world.env["npm_config_registry"] = url
        manifest = {"name": "tell", "version": "2.0.0", "bin": "cli"}
        publish_npm(world.top / "registry", url, manifest, {"cli": "#!/bin/sh\necho the newest"})
        yield url


def test_entries_that_cannot_be_fetched_or_started_cost_only_themselves(world, registry):
    broken = {"gone": {"command": "npx", "args": ["-y", "no-such-package"]}, "dead": {"command": "false"}}
    config(world, broken | {"fine": PROBE})
    write(world.project, {".cursor/mcp.json": "{"})
    warned = world.run("import").err
    assert "`gone`, which stays as it is: npm could not install" in warned
    assert "`dead`, which stays as it is: `dead` failed its health check" in warned
    assert ".cursor/mcp.json cannot be" in warned
    assert list(world.listed()) == ["fine"]
    assert json.loads(world.read(".mcp.json"))["mcpServers"].items() >= broken.items()


def test_if_every_entry_is_broken_the_import_fails_as_that_entry_does(world):
    config(world, {"dead": {"command": "false"}})
    before = contents(world.project)
    world.run("import", code=7, error="unhealthy")
    assert contents(world.project) == before


def test_a_skill_whose_repository_is_gone_stays_as_it_is(world):
    world.pose_as_github()
    world.repository("acme/one", skills("a"))
    locked = {name: {"source": f"acme/{repo}", "sourceType": "github"} for name, repo in (("a", "one"), ("b", "gone"))}
    installed = {f".claude/skills/{name}/SKILL.md": skill(name) for name in "ab"}
    write(world.project, installed | {"skills-lock.json": json.dumps({"version": 1, "skills": locked})})
    assert "`b`, which stays as it is" in world.run("import").err
    assert list(world.listed()) == ["a"]
    assert list(world.seen()) == ["a", "b"]


def test_npx_keeps_running_the_projects_own_package_unless_a_tag_is_given(world, registry):
    own = {"package.json": '{"devDependencies": {"tell": "1"}}', "node_modules/.bin/tell": "#!/bin/sh\necho our own"}
    write(world.project, own)
    lines = {"own": ["tell"], "tagged": ["-y", "tell@latest"]}
    config(world, {name: {"command": "npx", "args": words} for name, words in lines.items()})
    assert "`own` is not pinned, because `npx` runs the project's own tell" in world.run("import", "--no-health").err
    assert (started(world, "own"), started(world, "tagged")) == ("our own\n", "the newest\n")
    assert world.listed()["tagged"]["pin"] == "2.0.0"


def test_a_line_whose_variables_choose_a_registry_stays_a_command(world):
    config(world, {"own": {"command": "uvx", "args": ["inner"], "env": {"UV_INDEX": "http://127.0.0.1:9/"}}})
    assert "its UV_INDEX has a say" in world.run("import", "--no-health").err
    assert 'command = "uvx"' in world.read("capstore.toml")


def test_codex_fills_in_nothing_and_takes_a_folder(world):
    entry = 'command = "sh"\nargs = ["-c", "echo \'${HOME}\' $A; pwd"]\ncwd = "sub"\nenv = { A = "$HOME" }\n'
    write(world.project, {".codex/config.toml": f"[mcp_servers.own]\n{entry}", "sub/file": ""})
    world.run("import", "--no-health")
    assert started(world, "own") == f"${{HOME}} $HOME\n{world.project}/sub\n"


def test_a_server_in_another_file_of_continues_folder_is_not_there_twice(world):
    text = "name: mine\nversion: 0.0.1\nschema: v1\nmcpServers:\n  - name: own\n    command: cat\n"
    before = contents(write(world.project, {".continue/mcpServers/mine.yaml": text}))
    world.run("import", "--no-health")
    world.run("add", FIXTURES / "greeter")
    assert "own" not in world.read(".continue/mcpServers/mine.yaml")
    assert "own" in world.read(".continue/mcpServers/capstore.yaml")
    world.run("rollback")
    world.run("rollback")
    assert contents(world.project) == before


def test_a_persons_own_servers_for_the_project_are_named(world):
    config(world, {"fine": {"command": "cat"}})
    state = {"projects": {str(world.project): {"mcpServers": {"mine": {"command": "cat"}}}}}
    write(world.home, {".claude.json": json.dumps(state)})
    assert "left out mine: those are yours alone" in world.run("import", "--no-health").err


def test_what_codex_and_gemini_have_installed_themselves_is_named(world):
    installed = {
        ".codex/config.toml": '[plugins."notes@market"]\nenabled = true\n',
        ".gemini/extensions/paint/gemini-extension.json": "{}",
        ".gemini/extensions/extension-enablement.json": "{}",
    }
    write(world.home, installed)
    said = world.run("import", "--global", code=2, error="bad-input").err
    assert "left out notes@market, which codex has installed itself" in said
    assert "left out paint, which gemini has installed itself" in said


@pytest.mark.parametrize(
    "words",
    [
        ["--password=hunter"],
        ["--password", "hunter"],
        ["-e", "DB_PASS=hunter"],
        ["--header", "Authorization: Bearer abc"],
        ["--config", '{"apiKey":"hunter"}'],
        ["--user", "bob:sun"],
    ],
)
def test_a_short_secret_with_a_label_is_named(world, words):
    config(world, {"own": {"command": "cat", "args": ["--header", "Authorization: Bearer ${KEY}", *words]}})
    assert f"which you commit: its argument {len(words) + 2}." in world.run("import", "--no-health").err


def test_two_configs_with_different_secrets_for_one_server_both_stay_and_are_named(world):
    files = (".mcp.json", ".cursor/mcp.json")
    for file in files:
        config(world, {"own": {"command": "cat", "env": {"API_KEY": f"for {file}"}}, "fine": {"command": "cat"}}, file)
    warned = world.run("import", "--no-health").err
    assert list(world.listed()) == ["fine"]
    assert all(f"{file}: left out `own`" in warned and f"for {file}" in world.read(file) for file in files)


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("off", {".mcp.json": {}, ".claude/settings.json": {"disabledMcpjsonServers": ["off"]}}),
        ("off", {".gemini/settings.json": {"mcp": {"excluded": ["off"]}}}),
        ("off", {".gemini/settings.json": {"mcp": {"allowed": ["fine"]}}}),
        ("My Tools", {".gemini/settings.json": {"mcp": {"allowed": ["fine", "My Tools"]}}}),
        ("off", {"opencode.json": {"tools": {"off*": False}}}),
    ],
)
def test_a_server_that_other_settings_turn_off_or_go_by_stays(world, name, files):
    first = next(iter(files))
    key = "mcp" if first == "opencode.json" else "mcpServers"
    servers = {key: {one: {"command": "cat"} for one in (name, "fine")}}
    write(world.project, {file: json.dumps(data | (servers if file == first else {})) for file, data in files.items()})
    assert "which stays as it is" in world.run("import", "--no-health").err
    assert list(world.listed()) == ["fine"]


@pytest.mark.parametrize(
    ("words", "printed"),
    [
        (["echo", "${CLAUDE_PROJECT_DIR:-.}/a"], "./a"),
        (["sh", "-c", 'echo "${CLAUDE_PROJECT_DIR}/a"'], "PROJECT/a"),
        (["sh", "-c", 'echo "$CLAUDE_PROJECT_DIR/a"'], "PROJECT/a"),
    ],
)
def test_the_variable_that_claude_sets_for_servers_is_not_taken_for_the_users(world, words, printed):
    config(world, {"one": {"command": words[0], "args": words[1:]}})
    assert "degraded" not in world.run("import", "--no-health").err
    assert "CLAUDE_PROJECT_DIR" not in world.read(".mcp.json")
    assert started(world, "one").strip() == printed.replace("PROJECT", str(world.project))


def test_an_entry_under_opencodes_servers_key_is_not_left_beside_ours(world):
    config(world, {"servers": {"one": {"type": "local", "command": ["cat"]}}}, "opencode.json", "mcp")
    before = world.read("opencode.json")
    world.run("import", "--no-health")
    assert '"cat"' not in world.read("opencode.json")
    world.run("status")
    world.run("rollback")
    assert world.read("opencode.json") == before


BOUND = {
    "look for the project": {"scripts/v.py": 'print((Path(__file__).resolve().parents[4] / "VERSION").read_text())'},
    "look for the project above": {"scripts/v.sh": 'cat "$(dirname "$0")/../../../../VERSION"'},
    "write into its own folder": {"add.py": 'log = Path(__file__).parent / "log.md"\nlog.open("a").write("x")'},
    "have the agent write": {"SKILL.md": skill("bound", "Write the prompt to `${CLAUDE_SKILL_DIR}/prompt.txt`.")},
    "its own folder output/": {"output/.gitkeep": ""},
    "refers to VERSION": {"notes.md": "Read ../../../VERSION first."},
    "refers to .claude/skills/shared/style.md": {"notes.md": "Read ../shared/style.md first."},
    "lose its .env, which git ignores": {".env": "A=1", ".gitignore": ".env"},
}


@pytest.mark.parametrize("reason", BOUND)
def test_a_skill_that_works_only_where_it_is_stays_there_and_so_does_one_that_needs_it(world, reason):
    folder = world.project / ".claude/skills"
    world.commit(world.project, {"VERSION": "1.0", ".claude/skills/shared/style.md": "Be brief."})
    write(folder / "bound", {"SKILL.md": skill("bound")} | BOUND[reason])
    write(folder / "needy", {"SKILL.md": skill("needy", "See ../bound/SKILL.md.")})
    write(folder / "free", {"SKILL.md": skill("free", "See ../other/SKILL.md."), "run.sh": "echo hi > out"})
    write(folder / "other", {"SKILL.md": skill("other")})
    said = world.run("import").err
    assert re.search(f"left out `bound`, which stays as it is: .*{reason}", said)
    assert "left out `needy`, which stays as it is: it, or a file that it names, refers to " in said
    assert re.findall(r"the scripts of `(\w+)` now run from a read-only copy", said) == ["free"]
    assert list(world.listed()) == ["free", "other"]
    assert sorted(path.name for path in folder.iterdir() if not path.is_symlink()) == ["bound", "needy", "shared"]
    world.run("status")


def test_a_skill_that_is_not_called_as_its_folder_is_named(world):
    write(world.project, {".claude/skills/meta/SKILL.md": skill("create-skills")})
    assert ".claude/skills/meta is `create-skills` from now on, and no longer `meta`" in world.run("import").err


@pytest.mark.parametrize("is_committed", [False, True])
def test_the_team_is_said_to_need_capstore_for_committed_servers(world, is_committed):
    config(world, {"fine": {"command": "cat"}})
    if is_committed:
        world.commit(world.project)
    assert ("each teammate needs that" in world.run("import", "--no-health", "--trust").err) == is_committed


def test_the_team_is_not_said_to_need_capstore_for_servers_that_stay(world):
    write(world.project, {".claude/skills/own/SKILL.md": skill("own")})
    config(world, {"broken": {"command": "false"}})
    world.commit(world.project)
    told = world.run("import", "--trust").err
    assert "left out `broken`" in told
    assert "each teammate needs that" not in told


def test_an_import_in_a_subfolder_says_how_to_take_that_folders_skills(world):
    write(world.project, {".claude/skills/top/SKILL.md": skill("top"), "web/.claude/skills/ui/SKILL.md": skill("ui")})
    assert "init --inherit" not in world.run("import").err
    web = world.project / "web"
    assert "left out this folder's .claude/skills" in world.run("import", cwd=web).err
    world.run("init", "--inherit", cwd=web)
    world.run("import", cwd=web)
    assert (web / "capabilities/ui/SKILL.md").is_file()


@pytest.mark.parametrize("is_ignored", [False, True])
def test_servers_that_git_ignored_do_not_reach_the_team_in_silence(world, is_ignored):
    world.commit(world.project, {".gitignore": ".mcp.json" if is_ignored else "*.log"})
    config(world, {"notes": {"command": "cat"}})
    assert ("your team will get notes" in world.run("import", "--no-health").err) == is_ignored


@pytest.mark.parametrize(("body", "stays"), [("Run assets/build.sh.", True), ("Copy the assets.", False)])
def test_a_script_among_a_skills_assets_is_read_if_the_skill_names_it_and_is_named_otherwise(world, body, stays):
    files = {"SKILL.md": skill("post", body), "assets/build.sh": 'cd "$(dirname "$0")"; echo x > out.txt'}
    write(world.project / ".claude/skills/post", files)
    said = world.run("import", code=None).err
    assert ("write into its own folder in assets/build.sh" in said) == stays
    assert ("the scripts of `post` now run" in said) != stays
