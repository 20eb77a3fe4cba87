"""What a shell gets of a farm's runtimes and packages, without shadowing a project's own Python or Node."""

import os
from collections.abc import Collection, Sequence

from capstore.profiles.hosts.table import HOSTS, host_started_by
from capstore.profiles.launch.exec import tool_variables
from capstore.profiles.project.project import Project
from capstore.schemas.places import AGENT_SHELL, PATH_FOLDERS, is_within
from capstore.store.facts import find_program

_SIGNS = {
    "python": (".venv", "venv", ".python-version", "pyproject.toml", "requirements.txt", "Pipfile", "setup.py"),
    "node": ("package.json", ".nvmrc", ".node-version"),
}


def shell_folders(farm: str, held_back: Collection[str]) -> list[str]:
    """The folders for PATH, whether or not they exist. `farm` may be a link that leads to another one later."""
    kept = [folders for runtime, folders in PATH_FOLDERS.items() if runtime not in held_back]
    return [f"{farm}/{AGENT_SHELL}/{folder}" for folders in kept for folder in folders]


def own_runtimes(project: Project) -> set[str]:
    """Those that the project, or the user's shell, has a choice of its own for."""
    folders = set()
    if not is_within(os.getcwd(), project.store.objects):  # There, a package.json would be a skill's.
        folders.add(os.getcwd())
    if not project.is_global:
        folders.add(project.root)
    own = set()
    for runtime, signs in _SIGNS.items():
        if any(os.path.exists(f"{folder}/{sign}") for folder in folders for sign in signs):
            own.add(runtime)
    if active_environment():
        own.add("python")
    if not find_program("node"):
        own.discard("node")
    return own


def active_environment() -> str | None:
    """The folder of programs of the virtual environment that the user has activated."""
    top = os.environ.get("VIRTUAL_ENV")
    if not top and os.environ.get("CONDA_DEFAULT_ENV", "base") != "base":
        top = os.environ.get("CONDA_PREFIX")
    return top and f"{top}/bin"


def with_first(variables: dict[str, str], folders: Sequence[str]) -> dict[str, str]:
    rest = [folder for folder in variables["PATH"].split(os.pathsep) if folder not in folders]
    return variables | {"PATH": os.pathsep.join([*folders, *rest])}


def lasting_folders(project: Project, farm: str, *, has_shell: bool) -> list[str]:
    """What comes first on the PATH of a shell in which all sorts of commands will run. The user's own stays ahead."""
    folders = [f"{farm}/bin"]
    if has_shell:
        folders += shell_folders(farm, own_runtimes(project))
    if (active := active_environment()) and active in os.get_exec_path():
        folders.insert(0, active)
    return folders


def command_variables(project: Project, farm: str | None, command: Sequence[str]) -> dict[str, str]:
    """The variables for one command. Asking for it by `run` is what gets it the skills' Python and Node."""
    variables = tool_variables(project.store.home, farm)
    if farm is None:
        return variables
    has_shell = os.path.isdir(f"{farm}/{AGENT_SHELL}")
    if host_started_by(command[0]):
        return with_first(variables, lasting_folders(project, farm, has_shell=has_shell))
    if not has_shell:
        return variables
    held_back = []
    if active_environment() and command[0] not in ("python", "python3") and not _is_for_a_skill(project, farm, command):
        held_back.append("python")
    return with_first(variables, [f"{farm}/bin", *filter(os.path.isdir, shell_folders(farm, held_back))])


def _is_for_a_skill(project: Project, farm: str, command: Sequence[str]) -> bool:
    """Whether a command names a skill's file, or a program that only the skills' packages have."""
    if not find_program(command[0]) and os.path.exists(f"{farm}/{AGENT_SHELL}/python/{command[0]}"):
        return True
    places = [project.store.objects, *(project.path(one) for host in HOSTS.values() for one in host.project.skills)]
    paths = [os.path.realpath(word) for text in command for word in (text, *text.split()) if os.path.isfile(word)]
    return any(is_within(path, place) for path in paths for place in places)
