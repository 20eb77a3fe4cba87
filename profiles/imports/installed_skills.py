"""The skills that lie in hosts' folders."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from capstore.profiles.change.committed_copies import committed_copies
from capstore.profiles.hosts.host import expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.imports.bound_skills import bound_skills, has_scripts
from capstore.profiles.imports.imported import Imported
from capstore.profiles.imports.name_clashes import name_clashes
from capstore.profiles.imports.old_names import old_names
from capstore.profiles.imports.repository_skills import RepositorySkills
from capstore.profiles.project.project import Project
from capstore.profiles.transaction.copies import digest_at
from capstore.profiles.wiring.managed_paths import ADOPTED
from capstore.profiles.wiring.outside_links import reading_approval
from capstore.profiles.wiring.places import scope_of
from capstore.resolver.capabilities.finder import skills_in
from capstore.schemas.manifest import Request
from capstore.schemas.places import is_farm_link, is_within
from capstore.store import disk
from capstore.store.origins import is_tracked


class _Installed(NamedTuple):
    name: str
    place: str
    real: str
    """Its place once links are followed."""
    hosts: list[str]
    has_home: bool
    """Whether it is a link to a folder that is none of a host's, and that can stay."""


def read_installed_skills(imported: Imported, *, adopt: bool) -> dict[str, str | None]:
    """The digests of the skills in hosts' folders that are not ours. Those of no known origin get a new home."""
    project = imported.project
    digests: dict[str, str | None] = {}
    known = set(imported.requests)
    folders: dict[str, list[str]] = {}
    for place, host_name in _skill_places(project).items():
        folders.setdefault(project.place(place), []).append(host_name)  # Links give one folder several places.
        imported.state.trust.require(reading_approval(project, place))
    skills = [skill for skill in _skills_of_others(imported, folders) if adopt or skill.name in known]
    for skill in skills:
        imported.state.trust.require(reading_approval(project, skill.place))
    staying = _with_clashing_names(imported, skills, folders) | _kept_by_the_repository(project, skills, known)
    unsettled = [skill for skill in skills if skill.name not in known or project.path(skill.real) in staying]
    _leave_bound_skills(imported, unsettled, staying)
    for name, place, real, hosts, has_home in skills:
        imported.hosts += hosts
        if is_tracked(project.path(place)):
            imported.shipped.add(place)
        if name in imported.untouched:
            continue
        if name not in digests:
            digests[name] = digest_at(project.path(place), as_copied=True)
        if lost := " or ".join(f"`{old}`" for old in old_names(project, name, place)):
            imported.warnings.setdefault(name, []).append(
                f"{place} is `{name}` from now on, and no longer {lost}; a teammate's settings for it have to follow"
            )
        if name in imported.requests:
            imported.relocations.setdefault(place, None)
        elif has_home:
            _take(imported, name, place, real, {})
        else:
            home = _free_home(project, name)
            _take(imported, name, place, home, {real: home})
    _warn_of_lost_prefixes(imported, [skill for skill in skills if skill.name not in imported.untouched])
    return digests


def _warn_of_lost_prefixes(imported: Imported, skills: list[_Installed]) -> None:
    repository, renamed = RepositorySkills(imported.project), dict[tuple[str, str], str]()
    for skill in (skill for skill in skills if not os.path.isabs(skill.real)):
        for host in (name for name in skill.hosts if HOSTS[name].qualifies_skills):
            if prefix := repository.prefix_of(skill.real):
                renamed.setdefault((host, prefix), skill.name)
    for (host, prefix), name in renamed.items():
        imported.warnings.setdefault(name, []).append(
            f"{host} no longer puts `{prefix}:` before the imported skills' names, as in `{prefix}:{name}`;"
            " a setting that turns one off by that name has to follow, also a teammate's"
        )


def _skills_of_others(imported: Imported, folders: dict[str, list[str]]) -> Iterator[_Installed]:
    project, copies = imported.project, imported.state.receipts["copies"]
    our_copies = copies.keys() - committed_copies(imported.state, copies)
    for folder, hosts in folders.items():
        for entry, found in skills_in(project.path(folder)).items():
            place = f"{folder}/{entry}"
            if not is_farm_link(disk.link_target(project.path(place))) and place not in our_copies:
                real = project.place(place)
                has_home = not any(is_within(real, other) for other in folders)
                yield _Installed(found.name, place, real, hosts, has_home)


def _with_clashing_names(imported: Imported, skills: list[_Installed], folders: dict[str, list[str]]) -> dict[str, str]:
    """The reason for each, by its path. A plugin with such a name is left at once."""
    places: dict[str, list[str]] = {}
    for skill in skills:
        places.setdefault(skill.name, []).append(skill.place)
    reasons = name_clashes(imported, places, folders)
    for name in sorted(reasons.keys() - places.keys()):
        imported.leave(name, imported.wanted_by.pop(name, [name])[0], reasons[name])
    return {imported.project.path(skill.real): reasons[skill.name] for skill in skills if skill.name in reasons}


def _kept_by_the_repository(project: Project, skills: list[_Installed], known: set[str]) -> dict[str, str]:
    """The reason for each, by its path. Those of a `known` origin are replaced, and get no new home."""
    if project.is_global:
        return {}
    repository, reasons = RepositorySkills(project), {}
    for skill in (skill for skill in skills if not os.path.isabs(skill.real)):
        reason = repository.why_it_is_published(skill.real)
        if not reason and not skill.has_home and skill.name not in known:
            reason = repository.why_it_cannot_move(skill.real, _free_home(project, skill.name))
        if reason:
            reasons[project.path(skill.real)] = reason
    return reasons


def _leave_bound_skills(imported: Imported, skills: list[_Installed], staying: dict[str, str]) -> None:
    """Leave those that a move would break. No reading of a script is sure, so name the others that have scripts."""
    project = imported.project
    by_path = {project.path(skill.real): skill for skill in reversed(skills)}
    moving = {path: skill.name for path, skill in by_path.items() if not skill.has_home}
    reasons = bound_skills(project, by_path, moving, staying)
    for path, skill in sorted(by_path.items()):
        if path in reasons:
            imported.leave(skill.name, skill.place, reasons[path])
        elif has_scripts(path):
            imported.with_scripts.append(skill.name)


def _take(imported: Imported, name: str, place: str, source: str, moves: dict[str, str]) -> None:
    """Import a skill from a folder, unless an earlier attempt has found it broken."""
    project = imported.project
    imported.want(name, Request(path=source), place)
    if name in imported.untouched:
        return
    imported.relocations |= {place: None} | moves
    for old, new in moves.items():
        imported.pinner.fetcher.expect_move(project.path(new), project.path(old))


def _skill_places(project: Project) -> dict[str, str]:
    """The places for skills, each with the host that prefers it most: all first choices, then all second ones."""
    ranked = []
    for host in HOSTS.values():
        for rank, place in enumerate(scope_of(project, host).skills):
            ranked.append((rank, expand_place(place), host.name))
    ranked.sort(key=lambda entry: entry[0])
    places: dict[str, str] = {}
    for _, place, host_name in ranked:
        places.setdefault(place, host_name)
    return places


def _free_home(project: Project, name: str) -> str:
    """The first place for an adopted skill that is not taken: under its name, or that with a number."""
    homes = [f"{ADOPTED}/{name}", *(f"{ADOPTED}/{name}-{number}" for number in range(2, 99))]
    return next(home for home in homes if not os.path.lexists(project.path(home)))
