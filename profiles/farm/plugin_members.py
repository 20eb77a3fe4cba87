"""From the plugins of a profile to the members that their parts become."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from capstore.profiles.farm.derived import overlay, with_node_modules
from capstore.profiles.farm.maker import MemberMaker
from capstore.profiles.farm.native_plugin import (
    hidden_skills,
    links_that_leave,
    native_changes,
    refused_by_host,
    top_skill,
)
from capstore.profiles.farm.portable_plugin import portable_changes, references_to
from capstore.profiles.hosts.table import HOSTS
from capstore.resolver.capabilities.formats.table import read_plugin
from capstore.resolver.capabilities.launch import HOOKS
from capstore.resolver.capabilities.manifest_rules import fatal_mistakes
from capstore.resolver.capabilities.native_parts import native_parts
from capstore.resolver.capabilities.native_plugin import MANIFESTS
from capstore.resolver.capabilities.plugin_parts import (
    NativePart,
    distinct_names,
    file_parts,
    part_id,
    server_parts,
    shown_names,
)
from capstore.resolver.capabilities.plugin_servers import launches_of
from capstore.schemas.errors import BadInput
from capstore.schemas.events import Events
from capstore.schemas.lock import Pin
from capstore.schemas.names import slug
from capstore.schemas.packages import OWN_PACKAGES
from capstore.schemas.state import Member
from capstore.store.listing import fingerprint
from capstore.store.tree import join
from capstore.store.trees.folder import FolderTree


class _Plugin:
    """One plugin, read from its object."""

    def __init__(self, maker: MemberMaker, pin: Pin, member: Member) -> None:
        self._events, self._is_new = maker.events, maker.is_new(member)
        self.member = member
        top, folder = member["path"], ""
        if member["hash"]:
            top, _, folder = member["path"].partition("/")
        self.pin = replace(pin, hash=member["hash"], subdir=folder or None, ecosystem=None, npm_packages={})
        tree = FolderTree(maker.batch.path(top), maker.batch.limits, is_object=True)
        self.files = read_plugin(tree, folder, pin, pin.file)
        self.parts: list[Pin] = []
        self.left_out: list[Pin] = []

    def settle_name(self, claims: Counter[str]) -> None:
        """Keep the author's name for Claude, since the plugin's texts use it, unless another plugin has that too."""
        stated, own = slug(self.files.name), self.pin.name
        if stated == own or (stated and claims[stated] == 1):
            return
        if stated and self._is_new and self.pin.is_loaded_whole:
            self._events.warn(
                f"two plugins are called `{stated}`, so in `{own}` a mention of `{stated}:…` means the other"
            )
        self.files.name = own

    def read_parts(self, packages: list[Pin]) -> None:
        pin, tree = self.pin, self.files.tree
        launches_of(self.files)  # For its faults: the lock has only the servers that are valid.
        everything: list[Pin] = []
        if pin.native:
            everything += native_parts(self.pin, self.files, packages)
        else:
            everything += [*file_parts(self.pin, tree, self.files.faults.append), *server_parts(self.pin)]
        self.parts = [part for part in everything if part_id(part.kind, part.name) not in pin.without]
        self.left_out = [part for part in everything if part not in self.parts]
        self._report()

    def _report(self) -> None:
        known = {part_id(part.kind, part.name) for part in self.left_out}
        known.update(f"servers/{slug(name)}" for name in self.files.servers)
        for part in sorted(set(self.pin.without) - known - {HOOKS, OWN_PACKAGES}):
            self._events.warn(f"the plugin `{self.pin.name}` has no part `{part}`, which its `without` names")
        faults = self.files.faults
        if self.pin.native:
            faults = self.files.all_faults()
        for fault in faults:
            self.leave_out(fault)

    def warn_of_top_skill(self) -> None:
        """Among a host's skills, a plugin with a skill at its top counts as that skill."""
        if self._is_new and self.files.folder in self.files.skills.values():
            self._events.warn(
                f"the skill at the top of `{self.pin.name}` is called by its name alone, and not `PLUGIN:NAME`"
            )
        if re.search(rb"\$\{(CLAUDE_PLUGIN_DATA|user_config\.)", top_skill(self.files) or b""):
            self.leave_out("its data folder and user settings, in the text of the skill at its top")

    def note_new_names(self, parts: list[NativePart]) -> None:
        """Name the parts that are not called as their author wrote. A user's permissions and habits go by names."""
        renamed = []
        for stated, part in zip(self.parts, parts, strict=True):
            own = part.native_name.split(":", 2)[2] if part.kind == "mcp-server" else stated.name
            if own != part.shown_name and part.kind not in ("hook", "rule"):
                renamed.append(f"`{own}` is `{part.shown_name}`")
        if renamed and self._is_new:
            self._events.note(f"for hosts that get the parts of `{self.pin.name}`, {', '.join(renamed)}")

    def leave_out(self, fault: str) -> None:
        if self.pin.native:
            self.member["faults"] = list(dict.fromkeys([*self.member.get("faults", ()), fault]))
        if self._is_new:
            self._events.warn(f"left out of the plugin `{self.pin.name}`: {fault}")


