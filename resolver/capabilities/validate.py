"""`validate`: the strict rules, which `add` does not insist on."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from capstore.resolver.capabilities.declaration import declaration_text, declare
from capstore.resolver.capabilities.finder import capability_folders, marker
from capstore.resolver.capabilities.frontmatter import read_document
from capstore.resolver.capabilities.plugin_faults import PluginFaults, plugin_faults
from capstore.schemas.capability import Activation, CapabilityFile
from capstore.schemas.errors import BadInput, CapstoreError
from capstore.schemas.kinds import KIND_FACTS
from capstore.schemas.launch import check_launch
from capstore.schemas.names import FILE_NAMES, slug, suggest
from capstore.schemas.places import LOCK, MANIFEST, SKILL_FILE
from capstore.schemas.published import check_against
from capstore.schemas.routing import PHASES, SHAPES, folded
from capstore.schemas.settings import Limits
from capstore.schemas.text import read_text
from capstore.schemas.toml import parse_toml
from capstore.schemas.traits import Traits
from capstore.schemas.yaml_text import line_of, parse_yaml
from capstore.store.tree import File, on_disk
from capstore.store.trees.folder import FolderTree

_SKILL_KEYS = {"name", "description", "license", "allowed-tools", "metadata", "compatibility"}
_LONGEST = {"description": 1024, "compatibility": 500}
_SCHEMAS = {MANIFEST: "manifest", LOCK: "lock"}
Remark = tuple[bool, str]
"""Whether it is an error, and `file:line: cause`."""


Loaders = Mapping[str, Callable[[str, str], object]]
"""For a project's two files, by name: what loads one from its text and path."""


def validate_path(path: str, loaders: Loaders) -> tuple[list[str], list[Remark]]:
    """The files that were checked, and what is wrong with them."""
    if not os.path.exists(path):
        raise BadInput(f"there is no file or folder {path}", hint="check the path")
    files, plugins = [path], PluginFaults([], [], [])
    if os.path.isdir(path):
        tree = FolderTree(os.path.realpath(path), Limits())
        found = []
        for folder in capability_folders(tree, ""):
            found += [marker(tree, folder, FILE_NAMES), marker(tree, folder, ("skill.md",))]
        found += [name for name in loaders if tree.get(name)]
        files = [os.path.join(path, inner) for inner in found if inner]
        plugins = plugin_faults(tree)
    elif os.path.basename(os.path.dirname(os.path.abspath(path))).endswith("-plugin"):  # A plugin's own manifest.
        return validate_path(os.path.normpath(os.path.join(path, "../..")), loaders)
    if not files and not plugins.manifests:
        raise BadInput(
            f"{path} holds no SKILL.md, capability.yaml, plugin or {MANIFEST}",
            hint="name a capability's folder or file",
        )
    start = f"{os.path.normpath(path)}/".removeprefix("./")
    remarks: list[Remark] = [(True, start + fault) for fault in plugins.errors]
    remarks += [(False, start + fault) for fault in plugins.warnings]
    for file in map(os.path.normpath, files):
        try:
            remarks += _check(file, loaders)
        except BadInput as error:
            remarks += [(True, cause) for cause in error.details or [error.message]]
    return [*files, *(os.path.join(path, manifest) for manifest in plugins.manifests)], remarks


def _check(path: str, loaders: Loaders) -> Iterator[Remark]:
    file, name = on_disk(path, os.stat(path)), os.path.basename(path)
    folder = os.path.basename(os.path.dirname(os.path.abspath(path)))
    if name.lower().endswith(".md"):
        yield from _skill(file, path, folder)
    elif name in loaders:
        yield from _project_file(path, loaders[name])
    elif name.lower().endswith((".toml", ".ncl")):
        raise BadInput(f"{path}:1: this is a catalog's entry, which `capstore audit` checks", hint="run that")
    else:
        text = declaration_text(file, path)
        data = parse_yaml(text, path)
        declared = declare(data, path, folder, text)
        for keys, cause in _idle(data, declared.traits):
            yield False, f"{path}:{line_of(text, keys)}: {cause}"
        if declared.traits.kind == "mcp-server" or declared.traits.health:
            check_launch(declared.traits, f"{path}:{line_of(text, ['mcp'])}")
        if declared.source is None:
            for key, cause in _missing_files(declared.traits, os.path.dirname(path) or "."):
                yield True, f"{path}:{line_of(text, [key])}: {cause}"


