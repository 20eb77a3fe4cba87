"""What a command starts from."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Final

from capstore.profiles.project.generations import active_farm, current_generation, members_of, parsed_files
from capstore.profiles.project.project import Options, Project
from capstore.profiles.project.receipts import read_receipts
from capstore.profiles.project.roots import restore_roots
from capstore.profiles.project.texts import Texts
from capstore.profiles.transaction import journal
from capstore.profiles.wiring.managed_paths import with_vendored_copies
from capstore.resolver.policy.policy import Policy, load_policy
from capstore.resolver.trust.ledger import Trust
from capstore.schemas.state import Member


class ProjectState:
    """A project as one command found it, with that command's options and the user's approvals.

    The stages of a change read it, and pass what they work out to each other as values.
    """

    def __init__(self, project: Project, options: Options, trust: Trust | None = None) -> None:
        self.project: Final = project
        self.options: Final = options
        self.trust: Final = trust or trust_for(
            project, assume_yes=options.trust, dry_run=options.dry_run, ask=not options.skip_untrusted
        )
        self.active: Final = current_generation(project)
        self.receipts: Final = with_vendored_copies(project, read_receipts(project))
        self.texts: Final = project.texts()
        self._members: dict[str | None, list[Member]] = {}
        self._policies: dict[str | None, Policy] = {}

    @cached_property
    def stored_texts(self) -> Texts:
        """The manifest and lock of the active generation."""
        return self.project.stored_texts(self.active["files"])

    @cached_property
    def stored_data(self) -> dict[str, Any]:
        """The checked data of the active generation's manifest and lock."""
        return parsed_files(self.project.store, self.active)

    def is_in_step(self) -> bool:
        """Whether the manifest and lock on disk are those of the active generation."""
        return self.texts == self.stored_texts

    def members(self, farm: str | None) -> list[Member]:
        if farm not in self._members:
            self._members[farm] = members_of(self.project.store, farm)
        return self._members[farm]

    def active_members(self) -> list[Member]:
        return self.members(active_farm(self.active))

    def installed_farms(self) -> dict[str, str]:
        """The active generation's farms that the store has, by profile."""
        return {name: farm for name, farm in self.active["farms"].items() if farm and self.project.store.has(farm)}

    def policy(self, texts: Texts) -> Policy:
        """The policy under a manifest, which may be one that this command has edited."""
        if texts.manifest not in self._policies:
            self._policies[texts.manifest] = load_policy(self.project.root, texts.manifests())
        return self._policies[texts.manifest]


@contextmanager
def changing(project: Project, options: Options, trust: Trust | None = None) -> Iterator[ProjectState]:
    """Be the only command that changes the project, once any interrupted one has been recovered."""
    with project.taking_turns():
        if not options.dry_run:
            restore_roots(project)
        if journal.recover(project, dry_run=options.dry_run) != "Clean" and options.dry_run:
            project.events.warn("an interrupted command has to be recovered first, and that may change this plan")
        yield ProjectState(project, options, trust)


@contextmanager
def looking(project: Project, options: Options) -> Iterator[ProjectState]:
    """The state for a command that leaves the project as it is, but may fetch, and may ask for approvals."""
    state = ProjectState(project, options)
    with project.store.using():
        yield state
    state.trust.save()


def read_only_state(project: Project) -> ProjectState:
    """The state for a command that fetches nothing, asks nothing and saves nothing."""
    options = Options(dry_run=True, offline=True, health=False)
    return ProjectState(project, options, trust_for(project, dry_run=True))


def trust_for(project: Project, *, assume_yes: bool = False, dry_run: bool = False, ask: bool = False) -> Trust:
    """The user's approvals, as they count for one project."""
    return Trust(
        project.store,
        assume_yes=assume_yes,
        dry_run=dry_run,
        ask=ask,
        root=project.root,
        moved_from=project.moved_from(),
    )
