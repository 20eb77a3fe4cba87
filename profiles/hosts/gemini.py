"""Gemini CLI."""

from capstore.profiles.hosts.host import Host, Scope

_HOME = "${GEMINI_CLI_HOME:-~}"

HOST = Host(
    name="gemini",
    program="gemini",
    aliases=("gemini-cli",),
    signs=(".gemini", "GEMINI.md", f"{_HOME}/.gemini"),
    project=Scope(
        agents=".gemini/agents",
        skills=(".agents/skills", ".gemini/skills"),
        commands=".gemini/commands",
        servers=(".gemini/settings.json",),
    ),
    user=Scope(
        agents=f"{_HOME}/.gemini/agents",
        skills=(f"{_HOME}/.agents/skills", f"{_HOME}/.gemini/skills"),
        commands=f"{_HOME}/.gemini/commands",
        servers=(f"{_HOME}/.gemini/settings.json",),
    ),
    trust_step="start it at the project's top, and trust that folder",
    skills_clash_with_commands=True,
    command_dialect="gemini",
    agent_dialect="plain",
    follows_agent_links=False,
)
