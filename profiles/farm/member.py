"""One capability on its way into a farm."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, cast

from capstore.profiles.farm.derived import derive
from capstore.profiles.wiring.places import launcher_for
from capstore.resolver.capabilities.plugin_parts import NativePart
from capstore.resolver.policy.subject import traits_of
from capstore.schemas.errors import BadInput
from capstore.schemas.lock import Pin
from capstore.schemas.names import slug
from capstore.schemas.packages import RUNTIME_PACKAGES
from capstore.schemas.state import Member
from capstore.store.batch import Batch
from capstore.store.facts import PYTHON
from capstore.store.tree import File, Files, ListedTree, Tree, follow, join
from capstore.store.trees.folder import FolderTree

_PLUGIN_ROOT = re.compile(r"\$\{?CLAUDE_PLUGIN_ROOT\}?(\"?/[\w.@+/-]*|)")


class FarmSettings(NamedTuple):
    """What the project's hosts ask of a farm."""

    longest_description: int | None
    command_dialects: tuple[str, ...]
    agent_dialects: tuple[str, ...]
    current: str
    """The active farm, as a text in it can name it: from the project's top, or for the global project absolutely."""
    hosts: tuple[str, ...]
    is_global: bool
    has_environments: bool = True
    """Whether packages get their dependencies' programs, and scripts on PATH their real paths.

    A farm of a release that gave neither is made again as it was.
    """
    is_for_image: bool = False
    """Whether it is for an image's store. It then names nothing of this machine, and needs no approval there."""

    def launcher(self, command: str) -> list[str]:
        if self.is_for_image and self.is_global:
            return [*launcher_for(command, is_global=False), "--global"]
        return launcher_for(command, is_global=self.is_global)

    def that_shape(self, pin: Pin) -> tuple[object, ...]:
        """The settings that a pin's member depends on. Its key is made from them, so that must never lose one."""
        # The first release made a plugin's commands without filling in their lists, so those are made again.
        if pin.kind in ("rule", "hook") or pin.native or (pin.part_of and pin.kind == "prompt"):
            return self[:6]
        return self[:4]


class MemberDraft:
    """A member while it is being made. The function for its kind fills it in."""

    def __init__(
        self, batch: Batch, pin: Pin, member: Member, settings: FarmSettings, *, data_name: str, is_new: bool
    ) -> None:
        self.data_name = data_name
        self.is_new = is_new
        self.batch = batch
        self.events = batch.store.events
        self.pin = pin
        self.member = member
        self.settings = settings
        self.folder = pin.subdir or ""
        self.tree: Tree = ListedTree({})
        if top := pin.hash or member["path"].removesuffix(f"/{pin.subdir}"):
            self.tree = FolderTree(batch.path(top), batch.limits, is_object=True)

    @property
    def shown_name(self) -> str:
        """What hosts call it."""
        if isinstance(self.pin, NativePart):
            return self.pin.shown_name
        return slug(self.pin.name)

    def file(self, path: str) -> File | None:
        """A regular file of the capability, through any links."""
        if path.startswith("/") or (target := follow(self.tree.get, join(self.folder, path))) is None:
            return None
        file = self.tree.get(target)
        if file and file.is_regular:
            return file
        return None

    def names(self, folder: str = "") -> list[str]:
        return sorted(self.tree.children(join(self.folder, folder)))

    def rooted(self, text: str) -> str:
        """A part's text, with its plugin's root filled in where that leads to a file. Mere talk of it stays.

        Hosts expand `${CLAUDE_PLUGIN_ROOT}` only in plugins that they installed.
        """
        if not self.pin.part_of or (self.pin.native and self.pin.hash):  # A native part is from a copy that has that.
            return text
        plugin, top = self.pin.part_of

        def filled(mention: re.Match[str]) -> str:
            inner = join(top, mention[1].lstrip('"/').rstrip("."))
            if mention[1] and (self.tree.get(inner) or self.tree.children(inner)):
                return f"{self.settings.current}/share/{plugin}{mention[1]}"
            return mention[0]

        return _PLUGIN_ROOT.sub(filled, text)

    def share(self) -> None:
        """Link its folder under `share/`."""
        if self.member["path"] and not self.pin.part_of:
            self.member["links"][f"share/{self.pin.name}"] = self.member["path"]

    def derive(self, builder: str, inputs: Mapping[str, object], make: Callable[[], Files]) -> str:
        """Stage an object that is made from the capability, unless the store has it, and return its address."""
        origin = f"{self.pin.name}, derived by {builder}"
        if self.pin.hash:
            address = derive(self.batch, builder, {"folder": self.folder, **inputs}, self.pin.hash, make, origin)
        else:
            address = self.batch.add_own(make(), origin)
        self.member["objects"].append(address)
        return address

    def refuse(self, cause: str, hint: str) -> BadInput:
        return BadInput(f"`{self.pin.name}` from {self.pin.origin} {cause}", hint=hint)


def new_member(pin: Pin, key: str, path: str, objects: list[str]) -> Member:
    """A member with what every kind records: its origin, its traits, and what it needs of a machine."""
    member = Member(
        name=pin.name,
        kind=pin.kind,
        version=pin.version,
        label=pin.label,
        hash=pin.hash,
        path=path,
        source=pin.origin,
        description=(pin.description or "")[:200],
        key=key,
        objects=objects,
        links={},
    )
    cast(dict[str, Any], member).update(traits_of(pin))
    if pin.inherited_from:
        member["inherited_from"] = pin.inherited_from
    if pin.platforms:
        member["platforms"] = list(pin.platforms)
    runtimes = pin.runtimes
    if pin.ecosystem == "npm":
        runtimes = {"node": "*"} | runtimes
    if of_machine := _not_pinned(pin, runtimes):
        member["runtimes"] = of_machine
    if pin.ecosystem == "pypi" and not pin.python:
        member["python"] = PYTHON
    if of_machine := _not_pinned(pin, pin.optional_runtimes):
        member["optional_runtimes"] = of_machine
    if pin.health_timeout:
        member["patience"] = pin.health_timeout
    return member


def _not_pinned(pin: Pin, runtimes: dict[str, str]) -> dict[str, str]:
    return {name: wanted for name, wanted in runtimes.items() if name not in RUNTIME_PACKAGES or not pin.runtime(name)}
