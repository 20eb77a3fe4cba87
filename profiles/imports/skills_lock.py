"""The `skills-lock.json` of the `skills` program."""

import os
from dataclasses import replace
from typing import Any

from capstore.profiles.imports.from_source import open_source
from capstore.profiles.imports.imported import Imported
from capstore.resolver.capabilities.finder import find
from capstore.resolver.requests.locate import locate
from capstore.store.sources.spelling import default_name
from capstore.store.tree import join


def users_skills_lock() -> str:
    """Where it notes what `skills add --global` has installed."""
    if state := os.environ.get("XDG_STATE_HOME"):
        return f"{state}/skills/.skill-lock.json"
    return os.path.expanduser("~/.agents/.skill-lock.json")


def read_skills_lock(imported: Imported, data: Any, path: str) -> None:
    for name, skill in data["skills"].items():
        if skill.get("sourceType") in ("node_modules", "well-known"):
            imported.left_out(path, f"the origin of `{name}`, a {skill['sourceType']} source")
            continue
        if not (skill.get("sourceUrl") or skill.get("source")):
            imported.left_out(path, f"the origin of `{name}`, which has no `source`")
            continue
        with imported.entry(name, path):
            _take(imported, name, skill, path)


def _take(imported: Imported, name: str, skill: dict[str, Any], path: str) -> None:
    source = skill.get("sourceUrl") or skill["source"]
    if skill.get("sourceType") == "local":
        source = os.path.join(os.path.dirname(path) or ".", source)
    request = locate(imported.pinner.fetcher, source).request
    request = replace(request, ref=skill.get("ref") or request.ref)
    if "skillPath" in skill and not request.is_folder:
        imported.want(name, replace(request, path=join(skill["skillPath"], "..") or None), path)
        return
    opened = open_source(imported, request, None, path)
    skills = [found for found in find(opened.tree, opened.folder, default_name(request.location)) if not found.error]
    fitting = [found for found in skills if name in (found.name, found.folder.rpartition("/")[2])]
    if not fitting:
        imported.left_out(path, f"{request.origin}, which has no such skill")
    for found in fitting:
        imported.want(found.name, replace(request, path=opened.path_of(request, found.folder)), path)
