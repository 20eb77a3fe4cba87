"""Finding the git work tree around a folder, without starting git."""

import os
from contextlib import suppress
from functools import cache

from capstore.schemas.places import is_within


def work_tree(folder: str) -> str | None:
    while not os.path.exists(os.path.join(folder, ".git")):
        parent = os.path.dirname(folder)
        if parent == folder:
            return None
        folder = parent
    return folder


def git_folders(top: str) -> tuple[str, str] | None:
    """A work tree's own git folder, and the one that it shares with its other work trees."""
    own = os.path.join(top, ".git")
    try:
        if os.path.isfile(own):
            with open(own, "rb") as file:
                own = os.path.join(top, os.fsdecode(file.read().removeprefix(b"gitdir:").strip()))
        shared = own
        if os.path.exists(f"{own}/commondir"):
            with open(f"{own}/commondir", "rb") as file:
                shared = os.path.join(own, os.fsdecode(file.read().strip()))
    except OSError:
        return None
    if not os.path.exists(f"{own}/HEAD"):
        return None
    return os.path.realpath(own), os.path.realpath(shared)


def main_checkout(top: str) -> str:
    """The work tree that a linked one was added to or, if there is none, the bare repository. Otherwise `top` itself.

    Any folder can have a `.git` file that claims a repository, so the repository has to name the work tree too.
    """
    folders = git_folders(top)
    if folders is None:
        return top
    own, shared = folders
    if os.path.dirname(own) != f"{shared}/worktrees":
        return top
    try:
        with open(f"{own}/gitdir", "rb") as file:
            named = os.path.join(own, os.fsdecode(file.read().strip()))
    except OSError:
        return top
    if os.path.realpath(os.path.dirname(named)) != top:
        return top
    return shared.removesuffix("/.git")


def work_trees(shared_folder: str) -> dict[str, str]:
    """The top of each work tree of a repository, by its name. That of the main one is empty."""
    tops = {}
    if shared_folder.endswith("/.git"):
        tops[""] = os.path.dirname(shared_folder)
    with suppress(OSError):
        for name in sorted(os.listdir(f"{shared_folder}/worktrees")):
            own = f"{shared_folder}/worktrees/{name}"
            with suppress(OSError), open(f"{own}/gitdir", "rb") as file:
                tops[name] = os.path.realpath(os.path.dirname(os.path.join(own, os.fsdecode(file.read().strip()))))
    return tops


@cache
def linked_work_tree(folder: str) -> tuple[str, str] | None:
    """If the folder is in a linked work tree: that work tree's top, and its main checkout."""
    top = work_tree(folder)
    if top is None or (main := main_checkout(top)) == top:
        return None
    return top, main


def in_main_checkout(path: str, project: str) -> str:
    """A path as approvals name it. All work trees of a project's repository go by the main one's paths."""
    linked = linked_work_tree(project)
    if linked is None or not is_within(path, linked[0]):
        return path
    top, main = linked
    return main + path.removeprefix(top)
