"""From a pin to a member: fetched, built, and placed as its kind says."""

import os
from collections.abc import Iterable
from dataclasses import replace

from capstore.profiles.farm.environment import environment_files, folders_for_path, supply_of
from capstore.profiles.farm.kinds.table import KINDS
from capstore.profiles.farm.launchers import looks_at_own_path
from capstore.profiles.farm.member import FarmSettings, MemberDraft, new_member
from capstore.profiles.farm.programs import command_line
from capstore.profiles.launch.prefixes import is_in_place, link_prefix
from capstore.resolver.capabilities.launch import variable_names
from capstore.resolver.pins.builder import Builder
from capstore.resolver.pins.pinner import Pinner
from capstore.resolver.pins.recipes import needs_build, recipe_of
from capstore.resolver.trust.approval import to_records
from capstore.resolver.trust.needs import launch_approvals
from capstore.schemas.errors import BadInput, concerning
from capstore.schemas.kinds import KIND_FACTS
from capstore.schemas.lock import Pin
from capstore.schemas.places import is_within
from capstore.schemas.records import to_data
from capstore.schemas.state import Member
from capstore.store.facts import this_platform
from capstore.store.listing import fingerprint
from capstore.store.packages import conda, pypi
from capstore.store.packages.conda_prefix import PREFIX
from capstore.store.tree import join, on_disk

_MAKER = 1
"""The version of the code that makes members. Raise it when the same pin would become a different member."""
_ENVIRONMENTS = 1
"""The same, for what only pins with packages get."""


