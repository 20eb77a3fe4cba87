"""OpenCode."""

from capstore.profiles.hosts.host import Host, Scope

_HOME = "${XDG_CONFIG_HOME:-~/.config}/opencode"

HOST = Host(
    name="opencode",
    program="opencode",
    signs=(".opencode", "opencode.json", "opencode.jsonc", _HOME),
    project=Scope(skills=(".agents/skills", ".claude/skills", ".opencode/skills"), commands=".opencode/commands"),
    user=Scope(skills=("~/.agents/skills", "~/.claude/skills", f"{_HOME}/skills"), commands=f"{_HOME}/commands"),
    command_dialect="markdown",
)
