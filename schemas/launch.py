"""How a server or program is started and checked. A capability declares this, and a manifest may override it."""

from dataclasses import dataclass, field
from typing import Literal

from capstore.schemas.records import Record


@dataclass(frozen=True, kw_only=True)
class Launch(Record):
    command: str | None = None
    """The program that is the server: one of the capability's own, or else one on PATH."""
    args: tuple[str, ...] | None = None
    env: tuple[str, ...] = ()
    """Names of the variables that it needs, such as secrets. Their values are never stored."""
    optional_env: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    """Variables with fixed values, none of them secret. `${NAME}` refers to one of the user's."""
    url: str | None = None
    """For a remote server."""
    transport: Literal["http", "sse"] = "http"
    headers: dict[str, str] = field(default_factory=dict)
    """For a remote server. `${NAME}` refers to a variable of the user's."""
    health: tuple[str, ...] = ()
    """A command that must succeed before the capability is activated."""
    health_timeout: int | None = field(default=None, metadata={"gt": 0})
    """Seconds that the command, or a server's handshake, may take."""
