"""The hosts that would not load a skill, or not all of it, or twice."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property

from capstore.profiles.hosts.dialects import COMMAND_AS_SKILL
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.places import scope_of
from capstore.profiles.wiring.skill_folders import doubled_folders
from capstore.schemas.places import is_within
from capstore.schemas.state import Member, Wiring


class SkillGaps:
    def __init__(self, project: Project, wiring: Wiring, installed: Sequence[Member]) -> None:
        self._project, self._installed = project, installed
        self._hosts = [HOSTS[name] for name in wiring["hosts"]]
        self._copy_all = wiring["link_mode"] != "link"

    def of(self, member: Member) -> Iterator[tuple[str, str]]:
        """Each host's name, with a gap of its own."""
        is_skill = member["kind"] == "skill"
        if not is_skill and member["kind"] not in ("prompt", "workflow"):
            return
        name = os.path.basename(next(iter(member["links"]), ""))
        for host in self._hosts:
            if (host.takes_plugins and "native" in member) or not (
                is_skill or host.command_dialect == COMMAND_AS_SKILL
            ):
                continue
            if not scope_of(self._project, host).skills:
                yield host.name, "has no folder for skills or commands"
                continue
            if host.needs_ascii_names and not name.isascii():
                yield host.name, "passes over a name that is not ASCII; `--as` gives it another"
            if is_skill and (folders := self._doubled.get(host.name)) and "native" not in member:
                yield host.name, f"may list a skill twice, since it reads both {' and '.join(folders[:2])}"
            if is_skill and (self._copy_all or not host.follows_links) and (lacking := self._outside_files(member)):
                yield host.name, f"gets a copy, which lacks {lacking[0]}; add that skill too, if it is one"

    @cached_property
    def _doubled(self) -> dict[str, list[str]]:
        return doubled_folders(self._project, self._hosts, self._copy_all)

    @cached_property
    def _skill_names(self) -> set[str]:
        paths = [path for member in self._installed for path in member["links"]]
        return {path.removeprefix("skills/") for path in paths if path.startswith("skills/")}

    def _outside_files(self, member: Member) -> list[str]:
        """The files that a skill refers to outside its folder, unless they are in a skill that lies beside its copy."""
        address, _, folder = member["path"].partition("/")
        if not address or not folder or member.keys() & {"part_of", "native", "is_package"}:
            return []
        from capstore.store.tree import walk  # noqa: PLC0415 - quick commands read no skill

        paths = [path for path, _ in walk(self._project.store.path(address), lambda path, _: is_within(path, folder))]
        relative = sorted(os.path.relpath(path, folder) for path in paths)
        return [path for path in relative if path.split("/")[1] not in self._skill_names]
