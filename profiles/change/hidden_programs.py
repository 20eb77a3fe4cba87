"""The user's own programs that the agent's shell will no longer find, since skills' packages bring their like."""

import os
import shutil

from capstore.profiles.project.project import Project
from capstore.schemas.places import AGENT_SHELL, PATH_FOLDERS, STATE_FOLDER, is_within
from capstore.store import disk

_RUNTIMES = {"python", "python3", "node"}
"""A note of their own tells of these."""


def hidden_programs(project: Project, old_farm: str | None, new_farm: str | None) -> str | None:
    """A warning of those that only the new farm hides."""
    new = _programs(project, new_farm) - _programs(project, old_farm) - _RUNTIMES
    users = [folder for folder in os.get_exec_path() if os.path.isabs(folder) and not _is_ours(project, folder)]
    found = [path for name in sorted(new) if (path := shutil.which(name, path=os.pathsep.join(users)))]
    if not found:
        return None
    return (
        f"in the agent's shell, programs of the skills' packages may now hide your own {', '.join(found)};"
        " `capstore add NAME --no-packages` declines those that a skill or plugin asks for"
    )


def _programs(project: Project, farm: str | None) -> set[str]:
    if farm is None:
        return set()
    of_packages = [folders[0] for folders in PATH_FOLDERS.values()]
    return {
        name for folder in of_packages for name in disk.names_in(project.store.path(f"{farm}/{AGENT_SHELL}/{folder}"))
    }


def _is_ours(project: Project, folder: str) -> bool:
    return is_within(folder, project.store.home) or f"/{STATE_FOLDER}/" in folder
