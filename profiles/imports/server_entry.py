"""A server's entry in a config file, as a request that gives the server exactly what it had."""

import json
import os
import re
from dataclasses import replace
from typing import Any, NamedTuple

from capstore.profiles.imports.dialect import USUAL, CannotKeep, EntryDialect
from capstore.profiles.imports.runner_lines import why_not_pinned
from capstore.profiles.imports.unlabelled_secrets import likely_secret, possible_secrets
from capstore.resolver.capabilities.mcp_config import read_entry
from capstore.resolver.capabilities.runners import from_command
from capstore.schemas.errors import BadInput
from capstore.schemas.launch import Launch, check_launch, referenced
from capstore.schemas.manifest import Request
from capstore.schemas.places import MANIFEST, WORKSPACE
from capstore.schemas.records import shared_fields

_BINDING = re.compile(r"(?i)cwd|dir|folder|path|tools|env|auth|token|key|cred|cert|scope|helper|proxy|sandbox")
"""In the name of a setting that decides where a server runs, with what, as whom, or which of its tools there are."""
_LISTS_OF_ALLOWED_TOOLS = ("tools", "includeTools", "enabled_tools")


class ServerRequest(NamedTuple):
    request: Request
    warnings: list[str]


def is_ours(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    return any(isinstance(words, list) and "mcp-run" in words for words in (entry.get("args"), entry.get("command")))


def server_request(
    name: str, entry: Any, where: str, dialect: EntryDialect, root: str, seen: dict[str, str]
) -> ServerRequest:
    """Raises `CannotKeep`, or BadInput for an entry that is not valid. `seen` is for `read_entry`."""
    if re.search(r"[\ud800-\udfff]", json.dumps(entry, ensure_ascii=False, default=str)):
        raise BadInput(f"{where}: `{name}` holds half of a Unicode character", hint="correct it", code="not-unicode")
    launch, secrets, unknown = read_entry(name, entry, where, seen, dialect.respell)
    _check_shape(entry, launch, root)
    if dialect.expansion is not USUAL and None in (entry.get("env") or {}).values():
        raise CannotKeep("one of its variables is `null`")
    if dialect.expansion.takes_cwd and launch.command and isinstance(entry.get("cwd"), str):
        launch = _in_folder(launch, dialect.respell(entry["cwd"], "cwd"))
        unknown.remove("cwd")
    unknown += [f"requestOptions.{key}" for key in entry.get("requestOptions") or () if key != "headers"]
    if binding := [key for key in unknown if _is_binding(key, entry.get(key, True))]:
        raise CannotKeep(f"capstore would lose its `{binding[0]}`")
    launch = _with_project_variable(_with_literals(launch, dialect, secrets), dialect.expansion.project_variable)
    check_launch(launch, f"{where}: `{name}`")
    if place := likely_secret(launch):
        raise CannotKeep(f"{place} may hold a secret; write that as a variable, and import again")

    request, warnings = Request(kind="mcp-server", **shared_fields(Launch, launch)), []
    if launch.command and (package := from_command([launch.command, *(launch.args or ())])).is_package:
        if reason := why_not_pinned(request, package, root):
            warnings.append(f"{where}: `{name}` is not pinned, because {reason}")
        else:
            request = _as_package(request, package)
    if secrets:
        warnings.append(f"{where} spells out a secret of `{name}`; set {', '.join(secrets)} where you start the host")
    if literal := [*_literal_values(launch), *possible_secrets(launch)]:
        warnings.append(
            f"{where}: these values of `{name}` go into {MANIFEST}, which you commit: {', '.join(literal)}."
            " If one is a secret, write it as ${NAME} before you import"
        )
    if dropped := [key for key in unknown if entry[key]]:
        loss = ", so a run without a terminal may not use its tools" if "trust" in dropped else ""
        warnings.append(
            f"{where}: left out the settings {', '.join(dropped)} of `{name}`{loss};"
            " to keep a host's own, such as a timeout, add it to capstore's entry in that host's config"
        )
    return ServerRequest(request, warnings)


def _check_shape(entry: dict[str, Any], launch: Launch, root: str) -> None:
    """Refuse what hosts read in different ways."""
    if launch.url and entry.get("command"):
        raise CannotKeep("it has both a command and a URL")
    if launch.url:
        return
    command = launch.command or ""
    if not command:
        raise CannotKeep("its `command` is empty")
    first, _, rest = command.partition(" ")
    is_whole_line = "/" not in first or " -" in command or os.path.isfile(os.path.join(root, first))
    if rest and is_whole_line and not os.path.exists(os.path.join(root, command)):
        raise CannotKeep("its `command` has spaces; move the arguments to `args`, and import again")
    if not isinstance(entry.get("args") or [], list):
        raise CannotKeep("its `args` are no list")


def _in_folder(launch: Launch, folder: str) -> Launch:
    if os.path.normpath(folder) in (".", "${workspaceFolder}"):
        return launch
    mentioned = referenced(folder)
    needed = {*launch.env, *(name for name, has_default in mentioned.items() if not has_default)}
    optional = {*launch.optional_env, *mentioned} - needed
    return replace(launch, cwd=folder, env=tuple(sorted(needed)), optional_env=tuple(sorted(optional)))


def _is_binding(key: str, value: Any) -> bool:
    if value in (["*"], ".", "${workspaceFolder}"):
        return False
    is_stated = bool(value) or key in _LISTS_OF_ALLOWED_TOOLS
    return is_stated and (key.startswith("requestOptions.") or _BINDING.search(key) is not None)


def _with_literals(launch: Launch, dialect: EntryDialect, secrets: list[str]) -> Launch:
    """A `${NAME}` in a command line stays text unless the entry lists the variable."""
    if both := sorted(dialect.literals & {*dialect.references, *secrets}):
        raise CannotKeep(f"it has `${{{both[0]}}}` as plain text, and also refers to that variable")
    return replace(
        launch,
        env=tuple(name for name in launch.env if name not in dialect.literals),
        optional_env=tuple(name for name in launch.optional_env if name not in dialect.literals),
    )


def _with_project_variable(launch: Launch, name: str) -> Launch:
    """A shell in the command line may expand it. Other hosts, and the health check, would not set it."""
    if not name or not any(name in word for word in launch.args or ()):
        return launch
    return replace(launch, variables={name: WORKSPACE} | launch.variables)


def _as_package(request: Request, package: Request) -> Request:
    return replace(
        request,
        npm=package.npm,
        pypi=package.pypi,
        version=package.version,
        command=package.command,
        args=package.args,
        with_=package.with_,
        runtimes=package.runtimes,
    )


def _literal_values(launch: Launch) -> list[str]:
    values = launch.stated_values().items()
    return [key for key, value in values if re.sub(r"(Bearer |Basic |Token )?\$\{\w+(:-)?\}", "", value)]
