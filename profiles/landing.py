"""One capability on its way into a farm."""

from collections.abc import Callable
from typing import NamedTuple

from capstore.profiles.deriving import derive
from capstore.schemas.errors import BadInput
from capstore.schemas.lock import Pin
from capstore.schemas.state import Member
from capstore.store.batch import Batch
from capstore.store.sources.folder import FolderTree
from capstore.store.tree import File, Files, ListedTree, Tree, follow, join


class Needs(NamedTuple):
    """What the project's hosts ask of a farm."""

    longest_description: int | None
    command_dialects: tuple[str, ...]


class Landing:
    """The function for its kind fills in the member."""

    def __init__(self, batch: Batch, pin: Pin, member: Member, needs: Needs) -> None:
        self.batch = batch
        self.pin = pin
        self.member = member
        self.needs = needs
        top = pin.hash or member["path"]
        self.tree: Tree = FolderTree(batch.path(top), batch.limits, is_object=True) if top else ListedTree({})
        self.folder = pin.subdir or ""

    def file(self, path: str) -> File | None:
        """A regular file of the capability, through any links."""
        target = None if path.startswith("/") else follow(self.tree.get, join(self.folder, path))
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
