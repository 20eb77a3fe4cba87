"""An MCP server: its command line or address, and its variables."""

import re
from typing import Any

from capstore.profiles.farm.member import MemberDraft
from capstore.profiles.farm.programs import (
    OWN_PYTHON,
    command_line,
    copy_if_writable,
    own_variables,
    programs_of,
    scripts_run_by,
    with_root_in_store,
)
from capstore.resolver.capabilities.launch import variable_names
from capstore.resolver.capabilities.plugin_servers import PLUGIN_ROOT
from capstore.schemas.lock import Pin
from capstore.schemas.places import DATA, OBJECTS
from capstore.schemas.state import Member

_DEFAULTED_OPTION = re.compile(r"\$\{CLAUDE_PLUGIN_OPTION_\w+:-([^}]+)\}")


def place(draft: MemberDraft) -> None:
    pin, member = draft.pin, draft.member
    if pin.url:
        member["remote"] = remote_of_pin(pin)
    else:
        member["launch"] = command_line(draft, [pin.command or _main_program(draft), *(pin.args or ())])
    if pin.part_of:
        _as_part_of_plugin(member)
    if pin.cwd and "launch" in member:
        member["launch"] = [
            "sh",
            "-c",
            'cd -- "$0" && exec "$@"',
            with_root_in_store(draft, pin.cwd),
            *member["launch"],
        ]
    member["variables"] = _variables(draft)
    if "launch" in member:
        line = " ".join([pin.command or "", *(pin.args or ())])
        if pin.cwd:
            line = f"cd {pin.cwd} && {line}"
        copy_if_writable(draft, scripts_run_by(draft, line, "its command"))
    if "copied" in member or any(DATA in text for text in (*member.get("launch", ()), *pin.variables.values())):
        member.setdefault("data", draft.data_name)
    draft.share()


def remote_of_pin(pin: Pin) -> dict[str, Any]:
    """A remote server's address, as a member records it."""
    assert pin.remote
    assert pin.url
    headers = {name: _with_defaults(value) for name, value in pin.remote.headers.items()}
    return {"url": _with_defaults(pin.url), "transport": pin.remote.transport, "headers": headers}


def _with_defaults(text: str) -> str:
    """Text with the defaults of a plugin's user settings. Hosts expand the rest, and few know defaults."""
    return _DEFAULTED_OPTION.sub(r"\1", text)


def _variables(draft: MemberDraft) -> dict[str, list[str]]:
    pin, fixed = draft.pin, draft.pin.variables
    if pin.native and not pin.url:
        return own_variables(draft)
    if pin.part_of:
        fixed = {"CLAUDE_PLUGIN_ROOT": PLUGIN_ROOT} | fixed
    needed, optional = variable_names(pin)
    assignments = [f"{name}={with_root_in_store(draft, value)}" for name, value in fixed.items()]
    return {"need": needed, "pass": optional, "set": assignments}


def _as_part_of_plugin(member: Member) -> None:
    """Mark a plugin's server as lenient, and label it by what pins it.

    If it cannot start, the rest of the plugin is still wanted. The plugin's pin covers only the plugin's files.
    """
    member["lenient"] = True
    if "remote" in member:
        member["label"] = "remote"
    elif not any(OBJECTS in word for word in member["launch"]):
        member["label"] = "unpinned"


def _main_program(draft: MemberDraft) -> str:
    pin = draft.pin
    names = sorted(programs_of(draft).keys() - {OWN_PYTHON})
    if pin.entrypoint and pin.name in names:
        return pin.name
    own = re.split(r"[/:]", pin.location.partition("[")[0])[-1]
    for fitting in (
        names,
        [name for name in names if name in (pin.name, own)],
        [name for name in names if "mcp" in name],
    ):
        if len(fitting) == 1:
            return fitting[0]
    hint = "give its `command`, or pass --command"
    if names:
        hint = f"choose one of {', '.join(names)} as its `command`, or pass --command"
    raise draft.refuse("does not say which program is the server", hint)
