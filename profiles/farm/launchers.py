"""Small scripts that start a program in another object. They hold no absolute path, so a store can move."""

import re
import shlex

from capstore.schemas.places import OBJECTS
from capstore.schemas.text import MANIFEST_LIMIT
from capstore.store.scripts import script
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


_OWN_PATH = rb"\$\{?0\b|BASH_SOURCE|__file__|__FILE__|FindBin|argv\[[01]\]"


def looks_at_own_path(file: File) -> bool:
    """Whether it is a script that would take a link to it for its place, and miss the files beside it."""
    if file.kind != EXECUTABLE or file.size > MANIFEST_LIMIT:
        return False
    text = file.read()
    return text.startswith(b"#!") and bool(re.search(_OWN_PATH, text))


def interpreter_of(path: str, file: File) -> list[str]:
    chunk = next(iter(file.chunks()), b"")
    first = chunk[:256].partition(b"\n")[0].decode(errors="replace").strip()
    if first.startswith("#!"):
        return first[2:].split()
    return [program for suffix, program in _INTERPRETERS.items() if path.endswith(suffix)]


def script_launcher(source: str, file: File, through: str | None = None) -> Files | None:
    """An object whose `run` starts a script by its real path: itself, with its interpreter, or `through` a program.

    None if nothing says what would run it.
    """
    words = [_in_store(source)]
    if through:
        words.insert(0, _in_store(through))
    elif file.kind != EXECUTABLE:
        interpreter = interpreter_of(source, file)
        if not interpreter:
            return None
        words.insert(0, shlex.join(interpreter))
    text = f'#!/bin/sh\nexec {" ".join(words)} "$@"\n'
    return {"run": literal(text.encode(), EXECUTABLE)}


def launcher_with_path(folders: list[str], words: list[str]) -> File:
    """A script that runs a command line of a member, with these folders of the store first on PATH."""
    path = "".join(f"$objects/{folder}:" for folder in folders)
    line = " ".join(map(_as_shell_word, words))
    return script(f'export PATH="{path}$PATH"', f'exec {line} "$@"')


def _as_shell_word(word: str) -> str:
    if word.startswith(OBJECTS):
        return '"$objects"' + shlex.quote(word.removeprefix(OBJECTS))
    return shlex.quote(word)


def _in_store(source: str) -> str:
    if source.startswith("/"):
        return shlex.quote(source)
    return '"$(dirname "$(readlink -f "$0")")"/../' + shlex.quote(source)
