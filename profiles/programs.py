"""The programs of tools and servers, and the command lines that start them."""

import json
import re
from collections.abc import Sequence

from capstore.profiles.landing import Landing
from capstore.profiles.launchers import LAUNCHER, interpreter_of, script_launcher
from capstore.profiles.launching import OBJECTS
from capstore.profiles.servers import variable_names
from capstore.resolver.building import PROGRAMS
from capstore.schemas.names import is_name
from capstore.store.tree import EXECUTABLE, join

_INTERPRETER = "python"
"""Among the programs of a capability with its own pyproject.toml: Python with its packages."""


def programs_of(landing: Landing) -> dict[str, str]:
    """Name -> path in the capability."""
    pin = landing.pin
    programs = {name: f"bin/{name}" for name in landing.names("bin") if landing.file(f"bin/{name}")}
    if pin.ecosystem and (listed := landing.file(PROGRAMS)):
        stated = {name: path for name, path in json.loads(listed.read()).items() if is_name(name)}
        for path in stated.values():
            if not landing.file(path):
                raise landing.refuse(
                    f"has no file {path}", "capstore runs no build step, so use a published package or commit that file"
                )
        programs = stated if stated.keys() - {_INTERPRETER} else programs | stated
    if pin.entrypoint:
        if not landing.file(pin.entrypoint):
            raise landing.refuse(
                f"has no file {pin.entrypoint}, which is its entrypoint", "correct its capability.yaml"
            )
        programs = {pin.name: pin.entrypoint} | programs
    for name in () if programs.keys() - {_INTERPRETER} else landing.names():
        if (file := landing.file(name)) and (file.kind == EXECUTABLE or name.endswith(".sh")):
            programs[re.sub(r"\.(sh|py|js)$", "", name)] = name
    return programs


def land_tool(landing: Landing) -> None:
    pin, member = landing.pin, landing.member
    programs = programs_of(landing)
    python = programs.pop(_INTERPRETER, None) if pin.ecosystem == "pypi" else None
    if len(programs) == 1 and not landing.names("bin") and not pin.is_package:
        programs.setdefault(pin.name, next(iter(programs.values())))
    for name, path in programs.items():
        file, source = landing.file(path), join(member["path"], path)
        assert file
        through = join(member["path"], python) if python and path.endswith(".py") else None
        if file.kind == EXECUTABLE and not through:
            member["links"][f"bin/{name}"] = source
        elif launcher := script_launcher(source, file, through):
            member["links"][f"bin/{name}"] = landing.derive(LAUNCHER, {"script": path}, lambda: launcher) + "/run"
    if not any(path.startswith("bin/") for path in member["links"]):
        landing.batch.store.events.warn(
            f"the tool `{pin.name}` has no program: no `entrypoint`, bin folder or executable file"
        )


def land_server(landing: Landing) -> None:
    pin, member = landing.pin, landing.member
    needed, optional = variable_names(pin)
    variables = ({"CLAUDE_PLUGIN_ROOT": "${CLAUDE_PLUGIN_ROOT}"} if pin.part_of else {}) | pin.variables
    if pin.url:
        member["remote"] = {"url": pin.url, "transport": pin.transport, "headers": pin.headers}
    else:
        member["launch"] = command_line(landing, [pin.command or _main_program(landing), *(pin.args or ())])
    member["variables"] = {
        "need": needed,
        "pass": optional,
        "set": [f"{name}={_rooted(landing, value)}" for name, value in variables.items()],
    }


def command_line(landing: Landing, words: Sequence[str]) -> list[str]:
    """A word that names one of the capability's programs or files means that one."""
    programs = programs_of(landing)
    words = [
        word.removeprefix("${CLAUDE_PLUGIN_ROOT}/")
        if landing.file(word.removeprefix("${CLAUDE_PLUGIN_ROOT}/"))
        else word
        for word in words
    ]
    first = _INTERPRETER if words[0] == "python3" and landing.pin.ecosystem == "pypi" else words[0]
    path = programs.get(first, first)
    start = [_rooted(landing, first)]
    if file := landing.file(path):
        start = [*([] if file.kind == EXECUTABLE else interpreter_of(path, file)), _in_store(landing, path)]
        if path.endswith(".py") and landing.pin.ecosystem == "pypi" and _INTERPRETER in programs:
            start = [_in_store(landing, programs[_INTERPRETER]), start[-1]]
    return start + [_in_store(landing, word) if landing.file(word) else _rooted(landing, word) for word in words[1:]]


def _main_program(landing: Landing) -> str:
    pin = landing.pin
    names = sorted(programs_of(landing).keys() - {_INTERPRETER})
    own = re.split(r"[/:]", pin.location.partition("[")[0])[-1]
    for fitting in (
        names,
        [name for name in names if name in (pin.name, own)],
        [name for name in names if "mcp" in name],
    ):
        if len(fitting) == 1 or (pin.entrypoint and pin.name in fitting):
            return pin.name if pin.entrypoint else fitting[0]
    choice = f"choose one of {', '.join(names)} as" if names else "give"
    raise landing.refuse("does not say which program is the server", f"{choice} its `command`, or pass --command")


def _in_store(landing: Landing, path: str) -> str:
    inner = join(landing.member["path"], path)
    return inner if inner.startswith("/") else f"{OBJECTS}/{inner}"


def _rooted(landing: Landing, text: str) -> str:
    return text.replace("${CLAUDE_PLUGIN_ROOT}", _in_store(landing, "")) if landing.member["path"] else text
