"""Where a checkout's roots are, and holding one against gc. `mcp-run` imports this, so it imports next to nothing."""

import fcntl
import os
import zlib


def roots_folder(home: str, token: str, checkout: str) -> str:
    return f"{home}/roots/{token}-{zlib.crc32(os.fsencode(checkout)):08x}"


def lease(root: str) -> bool:
    """Keep a root from gc until this process, and whatever it becomes or starts, has ended."""
    try:
        descriptor = os.open(root, os.O_RDONLY)
    except FileNotFoundError:
        return False
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    if os.fstat(descriptor).st_nlink == 0:  # gc got there between the open and the lock.
        os.close(descriptor)
        return False
    os.set_inheritable(descriptor, True)
    return True
