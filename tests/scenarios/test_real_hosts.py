"""The real host programs, which `make test-hosts` installs."""

import json
import os
import random
import re
import subprocess

import pytest

from capstore.profiles.host_tests.matrix import ask_host
from capstore.profiles.hosts.table import HOSTS as TABLE
from support.catalogs import FIXTURES
from support.claude import claudes_view
from support.hooks import hooks_file
from support.recorded_entries import VARIABLES, take_record, write_entries
from support.world import contents, skill, skills, write

HOSTS = os.environ.get("CAPSTORE_HOSTS", "").split()
pytestmark = pytest.mark.skipif(not HOSTS, reason="run `make test-hosts`")


@pytest.fixture
def world(world):
    world.env["PATH"] = os.environ["CAPSTORE_HOST_PROGRAMS"] + os.pathsep + world.env["PATH"]
    return world


def test_each_host_sees_a_skill_and_connects_to_pinned_servers_until_rollback(world):
    world.run("add", FIXTURES / "greeter", FIXTURES / "explain", FIXTURES / "probe", "--host", "codex")
    world.run("add", "--mcp", "npm:@modelcontextprotocol/server-memory", "--as", "memory")
    table = world.run("test", "--host", ",".join(HOSTS), "--junit", "report.xml").out
    print(f"\n{table}")
    rows = {name: results for name, *results in map(str.split, table.splitlines())}
    assert rows["greeter"] == rows["probe"] == rows["memory"] == ["passed"] * len(HOSTS)
    assert rows["explain"] == [{"gemini": "skipped"}.get(host, "passed") for host in HOSTS]


def test_a_server_that_does_not_start_fails(world):
    world.run("add", "--mcp", "dead", "--no-health", "--host", "codex", "--", "false")
    results = world.run("test", "--host", ",".join(HOSTS), "--no-health", "--json", code=1).json["results"]
    assert [cell["detail"] for cell in results] == ["not connected"] * len(HOSTS)


@pytest.mark.parametrize("host", [host for host in HOSTS if TABLE[host].start and host != "continue"])
def test_under_a_contract_a_host_sees_only_its_skills_and_servers(world, host):
    write(world.home, {".agents/skills/mine/SKILL.md": skill("mine"), ".claude/skills/mine/SKILL.md": skill("mine")})
    write(
        world.project, {"capstore.toml": '[activation]\ngreeter.phases = ["executing"]\nprobe.phases = ["executing"]\n'}
    )
    world.run("add", FIXTURES / "greeter", FIXTURES / "needs-git", FIXTURES / "probe", "--host", host)
    world.run("add", FIXTURES / "probe", "--as", "other")
    write(world.project, {"contract.json": world.run("contract", "compile", "--phase", "executing").out})
    through = ["capstore", "run", "--contract", "contract.json", "--"]
    for words, names, servers in (
        ([], {"greeter", "needs-git", "mine"}, {"probe", "other"}),
        (through, {"greeter"}, {"probe"}),
    ):
        answer = ask_host(host, str(world.project), world.env, through=words)
        assert {name.removeprefix("task:") for name in answer["skills"]} & {"greeter", "needs-git", "mine"} == names
        assert set(answer["servers"]) == servers


