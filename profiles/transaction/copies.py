"""Tracked copies, for hosts and containers that cannot follow links."""

import os
import stat
from collections.abc import Iterator

from capstore.store.listing import address_of
from capstore.store.tree import LINK, File, on_disk, walk
from capstore.store.writing import write_file, write_tree

_LITTER = ("__pycache__", ".DS_Store")


def digest_at(path: str, *, as_copied: bool = False) -> str | None:
    """The address of a file or folder, less what running it leaves behind. With `as_copied`, that of its copy."""
    try:
        return address_of(dict(_contents(path, as_copied)))
    except FileNotFoundError:
        return None


def holds_only_litter(path: str) -> bool:
    """Whether it is a folder with nothing but what running or viewing its files has left."""
    return os.path.isdir(path) and next(_contents(path, False), None) is None


def copy_out(source: str, target: str) -> None:
    """A writable copy that shares nothing with the store."""
    files = dict(_contents(source, True))
    if "" in files:
        write_file(files[""], target, writable=True)
    else:
        write_tree(files, target, writable=True)


def _contents(path: str, follow: bool, prefix: str = "", above: tuple[str, ...] = ()) -> Iterator[tuple[str, File]]:
    status = os.stat(path) if follow else os.lstat(path)
    if not stat.S_ISDIR(status.st_mode):
        yield prefix, on_disk(path, status)
        return
    real = os.path.realpath(path)
    for inner, file in walk(path, lambda _, name: name in _LITTER or (follow and name == ".git")):
        full, name = f"{path}/{inner}", inner
        if prefix:
            name = f"{prefix}/{inner}"
        if not follow or file.kind != LINK:
            yield name, file
        elif os.path.exists(full):  # A link to a sibling would dangle in a copy, so the copy gets what it points to.
            target = os.path.realpath(full)
            enclosing = (*above, real, os.path.realpath(os.path.dirname(full)))
            is_loop = any(f"{folder}/".startswith(f"{target}/") for folder in enclosing)
            if not is_loop:
                yield from _contents(full, follow, name, (*above, real))
