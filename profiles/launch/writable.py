"""Copies for servers that write beside their code.

`copies/VERSION/` in a server's data folder stands in for the store's folder of objects: its code is a copy there, and
all else is a link. What the server has written follows it to whichever version starts next.
"""

import os
import shutil
import sys
from contextlib import suppress

from capstore.store import disk
from capstore.store.leases import lease
from capstore.store.tree import walk
from capstore.store.written import CODE, COPIES, SHIPPED

_LISTING = "listing"


def writable_objects(home: str, data: str, copied: list[str], objects: list[str]) -> str:
    """The folder to use in place of the store's objects. The first of `copied` is the server's code."""
    copies, name = f"{data}/{COPIES}", "-".join(address[:16] for address in copied)
    os.makedirs(copies, exist_ok=True)
    with disk.locked(copies):
        if not os.path.isdir(f"{copies}/{name}"):
            _make(home, f"{copies}/{name}", copied)
        for address in set(objects) - set(copied):
            if disk.link_target(f"{copies}/{name}/{address}") != f"{home}/objects/{address}":
                disk.remove(f"{copies}/{name}/{address}")
                os.symlink(f"{home}/objects/{address}", f"{copies}/{name}/{address}")
        for other in set(os.listdir(copies)) - {name}:
            _take_over(f"{copies}/{other}", f"{copies}/{name}")
        lease(f"{copies}/{name}/{_LISTING}")
    return f"{copies}/{name}"


def _make(home: str, folder: str, copied: list[str]) -> None:
    from capstore.store.writing import write_tree  # noqa: PLC0415 - only a first start needs it

    staged = disk.beside(folder, disk.random_name())
    os.mkdir(staged)
    for address in copied:
        files = dict(walk(f"{home}/objects/{address}"))
        write_tree(files, f"{staged}/{address}", writable=True)
        for path in files:
            os.utime(f"{staged}/{address}/{path}", (SHIPPED, SHIPPED), follow_symlinks=False)
    shutil.copyfile(f"{home}/listings/{copied[0]}", f"{staged}/{_LISTING}")
    os.symlink(copied[0], f"{staged}/{CODE}")
    disk.publish_tree(staged, folder)


def _take_over(old: str, new: str) -> None:
    """Copy what has been written in another version, and delete that version unless it is running."""
    if os.path.basename(old).startswith("."):  # It was being made or deleted.
        disk.remove(old)
        return
    descriptor = os.open(f"{old}/{_LISTING}", os.O_RDONLY)
    is_idle = disk.try_lock(descriptor, shared=False)
    os.close(descriptor)
    updated = _updated_files(old, new)
    for path, _ in walk(f"{old}/{CODE}", lambda _, name: name == "__pycache__"):
        with suppress(FileNotFoundError):  # A running server's files come and go.
            _carry(f"{old}/{CODE}/{path}", f"{new}/{CODE}/{path}", is_updated=path in updated)
    if is_idle:
        disk.flush_trees(os.path.dirname(new), [new])
        hidden = disk.beside(old, disk.random_name())
        disk.rename(old, hidden)
        disk.remove(hidden)


def _updated_files(old: str, new: str) -> set[str]:
    """The files that the new version ships, and that the old one did not ship as they are."""
    from capstore.store.listing import decode_listing  # noqa: PLC0415

    listings = []
    for folder in (old, new):
        with open(f"{folder}/{_LISTING}", "rb") as file:
            listings.append(decode_listing(file.read()))
    return {path for path, line in listings[1].items() if listings[0].get(path) != line}


def _carry(source: str, target: str, *, is_updated: bool) -> None:
    written = os.lstat(source).st_mtime
    if written == SHIPPED or not (os.path.isfile(source) or os.path.islink(source)):
        return
    if is_updated:
        target += ".before-update"
    if os.path.lexists(target) and os.lstat(target).st_mtime != SHIPPED and os.lstat(target).st_mtime >= written:
        return
    if is_updated:
        sys.stderr.write(f"capstore: this version replaces a file that had been written to; that is kept as {target}\n")
    os.makedirs(os.path.dirname(target), exist_ok=True)
    disk.remove(target)
    shutil.copy2(source, target, follow_symlinks=False)
