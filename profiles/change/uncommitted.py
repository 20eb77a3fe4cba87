"""What other checkouts need of this one, and a plain `git add` would leave out."""

import os
import shlex
from collections.abc import Iterable, Iterator

from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.project import Project
from capstore.schemas.places import LOCK, MANIFEST, PATCHES
from capstore.schemas.source import Source
from capstore.store.origins import holding_tracked, ignored_among, matching_ignore_rules


def missed_by_git(project: Project, sources: Iterable[Source]) -> Iterator[str]:
    """A sentence for each. A project whose manifest is ignored too is not meant to be shared."""
    if project.is_global:
        return
    links = _links_among_hosts_folders(project)
    ignored = ignored_among(project.root, [MANIFEST, LOCK, PATCHES, *links])
    if MANIFEST in ignored:
        return
    if files := [place for place in ignored if place not in links]:
        yield f"git ignores {files[0]}, without which other checkouts cannot sync; run `{_add_line(project, files)}`"
    if folders := _ignored_sources(project, sources):
        line = shlex.join(["git", "check-ignore", "-v", os.path.relpath(project.path(folders[0]))])
        yield f"git ignores {folders[0]}, without which other checkouts cannot sync; `{line}` names the rule"
    for link in (link for link in links if link in ignored):
        yield (
            f"git ignores the link {link}, so other checkouts get a plain folder there, which lacks the skills that"
            f" are not capstore's; run `{_add_line(project, [link])}`"
        )


def _ignored_sources(project: Project, sources: Iterable[Source]) -> list[str]:
    """The project's own folders and files among them, of which git has nothing and would add nothing."""
    places = {project.place(os.path.join(one.location, one.file or "")) for one in sources if one.is_folder}
    inside = sorted(place for place in places if not os.path.isabs(place) and not place.startswith("~"))
    ignored = matching_ignore_rules(project.root, [place for place in inside if place not in ("", ".")])
    return sorted(set(ignored).difference(holding_tracked(project.root, ignored)))


def _links_among_hosts_folders(project: Project) -> list[str]:
    """Those that stay in the project, as a script makes them to give two hosts the same skills."""
    folders = {folder for host in HOSTS.values() for folder in host.project.skills}
    links = [place for place in {*folders, *map(os.path.dirname, folders)} if os.path.islink(project.path(place))]
    return sorted(link for link in links if not os.path.isabs(project.place(link)))


def _add_line(project: Project, places: list[str]) -> str:
    return shlex.join(["git", "add", "--force", *(os.path.relpath(project.path(place)) for place in places)])
