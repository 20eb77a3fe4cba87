"""Health before commit: what is new is tried before anything of the project changes."""

import os
import re
from contextlib import suppress

from capstore.profiles.health.handshake import Offer, Unhealthy
from capstore.profiles.health.records import probe_record
from capstore.profiles.health.stdio import Probe
from capstore.profiles.launch.exec import prepare, workspace_of
from capstore.profiles.launch.requirements import missing_secrets, server_fields
from capstore.profiles.project.project import Project
from capstore.profiles.sandbox.bounds import Sandbox
from capstore.resolver.policy.policy import Policy
from capstore.schemas.errors import RolledBack
from capstore.schemas.state import VERSION, Member
from capstore.store import disk
from capstore.store.threads import each

PATIENCE = 30
_LINES_SHOWN = 15
_MAKE_WRITABLE = (
    "it writes beside its code, and the store is read-only; --writable, or `writable = true`, gives it a copy"
)
_WRONG_LIBRARY = "(Attribute|Import|ModuleNotFound)Error: "
_REFUSED_WRITE = "(?i)EACCES|EROFS|permission denied|read-?only (file system|database)|unable to open database"


def check_health(project: Project, due: list[tuple[str, Member]], policy: Policy, *, offline: bool) -> list[str]:
    """Probe members, each in its farm. Returns the remote servers that speak SSE although they are not said to."""
    speak_sse = []

    def check(pair: tuple[str, Member]) -> None:
        farm, member = pair
        try:
            if _check(project, farm, member, policy, offline) != member.get("remote", {}).get("transport"):
                speak_sse.append(member["name"])
        except RolledBack as error:
            if "lenient" not in member:
                error.capability = member["name"]
                raise
            if error.hint == _MAKE_WRITABLE:
                error.details.append(f"{error.hint}: `capstore add {member.get('part_of', member['name'])} --writable`")
            project.events.warn(f"degraded: {error}")

    each(check, due, project.events, "Checking health", workers=4)
    return sorted(speak_sse)


def _check(project: Project, farm: str, member: Member, policy: Policy, offline: bool) -> str | None:
    """Probe one member and record its tools. Returns a remote server's transport."""
    transport: str | None = member.get("remote", {}).get("transport")
    if missing_secrets(member):  # It has been reported as degraded, and would only fail.
        return transport
    store, seconds = project.store, member.get("patience", PATIENCE)
    workspace = workspace_of(server_fields(member), project.workspace())
    offer: Offer | None = Offer([], 0)
    if "remote" in member and "health" not in member:
        offer, transport = _remote(project, member, seconds, offline) or (None, transport)
    for words, is_server in ((member.get("health"), False), (member.get("launch"), True)):
        if words:
            command, variables = prepare(server_fields(member) | {"word": words}, store.path(farm), project.workspace())
            folder = workspace
            if member["path"] and not is_server:
                folder = store.path(member["path"])
            sandbox = Sandbox(project, member, policy).starting(command, variables, workspace)
            with sandbox as started, Probe(*started, folder, seconds) as probe:
                try:
                    if is_server:
                        offer = probe.tools()
                    else:
                        probe.succeeds()
                except Unhealthy as error:
                    raise _failed(member, error, probe.last_words()) from None
    if offer is not None:
        with suppress(OSError):
            os.makedirs(os.path.dirname(probe_record(store, member)), exist_ok=True)
            disk.write_json(probe_record(store, member), {"version": VERSION, **offer._asdict()})
    return transport


def _remote(project: Project, member: Member, seconds: int, offline: bool) -> tuple[Offer, str] | None:
    from capstore.profiles.health.http import NeedsLogin, address_of, remote_tools  # noqa: PLC0415 - httpx is slow

    remote, names = member["remote"], [*member["variables"]["need"], *member["variables"]["pass"]]
    if offline:
        project.events.warn(f"`{member['name']}` was not checked, because of --offline")
        return None
    url, headers = address_of(member)
    try:
        return remote_tools(url, remote["transport"], headers, seconds)
    except NeedsLogin:
        remedy = "log in from the host, or pass a token with --env NAME"
        if names:
            remedy = f"check {', '.join(names)}"
        project.events.warn(f"degraded: `{member['name']}` refuses us without a login: {remedy}")
        return None
    except Unhealthy as error:
        raise _failed(member, error, []) from None


def _failed(member: Member, error: Unhealthy, words: list[str]) -> RolledBack:
    lines = [f"`{member['name']}` failed its health check: {error}", *(f"| {line}" for line in words[-_LINES_SHOWN:])]
    fields = server_fields(member)
    for name in (*fields["need"], *fields["pass"]):  # A server may print its own secret.
        if value := os.environ.get(name):
            lines = [line.replace(value, f"${{{name}}}") for line in lines]
    hint = "nothing was changed; correct its arguments or variables, or pass --no-health to install it anyway"
    if words and re.match(_WRONG_LIBRARY, words[-1]):
        hint = "nothing was changed; a library of its may be missing or too new, which `--with 'NAME<VERSION'` mends"
    if (
        "copied" not in member
        and any(re.search(_REFUSED_WRITE, line) for line in words)
        and _names_its_code(member, words)
    ):
        hint = _MAKE_WRITABLE
    return RolledBack(lines[0], details=lines[1:], hint=hint, code="unhealthy")


def _names_its_code(member: Member, words: list[str]) -> bool:
    return any(address in line for address in member["objects"] for line in words)
