"""Continue. It skips a skill whose folder is a link."""

from capstore.profiles.hosts.host import Host, Scope

_HOME = "${CONTINUE_GLOBAL_DIR:-~/.continue}"

HOST = Host(
    name="continue",
    program="cn",
    aliases=("continue-dev",),
    signs=(".continue", _HOME),
    project=Scope(skills=(".continue/skills", ".claude/skills")),
    user=Scope(skills=(f"{_HOME}/skills",)),
    follows_links=False,
)
