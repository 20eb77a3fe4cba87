"""Finding the capabilities in a tree, and giving each a name."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise

from capstore.resolver.capabilities.frontmatter import read_document
from capstore.schemas.errors import BadInput
from capstore.schemas.names import FILE_NAMES, slug
from capstore.schemas.places import SKILL_FILE, is_within
from capstore.schemas.settings import Limits
from capstore.schemas.source import Source
from capstore.schemas.traits import Traits
from capstore.store import disk
from capstore.store.listing import address_of, digest
from capstore.store.tree import Tree, join, relative_to
from capstore.store.trees.folder import FolderTree

MARKERS = (*FILE_NAMES, "skill.md")
_SAMPLES = frozenset({"test", "tests", "fixture", "fixtures", "evals", "node_modules"})
_NO_SKILLS = ("/commands/skill.md", "/agents/skill.md")
"""A command or subagent that is called `skill`."""
HOST_FOLDER = re.compile(r"(^|/)\.[^/]+/skills/[^/]+$")


@dataclass(frozen=True)
class Found:
    folder: str
    name: str
    traits: Traits = field(default_factory=Traits)
    description: str = ""
    warnings: tuple[str, ...] = ()
    source: Source | None = None
    """Set if the folder only points to the capability."""
    keywords: tuple[str, ...] = ()
    unstated: tuple[str, ...] = ()
    own_name: str | None = None
    """Set if it had to be renamed, because another capability of the tree has the same name."""
    error: BadInput | None = None
    file: str | None = None
    """Set if it is one file of its folder."""
    is_internal: bool = False
    """Whether its author has marked it as not for others."""

    @property
    def path(self) -> str:
        return join(self.folder, self.file)


def marker(tree: Tree, folder: str, names: tuple[str, ...] = MARKERS) -> str | None:
    """The regular file that makes a folder a capability, in whatever letter case it was saved."""
    present = sorted((names.index(name.lower()), name) for name in tree.children(folder) if name.lower() in names)
    for _, name in present:
        if (file := tree.get(join(folder, name))) and file.is_regular:
            return join(folder, name)
    return None


def describe(tree: Tree, folder: str, default_name: str) -> Found | None:
    """The capability in exactly this folder. A manifest that is invalid is an error, whatever lies beside it."""
    path = marker(tree, folder)
    if path is None or (file := tree.get(path)) is None:
        return None
    default_name = folder.rpartition("/")[2] or default_name
    if not path.lower().endswith(".md"):
        from capstore.resolver.capabilities.declaration import read_declaration  # noqa: PLC0415 - plain skills need no jsonschema

        name, traits, source, keywords, unstated = read_declaration(file, path, default_name)
        if traits.kind == "skill":
            name = slug(name)
        return Found(folder, name, traits, traits.description or "", (), source, keywords, unstated)
    document = read_document(file, path)
    faults = list(document.faults)
    if not path.endswith(SKILL_FILE):
        faults.append((1, f"hosts look for {SKILL_FILE} in exactly that letter case"))
    name = slug(document.text("name")) or slug(default_name) or "skill"
    if document.fields and not document.text("description"):
        faults.append((2, "it has no description"))
    if document.fields and document.text("name") != name:
        faults.append((document.lines.get("name", 2), f"it has no name that all hosts take, and is called `{name}`"))
    warnings = [f"{path}:{line}: {cause}; hosts get a mended copy" for line, cause in faults]
    warnings += [f"{path}:{line}: {cause}" for line, cause in document.oddities]
    metadata = document.fields.get("metadata")
    is_internal = isinstance(metadata, dict) and str(metadata.get("internal")).lower() == "true"
    traits = Traits(version=document.version)
    return Found(folder, name, traits, document.summary(), tuple(warnings), is_internal=is_internal)


def capability_folders(tree: Tree, top: str, markers: tuple[str, ...] = MARKERS) -> list[str]:
    """Folders at any depth below `top`, without the samples."""
    paths = [
        path
        for path, file in tree.under(top).items()
        if path.rpartition("/")[2].lower() in markers and file.is_regular and not f"/{path}".endswith(_NO_SKILLS)
    ]
    folders = {path.rpartition("/")[0] for path in paths}
    wanted = {folder for folder in folders if not _is_sample(folder, top, folders)}
    tree.preload(path for path in paths if path.rpartition("/")[0] in wanted)
    return sorted(wanted)


def find(tree: Tree, top: str, default_name: str) -> list[Found]:
    """Every capability below `top`, once each and under distinct names. Broken ones carry their error."""
    by_name: dict[str, list[Found]] = defaultdict(list)
    for folder in capability_folders(tree, top):
        try:
            found = describe(tree, folder, default_name)
        except BadInput as error:
            found = Found(folder, slug(folder.rpartition("/")[2] or default_name), error=error)
        if found:
            by_name[found.name].append(found)
    namesakes = [found for group in by_name.values() if len(group) > 1 for found in group]
    tree.fetch(path for found in namesakes for path in tree.under(found.folder))
    everything: list[Found] = []
    for group in by_name.values():
        if len(group) > 1:
            group = _without_copies(tree, group)
        if len(group) > 1:
            group = _renamed(group, set(by_name) | {one.name for one in everything})
        everything += group
    return sorted(everything, key=lambda found: found.name)


def _is_sample(folder: str, top: str, capabilities: set[str]) -> bool:
    """Whether it lies under a folder of samples. A skill may itself be called `test`."""
    above = folder.rpartition("/")[0]
    while above != top and is_within(above, top) and above:
        above, _, name = above.rpartition("/")
        if name.lower() in _SAMPLES or (name == "assets" and above in capabilities):
            return True
    return False


def _without_copies(tree: Tree, group: list[Found]) -> list[Found]:
    """Repositories ship one skill in the folders of many hosts, sometimes adapted to each."""
    ranked = sorted(
        group, key=lambda found: (bool(HOST_FOLDER.search(found.folder)), found.folder.count("/"), found.folder)
    )
    distinct: dict[str, Found] = {}
    for found in ranked:
        if not (distinct and HOST_FOLDER.search(found.folder)):
            distinct.setdefault(address_of(relative_to(tree.under(found.folder), found.folder)), found)
    return list(distinct.values())


def _renamed(group: list[Found], taken: set[str]) -> list[Found]:
    """Prefix each with the nearest folder that tells them apart, so that the names depend on paths alone."""
    steps = [
        [step for step in found.folder.split("/")[::-1] if slug(step) not in (found.name, "skills")] for found in group
    ]
    for depth in range(max(map(len, steps))):
        names = [
            slug(f"{''.join(own[depth : depth + 1])}-{found.name}") for own, found in zip(steps, group, strict=True)
        ]
        if all(a != b for a, b in pairwise(sorted(names))) and not (set(names) - {group[0].name}) & taken:
            break
    else:
        names = [f"{found.name[:57]}-{digest(found.folder.encode(errors='replace'))[:6]}" for found in group]
    return [replace(found, name=name, own_name=found.name) for found, name in zip(group, names, strict=True)]


def skills_in(folder: str) -> dict[str, Found]:
    """What a host would find in one of its folders, by entry."""
    skills = {}
    for name in sorted(disk.names_in(folder)):
        with suppress(BadInput, OSError):
            if found := describe(FolderTree(os.path.realpath(f"{folder}/{name}"), Limits(), is_object=True), "", name):
                skills[name] = found
    return skills
