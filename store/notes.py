"""Notes on an object's folder: where it came from, and when it was last verified. Nothing depends on them."""

import os
from contextlib import suppress

import xattr

_PREFIX = "user.capstore."


def write_note(folder: str, name: str, value: str) -> None:
    with suppress(OSError):  # No xattrs on this file system, or a store that is not ours to write.
        try:
            xattr.setxattr(folder, _PREFIX + name, os.fsencode(value))
        except PermissionError:
            os.chmod(folder, 0o755)
            try:
                xattr.setxattr(folder, _PREFIX + name, os.fsencode(value))
            finally:
                os.chmod(folder, 0o555)


def read_notes(folder: str) -> dict[str, str]:
    try:
        names = [name for name in xattr.listxattr(folder) if name.startswith(_PREFIX)]
        return {name.removeprefix(_PREFIX): os.fsdecode(xattr.getxattr(folder, name)) for name in names}
    except OSError:
        return {}
