"""Making farms: one store object per profile, with a link for everything that hosts and users reach."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

from capstore.profiles.history import FARM_RECORD
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.kinds import KINDS
from capstore.profiles.landing import Landing, Needs
from capstore.profiles.launching import write_fields
from capstore.profiles.programs import command_line
from capstore.profiles.readiness import server_fields
from capstore.profiles.servers import approvals_of, traits_of, variable_names
from capstore.resolver.building import Builder, needs_build, recipe_of
from capstore.resolver.pinning import Pinner
from capstore.schemas.errors import Conflict
from capstore.schemas.lock import Pin
from capstore.schemas.records import to_data
from capstore.schemas.state import VERSION, Member
from capstore.store.facts import PYTHON
from capstore.store.listing import fingerprint
from capstore.store.tree import join, link, literal

_MAKER = 1
"""Raise it when the same pin would become a different member."""


def needs_of(hosts: Iterable[str]) -> Needs:
    chosen = [HOSTS[name] for name in hosts]
    return Needs(
        min((host.longest_description for host in chosen if host.longest_description), default=None),
        tuple(sorted({host.command_dialect for host in chosen})),
    )


class Farmer:
    def __init__(self, pinner: Pinner, builder: Builder, needs: Needs, known: Iterable[Member] = ()) -> None:
        self.builder = builder
        self.pinner = pinner
        self.batch = pinner.batch
        self.needs = needs
        self._known = {member["key"]: member for member in known}

    def farm(self, pins: dict[str, Pin]) -> tuple[str, list[Member]]:
        providers: dict[str, list[str]] = {}
        for pin in pins.values():
            for provided in pin.provides:
                providers.setdefault(provided, []).append(pin.name)
        members = []
        for name, pin in sorted(pins.items()):
            member = self.member(pin).copy()
            member.pop("needs", None)
            wanted = (
                provider for provided in (*pin.requires, *pin.recommends) for provider in providers.get(provided, ())
            )
            if needs := sorted({*pin.dependencies, *wanted} - {name}):
                member["needs"] = needs
            members.append(member)
        files = {FARM_RECORD: literal(json.dumps({"version": VERSION, "members": members}, sort_keys=True).encode())}
        owners: dict[str, str] = {}
        for member in members:
            if "launch" in member:
                files[f"mcp/{member['name']}"] = literal(write_fields(server_fields(member)))
            for path, source in member["links"].items():
                slot = path.replace("commands/skill/", "skills/").casefold()
                if owners.setdefault(slot, member["name"]) != member["name"]:
                    raise Conflict(
                        f"`{owners[slot]}` and `{member['name']}` both want to be {slot}",
                        hint="add one of them under another name with --as, or keep the two in separate profiles",
                    )
                files[path] = link(source if source.startswith("/") else "../" * (path.count("/") + 1) + source)
        return self.batch.add_own(files, "a farm"), members

    def member(self, pin: Pin) -> Member:
        if self.pinner.is_live(pin) and not pin.editable:
            pin = self.pinner.capture(pin)
        approvals = approvals_of(self.pinner, pin)
        key = fingerprint([_MAKER, to_data(pin), self.needs, approvals, needs_build(pin) and recipe_of(pin)])
        known = self._known.get(key)
        if known and not pin.editable and all(map(self.batch.has, known["objects"])):
            return known
        self.pinner.restore(pin)
        sources = [pin.hash] if pin.hash and pin.has_tree else []
        if needs_build(pin):
            pin = replace(pin, hash=self.builder.build(pin))
        member = Member(
            name=pin.name,
            kind=pin.kind,
            version=pin.version,
            label=pin.label,
            hash=pin.hash,
            path=join(pin.hash, pin.subdir) if pin.hash else pin.location and self.pinner.fetcher.local(pin.location),
            source=pin.origin,
            description=(pin.description or "")[:200],
            key=key,
            objects=list(dict.fromkeys([*sources, *filter(None, [pin.hash])])),
            links={},
        )
        cast(dict[str, Any], member).update(traits_of(pin))
        if pin.platforms:
            member["platforms"] = list(pin.platforms)
        if pin.runtimes or pin.ecosystem == "npm":
            member["runtimes"] = {"node": "*"} | pin.runtimes if pin.ecosystem == "npm" else pin.runtimes
        if pin.ecosystem == "pypi":
            member["python"] = PYTHON
        if approvals:
            member["approvals"] = approvals
        if pin.optional_runtimes:
            member["optional_runtimes"] = pin.optional_runtimes
        landing = Landing(self.batch, pin, member, self.needs)
        for land in KINDS[pin.kind]:
            land(landing)
        if pin.health:
            member["health"] = command_line(landing, pin.health)
            member.setdefault("variables", dict(zip(("need", "pass"), variable_names(pin), strict=True)))
        if pin.health_timeout:
            member["patience"] = pin.health_timeout
        self._known[key] = member
        return member