def test_after_an_import_of_real_peers_files_the_hosts_see_the_same_until_rollback(world):
    world.pose_as_github()
    for name in ("one", "two"):
        world.repository(f"acme/{name}", skills(f"from-{name}"))
        (world.top / f"acme/{name}.git").symlink_to(name)
    server = json.dumps(
        {"command": "python3", "args": [str(FIXTURES / "probe/server.py")], "env": {"API_TOKEN": "spelled-out"}}
    )
    apm = "name: p\nversion: 1.0.0\ntargets: [claude, codex]\ndependencies:\n  apm:\n    - acme/two/skills/from-two\n"
    write(
        world.project,
        {"apm.yml": apm, ".claude/skills/mine/SKILL.md": skill("mine"), ".agents/skills/mine/SKILL.md": skill("mine")},
    )
    world.git(world.project, "init", "-q")
    quiet = world.env | {"DO_NOT_TRACK": "1", "DISABLE_TELEMETRY": "1", "PYTHONPATH": os.environ["CAPSTORE_APM"]}
    for line in ("skills add acme/one -y -a claude-code -a codex", f"{os.environ['CAPSTORE_APM']}/bin/apm install"):
        offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", *line.split()]
        subprocess.run(offline, cwd=world.project, env=quiet, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    configs = {
        ".mcp.json": f'{{\n  "mcpServers": {{\n    "probe": {server}\n  }}\n}}\n',
        ".codex/config.toml": f'# Mine.\n[mcp_servers.probe]\ncommand = "python3" # note\n'
        f'args = ["{FIXTURES}/probe/server.py"]\n',
    }
    write(world.project, configs)
    commit = world.git(world.top / "acme/two", "rev-parse", "HEAD")
    world.repository("acme/two", skills("from-two", body="Newer."))

    def answers():
        asked = [ask_host(host, str(world.project), world.env) for host in HOSTS if host in ("claude", "codex")]
        return [({*one["skills"]} & {"from-one", "from-two", "mine"}, one["servers"]) for one in asked]

    seen, before = answers(), contents(world.project)
    assert all(one == ({"from-one", "from-two", "mine"}, ["probe"]) for one in seen)
    assert "set API_TOKEN" in world.run("import").err
    assert commit in world.read("capstore.lock")
    assert answers() == seen
    world.run("rollback")
    assert contents(world.project) == before


@pytest.mark.parametrize("host", [host for host in HOSTS if host in ("claude", "gemini")])
def test_after_an_import_a_recording_server_receives_the_same_from_its_host(world, host):
    world.env |= VARIABLES
    entries, _ = write_entries(world, host, random.Random(7), 24)

    def received():
        ask_host(host, str(world.project), world.env)
        return {name: take_record(world, name) for name in entries}

    before = received()
    world.run("import", "--no-health")
    assert len(world.listed()) >= 12
    assert received() == before


@pytest.mark.parametrize("host", [host for host in HOSTS if host in ("codex", "copilot", "droid")])
def test_a_host_without_commands_still_gets_them_beside_gemini(world, host):
    world.run("add", FIXTURES / "explain", "--host", f"gemini,{host}")
    assert "explain" in ask_host(host, str(world.project), world.env)["skills"]


def turn(world, host, command="true", cwd=None):
    """The model's last request of a turn in which it runs one command."""
    call = TABLE[host].shell_call(command)
    return ask_host(host, str(cwd or world.project), world.env, call=call)["requests"][-1]


@pytest.mark.parametrize("host", HOSTS)
def test_hooks_and_rules_reach_the_model_once_until_rollback(world, host):
    """Every host is set up, since some read each other's files."""
    world.git(world.project, "init", "-q")
    own = {"gemini": "GEMINI.md"}.get(host, "AGENTS.md")
    write(world.project, {own: "The project's own words.\n"})
    world.run("add", FIXTURES / "guard", FIXTURES / "tabs", FIXTURES / "kit", "--host", ",".join(TABLE))
    texts = ["Indent Makefiles with tabs"]
    runs_hooks = TABLE[host].hook_dialect is not None
    if runs_hooks:
        texts += ["The guard is on duty.", "The guard says no", "The kit is here."]
    sent = turn(world, host, "touch forbidden")
    assert {text: sent.count(text) for text in texts} == dict.fromkeys(texts, 1)
    assert sent.count("The project's own words.") == 1
    assert "critic" in sent or host not in ("cline", "qwen", "droid", "kilo")
    assert sent.count({"codex": "\n- sharpen: ", "cline": " sharpen"}.get(host, "Sharpens the kit.")) == 1
    assert (world.project / "forbidden").exists() != runs_hooks
    world.run("rollback")
    sent = turn(world, host, "touch forbidden")
    assert [text for text in texts if text in sent] == []
    assert (world.project / "forbidden").exists()


@pytest.mark.parametrize("host", HOSTS)
def test_a_host_loads_each_skill_once_or_the_user_is_told(world, host):
    for name in ("2048", "技能", "twice"):
        write(world.top / "source", {f"skills/{name}/SKILL.md": skill(name, description=f"Marks {name}.")})
    said = world.run("add", world.top / "source", "--all", "--host", host).err
    for folder in TABLE[host].project.skills:
        if not (world.project / folder / "twice").exists():
            write(world.project, {f"{folder}/twice/SKILL.md": skill("twice", description="Marks twice.")})
    sent = turn(world, host)
    listed = re.findall(r"Marks (\w+)\.", sent)
    if host == "cline":  # These two do not give the mock model whole descriptions.
        listed = sent.partition("Available skills: ")[2].partition(".")[0].split(", ")
    elif host == "codex":
        listed = re.findall(r"(?m)^- (\w+): ", sent)
    assert listed.count("2048") == 1
    assert ("技能" in listed) != ("passes over a name that is not ASCII" in said)
    assert listed.count("twice") == 1 or not TABLE[host].merges_skills


@pytest.mark.parametrize("host", [host for host in HOSTS if host in ("pi", "cline", "qwen", "droid", "kilo")])
def test_a_host_gets_the_users_own_set_in_any_folder(world, host):
    added = [FIXTURES / name for name in ("greeter", "tabs", "explain", "kit")]
    world.run("add", "--global", *added, "--host", host)
    sent = turn(world, host)
    assert sent.count("Indent Makefiles with tabs") == 1
    assert ("critic" in sent) == (TABLE[host].agent_dialect is not None)
    answer = ask_host(host, str(world.project), world.env)
    assert ("greeter" in answer["skills"], answer["servers"]) == (True, ["probe"])
    assert "explain" in answer.get("commands", answer["skills"])


def test_the_matrix_has_hooks_rules_and_plugins(world):
    failing = write(world.top / "failing", {"hooks.json": hooks_file(SessionStart="no-such-program")})
    lacking = write(world.top / "lacking", {"hooks.json": hooks_file(SessionStart="python3 no-such-script.py")})
    world.run("add", FIXTURES / "guard", FIXTURES / "tabs", FIXTURES / "kit", failing, lacking, "--host", "claude")
    code = int(any(TABLE[host].hook_dialect for host in HOSTS))
    results = world.run("test", "--host", ",".join(HOSTS), "--json", code=code).json["results"]
    hooks = [name for name, one in world.listed().items() if one["kind"] == "hook"]
    for cell in results:
        expected = {"failing": "failed", "lacking": "failed"}.get(cell["capability"], "passed")
        is_untried = cell["capability"] in ("kit", "critic", "remote") or cell["host"] in ("continue", "gemini")
        if cell["capability"] in hooks and TABLE[cell["host"]].hook_dialect is None:
            expected = "skipped"
        assert cell["result"] == expected or (is_untried and cell["result"] == "skipped"), cell


@pytest.mark.skipif("claude" not in HOSTS, reason="Claude is the oracle")
@pytest.mark.parametrize("hosts", ["claude", "claude,codex,copilot,opencode"])
def test_claude_gets_a_plugin_as_it_does_natively(world, hosts):
    natively = claudes_view(world, write(world.top / "empty", {}), "--plugin-dir", FIXTURES / "kit")
    assert {"kit:sharpen", "kit:ship", "kit:git:tidy", "kit:critic", "kit:sweep"} <= natively
    assert {"mcp__plugin_kit_probe__read", "LSP", "hook SessionStart:startup: The kit is here."} <= natively
    world.git(world.project, "init", "-q")
    world.run("add", FIXTURES / "kit", "--all", "--host", hosts)
    assert claudes_view(world, world.project) == natively
    for folder in (world.project, write(world.project / "sub", {})):
        assert claudes_view(world, folder, through=["capstore", "run", "--"]) == natively


@pytest.mark.parametrize("host", [host for host in HOSTS if host in ("claude", "codex")])
def test_a_plainly_started_hosts_shell_has_the_tools_and_the_skills_packages(world, mirrors, host):
    mirrors.wheel("library", "4.2")
    mirrors.conda("convert", "1", {"bin/convert-it": "#!/bin/sh\necho conver''ted\n"})
    files = {"SKILL.md": skill("doc"), "run.py": "import library\nlibrary.main()\n"}
    world.git(world.project, "init", "-q")
    world.run("add", write(world.project / "doc", files), "--with", "pypi:library", "--host", host)
    world.run("add", "conda:convert")
    assert "converted 4.2" in turn(world, host, "echo $(convert-it) $(python3 doc/run.py)")
