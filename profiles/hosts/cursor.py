"""Cursor. It does not document links, and they have been reported broken, so it gets copies."""

from capstore.profiles.hosts.host import Host, Scope

_SKILLS = (".cursor/skills", ".agents/skills", ".claude/skills", ".codex/skills")

HOST = Host(
    name="cursor",
    program="cursor-agent",
    signs=(".cursor", ".cursorrules", "~/.cursor"),
    project=Scope(skills=_SKILLS, commands=".cursor/commands"),
    user=Scope(skills=tuple(f"~/{folder}" for folder in _SKILLS), commands="~/.cursor/commands"),
    follows_links=False,
    command_dialect="markdown",
)
