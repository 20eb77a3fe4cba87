"""Writing a tree to disk, and hashing it on the way."""

import os
from collections.abc import Iterable
from contextlib import suppress

from blake3 import blake3

from capstore.store import disk
from capstore.store.admission import folders_of
from capstore.store.listing import Line, Listing, measure
from capstore.store.notes import write_note
from capstore.store.processes import in_shares
from capstore.store.tree import EXECUTABLE, LINK, File, Files, stream

_FLUSH_EVERY = 2000
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def write_tree(files: Files, top: str, *, origin: str = "", writable: bool = False, like: str | None = None) -> Listing:
    """Write files into a new folder, hashing them on the way. Links that the folder `like` has too are shared."""
    folders = [top, *(f"{top}/{folder}" for folder in folders_of(files))]
    for folder in folders:
        os.mkdir(folder)
    entries = list(files.items())

    def write_share(share: int, shares: int) -> dict[str, tuple[str, int, str]]:
        lines = {}
        start, end = len(entries) * share // shares, len(entries) * (share + 1) // shares
        for number, (path, file) in enumerate(entries[start:end], 1):
            lines[path] = write_file(file, f"{top}/{path}", writable, like and f"{like}/{path}")[:]
            if share == 0 and number % _FLUSH_EVERY == 0:
                disk.start_flushing(top)
        return lines

    # Only files on disk can be read from several processes. Any other source is one stream.
    is_on_disk = all(file.kind == LINK or getattr(file.chunks, "func", None) is stream for file in files.values())
    shareable = len(entries) if is_on_disk else 0
    listing = {}
    for part in in_shares(write_share, shareable):
        for path, line in part.items():
            listing[path] = Line(*line)
    if not writable:
        write_note(top, "origin", origin)
        for folder in folders:
            os.chmod(folder, 0o555)
    return listing


def write_file(file: File, path: str, writable: bool, twin: str | None = None) -> Line:
    if file.kind == LINK:
        target = file.target()
        if not (twin and _share_link(twin, target, path)):
            os.symlink(target, path)
        return Line(LINK, file.size, target)
    if file.twin and not writable:
        with suppress(OSError):  # A file system may lack hard links, and each limits their number.
            os.link(file.twin, path)
            return measure(file)
    mode = 0o444
    if file.kind == EXECUTABLE:
        mode |= 0o111
    if writable:
        mode |= 0o222
    return Line(file.kind, *write_chunks(path, file.chunks(), mode))


def _share_link(twin: str, target: str, path: str) -> bool:
    """Make `path` a second name for the link `twin`, if that has the same target. Returns whether it did.

    A link as long as a farm's takes a disk block of its own. A second name for it takes none, and half the time.
    """
    with suppress(OSError):
        if os.readlink(twin) == target:
            os.link(twin, path, follow_symlinks=False)
            return True
    return False


def write_chunks(path: str, chunks: Iterable[bytes], mode: int) -> tuple[int, str]:
    hasher, size = blake3(), 0
    descriptor = os.open(path, _CREATE, mode)
    try:
        for chunk in chunks:
            hasher.update(chunk)
            size += len(chunk)
            while (written := os.write(descriptor, chunk)) < len(chunk):
                chunk = chunk[written:]
    finally:
        os.close(descriptor)
    return size, hasher.hexdigest()
