"""Where each kind of capability lands in a farm."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from capstore.profiles.deriving import derive, fitted, mend, needs_mending
from capstore.profiles.dialects import COMMAND_DIALECTS, CONVERTER, read_prompt
from capstore.profiles.launchers import LAUNCHER, script_launcher
from capstore.resolver.finding import marker
from capstore.resolver.frontmatter import read_document
from capstore.schemas.errors import BadInput
from capstore.schemas.lock import Pin
from capstore.schemas.names import slug
from capstore.schemas.state import Member
from capstore.store.batch import Batch
from capstore.store.sources.folder import FolderTree
from capstore.store.tree import EXECUTABLE, File, Files, follow, join


class Needs(NamedTuple):
    """What the project's hosts ask of a farm."""

    longest_description: int | None
    command_dialects: tuple[str, ...]


class Landing:
    """One capability on its way into a farm. The functions below fill in its member."""

    def __init__(self, batch: Batch, pin: Pin, member: Member, needs: Needs) -> None:
        self.batch = batch
        self.pin = pin
        self.member = member
        self.needs = needs
        self.tree = FolderTree(batch.path(pin.hash or member["path"]), batch.limits, is_object=True)
        self.folder = pin.subdir or ""

    def file(self, path: str) -> File | None:
        """A regular file of the capability, through any links."""
        target = follow(self.tree.get, join(self.folder, path))
        file = None if target is None else self.tree.get(target)
        return file if file and file.is_regular else None

    def names(self, folder: str = "") -> list[str]:
        return sorted(self.tree.children(join(self.folder, folder)))

    def derive(self, builder: str, inputs: dict[str, object], make: Callable[[], Files]) -> str:
        origin = f"{self.pin.name}, derived by {builder}"
        if self.pin.hash:
            address = derive(self.batch, builder, {"folder": self.folder, **inputs}, self.pin.hash, make, origin)
        else:
            address = self.batch.add_own(make(), origin)
        self.member["objects"].append(address)
        return address

    def refuse(self, cause: str, hint: str) -> BadInput:
        return BadInput(f"`{self.pin.name}` from {self.pin.origin} {cause}", hint=hint)


def _skill(landing: Landing) -> None:
    pin, member = landing.pin, landing.member
    path = marker(landing.tree, landing.folder, ("skill.md",))
    if path is None or (file := landing.tree.get(path)) is None:
        raise landing.refuse("is a skill without a SKILL.md", "add that file, or declare another `kind`")
    name = slug(pin.name)
    document = read_document(file, f"{pin.origin}/{os.path.basename(path)}")
    whole = document.text("description") or pin.description or document.summary() or name
    description = fitted(whole, landing.needs.longest_description)
    member["description"] = " ".join(whole.split())[:200]
    if needs_mending(document, os.path.basename(path), name, description):
        warn = landing.batch.store.events.warn
        if pin.hash is None:
            warn(f"`{pin.name}` is editable, so it is linked as it is, and some hosts may not load it under that name")
        else:
            if description != whole:
                warn(f"the description of `{pin.name}` is longer than a host allows; hosts get a shortened copy")
            address = mend(landing.batch, pin.hash, path, document, name, description)
            member["objects"].append(address)
            member["path"] = join(address, landing.folder)
    member["links"][f"skills/{name}"] = member["path"]


def _tool(landing: Landing) -> None:
    pin, member = landing.pin, landing.member
    _share(landing)
    programs = {name: f"bin/{name}" for name in landing.names("bin") if landing.file(f"bin/{name}")}
    if pin.entrypoint:
        if not landing.file(pin.entrypoint):
            raise landing.refuse(
                f"has no file {pin.entrypoint}, which is its entrypoint", "correct its capability.yaml"
            )
        programs = {pin.name: pin.entrypoint} | programs
    for name in () if programs else landing.names():
        if (file := landing.file(name)) and (file.kind == EXECUTABLE or name.endswith(".sh")):
            programs[re.sub(r"\.(sh|py|js)$", "", name)] = name
    if len(programs) == 1 and not landing.names("bin"):
        programs.setdefault(pin.name, next(iter(programs.values())))
    for name, path in programs.items():
        file, source = landing.file(path), join(member["path"], path)
        assert file
        if file.kind == EXECUTABLE:
            member["links"][f"bin/{name}"] = source
        elif launcher := script_launcher(source, file):
            member["links"][f"bin/{name}"] = landing.derive(LAUNCHER, {"script": path}, lambda: launcher) + "/run"
    if not any(path.startswith("bin/") for path in member["links"]):
        landing.batch.store.events.warn(
            f"the tool `{pin.name}` has no program: no `entrypoint`, bin folder or executable file"
        )


def _prompt(landing: Landing) -> None:
    pin, member = landing.pin, landing.member
    _share(landing)
    texts = [
        name for name in landing.names() if name.lower().endswith((".md", ".toml")) and name.lower() != "readme.md"
    ]
    usual = [name for name in texts if os.path.splitext(name)[0].lower() in (pin.kind, "command", pin.name.lower())]
    path = pin.entrypoint or next(iter(usual or (texts if len(texts) == 1 else ())), None)
    if path is None or (file := landing.file(path)) is None:
        raise landing.refuse(f"has no {path or pin.kind + '.md'}", "name its text as `entrypoint` in capability.yaml")
    name = slug(pin.name)
    prompt = read_prompt(file, f"{pin.origin}/{path}", pin.description)
    member["description"] = prompt.description[:200]
    for dialect in landing.needs.command_dialects:
        suffix, convert = COMMAND_DIALECTS[dialect]
        inputs: dict[str, object] = {"file": path, "name": name, "dialect": dialect, "description": pin.description}
        address = landing.derive(CONVERTER, inputs, lambda: convert(name, prompt))  # noqa: B023
        member["links"][f"commands/{dialect}/{name}{suffix}"] = f"{address}/{name}{suffix}"


def _share(landing: Landing) -> None:
    landing.member["links"][f"share/{landing.pin.name}"] = landing.member["path"]


KINDS: dict[str, Callable[[Landing], None]] = {
    "skill": _skill,
    "tool": _tool,
    "prompt": _prompt,
    "workflow": _prompt,
    "mcp-server": _share,
    "bundle": lambda landing: None,  # It lands as its members, which the lock lists by themselves.
    "template": _share,
    "connector-pack": _share,
    "resource": _share,
}
