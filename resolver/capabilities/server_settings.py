"""The settings of servers that Claude refuses.

In a file of its own, such a server costs only itself. In a manifest, where capstore has to put it, it costs the plugin.
"""

from collections.abc import Callable
from typing import Any

Check = Callable[[Any], bool]


def _is(kind: type) -> Check:
    return lambda value: type(value) is kind


def _list_of(kind: type) -> Check:
    return lambda value: isinstance(value, list) and all(map(_is(kind), value))


def _is_positive(value: Any) -> bool:
    return type(value) is int and value > 0


def _is_login(value: Any) -> bool:
    checks = {"clientId": _is(str), "callbackPort": _is_positive, "scopes": _is(str)}
    return isinstance(value, dict) and all(check(value[key]) for key, check in checks.items() if key in value)


def _is_program(value: Any) -> bool:
    return isinstance(value, str) and value != "" and (value.startswith("/") or " " not in value)


def _has_extensions(value: Any) -> bool:
    return isinstance(value, dict) and value != {} and all(key.startswith(".") for key in value)


_OF_ANY_SERVER: dict[str, Check] = {"timeout": _is_positive, "alwaysLoad": _is(bool)}
_OF_A_REMOTE: dict[str, Check] = {
    "oauth": _is_login,
    "headersHelper": _is(str),
    "discoveryCache": _is(bool),
    "tools": _list_of(dict),
    "toolPermissions": _is(dict),
}
_OF_A_LANGUAGE_SERVER: dict[str, Check] = {
    "command": _is_program,
    "extensionToLanguage": _has_extensions,
    "args": _list_of(str),
    "transport": lambda value: value in ("stdio", "socket"),
    "env": _is(dict),
    "initializationOptions": lambda _: True,
    "settings": lambda _: True,
    "workspaceFolder": _is(str),
    "startupTimeout": _is_positive,
    "shutdownTimeout": _is_positive,
    "requestTimeout": _is_positive,
    "restartOnCrash": _is(bool),
    "maxRestarts": lambda value: type(value) is int and value >= 0,
    "diagnostics": _is(bool),
}


def refused_of_server(entry: dict[str, Any]) -> list[str]:
    """The keys of an MCP server's entry whose values it refuses. It passes over keys that it does not know."""
    checks = _OF_ANY_SERVER if "command" in entry else _OF_ANY_SERVER | _OF_A_REMOTE
    return [key for key, check in checks.items() if key in entry and not check(entry[key])]


def accepted_language_server(entry: Any) -> dict[str, Any]:
    """The entry without the keys that are unknown or have a value that it refuses. Empty, if it needs one of them."""
    if not isinstance(entry, dict):
        return {}
    checks = _OF_A_LANGUAGE_SERVER
    accepted = {key: value for key, value in entry.items() if key in checks and checks[key](value)}
    return accepted if accepted.keys() >= {"command", "extensionToLanguage"} else {}
