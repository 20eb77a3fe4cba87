"""Running programs and servers from the active generation."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from capstore.profiles import history, launching
from capstore.profiles.project import Project
from capstore.resolver.trust import Trust
from capstore.schemas.errors import BadInput
from capstore.schemas.names import suggest
from capstore.store.leases import lease


def lease_current(project: Project) -> str | None:
    """The active farm's address. It is safe from gc for as long as this process, or what it becomes, lives."""
    while project.roots and (number := history.current_number(project)):
        if lease(project.roots.path(number)):  # Otherwise a switch and a gc came between, so look again.
            return history.active_farm(history.read_generation(project, number))
    return None


def shell_variables(project: Project) -> dict[str, str]:
    """These go through `current`, so a shell follows every switch and rollback."""
    if not history.current_number(project):  # Until then, `current` may be a link that came with the repository.
        raise BadInput(f"nothing is installed in {project.root}", hint="run `capstore sync`")
    return launching.tool_variables(project.store.home, project.current)


def run(project: Project, command: Sequence[str]) -> None:
    farm = lease_current(project)
    if not farm and project.texts().lock is not None:
        project.events.warn("nothing is installed here yet; `capstore sync` installs the lock")
    with _starting(command[0]):
        launching.become(
            list(command), os.environ | launching.tool_variables(project.store.home, farm and project.store.path(farm))
        )


def run_server(project: Project, name: str) -> None:
    farm = lease_current(project)
    members = {member["name"]: member for member in history.members_of(project.store, farm) if "launch" in member}
    if farm is None or name not in members:
        hint = suggest(name, members, or_any=False) or "run `capstore sync` there, which also asks for your approval"
        raise BadInput(f"no server `{name}` is active in {project.root}", hint=hint, code="unknown-capability")
    Trust(project.store, ask=False).require(members[name].get("approvals", {}))
    fields = launching.read_fields(project.store.path(f"{farm}/mcp/{name}"))
    with _starting(fields["word"][0]):
        launching.start(fields, project.store.path(farm), os.getcwd() if project.is_global else project.root)


@contextmanager
def _starting(program: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) and error.errno != 2 else "there is no such program"
        raise BadInput(f"cannot run `{program}`: {cause}", hint="`capstore doctor` checks what is installed") from None
