"""The packages and runtimes that a skill's own files ask for: requirements.txt, package.json and PEP 723 blocks."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from capstore.schemas.errors import BadInput
from capstore.schemas.packages import parse_package
from capstore.schemas.places import SKILL_FILE
from capstore.schemas.text import MANIFEST_LIMIT, check_size, decode, split_bom
from capstore.schemas.toml import parse_toml
from capstore.store.packages.package_json import read_package
from capstore.store.tree import EXECUTABLE, File, Files, Tree, join
from capstore.store.versions import is_range

_BLOCK = re.compile(r"(?m)^# /// script[ \t]*\n((?:#(?: .*)?\n)+?)# ///[ \t]*$")
_NOT_ITS_OWN = re.compile(
    r"(?i)(^|/)(node_modules|assets|examples?|templates?|references?|tests?|fixtures|evals|\.\w+)/"
)
"""Folders of what a skill shows or hands out, as opposed to what it runs."""
_PLACES = ("", "scripts")
_NODE_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "bun.lock", "bun.lockb")


def script_files(tree: Tree, folder: str) -> Files:
    """The files that a skill may run, by their paths within it."""
    return without_samples(_regular_files(tree, folder))


def _regular_files(tree: Tree, folder: str) -> Files:
    start = len(folder) + 1 if folder else 0
    return {path[start:]: file for path, file in tree.under(folder).items() if file.is_regular}


def without_samples(files: Files) -> Files:
    return {path: file for path, file in files.items() if not _NOT_ITS_OWN.search(path)}


def files_it_may_run(tree: Tree) -> Files:
    """A skill's `script_files`, and the programs in its other folders that its instructions name."""
    everything = _regular_files(tree, "")
    files = without_samples(everything)
    others = {path: file for path, file in everything.items() if path not in files}
    programs = [path for path, file in others.items() if file.kind == EXECUTABLE or path.endswith(".sh")]
    if programs and (text := files.get(SKILL_FILE)):
        instructions = text.read()
        files |= {path: others[path] for path in programs if os.fsencode(os.path.basename(path)) in instructions}
    return files


def own_packages(tree: Tree, folder: str, name: str, warn: Callable[[str], None]) -> set[str]:
    """The packages, spelled as in `with`. What cannot be read or pinned is named in a warning."""
    files = script_files(tree, folder)
    if len(files) == 1:
        return set()
    tree.preload(join(folder, path) for path in files if path.endswith(".py"))
    return _packages_in(files, name, warn)


def plugins_packages(tree: Tree, folder: str, name: str, warn: Callable[[str], None]) -> set[str]:
    """Those of a plugin's own package.json. Claude installs them too, if a lock file lies beside it."""
    manifest = tree.get(join(folder, "package.json"))
    lock = next((lock for lock in _NODE_LOCKS if tree.get(join(folder, lock))), None)
    if not manifest or not manifest.is_regular or not lock:
        return set()
    packages = _packages_in({"package.json": manifest}, name, warn)
    if packages:
        warn(f"`{name}` gets its npm packages by the ranges in package.json, so they may be newer than in its {lock}")
    return packages


def _packages_in(files: Files, name: str, warn: Callable[[str], None]) -> set[str]:
    found = set()
    for path, file in sorted(files.items()):
        try:
            for item in _asked_for_in(path, file, files):
                try:
                    parse_package(item)
                    found.add(item)
                except BadInput:
                    warn(
                        f"`{name}`: {path} asks for `{item.partition(':')[2]}`, which is no package that can be pinned"
                    )
        except BadInput as error:
            warn(f"`{name}` gets no packages from {path}: {error.message}")
    return found


def own_runtimes(tree: Tree, folder: str) -> Iterator[tuple[str, str]]:
    """The runtimes that `engines` and `requires-python` ask for, each with an npm-style range."""
    for path, file in sorted(script_files(tree, folder).items()):
        with suppress(BadInput):  # `own_packages` has named it.
            runtime, wanted = "node", None
            if os.path.dirname(path) in _PLACES and os.path.basename(path).lower() == "package.json":
                check_size(file.size, MANIFEST_LIMIT, path)
                wanted = read_package(file.read(), path).node
            elif _has_block(path, file):
                runtime, wanted = "python", _as_range(str(_block(file, path).get("requires-python", "")))
            if wanted and is_range(wanted):
                yield runtime, wanted


def _as_range(specifiers: str) -> str:
    """PEP 440's specifiers as an npm-style range. That has no way to exclude one version."""
    parts = []
    for specifier in specifiers.replace(" ", "").split(","):
        if specifier.startswith("~="):
            parts.append(("~" if specifier.count(".") > 1 else "^") + specifier[2:])
        elif not specifier.startswith("!="):
            parts.append(specifier.removeprefix("=="))
    return " ".join(parts)


def _asked_for_in(path: str, file: File, files: Files) -> list[str]:
    folder, name = os.path.split(path)
    if folder in _PLACES and name.lower() == "requirements.txt":
        return [f"pypi:{line}" for line in _requirements(path, files, ())]
    if folder in _PLACES and name.lower() == "package.json":
        check_size(file.size, MANIFEST_LIMIT, path)
        return [f"npm:{line}" for line in read_package(file.read(), path).requirements]
    if _has_block(path, file):
        return [f"pypi:{line}" for line in _inline_requirements(file, path)]
    return []


def _requirements(path: str, files: Files, including: tuple[str, ...]) -> Iterator[str]:
    """The lines of a requirements file, with those of the files that it includes."""
    for line in _text(files[path], path).replace("\\\n", " ").split("\n"):
        line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip()
        included = re.fullmatch(r"(?:-r|--requirement)[ =]*(.+)", line)
        other = included and join(os.path.dirname(path), included[1])
        if other and other in files:
            if other not in (*including, path):
                yield from _requirements(other, files, (*including, path))
        elif line:
            yield _tidied(line)


def _has_block(path: str, file: File) -> bool:
    return path.endswith(".py") and file.size <= MANIFEST_LIMIT and b"# /// script" in file.read()


def _block(file: File, path: str) -> dict[str, Any]:
    block = _BLOCK.search(_text(file, path))
    if block is None:
        return {}
    return parse_toml(re.sub(r"(?m)^# ?", "", block[1]), path)


def _inline_requirements(file: File, path: str) -> list[str]:
    lines = _block(file, path).get("dependencies", [])
    if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
        raise BadInput("its `dependencies` is not a list of strings")
    return list(map(_tidied, lines))


def _tidied(line: str) -> str:
    """A requirement without the blanks and parentheses that PEP 508 allows in it."""
    requirement, separator, marker = line.partition(";")
    return re.sub(r"[\s()]", "", requirement) + separator + marker.rstrip()


def _text(file: File, path: str) -> str:
    check_size(file.size, MANIFEST_LIMIT, path)
    return "\n".join(split_bom(decode(file.read(), path))[1].splitlines()) + "\n"
