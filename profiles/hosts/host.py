"""What has to be known about a coding host."""

from typing import NamedTuple


class Scope(NamedTuple):
    """Where a host looks, in a project or for a user.

    A project's paths are relative. A user's start with `~`, or with `${VARIABLE:-default}` for a host's override.
    """

    skills: tuple[str, ...]
    """Best first."""
    commands: str | None = None
    agents: str | None = None
    servers: str | None = None

    def config_files(self) -> list[str]:
        return [self.servers] if self.servers else []


class Host(NamedTuple):
    name: str
    program: str
    project: Scope
    user: Scope
    signs: tuple[str, ...]
    """Files that show that a project, or a user, works with it."""
    aliases: tuple[str, ...] = ()
    follows_links: bool = True
    longest_description: int | None = None
    """It drops a skill whose description is longer."""
    command_dialect: str = "skill"
