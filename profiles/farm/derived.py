"""Derived objects: what hosts get when they could not load a source as it is. The source is never altered."""

import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from capstore.resolver.capabilities.frontmatter import Document, render_document
from capstore.schemas.places import SKILL_FILE, is_within
from capstore.store.batch import Batch
from capstore.store.builds import Recipe, built, recipe_key
from capstore.store.listing import digest, fingerprint
from capstore.store.tree import PLAIN, File, Files, ListedTree, follow, join, link, literal, prefix_of, walk

MENDER = "mend-1"
OVERLAY = "overlay-1"
LINKER = "node-modules-1"
_NOT_TEXT = re.compile(r"\d+(e-?\d+)?|0[xob][0-9a-f]+|\d{4}-\d\d-\d\d|true|false|null|yes|no|on|off")
"""The names that some YAML reader takes for a number, a date or a constant."""


def derive(
    batch: Batch, builder: str, inputs: dict[str, Any], source: str, make: Callable[[], Files], origin: str
) -> str:
    recipe = Recipe(inputs={"source": source, **inputs}, builder=builder, platform=None, abi=None)
    if build := batch.find(recipe_key(recipe)):
        return build["address"]
    address = batch.add_own(make(), origin)
    batch.remember(built(recipe, address, [source]))
    return address


def needs_mending(document: Document, file_name: str, name: str, description: str) -> bool:
    if document.faults or file_name != SKILL_FILE:
        return True
    if _NOT_TEXT.fullmatch(name):  # Capstore reads it as text, but hosts may not.
        return True
    return document.text("name") != name or document.text("description") != description


def mend(batch: Batch, source: str, skill_file: str, document: Document, name: str, description: str) -> str:
    """The same object, but for one skill file that every host loads."""
    heading = {"name": name, "description": description}

    def make() -> Files:
        top, inside = batch.path(source), prefix_of(os.path.dirname(skill_file))
        files = dict(walk(top))
        # Each skill of a plugin gets a copy of all of it, so the copies share the files that are not the skill's own.
        for path, file in files.items():
            if file.is_regular and not path.startswith(inside):
                files[path] = file._replace(twin=f"{top}/{path}")
        del files[skill_file]
        files[join(skill_file, "..", SKILL_FILE)] = literal(
            render_document(heading | document.fields | heading, document.body)
        )
        return files

    return derive(
        batch,
        MENDER,
        {"file": skill_file, "body": digest(document.body.encode()), **heading},
        source,
        make,
        f"{name}, mended from {source[:12]}",
    )


def link_into_store(place: str, target: str) -> File:
    """A relative link from a place in one object to a store path, which holds wherever the store is moved."""
    folders = place.split("/")[:-1]
    up_to_the_object = "../" * len(folders)
    return link(f"{up_to_the_object}../{target}")


def with_node_modules(batch: Batch, source: str, folder: str, packages: str, origin: str) -> str:
    """The same object, in whose folder node_modules leads to that of the store path `packages`."""
    place = join(folder, "node_modules")

    def make() -> Files:
        return dict(walk(batch.path(source))) | {place: link_into_store(place, f"{packages}/node_modules")}

    return derive(batch, LINKER, {"folder": folder, "packages": packages}, source, make, origin)


def overlay(
    batch: Batch, source: str, changes: dict[str, bytes | None], origin: str, inlined: Sequence[str] = ()
) -> str:
    """The same object, but for these files. None is for one that goes. The `inlined` links become what they lead to."""
    if not changes and not inlined:
        return source

    def make() -> Files:
        files = dict(walk(batch.path(source)))
        for path, data in changes.items():
            old = files.pop(path, None)
            if data is not None:
                files[path] = literal(data, old.kind if old and old.is_regular else PLAIN)
        return _with_inlined(files, inlined)

    digests = {path: None if data is None else digest(data) for path, data in changes.items()}
    inputs = {"changes": fingerprint(digests)}
    if inlined:
        inputs["inlined"] = fingerprint(list(inlined))
    return derive(batch, OVERLAY, inputs, source, make, origin)


def _with_inlined(files: Files, places: Sequence[str]) -> Files:
    """Links to folders within what is inlined stay links, so that none can multiply the files without end."""
    tree, result = ListedTree(files), dict(files)
    for place in places:
        target = follow(tree.get, place)
        if place not in files or target is None or is_within(place, target):
            continue
        del result[place]
        for path in tree.under(target):
            new_path, real = place + path.removeprefix(target), follow(tree.get, path)
            if real is not None:
                way_there = os.path.relpath(real or ".", os.path.dirname(new_path) or ".")
                result[new_path] = tree.get(real) or link(way_there)
    return result
