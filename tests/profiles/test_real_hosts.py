"""The real host programs, which `make test-hosts` installs."""

import os

import pytest

from capstore.profiles.trials.trial import ask_host
from support.catalogs import FIXTURES
from support.world import skill, write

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


def test_a_server_that_does_not_start_fails(world):
    world.run("add", "--mcp", "dead", "--no-health", "--host", "codex", "--", "false")
    results = world.run("test", "--host", ",".join(HOSTS), "--no-health", "--json", code=1).json["results"]
    assert [cell["detail"] for cell in results] == ["not connected"] * len(HOSTS)


@pytest.mark.parametrize("host", [host for host in HOSTS if host != "continue"])
def test_under_a_contract_a_host_sees_only_its_skills_and_servers(world, host):
    write(world.home, {".agents/skills/mine/SKILL.md": skill("mine"), ".claude/skills/mine/SKILL.md": skill("mine")})
    write(
        world.project, {"capstore.toml": '[activation]\ngreeter.phases = ["executing"]\nprobe.phases = ["executing"]\n'}
    )
    world.run("add", FIXTURES / "greeter", FIXTURES / "needs-git", FIXTURES / "probe", "--host", host)
    world.run("add", FIXTURES / "probe", "--as", "other")
    write(world.project, {"contract.json": world.run("contract", "compile", "--phase", "executing").out})
    through = ["capstore", "run", "--contract", "contract.json", "--"]
    for words, skills, servers in (
        ([], {"greeter", "needs-git", "mine"}, {"probe", "other"}),
        (through, {"greeter"}, {"probe"}),
    ):
        answer = ask_host(host, str(world.project), world.env, through=words)
        assert {name.removeprefix("task:") for name in answer["skills"]} & {"greeter", "needs-git", "mine"} == skills
        assert set(answer["servers"]) == servers
