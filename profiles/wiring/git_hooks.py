"""The git hooks that keep a checkout current. Most hosts read their skills before any start-up hook of theirs runs."""

import os
import shlex
from collections.abc import Iterator

from capstore.profiles.configs.script import is_shell_script
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.places import Layout, WantedEntry
from capstore.schemas.places import GIT_HOOKS, is_within
from capstore.store.origins import hooks_folder, is_ignored
from capstore.store.worktree import git_folders, linked_work_tree, work_tree


def want_git_hooks(project: Project, layout: Layout) -> None:
    """All work trees share the hooks, so only the main one owns the lines, unless another had to write them."""
    for path, obstacle in _hooks(project):
        lasting = _huskys_committed_file(path)
        if not obstacle and not (lasting and _has_line(lasting)):
            inside = _inside(project)
            entry = WantedEntry([inside], [_line(inside)], adopt=linked_work_tree(project.root) is None)
            layout.want(project.place(path), "script", entry)


def git_hook_gaps(project: Project) -> list[str]:
    """A sentence for each reason why git will not run auto-sync."""
    if work_tree(project.root) is None:
        return ["auto-sync has no git hooks, since this is no git work tree; run `capstore sync` after `git init`"]
    names: dict[tuple[str, str], list[str]] = {}
    erased = []
    for path, obstacle in _hooks(project):
        folder, name = os.path.split(path)
        if lasting := _huskys_committed_file(path):
            if not _has_line(lasting):
                erased.append(project.place(lasting))
        elif obstacle and not _has_line(path):
            names.setdefault((folder, obstacle), []).append(name)
    gaps = [
        f"auto-sync leaves {', '.join(hooks)} in {folder} alone, since {obstacle}."
        f" For every host to follow a pull at once, have that run `{_line(_inside(project))}`"
        for (folder, obstacle), hooks in names.items()
    ]
    if erased:
        gaps.append(
            f"husky writes its own hooks anew at each install, without auto-sync's line."
            f" For every host to follow a pull at once, commit `{_line(_inside(project))}` in {', '.join(erased)}"
        )
    return gaps


def _huskys_committed_file(hook: str) -> str | None:
    """If husky has generated the hook: the file that it runs."""
    folder, name = os.path.split(hook)
    if folder.endswith("/.husky/_"):
        return f"{os.path.dirname(folder)}/{name}"
    return None


def _has_line(path: str) -> bool:
    return b"capstore auto-sync" in _content(path)


def _hooks(project: Project) -> Iterator[tuple[str, str]]:
    """Each hook's path, and what keeps us from writing it, if anything does."""
    top = work_tree(project.root)
    if top is None or (folders := git_folders(top)) is None:
        return
    folder = hooks_folder(top)
    for name in GIT_HOOKS:
        path = f"{folder}/{name}"
        yield path, _obstacle(path, top, folders[1])


def _obstacle(path: str, top: str, git_folder: str) -> str:
    if not is_within(path, git_folder):
        if not is_within(path, top):
            return "other repositories use that folder too"
        if not os.path.isdir(os.path.dirname(path)) or not is_ignored(path):
            return "that folder is part of the repository"
    if os.path.islink(path):
        return "it is a link"
    if not os.path.exists(path):
        return ""
    if not os.access(path, os.X_OK):
        return "it is turned off"
    content = _content(path)
    text = content.decode(errors="replace")
    if text.encode() != content or not is_shell_script(text):
        return "it is no shell script"
    return ""


def _content(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read()


def _inside(project: Project) -> str:
    return os.path.relpath(project.root, work_tree(project.root))


def _line(inside: str) -> str:
    """git runs its hooks at the top of the work tree, and some of them get input that is not for us."""
    return f"capstore auto-sync --in {shlex.quote(inside)} </dev/null || true"
