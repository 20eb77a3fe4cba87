"""`validate`: the strict rules, which `add` does not insist on."""

import os
import unicodedata
from collections.abc import Iterator

from capstore.resolver.declarations import read_declaration
from capstore.resolver.finding import SKILL_FILE, capability_folders, marker
from capstore.resolver.frontmatter import read_document
from capstore.schemas.errors import BadInput
from capstore.schemas.names import FILE_NAMES, slug
from capstore.schemas.places import LOCK, MANIFEST
from capstore.schemas.published import check_against
from capstore.schemas.settings import Limits
from capstore.schemas.text import read_text
from capstore.schemas.toml import parse_toml
from capstore.store.sources.folder import FolderTree
from capstore.store.tree import File, on_disk

_SKILL_KEYS = {"name", "description", "license", "allowed-tools", "metadata", "compatibility"}
_LONGEST = {"description": 1024, "compatibility": 500}
_SCHEMAS = {MANIFEST: "manifest", LOCK: "lock"}
Remark = tuple[bool, str]
"""Whether it is an error, and `file:line: cause`."""


def validate_path(path: str) -> tuple[list[str], list[Remark]]:
    """The files that were checked, and what is wrong with them."""
    if not os.path.exists(path):
        raise BadInput(f"there is no file or folder {path}", hint="check the path")
    files = [path]
    if os.path.isdir(path):
        tree = FolderTree(os.path.realpath(path), Limits())
        found = [
            marker(tree, folder, names)
            for folder in capability_folders(tree, "")
            for names in (FILE_NAMES, ("skill.md",))
        ]
        files = [os.path.join(path, inner) for inner in (*found, MANIFEST if tree.get(MANIFEST) else None) if inner]
    if not files:
        raise BadInput(
            f"{path} holds no SKILL.md, capability.yaml or {MANIFEST}", hint="name a capability's folder or file"
        )
    remarks: list[Remark] = []
    for file in map(os.path.normpath, files):
        try:
            remarks += _check(file)
        except BadInput as error:
            remarks += [(True, cause) for cause in error.details or [error.message]]
    return files, remarks


def _check(path: str) -> Iterator[Remark]:
    file, name = on_disk(path, os.stat(path)), os.path.basename(path)
    folder = os.path.basename(os.path.dirname(os.path.abspath(path)))
    if name.lower().endswith(".md"):
        yield from _skill(file, path, folder)
    elif name in _SCHEMAS:
        text = read_text(path) or ""
        for keys, cause in check_against(_SCHEMAS[name], parse_toml(text, path)):
            lines = [
                n
                for n, line in enumerate(text.splitlines(), 1)
                for key in keys[-2:]
                if line.lstrip("\ufeff [").startswith(str(key))
            ]
            yield True, f"{path}:{min(lines, default=1)}: {cause}"
    else:
        read_declaration(file, path, folder)


def _skill(file: File, path: str, folder: str) -> Iterator[Remark]:
    document = read_document(file, path)
    errors, warnings = list(document.faults), list(document.oddities)
    name = unicodedata.normalize("NFKC", document.text("name"))
    if document.fields or not errors:
        errors += [
            (1, f"`{key}` is missing or is not text") for key in ("name", "description") if not document.text(key)
        ]
    if name and name != slug(name):
        rule = "at most 64 lower-case letters, digits and single hyphens between them"
        errors.append((document.lines.get("name", 1), f"the name {name!r} must be {rule}"))
    elif name and name != unicodedata.normalize("NFKC", folder):
        errors.append((document.lines.get("name", 1), f"the name `{name}` must be that of its folder, `{folder}`"))
    for key, longest in _LONGEST.items():
        if len(document.text(key)) > longest:
            errors.append(
                (
                    document.lines.get(key, 1),
                    f"`{key}` has {len(document.text(key))} characters; the limit is {longest}",
                )
            )
    for key in sorted(document.fields.keys() - _SKILL_KEYS):
        warnings.append((document.lines.get(key, 1), f"`{key}` is not an Agent Skills key, so only some hosts know it"))
    if os.path.basename(path) != SKILL_FILE:
        warnings.append((1, f"some hosts look for {SKILL_FILE} in exactly that letter case"))
    for is_error, remarks in ((True, errors), (False, warnings)):
        yield from ((is_error, f"{path}:{line}: {cause}") for line, cause in sorted(remarks))
