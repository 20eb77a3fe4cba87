"""Codex. It has no commands, so it gets prompts as skills."""

from capstore.profiles.hosts.host import Host, Scope

_HOME = "${CODEX_HOME:-~/.codex}"

HOST = Host(
    name="codex",
    program="codex",
    aliases=("codex-cli",),
    signs=(".codex", _HOME),
    project=Scope(skills=(".agents/skills", ".codex/skills")),
    user=Scope(skills=("~/.agents/skills", f"{_HOME}/skills")),
)
