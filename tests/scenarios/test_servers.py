"""Running servers: mcp-run, trust, health and doctor."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.catalogs import FIXTURES, entry, team
from support.mcp import session
from support.servers import Quiet, serving
from support.world import contents, tamper, write


@pytest.fixture
def probe(world):
    shutil.copytree(FIXTURES / "probe", world.top / "probe")
    return world.repository("probe", {})


def with_mode(world, mode, timeout=30000):
    manifest = (
        f"kind: mcp-server\nmcp: {{command: python3, args: [server.py, {mode}]}}\nhealth: {{timeout_ms: {timeout}}}\n"
    )
    return world.repository("probe", {"capability.yaml": manifest})


@pytest.mark.parametrize("mode", ["legacy", "modern", "fragile"])
def test_the_handshake_knows_both_eras(world, probe, mode):
    world.run("add", with_mode(world, mode))
    assert "echo" in world.run("info", "probe", "--json").json["tools"]


@pytest.mark.parametrize(("mode", "words"), [("crash", "the database is on fire"), ("hang", "still starting")])
def test_a_bad_update_changes_nothing_and_shows_its_stderr(world, probe, mode, words):
    world.run("add", probe, "--host", "claude")
    before = contents(world.project)
    with_mode(world, mode, timeout=2000)
    assert words in world.run("update", "--trust", code=7, error="unhealthy").err
    assert contents(world.project) == before
    assert not [path for path in Path("/proc").glob("*/cmdline") if str(world.top).encode() in _read(path)]
    world.run("update", "--no-health", "--trust")


def _read(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""


def test_a_failing_health_command_stops_the_add(world):
    folder = write(world.top / "sick", {"capability.yaml": "kind: resource\nhealth: echo no licence >&2; exit 3\n"})
    refused = world.run("add", folder, code=7, error="unhealthy").err
    assert "status 3" in refused
    assert "no licence" in refused
    assert list(world.project.iterdir()) == []


def test_secrets_are_passed_by_name_and_never_written(world, probe):
    hosts = "claude,codex,gemini,opencode,copilot,continue,cursor"
    assert "export that" in world.run("add", probe, "--env", "MY_TOKEN", "--host", hosts).err
    assert "degraded" in world.run("status").out
    world.env["MY_TOKEN"] = "hunter2"
    with session(world, "mcp-run", "probe") as server:
        assert server.call("variable", "MY_TOKEN") == "hunter2"
    spellings = {
        ".mcp.json": '"${MY_TOKEN}"',
        ".gemini/settings.json": '"${MY_TOKEN}"',
        ".codex/config.toml": 'env_vars = ["MY_TOKEN"',
        "opencode.json": '"{env:MY_TOKEN}"',
        ".continue/mcpServers/capstore.yaml": '"${{ secrets.MY_TOKEN }}"',
        ".cursor/mcp.json": '"${env:MY_TOKEN}"',
    }
    assert all(spelling in world.read(place) for place, spelling in spellings.items())
    said = world.run("add", probe, "--env", "MY_TOKEN=hunter2", code=2, error="bad-input").text
    said += world.run(
        "add", "--mcp", "https://a.example/mcp", "--header", "Authorization: hunter2", code=2, error="bad-input"
    ).text
    leak = "import os, sys; sys.exit(os.environ['MY_TOKEN'])"
    said += world.run(
        "add", "--mcp", "leak", "--env", "MY_TOKEN", "--", "python3", "-c", leak, code=7, error="unhealthy"
    ).text
    assert "hunter2" not in said
    assert not [path for path in world.top.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_a_clone_runs_nothing_until_it_is_trusted(world, probe):
    mark = world.top / "ran"
    write(world.project, {"checked/capability.yaml": f"kind: resource\nhealth: [touch, {mark}]\n"})
    world.run("add", probe, "./checked", "--host", "claude")
    mark.unlink()
    teammate = world.teammate()
    for command in (["sync"], ["switch", "default"], ["update"], ["add", FIXTURES / "greeter"], ["add", "./checked"]):
        teammate.run(*command, code=6, error="not-trusted")
    teammate.run("mcp-run", "probe", code=2, error="unknown-capability")
    assert not mark.exists()
    teammate.run("sync", "--trust")
    assert mark.exists()
    assert teammate.git(teammate.project, "status", "--porcelain") == ""

    world.repository("probe", {"README.md": "A new version."})
    teammate.run("update")
    teammate.run("trust", "revoke", "--all")
    refused = teammate.start("mcp-run", "probe")
    assert (refused.communicate("")[0], refused.returncode) == ("", 6)


def test_an_approval_does_not_carry_over_to_a_strangers_pin(world, probe):
    world.run("add", probe)
    stranger = world.teammate("stranger")
    world.project = write(world.top / "same", {name: world.read(name) for name in ("capstore.toml", "capstore.lock")})
    world.run("sync", "--frozen")
    world.repository("probe", {"README.md": "Other bytes."})
    stranger.run("update", "--trust")
    world.project = write(
        world.top / "other", {name: stranger.read(name) for name in ("capstore.toml", "capstore.lock")}
    )
    assert "in the version that" in world.run("sync", "--frozen", code=6, error="not-trusted").err
    world.run("trust", "grant")
    world.run("sync", "--frozen")


def test_a_cloned_catalog_does_not_decide_what_a_typed_name_runs(world):
    team(world, entry("helper", kind="resource", health=["true"]))
    world.teammate().run("add", "helper", code=6, error="not-trusted")
    world.run("add", "helper")


def test_a_running_server_keeps_its_generation_from_gc(world, probe):
    world.run("add", probe)
    script = Path(world.listed()["probe"]["path"]) / "server.py"
    with session(world, "mcp-run", "probe") as server:
        world.run("remove", "probe")
        world.run("add", FIXTURES / "greeter")
        world.run("gc", "--keep", "0")
        assert server.call("read", script)
    world.run("gc", "--keep", "0")
    assert not script.exists()


def test_the_launcher_loads_neither_click_nor_json(world, probe):
    world.run("add", probe)
    said = world.start("mcp-run", "probe", env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate("")[1]
    ours = said[: said.index("capstore.profiles.launch.exec")]
    assert "click" not in said
    assert not re.search(r"\| +(json|typing)$", ours[ours.index("capstore.cli") :], re.MULTILINE)


def test_a_global_entry_names_capstore_by_its_path_and_runs_anywhere(world, probe):
    world.run("add", probe, "--global", "--host", "claude,codex", env={"CODEX_HOME": str(world.top / "codex")})
    written = json.loads((world.home / ".claude.json").read_text())["mcpServers"]["probe"]
    assert os.path.isabs(written["command"])
    assert "mcp_servers.probe" in (world.top / "codex/config.toml").read_text()
    with session(world, *written["args"], cwd=world.top) as server:
        assert server.call("read", "probe/capability.yaml")


def test_any_other_command_is_accepted_as_unpinned_and_its_words_stay_text(world):
    odd = "$(touch x) ${HOME} 'a b'"
    world.run("add", "--mcp", "mine", "--", "python3", FIXTURES / "probe/server.py", odd)
    assert world.listed()["mine"]["pin"] == "unpinned"
    assert "unpinned" in world.run("doctor").out
    with session(world, "mcp-run", "mine") as server:
        assert server.call("read", "/proc/self/cmdline").split("\0")[2] == odd


class Remote(Quiet):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        results = {"initialize": {"protocolVersion": "2025-11-25"}, "tools/list": {"tools": [{"name": "far"}]}}
        status = 200 if request["method"] in results else 400
        self.send_response(
            404 if self.path != "/mcp" else status if self.headers["Authorization"] == "Bearer right" else 401
        )
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps({'id': 1, 'result': results.get(request['method'])})}\n\n".encode())


def test_a_remote_server(world):
    with serving(world.top, Remote) as url:
        world.run(
            "add", "--mcp", f"{url}/mcp", "--as", "far", "--env", "KEY", "--host", "claude,codex", env={"KEY": "right"}
        )
        assert "without a login" in world.run("add", "--mcp", f"{url}/mcp", "--as", "oauth").err
        assert "404" in world.run("add", "--mcp", f"{url}/absent", code=7, error="unhealthy").err
        assert "would expand" in world.run("add", "--mcp", f"{url}/{{file:secret}}", code=2, error="bad-input").err
    assert world.run("info", "far", "--json").json["tools"] == ["far"]
    expected = {"type": "http", "url": f"{url}/mcp", "headers": {"Authorization": "Bearer ${KEY}"}}
    assert json.loads(world.read(".mcp.json"))["mcpServers"]["far"] == expected
    assert 'bearer_token_env_var = "KEY"' in world.read(".codex/config.toml")


def test_doctor_gives_each_finding_its_fix_and_repair_applies_them(world, probe):
    world.run("add", probe, FIXTURES / "greeter", "--host", "claude")
    world.run("doctor")
    healthy = contents(world.project)
    tamper(world.project / ".capstore/current/share/probe/server.py", "broken")
    write(world.project, {".mcp.json": None, ".claude/skills/greeter": None})
    before = contents(world.top, skip=())
    findings = world.run("doctor", "--json", env={"PATH": "/usr/bin:/bin"}, code=1).json["findings"]
    assert contents(world.top, skip=()) == before
    assert sorted(finding["code"] for finding in findings) == ["damaged-object", "drift", "drift", "not-on-path"]
    assert all(finding["fix"] for finding in findings)
    assert "edit .mcp.json" in world.run("plan").out
    world.run("repair")
    world.run("doctor")
    assert contents(world.project) == healthy
    write(world.project, {".capstore/receipts.json": "{"})
    assert "capstore repair" in world.run("doctor", code=1).out
    world.run("repair")
    world.run("remove", "probe")
    assert "probe" not in world.read(".mcp.json")


def test_an_absent_host_is_skipped_unless_it_was_named(world):
    if any(
        shutil.which(program, path=world.env["PATH"])
        for program in ("claude", "codex", "gemini", "opencode", "copilot", "cn")
    ):
        pytest.skip("this machine has a host of its own")
    command = ["test", FIXTURES / "greeter", "--allow-network"]
    assert {cell["result"] for cell in world.run(*command, "--json").json["results"]} == {"skipped"}
    world.run(*command, "--host", "claude", "--junit", "report.xml", code=1)
    assert 'failures="1"' in world.read("report.xml")
    told = world.run("test", FIXTURES / "kit", "--allow-network")
    assert "cannot take" not in told.err
    assert "CAPABILITY" not in told.out
    assert "skipped on claude: `claude` is not installed" in told.out


def test_a_failed_add_leaves_no_approval(world):
    world.run("add", "--mcp", "bad", "--", "false", code=7, error="unhealthy")
    assert world.run("trust", "--json").json["approvals"] == []


def test_a_refusal_names_a_way_on_that_works(world):
    world.commit(world.project, {".mcp.json": json.dumps({"mcpServers": {"own": {"command": "cat"}}})})
    assert "again with --trust" in world.run("import", "--no-health", code=6, error="not-trusted").err
    world.run("import", "--no-health", "--trust")
    world.run("trust", "revoke", "--all")
    assert "capstore sync --trust" in world.run("mcp-run", "own", code=6, error="not-trusted").err


def test_a_probe_follows_a_redirect_with_its_token_only_within_the_origin(world):
    class Moved(Remote):
        def do_POST(self):
            if self.path == "/mcp":
                return super().do_POST()
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(307)
            self.send_header("Location", "/mcp" if self.path == "/near" else f"{other}/mcp")
            return self.end_headers()

    world.env["KEY"] = "right"
    with serving(world.top, Remote) as other, serving(world.top, Moved) as url:
        world.run("add", "--mcp", f"{url}/near", "--as", "near", "--env", "KEY")
        assert (
            f"redirects to {other}"
            in world.run("add", "--mcp", f"{url}/far", "--env", "KEY", code=7, error="unhealthy").err
        )
    assert world.run("info", "near", "--json").json["tools"] == ["far"]


def test_a_trial_has_the_projects_files_that_a_server_names(world):
    files = {"tools/start.py": "import runpy; runpy.run_module('probe', run_name='__main__')\n"}
    write(world.project, files | {"tools/probe.py": (FIXTURES / "probe/server.py").read_text()})
    world.run("add", "--mcp", "own", "--host", "cursor", "--", "python3", "tools/start.py")
    (result,) = world.run("test", "--host", "cursor", "--allow-network", "--json", code=1).json["results"]
    assert result["detail"] == "capstore has no way to ask it"


def test_a_probe_that_meets_the_wrong_library_names_the_remedy(world):
    command = ("add", "--mcp", "--as", "old", "--host", "claude", "--", "python3", "-c")
    assert "--with" in world.run(*command, "import json; json.gone", code=7, error="unhealthy").err
    assert "--with" not in world.run(*command, "1 / 0", code=7, error="unhealthy").err


@pytest.mark.parametrize("folder", ["project", "home"])
@pytest.mark.parametrize(
    ("lists", "remedy"),
    [
        ({"allowed": ["other"]}, "add each to `mcp.allowed`"),
        ({"allowed": ["probe"], "excluded": ["probe"]}, "take each out of `mcp.excluded`"),
        ({"allowed": ["probe"], "excluded": "probe"}, None),
    ],
)
def test_a_server_that_geminis_own_lists_bar_is_named(world, folder, lists, remedy):
    write(getattr(world, folder), {".gemini/settings.json": json.dumps({"mcp": lists})})
    said = world.run("add", FIXTURES / "probe", "--host", "gemini", "--no-health").err
    assert re.findall(r"gemini will not start `probe`; (.*) in ", said) == ([remedy] if remedy else [])
    assert ("will not start `probe`" in world.run("status").out) == bool(remedy)
