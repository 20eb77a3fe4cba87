"""Where our lines in git's exclude file do too much or too little."""

import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress

from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.project import Project
from capstore.profiles.project.texts import PERSONAL
from capstore.profiles.wiring.git_exclude import blocks_in, paths_in, work_tree_of
from capstore.store.worktree import git_folders, work_tree, work_trees

_MEANT_TO_BE_IGNORED = (
    PERSONAL.manifest,
    PERSONAL.lock,
    *(path for host in HOSTS.values() for path in host.project.private),
)


def hidden_files(project: Project) -> Iterator[str]:
    """A sentence for each work tree in which git ignores a user's file, as another has a link or copy of that name."""
    top = work_tree(project.root)
    if top is None or (folders := git_folders(top)) is None:
        return
    hidden_by: dict[str, set[str]] = {}
    for label, lines in blocks_in(folders[1]).items():
        hidden_by.setdefault(work_tree_of(label, top), set()).update(lines)
    all_lines = {line for lines in hidden_by.values() for line in lines}
    for name, folder in work_trees(folders[1]).items():
        of_others = all_lines - hidden_by.get(name, set())
        present = [path for path in sorted(paths_in(of_others)) if _is_users_own(f"{folder}/{path}")]
        if not present:
            continue
        from capstore.store.origins import privately_excluded  # noqa: PLC0415 - it asks git, which is slow

        if paths := privately_excluded(folder, present):
            line = shlex.join(["git", "-C", folder, "add", "--force", *paths])
            yield f"git ignores your {paths[0]} in {folder}, as another work tree has one from capstore; run `{line}`"


def tracked_links(project: Project) -> Iterator[str]:
    """Sentences on links or copies of ours that git would add, or tracks, as where one replaced a committed file."""
    top = work_tree(project.root)
    if top is None or (folders := git_folders(top)) is None:
        return
    from capstore.store.origins import holding_tracked, tracked_among  # noqa: PLC0415 - it asks git, which is slow
    from capstore.store.programs import git_listing  # noqa: PLC0415

    own = "" if folders[0] == folders[1] else os.path.basename(folders[0])
    blocks = [lines for label, lines in blocks_in(folders[1]).items() if work_tree_of(label, top) == own]
    ours = {path for lines in blocks for path in paths_in(lines) if not path.endswith(_MEANT_TO_BE_IGNORED)}
    # The files that git tracks below a link count as deleted, so the next commit lets go of them.
    links = sorted(path for path in ours if os.path.islink(f"{top}/{path}"))
    tracked = [
        *set(links).intersection(tracked_among(top, links)),
        *holding_tracked(top, sorted(ours.difference(links))),
    ]
    if tracked:
        line = shlex.join(["git", "rm", "-r", "--cached", "--", *_as_typed(top, tracked)])
        yield f"git still tracks {min(tracked)}, which is capstore's now and changes with the profile; run `{line}`"
    # git tries each exclude line on each path, which takes seconds for thousands.
    doubtful = {folder for folder in set(map(os.path.dirname, ours)) if _has_exceptions(top, folder)}
    paths = [f":(literal){path}" for path in sorted(ours) if os.path.dirname(path) in doubtful]
    if paths and (shown := git_listing(top, "--others", "--exclude-standard", "--", *paths)):
        line = shlex.join(["git", "check-ignore", "-v", *_as_typed(top, _one_of_each_host(shown))])
        yield (
            f"git would add {shown[0]}, which is capstore's, as a `!` line in a .gitignore outranks its exclude file;"
            f" take out each such line that `{line}` names"
        )


def _has_exceptions(top: str, folder: str) -> bool:
    """Whether an ignore file in the folder, or above it, may have a `!` line."""
    with suppress(OSError), open(os.path.join(top, folder, ".gitignore"), "rb") as file:
        if b"!" in file.read():
            return True
    return bool(folder) and _has_exceptions(top, os.path.dirname(folder))


def _as_typed(top: str, paths: Iterable[str]) -> list[str]:
    return sorted(os.path.relpath(f"{top}/{path}") for path in paths)


def _one_of_each_host(paths: list[str]) -> Iterable[str]:
    return {path.partition("/")[0]: path for path in reversed(paths)}.values()


def _is_users_own(path: str) -> bool:
    return os.path.exists(path) and not os.path.islink(path) and not path.endswith(_MEANT_TO_BE_IGNORED)
