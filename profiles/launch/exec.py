"""Starting a server from its farm. A host waits for this at every start, so it imports neither json nor typing.

A farm's `mcp/NAME` holds NUL-separated `KEY=VALUE` fields: `word` (the command line), `set` (a fixed variable),
`pass` and `need` (names of the user's variables, optional or not), `data` (the name of its data folder), `folder`
(the way up to the project that it is inherited from), `path` (folders of the store for its PATH),
`copied` and `object` (for a writable one), `approval` and `confined`.
"""

import _signal  # type: ignore[import-not-found]  # `signal` would import enum.
import os
import sys

from capstore.profiles.launch.fields import Fields, read_fields
from capstore.profiles.launch.quick import are_approved, home_of, unrestricted_farm
from capstore.schemas.places import AGENT_SHELL, DATA, OBJECTS, WORKSPACE, base_python


def launch_at_once(arguments: list[str]) -> None:
    """Become the server if nothing restricts it. Otherwise return, and the full command confines it or says why not."""
    names, folder = [word for word in arguments if word not in ("--global", "--local")], "."
    if len(names) == 3 and names[0] in ("--project", "--host"):
        folder = names[1] if names[0] == "--project" else folder
        del names[:2]
    if len(names) != 1 or not names[0][:1].isalnum() or "/" in names[0]:
        return
    try:
        if active := unrestricted_farm(os.path.realpath(folder), is_global="--global" in arguments, at_start=True):
            farm, workspace = active
            fields = read_fields(f"{farm}/mcp/{names[0]}")
            if "confined" not in fields and are_approved(farm, fields["approval"]):
                start(fields, farm, workspace)
    except (OSError, ValueError, KeyError):
        return


def start(fields: Fields, farm: str, workspace: str) -> None:
    if lacking := unset(fields["need"]):
        print(f"capstore: {', '.join(lacking)} is not set where the host was started", file=sys.stderr)  # noqa: T201
    command, variables = prepare(fields, farm, workspace)
    os.chdir(workspace_of(fields, workspace))
    become(command, variables)


def workspace_of(fields: Fields, workspace: str) -> str:
    """The folder that a server works in, given the project's."""
    return os.path.normpath(os.path.join(workspace, *fields.get("folder", ())))


def unset(names: list[str]) -> list[str]:
    """Those of the variables that have no value. Some hosts pass the reference itself for such a variable."""
    return [name for name in names if os.environ.get(name, "") in ("", f"${{{name}}}", f"${{{{ secrets.{name} }}}}")]


def prepare(fields: Fields, farm: str, workspace: str) -> tuple[list[str], dict[str, str]]:
    """The command line and its environment."""
    names = [*fields["need"], *fields["pass"]]
    absent = unset(names)
    values = dict.fromkeys(absent, "")
    values |= {name: os.environ[name] for name in names if name not in absent}
    values |= {OBJECTS[2:-1]: os.path.dirname(farm), WORKSPACE[2:-1]: workspace_of(fields, workspace)}
    variables = {name: value for name, value in os.environ.items() if name not in absent}
    for name in fields.get("data", ()):
        values[DATA[2:-1]] = data_folder(home_of(farm), name)
        variables.pop(DATA[2:-1], None)
    if "copied" in fields:
        from capstore.profiles.launch.writable import writable_objects  # noqa: PLC0415 - few servers need it

        values[OBJECTS[2:-1]] = writable_objects(home_of(farm), values[DATA[2:-1]], fields["copied"], fields["object"])
    for pair in fields["set"]:
        name, _, value = pair.partition("=")
        variables[name] = fill_variables(value, values)
    variables |= tool_variables(home_of(farm), farm, variables)
    own_folders = [f"{values[OBJECTS[2:-1]]}/{folder}" for folder in fields.get("path", ())]
    variables["PATH"] = os.pathsep.join([*own_folders, variables["PATH"]])
    return [fill_variables(word, values) for word in fields["word"]], variables


def data_folder(home: str, name: str) -> str:
    """Make the folder that a hook or a plugin may write to. A host that keeps one for the plugin itself names that."""
    folder = os.environ.get(DATA[2:-1]) or f"{home}/data/{name}"
    os.makedirs(folder, mode=0o700, exist_ok=True)
    return folder


def fill_variables(text: str, values: dict[str, str]) -> str:
    """Fill in `${NAME}` and `${NAME:-default}` for the given names. All else stays text."""
    result, *pieces = text.split("${")
    for piece in pieces:
        reference, closed, rest = piece.partition("}")
        name, _, default = reference.partition(":-")
        if closed and name in values:
            result += (values[name] or default) + rest
        else:
            result += "${" + piece
    return result


def tool_variables(home: str, farm: str | None, given: dict[str, str] | None = None) -> dict[str, str]:
    """The farm's programs, the Python that packages were built for, and a place for bytecode outside the objects.

    `given` are the variables to start from, if not this process's.
    """
    given = dict(os.environ) if given is None else given
    folders = [
        folder for folder in os.get_exec_path(given) if folder != f"{farm}/bin" and f"/{AGENT_SHELL}/" not in folder
    ]
    if farm and os.pathsep in farm:  # It would be two folders on PATH, and the second a relative one.
        if os.path.isdir(f"{farm}/bin"):
            raise not_for_path(farm)
    elif farm:
        folders.insert(0, f"{farm}/bin")
    return {
        "PATH": os.pathsep.join(folders),
        "PYTHONPYCACHEPREFIX": given.get("PYTHONPYCACHEPREFIX") or f"{home}/bytecode",
        "CAPSTORE_PYTHON_{}_{}".format(*sys.version_info): base_python(),
    }


def not_for_path(farm: str) -> Exception:
    from capstore.schemas.errors import BadInput  # noqa: PLC0415 - it would slow every start

    hint = f"move it to a folder without a `{os.pathsep}`"
    return BadInput(f"{farm}/bin cannot be put on PATH, which is split at `{os.pathsep}`", hint=hint, code="bad-path")


def become(command: list[str], variables: dict[str, str]) -> None:
    for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(ignored_by_python, _signal.SIG_DFL)
    sys.stderr.flush()
    os.execvpe(command[0], command, variables)