class MemberMaker:
    def __init__(self, pinner: Pinner, builder: Builder, settings: FarmSettings, known: list[Member]) -> None:
        """`known` members are reused."""
        self.batch = pinner.batch
        self.events = pinner.events
        self.settings = settings
        self._builder = builder
        self._pinner = pinner
        self._installed = {address for member in known for address in (member["hash"], *member["objects"])}
        self._known = {member["key"]: member for member in known}

    def knows(self, pin: Pin) -> bool:
        """Whether the project has this very pin installed."""
        return self._key(pin, self._approvals(pin)) in self._known

    def is_new(self, member: Member) -> bool:
        """Whether the project has not had these bytes, and so has not been warned of their faults."""
        return member["hash"] not in self._installed or member["hash"] is None

    def snapshot(self, pin: Pin) -> str:
        """Stage what an editable folder holds now, and return its address."""
        self.events.warn(f"a host that takes `{pin.name}` whole sees an edit of it only after `capstore sync`")
        captured = self._pinner.capture(pin)
        if captured.subdir:
            raise BadInput(f"`{pin.name}` refers to files outside its folder", hint="add it without --editable")
        assert captured.hash
        return captured.hash

    def _approvals(self, pin: Pin) -> dict[str, str]:
        if self.settings.is_for_image:
            return {}
        return to_records(launch_approvals(self._pinner.fetcher, [pin]))

    def _key(self, pin: Pin, approvals: dict[str, str]) -> str:
        settings = self.settings.that_shape(pin)
        inputs = [_MAKER, to_data(pin), settings, approvals, needs_build(pin) and recipe_of(pin)]
        if pin.ecosystem and self.settings.has_environments:
            inputs.append(_ENVIRONMENTS)
        if pin.supports:
            inputs.append([recipe_of(support) for support in pin.supports])
        return fingerprint(inputs)

    def build_ahead(self, pins: Iterable[Pin]) -> None:
        """Build side by side what `member` would build for these, one after another."""
        new = []
        for pin in filter(needs_build, pins):
            with concerning(pin.name):
                if not self.knows(pin):
                    new.append(pin)
        self._builder.build_together(new)

    def member(self, pin: Pin) -> Member:
        if self._pinner.fetcher.is_live(pin) and not pin.editable and not pin.part_of:
            pin = self._pinner.capture(pin)
        approvals = self._approvals(pin)
        key = self._key(pin, approvals)
        known = self._known.get(key)
        if known and not pin.editable and all(map(self.batch.has, known["objects"])) and self._is_current(known, pin):
            return known
        pin, objects = self._fetched(pin)
        member = new_member(pin, key, self._path_of(pin), objects)
        if approvals:
            member["approvals"] = approvals
        draft = MemberDraft(
            self.batch,
            pin,
            member,
            self.settings,
            data_name=self.data_name(pin),
            is_new=self.is_new(member),
        )
        self._equip(draft)
        KINDS[pin.kind](draft)
        if pin.health:
            needed, optional = variable_names(pin)
            member["health"] = command_line(draft, pin.health)
            member.setdefault("variables", {"need": needed, "pass": optional})
        self._known[key] = member
        return member

    def _is_current(self, known: Member, pin: Pin) -> bool:
        """Whether its programs work, and what it has from conda-forge was installed for this store, which may move."""
        if self._lacks_a_launcher(known):
            return False
        if "prefix" in known and not self.settings.is_for_image and not is_in_place(self.batch.store, known):
            return False
        return all(self.member(support)["hash"] in known["objects"] for support in _supports_of_process(pin))

    def _lacks_a_launcher(self, known: Member) -> bool:
        """Earlier releases linked every executable script directly."""
        if known["kind"] not in ("tool", "bundle") or not self.settings.has_environments:
            return False
        links = known["links"].items()
        direct = [source for place, source in links if place.startswith("bin/") and is_within(source, known["path"])]
        paths = filter(os.path.isfile, map(self.batch.path, direct))
        return any(looks_at_own_path(on_disk(path, os.stat(path))) for path in paths)

    def _equip(self, draft: MemberDraft) -> None:
        """Record what a support supplies, and give whatever runs its environment."""
        pin, member = draft.pin, draft.member
        if pin.conda and (prefix := draft.file(PREFIX)):
            member["prefix"] = prefix.target()
            if not self.settings.is_for_image:
                link_prefix(member)
        if pin.role:
            member["supply"] = supply_of(pin, member["path"], self.batch.path)
            return
        supports = [self.member(support) for support in _supports_of_process(pin)]
        supplies = [support["supply"] for support in supports]
        if pin.ecosystem in ("npm", "pypi") and KIND_FACTS[pin.kind].has_packages and self.settings.has_environments:
            supplies.insert(0, supply_of(pin, member["path"], self.batch.path))
        if files := environment_files(supplies, self.batch.path):
            address = self.batch.add_own(files, f"the environment of {pin.name}")
            member["path_folders"] = [f"{address}/{folder}" for folder in folders_for_path(files)]
            member["objects"].append(address)
        member["objects"] += [support["hash"] for support in supports if support["hash"]]

    def data_name(self, pin: Pin) -> str:
        """The name of a pin's data folder. It is the same for every version, and differs for another source."""
        source = pin.origin if self.settings.is_for_image else self._pinner.fetcher.identity(pin)
        return f"{pin.name}-{fingerprint(source)[:12]}"

    def _fetched(self, pin: Pin) -> tuple[Pin, list[str]]:
        """The pin with the address of what is run, and its objects: its source, then its build."""
        objects = []
        if pin.hash:
            self.batch.check(pin.hash)  # What is derived from it would otherwise pass its damage on.
        self._pinner.restore(pin)
        if pin.hash and pin.has_tree:
            objects.append(pin.hash)
        if pin.conda:
            if not self.settings.is_for_image:  # Its archives serve a store that moves.
                objects.append(self._builder.build(pin))
            pin = replace(pin, hash=self._builder.install_conda(pin), version=conda.version_on(pin, this_platform()))
        elif needs_build(pin):
            pin = replace(pin, hash=self._builder.build(pin))
            if pin.pypi and self.settings.has_environments:
                pin = replace(pin, version=pypi.installed_version(pin, self.batch.path(pin.hash or "")))
            if pin.npm and pin.plugin is not None:
                pin = replace(pin, subdir=f"node_modules/{pin.npm}")
        if pin.hash and pin.hash not in objects:
            objects.append(pin.hash)
        return pin, objects

    def _path_of(self, pin: Pin) -> str:
        if pin.hash:
            return join(pin.hash, pin.subdir)
        if pin.location:
            return join(self._pinner.fetcher.local(pin.location), pin.subdir)
        return ""


def _supports_of_process(pin: Pin) -> list[Pin]:
    """Those that go on the PATH of what the pin starts.

    The Python of a plugin's skills is not for its other parts, as it hides the machine's packages. Node's hides none.
    """
    if pin.role or not (pin.kind in ("mcp-server", "tool", "hook") or pin.health):
        return []
    has_packages = pin.with_ or not pin.own_packages
    return [one for one in pin.supports if has_packages or one.role == "runtime" or one.ecosystem == "npm"]