def with_parts(maker: MemberMaker, pins: dict[str, Pin], members: list[Member]) -> list[Member]:
    """The members, and those that their plugins' parts become."""
    result = {member["name"]: member for member in members}
    plugins = {name: _Plugin(maker, pins[name], one) for name, one in result.items() if pins[name].plugin is not None}
    if not plugins:
        return members
    named = _parts_of(maker, pins, plugins)
    references = references_to([part for part in named if isinstance(part, NativePart)])
    for name, plugin in plugins.items():
        ids = [part_id(part.kind, part.name) for part in plugin.parts]
        own = [part for part in named if part.part_of[0] == name]
        if plugin.pin.native:
            own = [*_place_native(maker, plugin, pins[name], cast(list[NativePart], own), references)]
        for part, stated in zip(own, ids, strict=True):
            if made := _part_member(maker, plugin, part, stated):
                result[part.name] = made
    return [result[name] for name in sorted(result)]


def servers_of_plugins(maker: MemberMaker, pins: dict[str, Pin], names: Iterable[str]) -> list[Pin]:
    """The servers of some of a profile's plugins, under the names that they would have in its farm."""
    plugins = {name: _Plugin(maker, pins[name], maker.member(pins[name]).copy()) for name in sorted(names)}
    return [part for part in _parts_of(maker, pins, plugins) if part.kind == "mcp-server"]


def _parts_of(maker: MemberMaker, pins: dict[str, Pin], plugins: dict[str, _Plugin]) -> list[Pin]:
    native = [plugin for plugin in plugins.values() if plugin.pin.native]
    claims = Counter(name for plugin in native for name in {slug(plugin.files.name), plugin.pin.name})
    for plugin in native:
        plugin.settle_name(claims)
    for name, plugin in plugins.items():
        plugin.read_parts([pin for pin in pins.values() if pin.server_of[:1] == (name,)])
    parts = [part for plugin in plugins.values() for part in plugin.parts]
    return _named(maker.events, parts, [pin for pin in pins.values() if not pin.server_of])


def _named(events: Events, parts: list[Pin], pins: list[Pin]) -> list[Pin]:
    # A part may have the name of its own plugin, and then stands for both.
    merged = {part.name for part in parts if part.name == part.part_of[0]}
    others = [pin for pin in pins if pin.name not in merged]
    names = distinct_names(parts, others)
    named = []
    for part, name, shown in zip(parts, names, shown_names(parts, names, others), strict=True):
        if shown != part.name:
            events.detail(
                f"several things are called `{part.name}`: that of the plugin `{part.part_of[0]}` is `{shown}`"
            )
        if isinstance(part, NativePart):
            part = replace(part, shown_name=shown)
        named.append(replace(part, name=name))
    return named


