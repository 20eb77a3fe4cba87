"""What runs from a host's own copy of a plugin. That works after an import, but not once the copy is uninstalled."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from capstore.profiles.hosts.host import Host, expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.imports.host_config import config_files
from capstore.profiles.imports.old_names import folders_to_search
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.installed_plugins import MARKETPLACES, read_settings, settings_files
from capstore.profiles.wiring.places import scope_of
from capstore.schemas.errors import BadInput
from capstore.schemas.places import MANIFEST, is_within
from capstore.schemas.text import read_text
from capstore.store import disk
from capstore.store.origins import files_that_mention, hooks_folder
from capstore.store.worktree import work_tree

_SHELL_FILES = ("~/.profile", "~/.bash_profile", "~/.bashrc", "~/.zshrc", "~/.config/fish/config.fish")


def uses_of_copy(project: Project, host: Host, plugin: str, in_clone: str | None) -> Iterator[str]:
    """In words: each setting, such as a status line, each other file, such as a git hook, and each link.

    `in_clone` is its folder among the host's clones of marketplaces, which need not have its name.
    """
    name = rf"(?<![\w-]){re.escape(plugin)}(?![\w-])"
    or_clone = f"|plugins/marketplaces/{re.escape(in_clone)}/" if in_clone else ""
    in_setting = rf"plugins\W+(cache|marketplaces)\b.*{name}{or_clone}"
    in_copy = rf"plugins/(cache|marketplaces)/\S*{name}{or_clone}"
    settings = settings_files(project, host)
    for path in settings:
        for key, value in read_settings(path).items():
            if key != MARKETPLACES and re.search(in_setting, json.dumps(value)):
                yield f"`{key}` in {path}"
    for path in dict.fromkeys(_other_files(project)):
        with suppress(BadInput, OSError):
            if path not in settings and re.search(in_copy, read_text(path) or ""):
                yield f"a line of {project.place(path)}"
    for programs in dict.fromkeys(_folders_of_programs(project)):
        with suppress(OSError):
            for path in (f"{programs}/{entry}" for entry in sorted(disk.names_in(programs))):
                if re.search(in_copy, disk.link_target(path) or ""):
                    yield f"the link {path}"


def _folders_of_programs(project: Project) -> Iterator[str]:
    """Those into which a plugin's set-up may have the user put a link."""
    yield from _git_hook_folders(project)
    yield from (folder for folder in os.get_exec_path() if is_within(folder, os.path.expanduser("~")))
    for host in HOSTS.values():
        if host.plugin_records:
            yield os.path.dirname(expand_place(host.plugin_records))


def _git_hook_folders(project: Project) -> list[str]:
    top = None if project.is_global else work_tree(project.root)
    return [hooks_folder(top)] if top else []


def _other_files(project: Project) -> Iterator[str]:
    yield project.path(MANIFEST)
    for host in HOSTS.values():
        yield from config_files(project, scope_of(project, host))
        yield from map(expand_place, host.user.servers)
    yield from map(os.path.expanduser, _SHELL_FILES)
    for folder in _git_hook_folders(project):
        paths = (f"{folder}/{name}" for name in sorted(disk.names_in(folder)))
        yield from (path for path in paths if not os.path.islink(path))
    for folder in folders_to_search(project):
        for inner in files_that_mention(folder, "plugins/cache/", "plugins/marketplaces/"):
            yield os.path.join(folder, inner)
