"""Whole images, with the real hosts in them, under rootless podman. `make test-containers` runs this."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from capstore.profiles.images.layout import RUN_MODULE
from support.cache_servers import program, running
from support.catalogs import FIXTURES
from support.world import World, skill, write

HOSTS = ("claude@2.1.358", "codex@0.177.3", "gemini@0.72.0")
NAMED_HOSTS = [f"--host={host}" for host in HOSTS]
READ_IN_A_TURN = """import os, subprocess, sys
from capstore.profiles.host_tests.mock_model import MockModel
model = MockModel(("Read", {"file_path": sys.argv[1]}))
os.environ.update(ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="dummy")
subprocess.run(["claude", "-p", "hi", "--permission-mode", "default"], stdin=subprocess.DEVNULL, check=True)
print(model.requests)
"""
GEMINIS_TURN = """import os, subprocess
from capstore.profiles.host_tests.mock_model import MockModel
model = MockModel(None)
os.environ.update(GOOGLE_GEMINI_BASE_URL=model.url, GEMINI_API_KEY="dummy", GEMINI_CLI_TRUST_WORKSPACE="true")
subprocess.run(["gemini", "-m", "gemini-2.5-pro", "-p", "hi"], stdin=subprocess.DEVNULL, check=True)
print(model.requests[-1])
"""


@pytest.fixture(scope="module")
def author(tmp_path_factory):
    """One user, whose store and podman all tests share. The project has a skill, an npm server and a PyPI server."""
    assert os.getuid(), "run this as an ordinary user"
    world = World(tmp_path_factory.mktemp("author"))
    settings = '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\n'
    write(world.home, {".config/containers/containers.conf": settings})
    write(world.project, {"greet/SKILL.md": skill("greet"), "greet/words.md": "Good morrow."})
    shutil.copy(os.environ["CAPSTORE_BASE"], world.project / "base.tar.gz")
    write(world.project, {"capstore.image.toml": 'base = "./base.tar.gz"\n'})
    world.run("add", "./greet", "--host", "claude")
    world.run("add", "--mcp", "npm:@modelcontextprotocol/server-memory", "--as", "memory")
    world.run("add", "--mcp", "pypi:mcp-server-time", "--as", "time")
    with tempfile.TemporaryDirectory() as sockets:  # Their paths have to be short.
        world.env["XDG_RUNTIME_DIR"] = sockets
        yield world
        call(world, "podman", "system", "reset", "--force")


def call(world, *command, check=True):
    done = subprocess.run(command, cwd=world.project, env=world.env, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def test_two_machines_build_one_digest_in_which_claude_has_everything(author):
    build = ("image", "--host", HOSTS[0], "--output", "../agent.tar", "--tag", "agent", "--json")
    digest = author.run(*build).json["digest"]
    other = author.teammate("far/away")
    built = other.run(*build, "--frozen", "--trust", env={"TZ": "Asia/Tokyo"}, prepare=partial(os.umask, 0o077))
    assert built.json["digest"] == digest

    call(author, "podman", "load", "--input", "../agent.tar")
    ask = (*RUN_MODULE, "capstore.profiles.host_tests.ask", "claude", "")
    for project in (author.project, other.project, write(author.top / "empty", {})):
        call(author, "chmod", "-R", "a+rX", project)
        mounted = ("--volume", f"{project}:/any/where:ro", "--workdir", "/any/where")
        seen = json.loads(call(author, "podman", "run", "--rm", "--network=none", *mounted, "agent", *ask).stdout)
        assert "greet" in seen["skills"]
        assert sorted(seen["servers"]) == ["memory", "time"]
    reading = (RUN_MODULE[0], "-c", READ_IN_A_TURN, "/home/agent/.claude/skills/greet/words.md")
    assert "Good morrow." in call(author, "podman", "run", "--rm", "--network=none", *mounted, "agent", *reading).stdout
    assert call(author, "podman", "run", "--rm", "--network=none", "agent", "id", "-u").stdout == "1000\n"


def test_gemini_gets_a_rule_once_in_a_mounted_clone(author):
    project = write(author.top / "with-rule", {"style.md": "Use plain words.", "capstore.image.toml": ""})
    author.run("add", "./style.md", "--host", "gemini", cwd=project)
    build = ("image", "--host", HOSTS[2], "--base", author.project / "base.tar.gz", "--output", "../rule.tar")
    author.run(*build, "--tag", "rule", cwd=project)
    shutil.rmtree(project / ".capstore")
    settings = json.loads((project / ".gemini/settings.json").read_text())
    settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
    write(project, {".gemini/settings.json": json.dumps(settings)})
    call(author, "chmod", "-R", "a+rX", project)
    call(author, "podman", "load", "--input", "../rule.tar")
    mounted = ("--volume", f"{project}:/work:ro", "--workdir", "/work")
    sent = call(author, "podman", "run", "--rm", "--network=none", *mounted, "rule", RUN_MODULE[0], "-c", GEMINIS_TURN)
    assert sent.stdout.count("Use plain words.") == 1


def test_the_matrix_passes_for_three_hosts(author):
    results = author.run("test", "--containers", "--engine", "podman", *NAMED_HOSTS, "--json").json["results"]
    assert {(one["host"], one["capability"], one["result"]) for one in results} == {
        (host, name, "passed") for host in HOSTS for name in ("greet", "memory", "time")
    }
    assert call(author, "podman", "ps", "--all", "--quiet").stdout == ""


@pytest.mark.parametrize("flags", [(), ("--no-health",)])
def test_the_matrix_fails_for_a_broken_capability(author, flags):
    command = ("test", broken_server(author), "--containers", "--engine", "podman", NAMED_HOSTS[0], "--json", *flags)
    (result,) = author.run(*command, code=1).json["results"]
    assert result["result"] == "failed"
    assert ("not connected" if flags else "out of order") in result["detail"]


def test_compose_waits_until_every_host_has_passed_and_fails_if_one_has_not(author):
    with compose(author) as run:
        author.run("test", "--compose", "../compose.yaml", "--engine", "podman", *NAMED_HOSTS)
        assert len(run("config", "--services").stdout.split()) == len(HOSTS)
        assert run("up", "--wait").returncode == 0
        run("down")
        author.run("test", broken_server(author), "--compose", "../compose.yaml", "--engine", "podman", NAMED_HOSTS[0])
        assert run("up", "--wait", check=False).returncode != 0
        run("down")


def broken_server(world):
    folder = shutil.copytree(FIXTURES / "probe", world.top / "broken", dirs_exist_ok=True)
    return write(folder, {"server.py": "raise SystemExit('out of order')\n"})


@contextmanager
def compose(world):
    """Docker's Compose on this user's podman, whose health checks are run from here, as systemd would."""
    socket = Path(world.env["XDG_RUNTIME_DIR"], "podman.sock")
    variables = [f"{name}={value}" for name, value in world.env.items()]
    service = ["/usr/bin/env", *variables, "podman", "system", "service", "--time=0", f"unix://{socket}"]
    checks = "while sleep 2; do podman ps --quiet | xargs -rn1 podman healthcheck run; done"
    with (
        running(service, write(world.top / "service", {}), socket.exists),
        running(["/usr/bin/env", *variables, "sh", "-c", checks], write(world.top / "checks", {}), lambda: True),
    ):
        yield partial(call, world, program("docker-compose"), "--host", f"unix://{socket}", "--file", "../compose.yaml")
