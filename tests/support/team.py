"""A project in git, as a team has it."""

import json
import subprocess

from capstore.profiles.hosts.table import HOSTS
from support.catalogs import FIXTURES
from support.mcp import session

EVERY_HOST = ",".join(HOSTS)
PROBE = FIXTURES / "probe"


def shell(world, line, cwd=None):
    """Run a line as a user would, and return all that it prints."""
    script = f'git() {{ command git -c user.name=Test -c user.email=test@example.com "$@"; }}; {line}'
    done = subprocess.run(["sh", "-c", script], cwd=cwd or world.project, env=world.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def teammate_with_mirrors(world, mirrors, name):
    other = world.teammate(name)
    other.env |= mirrors.variables
    return other


def changed_in_git(world, folder=None):
    return world.git(folder or world.project, "status", "--porcelain").splitlines()


def skills_at(folder, place=".claude/skills"):
    return sorted(path.parent.name for path in (folder / place).glob("*/SKILL.md"))


def tools_of(world, name, *flags, **settings):
    with session(world, "mcp-run", *flags, name, **settings) as server:
        return server.tools()


def probe_repository(world):
    return world.repository("probe", {path.name: path.read_text() for path in PROBE.iterdir() if path.is_file()})


def entries(world, path=".mcp.json"):
    return json.loads(world.read(path))["mcpServers"]
