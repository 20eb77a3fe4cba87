"""What still uses a name that a skill would lose.

A skill has two names, its folder's and the one in its front matter. After an import it has one, which every host takes.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from capstore.profiles.hosts.host import expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.installed_plugins import settings_files
from capstore.resolver.capabilities.frontmatter import read_document
from capstore.schemas.errors import BadInput
from capstore.schemas.places import SKILL_FILE
from capstore.schemas.text import read_text
from capstore.store.origins import files_that_mention
from capstore.store.tree import on_disk


def old_names(project: Project, name: str, place: str) -> list[str]:
    """The names that the skill at a place has today, other than `name`."""
    names = [os.path.basename(place)]
    with suppress(BadInput, OSError):  # That is said when it is pinned.
        path = project.path(f"{place}/{SKILL_FILE}")
        names.append(read_document(on_disk(path, os.stat(path)), path).text("name") or name)
    return [old for old in dict.fromkeys(names) if old != name]


def file_that_uses(project: Project, old: str) -> str | None:
    """A host's settings that block or allow the name, or a file that calls it or has a path into its folder."""
    as_setting = rf'["(]{re.escape(old)}[")\s:]'
    if ":" in old:
        as_setting += rf"|\({re.escape(old.partition(':')[0])}:\*"
    for path in (path for host in HOSTS.values() for path in settings_files(project, host)):
        if re.search(as_setting, read_text(path) or ""):
            return project.place(path)
    as_path_or_call = re.compile(rf"(\.\w+/skills/|(?<![^\s`'\"(])[/$]|Skill\(){re.escape(old)}(?![\w-])")
    for folder in folders_to_search(project):
        for inner in files_that_mention(folder, f"/{old}", f"${old}", f"({old}"):
            with suppress(BadInput, OSError):
                if as_path_or_call.search(read_text(f"{folder}/{inner}") or ""):
                    return project.place(f"{folder}/{inner}")
    return None


def folders_to_search(project: Project) -> Iterator[str]:
    """Where the user's own texts and scripts for an agent are."""
    if not project.is_global:
        yield project.root
        return
    places = {place for host in HOSTS.values() for place in (*host.user.skills, host.user.commands, host.user.agents)}
    yield from filter(os.path.isdir, sorted(expand_place(place) for place in places if place))
