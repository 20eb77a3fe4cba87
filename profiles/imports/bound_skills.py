"""Skills that work only in the folder where their user has them. `import` leaves those there."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from capstore.profiles.imports.unstored_paths import ignored_targets, unstored_outside
from capstore.profiles.project.project import Project
from capstore.resolver.capabilities.link_troubles import link_troubles
from capstore.resolver.capabilities.own_packages import files_it_may_run
from capstore.resolver.capabilities.references import SCRIPT_SUFFIXES, outside_references
from capstore.schemas.errors import BadInput
from capstore.schemas.places import is_within
from capstore.schemas.settings import Limits
from capstore.store.tree import EXECUTABLE, Files, walk
from capstore.store.trees.folder import FolderTree

_CAN_BE_MADE_AGAIN = r"(^|/)(node_modules|\.?venv|\.\w+_cache)/|\.(pyc|log|swp)$|~$"


def bound_skills(
    project: Project, paths: Iterable[str], moving: Mapping[str, str], staying: Mapping[str, str]
) -> dict[str, str]:
    """Those of the skills that have to stay, each with the reason.

    `moving` has the names of those that would move, and `staying` the reasons of those that are known to stay.
    """
    reasons = dict(staying)
    for path in set(paths).difference(staying):
        if trouble := next(link_troubles(_scripts(path)), None):
            reasons[path] = f"it {trouble}"
        elif ignored := ignored_files(path):
            reasons[path] = f"hosts would lose its {ignored[0]}, which git ignores"
        elif generated := ignored_targets(path):
            reasons[path] = f"it links to {generated[0]}, which git ignores and no tool could write into the store"
    references = {path: _references(project, path) + unstored_outside(path) for path in moving}
    for path, name in moving.items():
        if os.path.basename(path) != name and any(path in needed for needed in references.values()):
            reasons.setdefault(path, f"another skill refers to its folder, which would be called {name}")
    while bound := _with_broken_references(project, moving, references, reasons):  # Each may hold back others.
        reasons |= bound
    return reasons


def has_scripts(path: str) -> bool:
    """In any folder, since one among its examples or templates may be run too."""
    files = walk(path, lambda _, name: name in ("node_modules", ".git"))
    return any(file.kind == EXECUTABLE or name.endswith(SCRIPT_SUFFIXES) for name, file in files)


def _scripts(path: str) -> Files:
    with suppress(BadInput):  # That is said when it is pinned.
        return files_it_may_run(FolderTree(path, Limits(), is_object=True))
    return {}


def ignored_files(path: str) -> list[str]:
    """Those that a snapshot of the folder would lack, other than packages, caches and logs."""
    with suppress(BadInput):
        everything, taken = (FolderTree(path, Limits(), is_object=whole).under("") for whole in (True, False))
        return sorted(name for name in everything.keys() - taken if not re.search(_CAN_BE_MADE_AGAIN, name))
    return []


def _with_broken_references(
    project: Project, moving: Mapping[str, str], references: Mapping[str, list[str]], staying: Collection[str]
) -> dict[str, str]:
    """A reference holds only if it is to a neighbour that moves too, and that keeps its folder's name."""
    alike = {path for path, name in moving.items() if path not in staying and os.path.basename(path) == name}
    bound = {}
    for path in moving.keys() - staying:
        folder = os.path.dirname(path)
        if lost := [other for other in references[path] if other not in alike or os.path.dirname(other) != folder]:
            needed = project.place(lost[0])
            bound[path] = f"it, or a file that it names, refers to {needed} by a path that would no longer lead there"
    return bound


def _references(project: Project, path: str) -> list[str]:
    top = project.root if is_within(path, project.root) else os.path.dirname(path)
    with suppress(BadInput):
        tree = FolderTree(top, Limits(), is_object=True)
        return [f"{top}/{other}" for other in outside_references(tree, os.path.relpath(path, top))]
    return []
