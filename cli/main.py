"""The `capstore` program. It imports as little as it can before it knows which command is wanted."""

import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn


def main() -> NoReturn:
    # Commands make many small records and no cycles, and leave nothing for the interpreter's slow shutdown to do.
    gc.disable()
    from capstore.cli.app import run  # noqa: PLC0415 - after the collector is off

    status = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    os._exit(status)
