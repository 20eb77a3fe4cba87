"""OpenCode."""

from typing import Any

from capstore.profiles.hosts.entries import Server, filled, references, remote
from capstore.profiles.hosts.host import Host, Scope

_HOME = "${XDG_CONFIG_HOME:-~/.config}/opencode"
_REFERENCE = "{env:NAME}"


def _entry(server: Server) -> dict[str, Any]:
    if server.url:
        return {"type": "remote", **remote(server, _REFERENCE)}
    return filled(type="local", command=server.command, environment=references(server, _REFERENCE))


HOST = Host(
    name="opencode",
    program="opencode",
    signs=(".opencode", "opencode.json", "opencode.jsonc", _HOME),
    project=Scope(
        agents=".opencode/agents",
        skills=(".agents/skills", ".claude/skills", ".opencode/skills"),
        commands=".opencode/commands",
        servers=("opencode.json", "opencode.jsonc"),
    ),
    user=Scope(
        agents=f"{_HOME}/agents",
        skills=("~/.agents/skills", "~/.claude/skills", f"{_HOME}/skills"),
        commands=f"{_HOME}/commands",
        servers=(f"{_HOME}/opencode.json", f"{_HOME}/opencode.jsonc"),
    ),
    servers_key="mcp",
    entry=_entry,
    merges_entries="loosely",
    fillers=(("$schema", "https://opencode.ai/config.json"),),  # Otherwise it writes that itself.
    command_dialect="plain",
    agent_dialect="opencode",
)
