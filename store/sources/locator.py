"""Where a project's local sources are on this machine."""

import os

from capstore.schemas.places import is_within
from capstore.schemas.records import to_data
from capstore.schemas.source import Source
from capstore.store.listing import fingerprint
from capstore.store.worktree import in_main_checkout, work_tree


class Locator:
    """Resolves the paths of a manifest or lock. It opens nothing."""

    def __init__(self, base: str, top: str | None = None) -> None:
        self.top = top or base
        """The folder of the outermost project that it inherits from. All below that counts as inside."""
        self.base = base
        """The project's folder, which relative paths start from."""
        self._moves: dict[str, str] = {}

    def expect_move(self, future: str, present: str) -> None:
        """Read a folder that this command will create by a move from where it still is."""
        self._moves[future] = present

    def will_be_moved_to(self, path: str) -> bool:
        return path in self._moves

    def local(self, path: str) -> str:
        lasting = self._lasting(path)
        return self._moves.get(lasting, lasting)

    def _lasting(self, path: str) -> str:
        """Where it is once this command has made its moves."""
        return os.path.realpath(os.path.join(self.base, os.path.expanduser(path)))

    def is_inside(self, path: str) -> bool:
        local = self.local(path)
        return is_within(local, self.top) or local in self._moves.values()

    def is_live(self, source: Source) -> bool:
        """Whether the lock holds only its path, so that each generation has to look at it anew."""
        return source.is_folder and (source.editable or self.is_inside(source.location))

    def identity(self, source: Source) -> str:
        """A source as approvals name it: without its version, and meaning the same in every project."""
        if source.is_folder:
            return in_main_checkout(self._lasting(source.location), self.base).strip()
        if source.archive and "://" not in source.archive:
            return f"{in_main_checkout(self.local(source.location), self.base)} {source.path or ''}".strip()
        return source.origin

    def surroundings(self, source: Source) -> str:
        """The folder whose files a local capability may refer to."""
        path = self.local(source.location)
        if source.root:
            top = os.path.realpath(os.path.join(path, source.root))
            if is_within(path, top):
                return top
        for project in (self.base, self.top):
            if is_within(path, project):
                return project
        repository = work_tree(path)
        if repository and repository != os.path.realpath(os.path.expanduser("~")):
            return repository
        return path

    def index_name(self, catalog: Source) -> str:
        """The name of a catalog's index. It lies among the mirrors, and gc treats it like one."""
        if catalog.is_folder:
            return "index-" + fingerprint(self.local(catalog.location))[:32]
        return "index-" + fingerprint(to_data(catalog))[:32]