def _project_file(path: str, load: Callable[[str, str], object]) -> Iterator[Remark]:
    """Check a manifest or a lock.

    Loading it decides what is an error. The published schema supplies line numbers, and says what only capstore
    would accept.
    """
    text = read_text(path) or ""
    against_schema = []
    for keys, cause in check_against(_SCHEMAS[os.path.basename(path)], parse_toml(text, path)):
        against_schema.append(f"{path}:{_first_line_with(text, keys[-2:])}: {cause}")
    try:
        load(text, path)
    except CapstoreError as error:
        names = re.findall(r"`([^`]+)`", error.message)[:1]
        cause = "; ".join([error.message.removeprefix(f"{path}: "), *error.details])
        for remark in against_schema or [f"{path}:{_first_line_with(text, names)}: {cause}"]:
            yield True, remark
    else:
        for remark in against_schema:
            yield False, remark


def _first_line_with(text: str, keys: Sequence[object]) -> int:
    for number, line in enumerate(text.splitlines(), 1):
        if any(line.lstrip("\ufeff [").startswith(str(key)) for key in keys):
            return number
    return 1


def _missing_files(traits: Traits, folder: str) -> Iterator[tuple[str, str]]:
    if traits.kind == "skill" and "skill.md" not in map(str.lower, os.listdir(folder)):
        yield "kind", f"a skill needs a {SKILL_FILE}"
    needs_entrypoint = KIND_FACTS[traits.kind].has_entrypoint
    if needs_entrypoint and traits.entrypoint and not os.path.isfile(f"{folder}/{traits.entrypoint}"):
        yield "entrypoint", f"there is no file {traits.entrypoint}"
    for member in traits.members.values():
        if not os.path.isdir(f"{folder}/{member}"):
            yield "capabilities", f"there is no folder {member}"


def _idle(data: dict[str, Any], traits: Traits) -> Iterator[tuple[tuple[str, ...], str]]:
    """The keys and words that have no effect, though probably meant to. Other tools add keys, so none is an error."""
    known = [field.name for field in fields(CapabilityFile)]
    for key in data:
        if key not in known and (near := get_close_matches(str(key).lower(), known, n=1, cutoff=0.8)):
            yield (key,), f"`{key}` has no effect; did you mean `{near[0]}`?"
    known = [field.name for field in fields(Activation)]
    for key in data.get("activation") or ():
        if key not in known:
            yield ("activation", key), f"`{key}` has no effect; `activation` takes {', '.join(known)}"
    for key, words, choices in (("phases", traits.phases, PHASES), ("task_shapes", traits.task_shapes, SHAPES)):
        for word in words:
            if folded(word) not in map(folded, choices):
                yield ("activation", key), f"no task has `{word}`; {suggest(word, choices)}"


def _skill(file: File, path: str, folder: str) -> Iterator[Remark]:
    document = read_document(file, path)
    errors, warnings = list(document.faults), list(document.oddities)
    name = unicodedata.normalize("NFKC", document.text("name"))
    if document.fields or not errors:
        for key in ("name", "description"):
            if not document.text(key):
                errors.append((1, f"`{key}` is missing or is not text"))
    if name and name != slug(name):
        rule = "at most 64 lower-case letters, digits and single hyphens between them"
        errors.append((document.lines.get("name", 1), f"the name {name!r} must be {rule}"))
    elif name and name != unicodedata.normalize("NFKC", folder):
        errors.append((document.lines.get("name", 1), f"the name `{name}` must be that of its folder, `{folder}`"))
    for key, longest in _LONGEST.items():
        length = len(document.text(key))
        if length > longest:
            errors.append((document.lines.get(key, 1), f"`{key}` has {length} characters; the limit is {longest}"))
    for key in sorted(document.fields.keys() - _SKILL_KEYS):
        warnings.append((document.lines.get(key, 1), f"`{key}` is not an Agent Skills key, so only some hosts know it"))
    if os.path.basename(path) != SKILL_FILE:
        warnings.append((1, f"some hosts look for {SKILL_FILE} in exactly that letter case"))
    for is_error, remarks in ((True, errors), (False, warnings)):
        for line, cause in sorted(remarks):
            yield is_error, f"{path}:{line}: {cause}"
