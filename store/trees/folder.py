"""Folders on disk, without what git ignores."""

import os
import stat
from collections.abc import Iterable, Iterator
from functools import cached_property

from capstore.schemas.places import LOCK, MANIFEST, PERSONAL_LOCK, PERSONAL_MANIFEST, STATE_FOLDER, is_farm_link
from capstore.schemas.settings import Limits
from capstore.store.admission import check_limits
from capstore.store.programs import git_listing
from capstore.store.tree import LINK, File, Files, Tree, on_disk, prefix_of, walk
from capstore.store.worktree import work_tree

_NEVER = frozenset({".git", STATE_FOLDER, "__pycache__", ".DS_Store"})


class FolderTree(Tree):
    """A folder on disk. Only what is asked for is listed, so a small capability in a large repository stays cheap."""

    def __init__(self, top: str, limits: Limits, *, is_project: bool = False, is_object: bool = False) -> None:
        self._is_object = is_object
        self.top = top
        self._limits = limits
        self._own: set[str] = set()
        if is_project:
            self._own = {MANIFEST, LOCK, PERSONAL_MANIFEST, PERSONAL_LOCK}
        self._real_folders = {""}

    def get(self, path: str) -> File | None:
        status = self._status(path)
        if not status or stat.S_ISDIR(status.st_mode):
            return None
        return on_disk(f"{self.top}/{path}", status)

    def under(self, path: str) -> Files:
        if file := self.get(path):
            return {path: file}
        files: Files = {}
        for inner, file in self._walk(path):
            files[inner] = file
            if len(files) > self._limits.files:
                check_limits(self._limits, os.path.join(self.top, path), files=len(files))
        return files

    def children(self, folder: str) -> Iterable[str]:
        status = self._status(folder)
        if not status or not stat.S_ISDIR(status.st_mode):
            return ()
        prefix = prefix_of(folder)
        return [name for name in os.listdir(f"{self.top}/{folder}") if not self._skips(prefix + name, name)]

    def hides(self, path: str) -> bool:
        while path:
            above, _, name = path.rpartition("/")
            if self._skips(path, name):
                return True
            path = above
        return False

    def _walk(self, folder: str) -> Iterator[tuple[str, File]]:
        if self._status(folder):
            for path, file in walk(f"{self.top}/{folder}", self._skips, prefix_of(folder)):
                if file.kind != LINK or not is_farm_link(file.target()):
                    yield path, file

    def _status(self, path: str) -> os.stat_result | None:
        try:
            if self.hides(path) or not self._is_real_folder(path.rpartition("/")[0]):
                return None
            return os.lstat(f"{self.top}/{path}")
        except (OSError, ValueError):
            return None

    def _is_real_folder(self, folder: str) -> bool:
        """Whether it is a folder that no link leads to.

        As in a commit, nothing lies below a link. The kernel would follow it, perhaps out of the tree.
        """
        if folder not in self._real_folders:
            status = self._status(folder)
            if folder.rpartition("/")[2] == ".." or not status or not stat.S_ISDIR(status.st_mode):
                return False
            self._real_folders.add(folder)
        return True

    def _skips(self, path: str, name: str) -> bool:
        return name in _NEVER or path in self._ignored

    @cached_property
    def _ignored(self) -> set[str]:
        if self._is_object or work_tree(self.top) is None:
            return self._own
        # The user's global ignore file is left out: a fresh clone elsewhere must take the same snapshot.
        ignored = git_listing(self.top, "--others", "--ignored", "--exclude-standard", "--directory")
        return self._own | {path.rstrip("/") for path in ignored}
