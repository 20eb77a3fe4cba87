"""A team's lock into an empty store, beside installing the same with the usual tools. Every cache starts empty."""

import json
import statistics
import time
from collections.abc import Iterator
from functools import partial

import httpx

from bench.cache import clone, many_skills
from bench.core import HOSTS
from bench.lab import UV, Lab, Machine, Row, medians, need_programs
from bench.registry import NGINX, serving

NPM_SERVERS = [f"@modelcontextprotocol/server-{name}" for name in ("filesystem", "memory", "sequential-thinking")]
PYPI_SERVERS = [f"mcp-server-{name}" for name in ("fetch", "git", "time")]
_SKILLS = 100 + 3 * 4


def measure(lab: Lab) -> Iterator[Row]:
    need_programs({"nginx": "nginx-light"})
    lab.npm_peer("skills@1.7.4")
    repositories = [lab.repository("team/skills", many_skills(100))]
    repositories += [lab.repository(f"team/{name}", plugin(name)) for name in ("review", "release", "triage")]
    author, folder = lab.machine("author"), lab.top / "team-server"
    author.capstore("add", *repositories, "--all", *HOSTS)
    for server in [f"npm:{name}" for name in NPM_SERVERS] + [f"pypi:{name}" for name in PYPI_SERVERS]:
        author.capstore("add", "--mcp", server, "--no-health")
    author.capstore("key", "generate", author.home / "key", "--json")
    key = json.loads(author.output)["public_key"]
    author.capstore("cache", "push", folder / "cache", "--key", author.home / "key")
    author.capstore("list", "--json")
    versions = {one["source"].partition(":")[2]: one["version"] for one in json.loads(author.output)["capabilities"]}

    def sync(*flags: str, **variables: str) -> float:
        machine = clone(lab, author)
        machine.env |= variables
        seconds = machine.capstore("sync", "--frozen", "--trust", "--verbose", *flags)
        if variables and ("fetching" in machine.output or "being installed" in machine.output):
            raise SystemExit(f"the cache did not have everything:\n{machine.output}")
        return seconds

    with serving(folder, ["nginx", "-p", str(folder), "-e", "stderr", "-c"], NGINX) as web:
        cached, built, probed, theirs = medians(
            partial(sync, "--no-health", CAPSTORE_CACHE=f"http://{web}", CAPSTORE_CACHE_KEYS=key),
            partial(sync, "--no-health"),
            sync,
            lambda: usual_tools(lab.machine("usual"), repositories, versions),
            rounds=3,
        )
    peer = "`skills`, `npm` and `uv`"
    yield Row("a team's lock into an empty store, from a loopback cache, without probes", cached, 0.25, peer, theirs)
    work = f"the same from the sources, with npm's registry {latency(author) * 1000:.0f} ms away"
    yield Row(work, built, 0.9, peer, theirs)
    yield Row("the same from the sources, and each server probed", probed, 0.9, peer, theirs)


def plugin(name: str) -> dict[str, str]:
    files = {".claude-plugin/plugin.json": json.dumps({"name": name, "version": "1.0.0"})}
    for number in range(4):
        head = f"---\nname: {name}-{number}\ndescription: Step {number} of a {name}.\n---\n"
        for path in (
            f"skills/{name}-{number}/SKILL.md",
            f"commands/do-{name}-{number}.md",
            f"agents/{name}-{number}.md",
        ):
            files[path] = head + "Do the step.\n" * 60
    return files


def usual_tools(machine: Machine, repositories: list[str], versions: dict[str, str]) -> float:
    """One command after another, as a script would. Of the plugins, `skills` installs only the skills."""
    agents = ("-a", "claude-code", "-a", "codex")
    commands = [["skills", "add", repository, "--skill", "*", *agents, "-y"] for repository in repositories]
    packages = [f"{name}@{versions[name]}" for name in NPM_SERVERS]
    commands.append(["npm", "install", "--global", "--prefix", str(machine.home / "npm"), "--no-audit", *packages])
    python = str(machine.lab.venv / "bin/python")
    commands += [[UV, "tool", "install", "--python", python, f"{name}=={versions[name]}"] for name in PYPI_SERVERS]
    seconds = sum(machine.run(*command) for command in commands)
    machine.expect_skills(_SKILLS)
    return seconds


def latency(machine: Machine) -> float:
    """How long the registry takes to start a reply, on a connection that is open."""
    machine.run("npm", "config", "get", "registry")
    url, times = f"{machine.output.strip().rstrip('/')}/{NPM_SERVERS[0]}", []
    with httpx.Client() as client:
        for _ in range(9):
            started = time.perf_counter()
            with client.stream("GET", url) as reply:
                times.append(time.perf_counter() - started)
                reply.raise_for_status().read()
    return statistics.median(times)
