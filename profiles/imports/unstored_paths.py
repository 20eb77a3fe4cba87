"""Paths that a skill names, which work in its host's folder but which its object would not hold."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from capstore.resolver.capabilities.native_plugin import is_inside
from capstore.resolver.capabilities.references import upward_paths
from capstore.schemas.errors import BadInput
from capstore.schemas.places import SKILL_FILE, is_within
from capstore.schemas.settings import Limits
from capstore.schemas.text import read_text
from capstore.store.origins import matching_ignore_rules
from capstore.store.tree import CHUNK, join
from capstore.store.trees.folder import FolderTree

_LINK_TARGET = r"\]\(([\w./-]+)[)#]"
_FROM_OWN_FOLDER = rb"""(?:\$\{?CLAUDE_SKILL_DIR\}?|\{baseDir\})["']?/(\.\.(?:/[\w.@+-]+)*)"""
_SKILL_FOLDERS, _HOST_FOLDER, _PROJECT = "..", "../..", "../../.."
"""As seen from a skill in a folder such as .claude/skills."""


def ignored_targets(skill: str) -> list[str]:
    """The files in it that its text links to, and that some tool has yet to generate, as in a fresh clone."""
    with suppress(BadInput, OSError):
        targets = {join(target) for target in re.findall(_LINK_TARGET, read_text(f"{skill}/{SKILL_FILE}") or "")}
        absent = [one for one in sorted(targets) if is_inside(one) and not os.path.lexists(f"{skill}/{one}")]
        return matching_ignore_rules(skill, absent)
    return []


def unstored_outside(skill: str) -> list[str]:
    """The paths outside it that are hidden, or beyond its neighbours, or not there yet.

    Most of the `../` in a skill belongs to sample code. So a path has to exist, or be one that git ignores in the
    project proper, or be spelled from the skill's own folder.
    """
    anchored, loose = set[str](), set[str]()
    for name, text in _texts(skill):
        anchored.update(_from(skill, path.decode()) for path in re.findall(_FROM_OWN_FOLDER, text))
        loose.update(_from(skill, path) for path in upward_paths(text, name, ""))
    neighbours, host, project = (_from(skill, steps) for steps in (_SKILL_FOLDERS, _HOST_FOLDER, _PROJECT))
    nearby = {path for path in loose if is_within(path, os.path.dirname(project)) and not is_within(skill, path)}
    certain = anchored | set(filter(os.path.lexists, nearby))
    in_project = [path for path in nearby - certain if is_within(path, project) and not is_within(path, host)]
    generated = matching_ignore_rules(project, [os.path.relpath(path, project) for path in sorted(in_project)])
    unstored = {path for path in certain if not is_within(path, skill) and not _is_plain_neighbour(path, neighbours)}
    return sorted(unstored.union(_from(project, path) for path in generated))


def _is_plain_neighbour(path: str, neighbours: str) -> bool:
    """Whether it is in a folder beside the skill, which may move along with it."""
    steps = os.path.relpath(path, neighbours).split("/")
    return not any(step.startswith(".") for step in steps) and os.path.exists(f"{neighbours}/{steps[0]}")


def _texts(skill: str) -> Iterator[tuple[str, bytes]]:
    with suppress(BadInput):  # That is said when it is pinned.
        for name, file in FolderTree(skill, Limits()).under("").items():
            if file.is_regular and file.size <= CHUNK:
                yield name, file.read()


def _from(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))
