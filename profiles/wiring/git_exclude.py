"""Our lines in git's private exclude file. All work trees of a repository share it, and each has a block there."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from capstore.profiles.configs import formats
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.places import Layout, WantedEntry, resolve_place
from capstore.schemas.errors import BadInput
from capstore.schemas.places import is_within
from capstore.schemas.state import Wiring
from capstore.schemas.text import read_text
from capstore.store.worktree import git_folders, work_tree

_IN = " in "
"""In a block's label: between the project's folder and the name of a linked work tree."""


def keep_out_of_git(project: Project, wiring: Wiring, personal_files: Collection[str], layout: Layout) -> None:
    """Name the links and copies. They differ by profile, and dangle in a fresh clone."""
    top = work_tree(project.root)
    if top is None or (folders := git_folders(top)) is None:
        return
    own_folder, shared_folder = folders
    inside = os.path.relpath(project.root, top)
    links = [f"{folder}/{name}" for folder, names in layout.links.items() for name in names]
    places = [*links, *layout.copies.keys() - layout.committed, *personal_files]
    private = {path for name in wiring["hosts"] for path in HOSTS[name].project.private}
    places += [place for place in layout.configs if place in map(project.place, private)]
    if patterns := _patterns(inside, places):
        label = inside
        if own_folder != shared_folder:
            label += _IN + os.path.basename(own_folder)
        # To git a link is no folder. So these spare a real folder of that name in another work tree.
        exceptions = [f"!{pattern}/" for pattern in _patterns(inside, links) if not pattern.endswith(".md")]
        entry = WantedEntry([label], patterns + exceptions, earlier=patterns)
        layout.want(project.place(f"{shared_folder}/info/exclude"), "block", entry)
    _let_hosts_read(project, wiring, [*places, *layout.vendored], layout)


def drop_lines_of_removed_work_trees(project: Project, layout: Layout) -> None:
    """They would go on hiding files."""
    top = work_tree(project.root)
    if top is None or (folders := git_folders(top)) is None:
        return
    for label, lines in blocks_in(folders[1]).items():
        name = work_tree_of(label, top)
        if name and not os.path.isdir(f"{folders[1]}/worktrees/{name}"):
            place = project.place(f"{folders[1]}/info/exclude")
            layout.want(place, "block", WantedEntry([label], lines, leftover=True))


def blocks_in(shared_folder: str) -> dict[str, list[str]]:
    """The lines of each block, by its label."""
    path = f"{shared_folder}/info/exclude"
    with suppress(BadInput, OSError):
        return dict(formats.parse("block", read_text(path), path))
    return {}


def work_tree_of(label: str, top: str) -> str:
    """The name of the linked work tree that a block is for. The main one has none."""
    if _IN not in label or os.path.isdir(os.path.join(top, label)):
        return ""
    return label.rpartition(_IN)[2]


def paths_in(lines: Iterable[str]) -> set[str]:
    """What a block hides, from the top of a work tree."""
    return {re.sub(r"\\(.)", r"\1", line[1:]) for line in lines if line.startswith("/")}


def _patterns(inside: str, places: list[str]) -> list[str]:
    start = f"/{inside}/".removeprefix("/./").removeprefix("/")
    listed = "\n".join(sorted(f"/{start}{place}" for place in places if not place.startswith("/")))
    return re.sub(r"[\\*?\[ ]", r"\\\g<0>", listed).splitlines()


def _let_hosts_read(project: Project, wiring: Wiring, places: list[str], layout: Layout) -> None:
    """Make an exception for the hosts that refuse to read what git ignores.

    Its file is committed, so it goes by whether the team has skills, and not by whether some are ignored here.
    """
    for host in (HOSTS[name] for name in wiring["hosts"]):
        if not host.ignore_file:
            continue
        folder = host.project.skills[0]
        has_skills = any(is_within(place, folder) for place in places)
        if "shared" in wiring:
            has_skills = wiring["shared"]["has_skills"]
        if has_skills:
            exception = WantedEntry(["skills"], [f"!/{folder}/*"])
            layout.want(resolve_place(project, host.ignore_file, layout), "block", exception)
