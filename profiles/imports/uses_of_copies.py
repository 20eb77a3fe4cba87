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
from capstore.schemas.places import MANIFEST
from capstore.schemas.text import read_text
from capstore.store.origins import files_that_mention


def uses_of_copy(project: Project, host: Host, plugin: str) -> Iterator[str]:
    """In words: each setting, such as a status line, and each other file, such as a config with servers."""
    name = rf"(?<![\w-]){re.escape(plugin)}(?![\w-])"
    settings = settings_files(project, host)
    for path in settings:
        for key, value in read_settings(path).items():
            if key != MARKETPLACES and re.search(rf"plugins\W+(cache|marketplaces)\b.*{name}", json.dumps(value)):
                yield f"`{key}` in {path}"
    for path in dict.fromkeys(_other_files(project)):
        with suppress(BadInput, OSError):
            if path not in settings and re.search(rf"plugins/(cache|marketplaces)/\S*{name}", read_text(path) or ""):
                yield f"a line of {project.place(path)}"


def _other_files(project: Project) -> Iterator[str]:
    yield project.path(MANIFEST)
    for host in HOSTS.values():
        yield from config_files(project, scope_of(project, host))
        yield from map(expand_place, host.user.servers)
    for folder in folders_to_search(project):
        for inner in files_that_mention(folder, "plugins/cache/", "plugins/marketplaces/"):
            yield os.path.join(folder, inner)
