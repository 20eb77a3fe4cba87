"""Claude Code."""

from capstore.profiles.hosts.host import Host, Scope

_HOME = "${CLAUDE_CONFIG_DIR:-~/.claude}"

HOST = Host(
    name="claude",
    program="claude",
    aliases=("claude-code",),
    signs=(".claude", "CLAUDE.md", _HOME),
    project=Scope(
        agents=".claude/agents",
        skills=(".claude/skills",),
        commands=".claude/commands",
        servers=(".mcp.json",),
        grants=".claude/settings.local.json",
    ),
    user=Scope(
        agents=f"{_HOME}/agents",
        skills=(f"{_HOME}/skills",),
        commands=f"{_HOME}/commands",
        servers=("${CLAUDE_CONFIG_DIR:-~}/.claude.json",),
        grants=f"{_HOME}/settings.json",
    ),
    reloads_skills=True,
    prefers_user_skills=True,
    grants_key=("permissions", "additionalDirectories[]"),
    trust_step="approve the project's servers when it asks",
    command_dialect="markdown",
    agent_dialect="claude",
)
