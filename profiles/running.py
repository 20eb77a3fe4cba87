"""Running programs with a generation's tools."""

import os
from collections.abc import Sequence
from typing import NoReturn

from capstore.profiles.history import current_number
from capstore.profiles.project import Project
from capstore.schemas.errors import BadInput


def lease_current(project: Project) -> str | None:
    """The active farm's folder, safe from gc for as long as this process, or what it becomes, lives."""
    while project.roots and (number := current_number(project)):
        if project.roots.lease(number) is not None:  # Otherwise a switch and a gc came between, so look again.
            return os.path.realpath(f"{project.state}/generations/{number}")
    return None


def tool_variables(project: Project, farm: str | None) -> dict[str, str]:
    """Python would otherwise write its bytecode into the store."""
    folders = [folder for folder in os.get_exec_path() if folder != f"{farm}/bin"]
    return {
        "PATH": os.pathsep.join([f"{farm}/bin"] * bool(farm) + folders),
        "PYTHONPYCACHEPREFIX": os.environ.get("PYTHONPYCACHEPREFIX") or project.store.bytecode,
    }


def shell_variables(project: Project) -> dict[str, str]:
    """These go through `current`, so a shell follows every switch and rollback."""
    if not current_number(project):  # Until then, `current` may be a link that came with the repository.
        raise BadInput(f"nothing is installed in {project.root}", hint="run `capstore sync`")
    return tool_variables(project, project.current)


def run(project: Project, command: Sequence[str]) -> NoReturn:
    if not current_number(project) and project.texts().lock is not None:
        project.events.warn("nothing is installed here yet; `capstore sync` installs the lock")
    become(command, os.environ | tool_variables(project, lease_current(project)))


def become(command: Sequence[str], variables: dict[str, str]) -> NoReturn:
    import _signal  # type: ignore[import-not-found]  # noqa: PLC0415 - `signal` would cost the launcher 5 ms for its enums

    for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(ignored_by_python, _signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), variables)
    except (OSError, ValueError) as error:
        cause = "there is no such program" if isinstance(error, FileNotFoundError | ValueError) else error.strerror
        raise BadInput(f"cannot run `{command[0]}`: {cause}", hint="`capstore list` shows what is installed") from None
