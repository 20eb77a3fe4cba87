"""GitHub Copilot CLI. It loads commands only as skills, so that is how it gets them."""

from capstore.profiles.hosts.host import Host, Scope

_HOME = "${COPILOT_HOME:-~/.copilot}"

HOST = Host(
    name="copilot",
    program="copilot",
    aliases=("github-copilot", "copilot-cli"),
    signs=(".github/copilot-instructions.md", ".github/skills", _HOME),
    project=Scope(skills=(".agents/skills", ".claude/skills", ".github/skills")),
    user=Scope(skills=("~/.agents/skills", f"{_HOME}/skills")),
    longest_description=1024,
)
