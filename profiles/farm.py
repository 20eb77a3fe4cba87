"""Making farms: one store object per profile, with a link for everything that hosts and users reach."""

import json
from collections.abc import Iterable

from capstore.profiles.history import FARM_RECORD
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.kinds import KINDS, Landing, Needs
from capstore.resolver.pinning import Pinner
from capstore.schemas.errors import Conflict
from capstore.schemas.lock import Pin
from capstore.schemas.records import to_data
from capstore.schemas.state import VERSION, Member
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
    def __init__(self, pinner: Pinner, needs: Needs, known: Iterable[Member] = ()) -> None:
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
        key = fingerprint([_MAKER, to_data(pin), self.needs])
        known = self._known.get(key)
        if known and not pin.editable and all(map(self.batch.has, known["objects"])):
            return known
        self.pinner.restore(pin)
        member = Member(
            name=pin.name,
            kind=pin.kind,
            version=pin.version,
            label=pin.label,
            hash=pin.hash,
            path=join(pin.hash, pin.subdir) if pin.hash else self.pinner.fetcher.local(pin.location),
            source=pin.origin,
            description=(pin.description or "")[:200],
            key=key,
            objects=[pin.hash] if pin.hash else [],
            links={},
        )
        if pin.platforms:
            member["platforms"] = list(pin.platforms)
        if pin.runtimes:
            member["runtimes"] = pin.runtimes
        if pin.optional_runtimes:
            member["optional_runtimes"] = pin.optional_runtimes
        KINDS[pin.kind](Landing(self.batch, pin, member, self.needs))
        self._known[key] = member
        return member