def _place_native(
    maker: MemberMaker, plugin: _Plugin, pin: Pin, parts: list[NativePart], references: dict[str, str]
) -> list[NativePart]:
    """Give the plugin's member its two copies, and return the parts as other hosts get them."""
    member, settings, folder = plugin.member, maker.settings, plugin.files.folder
    member["links"], member["objects"] = dict(member["links"]), list(member["objects"])
    if pin.is_loaded_whole:
        member["native"] = plugin.files.name
    if features := plugin.files.for_claude_alone():
        member["native_only"] = [f"a plugin's {feature}" for feature in features]
    portable = source = member["hash"]
    if source:
        changes = portable_changes(plugin.files, parts, references, f"{settings.current}/share/{pin.name}")
        # All hosts share the texts, and so the names. Nor may a manifest make a host load a skill as a plugin.
        if pin.format or any(HOSTS[name].qualifies_skills for name in settings.hosts):
            changes |= {path: None for name in MANIFESTS for path in plugin.files.tree.under(join(folder, name))}
        portable = overlay(maker.batch, source, changes, f"{pin.name}, for hosts that take its parts")
        member["links"][f"share/{pin.name}"] = join(portable, folder)
        member["objects"].append(portable)
    if pin.is_loaded_whole and any(HOSTS[name].takes_plugins for name in settings.hosts):
        left_out = cast(list[NativePart], plugin.left_out)
        changes = native_changes(pin, plugin.files, parts, left_out, settings)
        for mistake in fatal_mistakes(json.loads(changes[join(folder, MANIFESTS[0])] or b"{}")):
            plugin.leave_out(f"all of it for a host that takes it whole, which refuses its manifest: {mistake}")
        for refused in refused_by_host(plugin.files):
            plugin.leave_out(refused)
        if hidden := hidden_skills(plugin.files, settings):
            more = f" and {len(hidden) - 1} more" if len(hidden) > 1 else ""
            plugin.leave_out(f"{hidden[0]}{more}, from its whole copy, where another host would take each for a skill")
        plugin.warn_of_top_skill()
        origin = f"{pin.name}, as a plugin"
        whole = overlay(maker.batch, source or maker.snapshot(pin), changes, origin, links_that_leave(plugin.files))
        member["links"][f"plugins/{pin.name}"] = join(whole, folder)
        member["objects"].append(whole)
    if not pin.is_loaded_whole or not all(HOSTS[name].takes_plugins for name in settings.hosts):
        plugin.note_new_names(parts)
    root = _root_for_programs(maker, plugin)
    member["objects"] = list(dict.fromkeys(member["objects"]))
    member["key"] = fingerprint([member["key"], member["links"]])
    placed = []
    for part in parts:
        part = replace(part, data_name=maker.data_name(pin), plugin_path=root)
        if part.kind == "hook":
            part = replace(part, references=references_to(parts))
        elif part.kind != "mcp-server":
            part = replace(part, hash=portable)
        placed.append(part)
    return placed


def _root_for_programs(maker: MemberMaker, plugin: _Plugin) -> str:
    """The folder that its servers and hooks run from. Some look for their packages there, and install what is not."""
    member, tree, folder = plugin.member, plugin.files.tree, plugin.files.folder
    supports = [support for support in plugin.pin.supports if support.ecosystem == "npm"]
    has_own = plugin.pin.writable or tree.under(join(folder, "node_modules"))  # A writable one can install them.
    if not supports or not member["hash"] or has_own or not tree.get(join(folder, "package.json")):
        return member["path"]
    packages = maker.member(supports[0])["path"]
    address = with_node_modules(maker.batch, member["hash"], folder, packages, f"{plugin.pin.name}, with its packages")
    member["objects"] += [address, packages]
    return join(address, folder)


def _part_member(maker: MemberMaker, plugin: _Plugin, part: Pin, stated_id: str) -> Member | None:
    whole = plugin.member
    try:
        member = maker.member(part).copy()
    except BadInput as error:
        maker.events.warn(f"left out of the plugin `{whole['name']}`: {error.message}")
        return None
    if stated_id != part_id(part.kind, part.name):
        member["part"] = stated_id
    if isinstance(part, NativePart):
        # The first object is the one that the author wrote, and may have signed.
        member["objects"] = list(dict.fromkeys([*whole["objects"][:1], *member["objects"]]))
    if isinstance(part, NativePart) and part.is_loaded_whole:
        member["native"] = part.native_name
        if part.native_only:
            member["native_only"] = list(part.native_only)
    if part.name == whole["name"]:
        _merge(member, whole)
        if plugin.pin.format:
            member["is_package"] = True
    return member


def _merge(member: Member, plugin: Member) -> None:
    """Make a part that has its plugin's name stand for both."""
    member["links"] = member["links"] | plugin["links"]
    member["approvals"] = plugin.get("approvals", {}) | member.get("approvals", {})
    member["key"] = fingerprint([member["key"], plugin["key"]])
    member["objects"] = list(dict.fromkeys([*plugin["objects"], *member["objects"]]))
    if features := [*member.get("native_only", ()), *plugin.get("native_only", ())]:
        member["native_only"] = features
    if "faults" in plugin:
        member["faults"] = plugin["faults"]
    del member["part_of"]
