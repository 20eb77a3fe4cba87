"""Cursor. It does not document links, and they have been reported broken, so it gets copies."""

from capstore.profiles.hosts.entries import remote, usual_entry
from capstore.profiles.hosts.host import Host, Scope

_SKILLS = (".cursor/skills", ".agents/skills", ".claude/skills", ".codex/skills")
_REFERENCE = "${env:NAME}"

HOST = Host(
    name="cursor",
    program="cursor-agent",
    signs=(".cursor", ".cursorrules", "~/.cursor"),
    project=Scope(agents=".cursor/agents", skills=_SKILLS, commands=".cursor/commands", servers=(".cursor/mcp.json",)),
    user=Scope(
        agents="~/.cursor/agents",
        skills=tuple(f"~/{folder}" for folder in _SKILLS),
        commands="~/.cursor/commands",
        servers=("~/.cursor/mcp.json",),
    ),
    entry=lambda server: remote(server, _REFERENCE) if server.url else usual_entry(server, _REFERENCE),
    trust_step="trust this folder and approve its servers",
    follows_links=False,
    command_dialect="plain",
    agent_dialect="plain",
    follows_agent_links=False,
)
