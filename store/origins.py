"""Telling the files that came with a repository from those that its user made."""

import os
import tempfile
from functools import cache

from capstore.schemas.errors import BadInput
from capstore.schemas.places import is_within
from capstore.store.programs import git_in, git_listing, last_words
from capstore.store.worktree import work_tree

_MOST_HOPS = 40
_MOST_ARGUMENTS = 500


def is_tracked(path: str) -> bool:
    """Whether git tracks the path, or anything below it. Where git cannot say, it counts as tracked."""
    folder, name = os.path.split(os.path.abspath(path))
    folder = os.path.realpath(folder)
    if not os.path.isdir(folder) or work_tree(folder) is None:
        return False
    listed = git_in(folder, "ls-files", "-z", "--", f":(literal,icase){name}")
    return listed.returncode != 0 or bool(listed.stdout)


def tracked_among(folder: str, names: list[str]) -> list[str]:
    """Those of the files, named from a folder, that git tracks."""
    inside = [name for name in names if not name.startswith(("/", ".git/"))]
    if not inside or work_tree(folder) is None:
        return []
    return git_listing(folder, "--", *(f":(literal){name}" for name in inside))


def holding_tracked(folder: str, names: list[str]) -> list[str]:
    """Those of the files and folders, named from a folder, at or below which git tracks a file."""
    tracked = []
    for start in range(0, len(names), _MOST_ARGUMENTS):
        tracked += tracked_among(folder, names[start : start + _MOST_ARGUMENTS])
    return [name for name in names if any(is_within(path, name) for path in tracked)]


def ignored_among(folder: str, names: list[str]) -> list[str]:
    """The untracked files at or below these paths, named from a folder, that git ignores."""
    ignored = []
    for start in range(0, len(names), _MOST_ARGUMENTS):
        paths = [f":(literal){name}" for name in names[start : start + _MOST_ARGUMENTS]]
        listed = git_in(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *paths)
        ignored += [path for path in os.fsdecode(listed.stdout).split("\0") if path and "__pycache__" not in path]
    return ignored


def privately_excluded(folder: str, names: list[str]) -> list[str]:
    """Those of the paths, named from a folder, that hold untracked files which only git's exclude file hides."""
    paths = [f":(literal){name}" for name in names]
    shown, with_exclude = (
        set(git_listing(folder, "--others", ignoring, "--", *paths))
        for ignoring in ("--exclude-per-directory=.gitignore", "--exclude-standard")
    )
    return [name for name in names if any(is_within(path, name) for path in shown - with_exclude)]


def is_ignored(path: str) -> bool:
    """Whether git ignores it. A tracked file is never ignored."""
    folder, name = os.path.split(path)
    return work_tree(folder) is not None and git_in(folder, "check-ignore", "-q", "--", f"./{name}").returncode == 0


def matching_ignore_rules(folder: str, names: list[str]) -> list[str]:
    """Those of the paths, named from a folder, that git would ignore if they were new. They need not exist."""
    if not names or work_tree(folder) is None:
        return []
    given = b"\0".join(os.fsencode(f"./{name}") for name in names)
    listed = git_in(folder, "check-ignore", "--no-index", "-z", "--stdin", given=given)
    return [path.removeprefix("./") for path in os.fsdecode(listed.stdout).split("\0")[:-1]]


def named_by_ignore_files(folder: str) -> set[str]:
    """The files that a folder's own .gitignore files name. It need not be in a repository."""
    with tempfile.TemporaryDirectory() as empty:
        git_in(empty, "init", "-q", "--bare", "--template=")
        arguments = "ls-files", "-z", "--others", "--ignored", "--exclude-per-directory=.gitignore"
        listed = git_in(folder, f"--git-dir={empty}", "--work-tree=.", *arguments)
    if listed.returncode:
        raise BadInput(
            f"git could not read the ignore files in {folder}", details=last_words(listed), hint="correct that"
        )
    return set(os.fsdecode(listed.stdout).split("\0")[:-1])


def files_that_mention(folder: str, *texts: str) -> list[str]:
    """The text files below a folder that have any of these words, but for those that git ignores."""
    scope = ["--untracked"] if work_tree(folder) else ["--no-index", "--exclude-standard"]
    listed = git_in(folder, "grep", *scope, "--no-full-name", "-lIFz", *(f"-e{text}" for text in texts))
    return os.fsdecode(listed.stdout).split("\0")[:-1]


@cache
def hooks_folder(top: str) -> str:
    """The folder from which git runs a work tree's hooks."""
    named = os.fsdecode(git_in(top, "rev-parse", "--git-path", "hooks").stdout).rstrip("\n")
    return os.path.realpath(os.path.join(top, named or ".git/hooks"))


def links_on_the_way(path: str) -> list[str]:
    """Every link that the kernel follows to reach an absolute path."""
    links: list[str] = []
    reached = "/"
    ahead = path.split("/")[::-1]
    while ahead and len(links) < _MOST_HOPS:
        step = os.path.normpath(os.path.join(reached, ahead.pop()))
        if not os.path.islink(step):
            reached = step
            continue
        links.append(step)
        target = os.readlink(step)
        if target.startswith("/"):
            reached = "/"
        ahead += target.split("/")[::-1]
    return links
