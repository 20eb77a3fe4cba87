"""What a capability refers to outside its own folder. Its object has to hold those files too."""

import os
import re
from collections.abc import Iterator

from capstore.resolver.capabilities.finder import marker
from capstore.schemas.errors import BadInput
from capstore.schemas.places import is_within
from capstore.store.tree import CHUNK, EXECUTABLE, LINK, File, Tree, follow, join

_RELATIVE = re.compile(rb"\.\./(?:\.\./)*[\w.@+-][\w.@+/-]*")  # `re` is far quicker if fixed text comes first.
_PLUGIN_ROOT = re.compile(rb"CLAUDE_PLUGIN_ROOT\}?\"?/([\w.@+/-]+)")
# A script reaches a sibling in many ways, but nearly all spell its name as a string, a path step or a module.
_WORD = re.compile(rb"(?:[\"'/]|\bfrom |\bimport )([\w-]+)(?=[\"'/.\s])")
_CLIMBS = re.compile(rb"\.\.[/\"']|\.parents?\b|dirname")
SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".bash", ".zsh", ".rb", ".pl")


def outside_references(tree: Tree, folder: str) -> list[str]:
    """The files and folders that `folder` needs, and that those need in turn."""
    held = [folder]
    for place, part in enumerate(held):  # It grows as references are found.
        tree.preload(path for unread in held[place:] for path in tree.under(unread))
        for path, file in tree.under(part).items():
            for needed in _needs(tree, path, file, part):
                if not any(is_within(needed, other) for other in held):
                    held.append(needed)
    outermost = []
    for part in held[1:]:
        if not any(part != other and is_within(part, other) for other in held):
            outermost.append(part)
    return sorted(outermost)


def plugin_root(tree: Tree, folder: str) -> str | None:
    while not any(name.endswith("-plugin") and name.startswith(".") for name in tree.children(folder)):
        if not folder:
            return None
        folder = folder.rpartition("/")[0]
    return folder


def upward_paths(text: bytes, path: str, home: str) -> Iterator[str]:
    """Where each `../` in the file at `path` may lead. `home` is its capability's folder."""
    for mention in set(_RELATIVE.findall(text)):
        # Authors count from the file, or from the skill's folder, where the agent is told to work.
        yield from (join(start, mention.decode().rstrip(".")) for start in {os.path.dirname(path), home})


def _needs(tree: Tree, path: str, file: File, home: str) -> Iterator[str]:
    if file.kind == LINK:
        crossed: list[str] = []
        target = follow(tree.get, path, crossed)
        if target is None:
            raise BadInput(
                f"the link {path} leaves its repository: it points to {file.target()}",
                hint="replace the link with the file itself",
                code="unsafe-tree",
            )
        yield from crossed
        if _exists(tree, target) and not is_within(home, target):
            yield target
    elif file.is_regular and file.size <= CHUNK and home:
        for mention in _mentions(tree, path, file, home):
            if needed := _nearest_whole(tree, mention, home):
                yield needed


def _mentions(tree: Tree, path: str, file: File, home: str) -> Iterator[str]:
    data = file.read()
    if b"\0" in data[:1024]:
        return
    if b"../" in data:
        yield from upward_paths(data, path, home)
    if b"CLAUDE_PLUGIN_ROOT" in data and (root := plugin_root(tree, home)) is not None:
        yield from (join(root, mention.decode().rstrip(".")) for mention in set(_PLUGIN_ROOT.findall(data)))
    if (file.kind == EXECUTABLE or path.endswith(SCRIPT_SUFFIXES)) and _CLIMBS.search(data):
        parent = os.path.dirname(home)
        siblings = {word.decode() for word in _WORD.findall(data)}.intersection(tree.children(parent))
        yield from (join(parent, name) for name in siblings if parent or marker(tree, name))


def _nearest_whole(tree: Tree, mention: str, home: str) -> str | None:
    """What to hold for a path that a text mentions: the whole capability around it, or else just that path."""
    if is_within(mention, home) or is_within(home, mention) or mention.startswith(("..", "/")):
        return None
    shared = os.path.commonpath([mention, home])
    if any(step.startswith(".") for step in mention[len(shared) :].split("/")):
        return None  # Prose about `../.env` is no reason to store it.
    folder = mention
    while folder != shared:
        if marker(tree, folder):
            return folder
        folder = os.path.dirname(folder)
    if _exists(tree, mention) and follow(tree.get, mention) is not None:
        return mention
    return None


def _exists(tree: Tree, path: str) -> bool:
    return bool(tree.get(path) or tree.children(path))
