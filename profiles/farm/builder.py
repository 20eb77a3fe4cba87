"""Making farms: one store object per profile, with a link for everything that hosts and users reach."""

import json
from collections.abc import Collection, Iterable

from capstore.profiles.farm import agent_shell
from capstore.profiles.farm.derived import link_into_store
from capstore.profiles.farm.kinds import hook, rule
from capstore.profiles.farm.maker import MemberMaker
from capstore.profiles.farm.member import FarmSettings
from capstore.profiles.farm.plugin_members import with_parts
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.launch.fields import write_fields
from capstore.profiles.launch.requirements import server_fields
from capstore.profiles.project.generations import FARM_RECORD
from capstore.profiles.project.project import Project
from capstore.resolver.pins.builder import Builder
from capstore.resolver.pins.pinner import Pinner
from capstore.resolver.solver.problem import providers_among
from capstore.schemas.errors import Conflict, concerning
from capstore.schemas.lock import Pin
from capstore.schemas.places import STATE_FOLDER
from capstore.schemas.state import VERSION, Member
from capstore.store.tree import Files, link, literal


def farm_settings(project: Project, names: Iterable[str]) -> FarmSettings:
    hosts = [HOSTS[name] for name in names]
    current = f"{STATE_FOLDER}/current"
    if project.is_global:
        current = project.current
    return FarmSettings(
        min((host.longest_description for host in hosts if host.longest_description), default=None),
        tuple(sorted({host.command_dialect.name for host in hosts})),
        tuple(sorted({host.agent_dialect.name for host in hosts if host.agent_dialect})),
        current,
        tuple(sorted(host.name for host in hosts)),
        project.is_global,
    )


class FarmBuilder:
    def __init__(
        self, pinner: Pinner, builder: Builder, settings: FarmSettings, known: list[Member], like: str | None
    ) -> None:
        """`known` members are reused. Links that the farm `like` has too are shared with it."""
        self.maker = MemberMaker(pinner, builder, settings, known)
        self._batch = pinner.batch
        self._settings = settings
        self._like = like
        self._made: dict[int, tuple[Pin, Member]] = {}

    def farm(
        self, pins: dict[str, Pin], personal: Collection[str] = (), varying: Collection[str] = ()
    ) -> tuple[str, list[Member]]:
        """Stage a profile's farm, and return its address and members.

        `personal` names the pins that are not the team's, and `varying` the rules that not every profile has.
        """
        members = self.members(pins)
        for member in members:
            member.pop("personal", None)
            member.pop("varies", None)
            if member["kind"] == "rule" and member.get("part_of", member["name"]) in varying:
                member["varies"] = True
            if member.get("part_of", member["name"]) in personal:
                member["personal"] = True
        files = agent_shell.farm_files(pins, members, self._batch)
        files |= _farm_files(members) | rule.farm_files(members, self._batch.path)
        files |= hook.farm_files(members, self._settings, self._batch.path)
        self._like = self._batch.add_own(files, "a farm", like=self._like)
        return self._like, members

    def members(self, pins: dict[str, Pin]) -> list[Member]:
        self.maker.build_ahead(pin for _, pin in sorted(pins.items()))
        providers = providers_among(pins.values())
        members = []
        for name, pin in sorted(pins.items()):
            if pin.server_of:  # It is a part of its plugin.
                continue
            if id(pin) not in self._made:  # Profiles share most of their pins.
                with concerning(name):
                    self._made[id(pin)] = pin, self.maker.member(pin)
            member = self._made[id(pin)][1].copy()
            member.pop("needs", None)
            wanted = {*pin.dependencies, *(support.name for support in pin.supports)}
            for provided in (*pin.requires, *pin.recommends):
                wanted.update(providers.get(provided, ()))
            if needs := sorted(wanted - {name}):
                member["needs"] = needs
            members.append(member)
        return with_parts(self.maker, pins, members)


def _farm_files(members: list[Member]) -> Files:
    files = {FARM_RECORD: literal(json.dumps({"version": VERSION, "members": members}, sort_keys=True).encode())}
    owners: dict[str, str] = {}
    for member in members:
        if "launch" in member:
            files[f"mcp/{member['name']}"] = literal(write_fields(server_fields(member)))
        for path, source in member["links"].items():
            slot = path.replace("commands/skill/", "skills/").casefold()
            is_shared = path.startswith("hooks/")
            if owners.setdefault(slot, member["name"]) != member["name"] and not is_shared:
                raise _rivalry(owners[slot], member, slot)
            if source.startswith("/"):
                files[path] = link(source)
            else:
                files[path] = link_into_store(path, source)
    return files


def _rivalry(owner: str, member: Member, slot: str) -> Conflict:
    hint = "add one of them under another name with --as, or keep the two in separate profiles"
    if slot.startswith("bin/") and ("native" in member or member["kind"] == "bundle"):
        hint = "a plugin's programs keep their names, so keep the two in separate profiles"
    error = Conflict(f"`{owner}` and `{member['name']}` both want to be {slot}", hint=hint)
    error.capability = member.get("part_of", member["name"])
    return error
