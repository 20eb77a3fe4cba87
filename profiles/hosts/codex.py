"""Codex. It has no commands, so it gets prompts as skills."""

import re
from typing import Any

from capstore.profiles.hosts.entries import Server, Unsupported, filled
from capstore.profiles.hosts.host import Host, Scope

_HOME = "${CODEX_HOME:-~/.codex}"
# Codex gives a server little but HOME and PATH, and the launcher has to find the store.
_OURS = ("CAPSTORE_HOME", "CAPSTORE_CONTRACT", "XDG_CONFIG_HOME", "XDG_DATA_HOME")


def _entry(server: Server) -> dict[str, Any]:
    """Codex expands nothing. It forwards variables by name."""
    if not server.url:
        return {"command": server.command[0], "args": server.command[1:], "env_vars": [*server.variables, *_OURS]}
    if server.transport == "sse" or "${" in server.url:
        raise Unsupported("it takes neither SSE nor a variable in a URL")
    token, named, fixed = None, {}, {}
    for header, value in server.headers.items():
        whole = re.fullmatch(r"(Bearer )?\$\{(\w+)(:-)?\}", value)
        if whole and whole[1] and header.lower() == "authorization":
            token = whole[2]
        elif whole and not whole[1]:
            named[header] = whole[2]
        elif "${" in value:
            raise Unsupported(f"it cannot mix text and a variable in the header {header}")
        else:
            fixed[header] = value
    return filled(url=server.url, bearer_token_env_var=token, env_http_headers=named, http_headers=fixed)


HOST = Host(
    name="codex",
    program="codex",
    aliases=("codex-cli",),
    signs=(".codex", _HOME),
    project=Scope(agents=".codex/agents", skills=(".agents/skills", ".codex/skills"), servers=(".codex/config.toml",)),
    user=Scope(
        agents=f"{_HOME}/agents", skills=("~/.agents/skills", f"{_HOME}/skills"), servers=(f"{_HOME}/config.toml",)
    ),
    servers_key="mcp_servers",
    entry=_entry,
    merges_entries="strictly",
    trust_step="trust this folder when it asks",
    agent_dialect="codex",
    follows_agent_links=False,
)
