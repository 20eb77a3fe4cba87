"""A server's entry, in the config dialect of any host, as launch settings that hold no secret."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from capstore.schemas.errors import BadInput
from capstore.schemas.launch import Launch, looks_secret, may_be_secret, referenced, remote_of, secrets_in

_OTHER_REFERENCES = re.compile(r"\$\{\{ *secrets\.(\w+) *\}\}|\$?\{(?:env|input):([\w-]+)\}|\$([A-Z_][A-Z\d_]*)")


class ConvertedEntry(NamedTuple):
    launch: Launch
    secrets: list[str]
    """Variables that now stand for secrets which the entry spelled out."""
    left_out: list[str]


KNOWN_KEYS = {
    "name", "type", "transport", "command", "args", "env", "environment", "env_vars", "url", "httpUrl", "headers",
    "http_headers", "env_http_headers", "bearer_token_env_var", "requestOptions", "enabled", "disabled", "registry",
}  # fmt: skip


Respell = Callable[[str, str], str]
"""Gives a text of an entry with its references as `${NAME}`. It is also told the key that the text is under."""


def in_any_dialect(text: str, key: str) -> str:
    """For an entry that is of no one host. In an argument, `$NAME` is left for the shell that it may be for."""

    def respelled(found: re.Match[str]) -> str:
        if found[3] and key in ("command", "args"):
            return found[0]
        return f"${{{(found[1] or found[2] or found[3]).replace('-', '_')}}}"

    return _OTHER_REFERENCES.sub(respelled, text)


def read_entry(
    name: str, entry: Any, where: str, seen: dict[str, str] | None = None, respell: Respell = in_any_dialect
) -> ConvertedEntry:
    """`seen` gathers the literal secrets by variable, so that two different ones never share a name."""
    try:
        return _convert(re.sub(r"\W", "_", name).upper(), entry, {} if seen is None else seen, respell)
    except (AttributeError, TypeError, KeyError, ValueError):
        raise BadInput(
            f"{where}: the server `{name}` has no valid `command` or `url`", hint="correct that entry"
        ) from None


def _convert(prefix: str, entry: dict[str, Any], seen: dict[str, str], respell: Respell) -> ConvertedEntry:
    secrets: list[str] = []
    left_out = sorted(entry.keys() - KNOWN_KEYS)

    def reference(variable: str) -> str:
        secrets.append(variable)
        return f"${{{variable}}}"

    if url := entry.get("url") or entry.get("httpUrl"):
        stated = (
            entry.get("headers") or entry.get("http_headers") or entry.get("requestOptions", {}).get("headers") or {}
        )
        headers = {header: respell(as_text(value), "headers") for header, value in stated.items()}
        for header, value in headers.items():
            if "${" not in value and (looks_secret(header) or secrets_in([value])):
                scheme = re.match(r"(Bearer|Basic|Token) |", value)
                variable = (
                    f"{prefix}_TOKEN"
                    if header.lower() == "authorization"
                    else re.sub(r"\W", "_", f"{prefix}_{header}").upper()
                )
                headers[header] = (scheme[0] if scheme else "") + reference(variable)
        headers |= {header: f"${{{variable}}}" for header, variable in entry.get("env_http_headers", {}).items()}
        if token := entry.get("bearer_token_env_var"):
            headers["Authorization"] = f"Bearer ${{{token}}}"
        url = re.sub(
            r"(?<=[?&])(\w+)=[^&$]+",
            lambda pair: (
                f"{pair[1]}={reference(f'{prefix}_{pair[1].upper()}')}"
                if looks_secret(pair[1]) or pair[1] == "key"
                else pair[0]
            ),
            respell(as_text(url), "url"),
        )
        is_sse = "sse" in (entry.get("type"), entry.get("transport"))
        return ConvertedEntry(Launch(remote=remote_of(url, is_sse=is_sse, headers=headers)), secrets, left_out)

    start = entry["command"] if isinstance(entry["command"], list) else [entry["command"].strip()]
    program, *arguments = map(as_text, (*start, *(entry.get("args") or ())))
    words = [respell(program, "command"), *(respell(word, "args") for word in arguments)]
    for place, (label, secret) in secrets_in(words, or_likely=True).items():
        words[place] = words[place].replace(
            secret, reference(label if "=" in words[place][: len(label) + 1] else f"{prefix}_{label}")
        )
    variables = {
        variable: f"${{{variable}}}" if value is None else respell(as_text(value), "env")
        for variable, value in (entry.get("env") or entry.get("environment") or {}).items()
    }
    for variable, value in variables.items():
        if value and "${" not in value and (may_be_secret(variable, value) or secrets_in([value], or_likely=True)):
            variables[variable] = reference(
                variable if seen.setdefault(variable, value) == value else f"{prefix}_{variable}"
            )
    mentioned = referenced(" ".join([*words, *variables.values()]))
    needed = {variable for variable, has_default in mentioned.items() if not has_default}
    forwarded = set(entry.get("env_vars", ()))  # Codex passes on those that are set, and starts it without the others.
    launch = Launch(
        command=words[0],
        args=tuple(words[1:]) or None,
        env=tuple(sorted(needed)),
        optional_env=tuple(sorted((mentioned.keys() | forwarded) - needed)),
    )
    fixed = {variable: value for variable, value in sorted(variables.items()) if value != f"${{{variable}}}"}
    return ConvertedEntry(replace(launch, variables=fixed), secrets, left_out)


def as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def servers_of(table: dict[str, Any]) -> dict[str, Any]:
    """The servers of a config file. It wraps them in one of two keys, or in nothing."""
    inner = table.get("mcpServers", table.get("servers", table))
    if not isinstance(inner, dict):
        return {}
    return {name: entry for name, entry in inner.items() if isinstance(entry, dict)}
