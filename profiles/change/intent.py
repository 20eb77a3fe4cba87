"""What a command means to do, beyond what the manifest and lock will say."""

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from capstore.schemas.lock import Pin
    from capstore.schemas.manifest import Request


class Addition(NamedTuple):
    """The entries that `add` or `import` puts into a profile."""

    profile: str
    requests: "Mapping[str, Request]"
    vouched: "Mapping[str, Request]"
    """Those that the user has approved by typing them, with the settings that this covers."""
    inherited: Sequence[str]
    """The catalog profiles that were typed."""
    accepted: "Mapping[str, list[Pin]]"
    """The pins of the last lock that the user had already accepted, by name."""


class TakenEntry(NamedTuple):
    """An entry of the user's in a config file, for which an import makes one elsewhere or under another name."""

    place: str
    key: list[str]
    host: str | None = None
    """It goes if the project is set up for this host, or if its file gets entries of ours."""


class Takeover(NamedTuple):
    """What an import takes over from the user."""

    names: Collection[str] = ()
    folders: Mapping[str, str | None] = MappingProxyType({})
    """Each with its new place, or None for the backup."""
    entries: Sequence[TakenEntry] = ()
    keeps_other_files: bool = False
    """Whether a file that is in the way, and none of the `folders`, is a clash."""


class Intent(NamedTuple):
    kind: Literal["add", "import", "remove", "edit", "sync", "switch", "rollback", "repair"]
    """The kind of change. A `sync` follows the user's files. An `edit` is any other change that we make to them."""
    profile: str | None = None
    """The one to activate, and the only one to fetch. None keeps the active one, and fetches all."""
    addition: Addition | None = None
    takeover: Takeover = Takeover()
    frozen: bool = False
    """Whether the vendored files have to be what the lock says already."""

    @property
    def requested(self) -> Collection[str]:
        """The names that are being added."""
        if self.addition is None:
            return ()
        return self.addition.requests.keys()
