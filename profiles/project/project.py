"""A project: its folder, its two files, and its state folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple

from capstore.profiles.project.locate import enclosing_project, global_root, token_at
from capstore.profiles.project.texts import Texts, parents_of, read_stored_texts, read_texts
from capstore.schemas.errors import BadInput, CapstoreError, Conflict, Denied, check_version
from capstore.schemas.places import LOCK, MANIFEST, STATE_FOLDER, is_within, store_home
from capstore.schemas.state import VERSION
from capstore.schemas.text import read_text
from capstore.store import disk
from capstore.store.objects import Store
from capstore.store.roots import Roots, find_roots, register
from capstore.store.worktree import work_tree


class Options(NamedTuple):
    """How one command is to behave."""

    command: str = ""
    dry_run: bool = False
    offline: bool = False
    backup: bool = False
    """Move the user's files out of the way, where otherwise they would be an error."""
    trust: bool = False
    health: bool = True
    caches: tuple[str, ...] = ()
    cache_keys: tuple[str, ...] = ()
    skip_untrusted: bool = False
    unattended: bool = False
    """Nobody has asked for this command, so it changes no file that git tracks."""
    personal: bool = False
    """Work on the personal layer."""


class Project:
    def __init__(self, root: str, store: Store) -> None:
        self.root = os.path.realpath(root)
        self.store = store
        self.events = store.events
        self.is_global = self.root == global_root(store.home)
        self.state = f"{self.root}/{STATE_FOLDER}"
        self.current = f"{self.state}/current"
        self._refuse_shipped_store()
        self.roots = self._registration()
        """None unless this user's store has registered the state folder. Until then, nothing in it is believed."""

    def path(self, place: str) -> str:
        return os.path.normpath(os.path.join(self.root, place))

    def place(self, path: str) -> str:
        """How receipts name a path, once its links are resolved."""
        real = os.path.realpath(os.path.join(self.root, path))
        return real.removeprefix(self.root + "/")

    def texts(self) -> Texts:
        return read_texts(self.root)

    @cached_property
    def top(self) -> str:
        """The outermost project that this one inherits from, or its own folder."""
        return [self.root, *parents_of(self.root, read_text(self.path(MANIFEST)))][-1]

    def moved_from(self) -> str | None:
        """Where this checkout was moved or copied from, until a command registers it here."""
        if self.roots is None or self.roots.is_for(self.root):
            return None
        with suppress(CapstoreError, OSError):
            return self.roots.owner()["path"]
        return None

    def workspace(self) -> str:
        """The folder that servers start in."""
        if self.is_global:
            return os.getcwd()
        return self.root

    def stored_texts(self, files: str | None) -> Texts:
        if files is None:
            return Texts()
        return read_stored_texts(self.store.path(files))

    def read_state(self, name: str) -> Any:
        """A record from the state folder; None if there is none of ours. Raises ValueError if it is unreadable."""
        if self.roots is None:
            return None
        try:
            record = disk.read_json(f"{self.state}/{name}")
        except FileNotFoundError:
            return None
        if not isinstance(record, dict):
            raise ValueError("not a record")
        check_version(record.pop("version", None), VERSION, f"{self.state}/{name}")
        # A `git pull` can put files into an ignored folder, but it cannot know the token.
        if record.pop("token", None) != self.roots.token:
            return None
        return record

    def write_state(self, name: str, record: object) -> None:
        assert self.roots and isinstance(record, dict)
        stamped = {"version": VERSION, "token": self.roots.token, **record}
        disk.write_json(f"{self.state}/{name}", stamped, tag="state", mode=0o600)

    @contextmanager
    def taking_turns(self) -> Iterator[None]:
        """Be the only command that changes this project, and keep gc away."""
        if self.is_global:
            os.makedirs(self.root, exist_ok=True)
        waiting = f"waiting for another capstore command in {self.root}"
        with disk.locked(self.root, on_wait=lambda: self.events.note(waiting)), self.store.using():
            self.roots = self._registration()  # The command before us may have been the first.
            yield

    def claim(self) -> Roots:
        """Make the state folder ours, and register it at this path."""
        for folder in (self.state, f"{self.state}/generations", f"{self.state}/backups"):
            if os.path.islink(folder) or os.path.isfile(folder):
                raise Conflict(f"{folder} is in the way: it must be a real folder", hint="remove it", code="in-the-way")
        if os.path.isdir(self.current) and not os.path.islink(self.current):
            raise Conflict(f"{self.current} is in the way: it must be a link", hint="remove it", code="in-the-way")
        os.makedirs(f"{self.state}/generations", exist_ok=True)
        if not os.path.exists(f"{self.state}/.gitignore"):
            disk.write(f"{self.state}/.gitignore", b"*\n", tag="state")
        known = self.roots
        token = known.token if known else disk.random_name()
        self.roots = register(self.store, token, self.root)
        if known is None:
            disk.write(f"{self.state}/id", self.roots.token.encode(), tag="state", mode=0o600)
        return self.roots

    def _refuse_shipped_store(self) -> None:
        """Refuse a store that came with the project, since it would bring its own approvals.

        A store that the user keeps inside the project is fine.
        """
        named = store_home()
        if self.is_global or not (is_within(self.store.home, self.root) or is_within(named, self.root)):
            return
        from capstore.store.origins import is_tracked, links_on_the_way  # noqa: PLC0415 - few stores lie there

        parts = [f"{self.store.home}/{name}" for name in ("trust", "roots", "objects", "builds", "mirrors", "probes")]
        links = [link for link in links_on_the_way(named) if is_within(link, self.root)]
        if any(map(is_tracked, links)) or (is_tracked(self.store.home) and any(map(is_tracked, parts))):
            raise Denied(
                f"the store at {named} came with the repository, so nothing in it can be believed",
                hint="take it out of git and delete it, or set CAPSTORE_HOME to another folder",
                code="shipped-store",
            )

    def _registration(self) -> Roots | None:
        if token := token_at(self.root):
            return find_roots(self.store, token, self.root)
        return None


def find_project(store: Store, start: str = ".", *, user: bool = False, create: bool = False) -> Project:
    """The project around a folder. With `create`, a new one goes at the top of the work tree, where hosts look."""
    if user:
        return Project(global_root(store.home), store)
    start = os.path.realpath(start)
    if start != store.objects and is_within(start, store.objects):
        from capstore.profiles.project.linked_folders import project_behind  # noqa: PLC0415 - few commands start there

        return Project(project_behind(store, start), store)
    if folder := enclosing_project(start):
        if folder != start and (top := work_tree(start)) and not is_within(folder, top):
            store.events.note(
                f"using the project in {folder}, which lies above this git work tree;"
                f" `capstore init` in {top} gives that repository its own"
            )
        return Project(folder, store)
    if not create:
        raise no_project(start)
    top, home = work_tree(start), os.path.realpath(os.path.expanduser("~"))
    if top and top != home:
        return Project(top, store)
    return Project(start, store)


def no_project(folder: str) -> BadInput:
    if os.path.exists(f"{folder}/{LOCK}"):
        return BadInput(
            f"{folder} has a {LOCK}, but its {MANIFEST} is gone",
            hint="restore it from git, or delete the lock to start anew",
        )
    return BadInput(
        f"there is no {MANIFEST} in {folder} or above it",
        hint="start with `capstore add SOURCE`, `capstore import` or `capstore init`, or pass --global",
        code="no-project",
    )
