"""What the readers have found, gathered into one change."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from capstore.profiles.change.files import ProjectFiles
from capstore.profiles.change.intent import TakenEntry, Takeover
from capstore.profiles.change.state import ProjectState
from capstore.profiles.imports.dialect import USUAL, CannotKeep, EntryDialect
from capstore.profiles.imports.server_entry import is_ours, server_request
from capstore.profiles.project.manifest_file import KeyPath
from capstore.profiles.project.project import Project
from capstore.resolver.locking.locker import Resolved
from capstore.resolver.pins.pinner import Pinner
from capstore.schemas.errors import BadInput, CapstoreError, FetchFailed
from capstore.schemas.manifest import Request
from capstore.schemas.names import is_name, slug

_MOST_DETAILS = 4


@dataclass
class Attempts:
    """What earlier attempts at this import have found out."""

    broken: dict[str, CapstoreError] = field(default_factory=dict)
    """The entries that could not be fetched, built or started."""
    speak_sse: set[str] = field(default_factory=set)
    resolved: Resolved = field(default_factory=dict)


@dataclass
class Imported:
    state: ProjectState
    pinner: Pinner
    files: ProjectFiles
    earlier: Attempts
    requests: dict[str, Request] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    """The file that each request came from."""
    wanted_by: dict[str, list[str]] = field(default_factory=dict)
    """All the files that agree on it."""
    commits: dict[str, str] = field(default_factory=dict)
    hosts: list[str] = field(default_factory=list)
    extends: list[str] = field(default_factory=list)
    edits: dict[KeyPath, Any] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict)
    untouched: set[str] = field(default_factory=set)
    """Names that are not imported from anywhere, since our entry would replace one that means something else."""
    reasons_given: set[tuple[str, str]] = field(default_factory=set)
    replaced: list[tuple[str, TakenEntry]] = field(default_factory=list)
    """The entries that ours do not overwrite, and that have to go. Each comes with its capability's name."""
    errors: list[CapstoreError] = field(default_factory=list)
    """Why files or entries could not be read."""
    warnings: dict[str, list[str]] = field(default_factory=dict)
    """For each name: what to say if it is imported."""

    named: set[str] = field(default_factory=set)
    """The files that the user has named."""
    shipped: set[str] = field(default_factory=set)
    """The files that came with the repository, and that the user has not named."""
    server_configs: list[str] = field(default_factory=list)
    """The hosts' configs that have servers."""
    plugin_prefixes: dict[str, str] = field(default_factory=dict)
    """For each name that the host puts before a plugin's parts: the first plugin that has it."""
    versions_chosen_by: dict[str, str] = field(default_factory=dict)
    """For each plugin that its marketplace fixes at a commit or tag: the command that makes that a catalog."""
    with_scripts: list[str] = field(default_factory=list)
    """The skills whose scripts showed no sign of needing their present folder."""
    relocations: dict[str, str | None] = field(default_factory=dict)
    """The user's folders that are taken over, each with its new place, or None for the backup."""
    replaces_files: bool = False
    """Whether any file that is in the way may go to the backup, as the copies that another tool has generated do."""

    def want(self, name: str, request: Request, where: str) -> None:
        name = usable_name(name)
        if error := self.earlier.broken.get(name):
            self.errors.append(error)
            self.leave(name, where, _as_reason(error, where))
            return
        first = self.requests.setdefault(name, request)
        self.origins.setdefault(name, where)
        self.wanted_by.setdefault(name, []).append(where)
        if _can_be_merged(first, request):
            if one_sided := sorted(first.variables.keys() ^ request.variables.keys()):
                self.warnings.setdefault(name, []).append(
                    f"every host's `{name}` now gets {', '.join(one_sided)}, which only one of"
                    f" {self.origins[name]} and {where} has set"
                )
            self.requests[name] = replace(
                first,
                env=tuple(sorted({*first.env, *request.env})),
                optional_env=tuple(sorted({*first.optional_env, *request.optional_env})),
                variables=first.variables | request.variables,
            )
        else:
            self.wanted_by[name].pop()
            self.untouched.add(name)
            self.left_out(where, f"`{name}`, because {self.origins[name]} has another of that name; rename one")

    def want_server(self, name: str, entry: Any, where: str, dialect: EntryDialect | None = None) -> None:
        name = usable_name(name)
        if is_ours(entry):
            return
        with self.entry(name, where):
            if isinstance(entry, dict) and (entry.get("disabled") is True or entry.get("enabled") is False):
                raise CannotKeep("it is disabled")
            dialect = dialect or EntryDialect(USUAL, "its own tool")
            request, warnings = server_request(name, entry, where, dialect, self.project.root, self.secrets)
            if name in self.earlier.speak_sse and request.remote:
                request = replace(request, remote=replace(request.remote, transport="sse"))
            self.warnings.setdefault(name, []).extend(warnings)
            self.want(name, request, where)

    @contextmanager
    def entry(self, name: str, where: str) -> Iterator[None]:
        """Read one entry. If it cannot be imported it stays as it is, and the others go on."""
        try:
            yield
        except CannotKeep as reason:
            self.leave(name, where, str(reason))
        except (BadInput, FetchFailed) as error:
            self.errors.append(error)
            self.leave(name, where, _as_reason(error, where))

    def leave(self, name: str, where: str, reason: str) -> None:
        self.untouched.add(name)
        if (name, reason) not in self.reasons_given:  # Each host's folder may have a copy of it.
            self.left_out(where, f"`{name}`, which stays as it is: {reason}")
        self.reasons_given.add((name, reason))

    def left_out(self, where: str, what: str) -> None:
        self.project.events.warn(f"{where}: left out {what}")

    @property
    def project(self) -> Project:
        return self.state.project

    @property
    def is_vendored(self) -> bool:
        return self.files.manifest.link_mode == "vendor"

    def name_those_that_stay(self) -> None:
        for name in sorted(self.untouched & self.wanted_by.keys()):
            for where in self.wanted_by[name]:
                self.left_out(where, f"`{name}`, which stays as it is, like the other of that name")

    def takeover(self) -> Takeover:
        names = self.requests.keys() - self.untouched
        entries = [entry for name, entry in self.replaced if usable_name(name) in names]
        return Takeover(names, self.relocations, entries, keeps_other_files=not self.replaces_files)


def usable_name(name: str) -> str:
    if is_name(name):
        return name
    return slug(name)


def _can_be_merged(first: Request, second: Request) -> bool:
    """Whether two requests differ only in their variables, and agree on the values that both set."""
    if replace(first, env=second.env, optional_env=second.optional_env, variables=second.variables) != second:
        return False
    values = _values(first)
    return all(values.get(key, value) == value for key, value in _values(second).items())


def _values(request: Request) -> dict[str, str]:
    return {name: f"${{{name}}}" for name in (*request.env, *request.optional_env)} | request.variables


def _as_reason(error: CapstoreError, where: str) -> str:
    return "\n  ".join([error.message.removeprefix(f"{where}: "), *error.details[-_MOST_DETAILS:]])
