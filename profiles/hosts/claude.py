"""Claude Code."""

from capstore.profiles.hosts.host import Host, Scope

_HOME = "${CLAUDE_CONFIG_DIR:-~/.claude}"

HOST = Host(
    name="claude",
    program="claude",
    aliases=("claude-code",),
    signs=(".claude", "CLAUDE.md", _HOME),
    project=Scope(skills=(".claude/skills",), commands=".claude/commands"),
    user=Scope(skills=(f"{_HOME}/skills",), commands=f"{_HOME}/commands"),
    command_dialect="markdown",
)
