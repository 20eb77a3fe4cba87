"""Where the writable copies lie in a data folder, and how what has been written there is told from what came."""

import os

from capstore.store import disk
from capstore.store.tree import walk

COPIES, CODE = "copies", "code"
SHIPPED = 1_000_000_000
"""The time of each file as it is copied. One with any other has been written since."""
_CAN_BE_MADE_AGAIN = ("__pycache__", ".venv", "node_modules")


def written_files(data: str) -> list[str]:
    """The paths of what has been saved beside the code, in any copy of a data folder."""
    written = []
    for version in sorted(disk.names_in(f"{data}/{COPIES}")):
        code = os.path.realpath(f"{data}/{COPIES}/{version}/{CODE}")
        if os.path.isdir(code):
            paths = sorted(f"{code}/{path}" for path, _ in walk(code, lambda _, name: name in _CAN_BE_MADE_AGAIN))
            written += [path for path in paths if os.lstat(path).st_mtime != SHIPPED]
    return written
