"""A tree: files by path, whose bytes are read only when somebody asks."""

import os
import stat
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

CHUNK = 1 << 20
PLAIN, EXECUTABLE, LINK, SUBMODULE, SPECIAL = "f", "x", "l", "submodule", "special"
_MOST_HOPS = 40


class File(NamedTuple):
    kind: str
    size: int
    chunks: Callable[[], Iterable[bytes]]
    twin: str | None = None
    """This very file in another object. A new object may share it, in place of a copy."""

    @property
    def is_regular(self) -> bool:
        return self.kind in (PLAIN, EXECUTABLE)

    def read(self) -> bytes:
        return b"".join(self.chunks())

    def target(self) -> str:
        return os.fsdecode(self.read())


Files = dict[str, File]


def literal(data: bytes, kind: str = PLAIN) -> File:
    return File(kind, len(data), lambda: (data,))


def link(target: str) -> File:
    return literal(os.fsencode(target), LINK)


def stream(path: str, size: int = CHUNK) -> Generator[bytes, None, None]:
    """A file's bytes, in chunks.

    With the size that a small file is thought to have, one read gets it and shows its end.
    """
    descriptor = os.open(path, os.O_RDONLY)
    try:
        chunk = os.read(descriptor, min(size + 1, CHUNK))
        while chunk:
            yield chunk
            if len(chunk) == size < CHUNK:
                return
            chunk = os.read(descriptor, CHUNK)
            size = CHUNK
    finally:
        os.close(descriptor)


def on_disk(path: str, status: os.stat_result) -> File:
    mode = status.st_mode
    if stat.S_ISREG(mode):
        kind = EXECUTABLE if mode & stat.S_IXUSR else PLAIN
        return File(kind, status.st_size, partial(stream, path, status.st_size))
    if stat.S_ISLNK(mode):
        return link(os.readlink(path))
    return literal(b"", SPECIAL)


def walk(folder: str, skip: Callable[[str, str], bool] | None = None, prefix: str = "") -> Iterator[tuple[str, File]]:
    """Everything below a folder on disk. `skip` is asked about each (path, name). Links are not followed."""
    pending = [(folder, prefix)]
    while pending:
        here, above = pending.pop()
        with os.scandir(here) as entries:
            for entry in entries:
                path = above + entry.name
                if skip and skip(path, entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append((entry.path, path + "/"))
                else:
                    yield path, on_disk(entry.path, entry.stat(follow_symlinks=False))


def join(*parts: str | None) -> str:
    """A normal path within a tree. The top is the empty string."""
    path = os.path.normpath("/".join(part for part in parts if part) or ".")
    if path == ".":
        return ""
    return path


def prefix_of(folder: str) -> str:
    """What the paths below a folder start with."""
    if not folder:
        return ""
    return folder + "/"


def relative_to(files: Files, folder: str) -> Files:
    cut = len(prefix_of(folder))
    return {path[cut:]: file for path, file in files.items()}


def follow(get: Callable[[str], File | None], path: str, crossed: list[str] | None = None) -> str | None:
    """Where a path leads once its links are followed, as the kernel would; None if that is outside the tree.

    The links on the way are appended to `crossed`. A loop leads to one of its own links.
    """
    done: list[str] = []
    todo = path.split("/")[::-1]
    hops = 0
    while todo:
        step = todo.pop()
        if step == "..":
            if not done:
                return None
            done.pop()
        elif step not in ("", "."):
            here = "/".join((*done, step))
            file = get(here)
            if file is None or file.kind != LINK:
                done.append(step)
                continue
            hops += 1
            if hops > _MOST_HOPS:
                return here
            target = file.target()
            if target.startswith("/"):
                return None
            if crossed is not None:
                crossed.append(here)
            todo += target.split("/")[::-1]
    return "/".join(done)


class Tree(ABC):
    @abstractmethod
    def get(self, path: str) -> File | None:
        """The file or link at a path."""

    @abstractmethod
    def under(self, path: str) -> Files:
        """Everything at or below a path, keyed by full path."""

    @abstractmethod
    def children(self, folder: str) -> Iterable[str]:
        """The names in a folder; none if it is not one."""

    def locate(self, path: str) -> str:
        """Where a source's `path` is in this tree."""
        return path

    def as_packed(self) -> "Tree":
        """The tree with the litter that an archiver added. Locks of the first release may pin that."""
        return self

    def fetch(self, paths: Iterable[str]) -> None:  # noqa: B027 - most trees have all of their files at hand
        """Get those of these files that are still on a server, with one request."""

    def preload(self, paths: Iterable[str]) -> None:  # noqa: B027 - most trees have nothing to gain
        """A hint that these files are about to be read."""

    def close(self) -> None:  # noqa: B027 - most trees hold nothing open
        """Let go of processes and scratch files."""


class ListedTree(Tree):
    """A tree whose paths are all known at once."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self._paths = sorted(files)

    def get(self, path: str) -> File | None:
        return self.files.get(path)

    def under(self, path: str) -> Files:
        if not path:
            return dict(self.files)
        if path in self.files:
            return {path: self.files[path]}
        start, end = bisect_left(self._paths, path + "/"), bisect_left(self._paths, path + "0")  # "0" follows "/".
        return {inner: self.files[inner] for inner in self._paths[start:end]}

    def children(self, folder: str) -> Iterable[str]:
        return self._folders.get(folder, ())

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        folders: dict[str, set[str]] = {}
        for path in self._paths:
            known = False
            while path and not known:
                path, _, name = path.rpartition("/")
                known = path in folders
                folders.setdefault(path, set()).add(name)
        return folders
