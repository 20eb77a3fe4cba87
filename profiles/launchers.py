"""Small scripts that start a program in another object. They hold no absolute path, so a store can move."""

import shlex

from capstore.store.tree import EXECUTABLE, File, Files, literal

LAUNCHER = "launcher-1"
_INTERPRETERS = {
    ".py": "python3",
    ".js": "node",
    ".mjs": "node",
    ".cjs": "node",
    ".sh": "sh",
    ".rb": "ruby",
    ".pl": "perl",
}


def interpreter_of(path: str, file: File) -> list[str]:
    first = next(iter(file.chunks()), b"")[:256].partition(b"\n")[0].decode(errors="replace").strip()
    if first.startswith("#!"):
        return first[2:].split()
    return [program for suffix, program in _INTERPRETERS.items() if path.endswith(suffix)]


def script_launcher(source: str, file: File) -> Files | None:
    """For a script that lacks its executable bit. None if nothing says what would run it."""
    interpreter = interpreter_of(source, file)
    return {"run": launcher(interpreter, source)} if interpreter else None


def launcher(command: list[str], source: str) -> File:
    """A script, for the top of an object, that runs `command` on a store path."""
    objects = "" if source.startswith("/") else '"$(dirname "$(readlink -f "$0")")"/../'
    return literal(f'#!/bin/sh\nexec {shlex.join(command)} {objects}{shlex.quote(source)} "$@"\n'.encode(), EXECUTABLE)
