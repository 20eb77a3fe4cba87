"""Which hosts a machine has and a project uses. What capstore itself has made for a host is no sign of it."""

import os
from collections.abc import Collection

from capstore.profiles.configs.formats import FILE
from capstore.profiles.hosts.host import Host, expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.project import Project
from capstore.profiles.project.receipts import read_receipts
from capstore.schemas.errors import CapstoreError
from capstore.schemas.places import is_farm_link
from capstore.store import disk
from capstore.store.facts import find_program
from capstore.store.roots import all_roots


class Detector:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._ours: set[str] | None = None

    def hosts(self) -> list[str]:
        """A host that takes a project's servers only in its user's file is not set up unless the project uses it."""
        found = []
        for host in HOSTS.values():
            may_go_by_machine = self._project.is_global or host.project.servers
            if (may_go_by_machine and self.is_on_machine(host)) or self._is_in_project(host):
                found.append(host.name)
        return found

    def is_on_machine(self, host: Host) -> bool:
        if host.program_is_a_sign and find_program(host.program):
            return True
        return any(self._is_foreign(expand_place(sign)) for sign in host.signs if sign[0] in "~$")

    def _is_in_project(self, host: Host) -> bool:
        return any(self._is_foreign(self._project.path(sign)) for sign in host.signs if sign[0] not in "~$")

    def _is_foreign(self, path: str) -> bool:
        """Whether something is there that capstore did not make."""
        if not os.path.lexists(path):
            return False
        if is_farm_link(disk.link_target(path)) or os.path.realpath(path) in self._made():
            return False
        if os.path.islink(path) or not os.path.isdir(path) or not (names := disk.names_in(path)):
            return True
        return any(self._is_foreign(f"{path}/{name}") for name in names)

    def _made(self) -> Collection[str]:
        """The copies and config files that any checkout of this store has created."""
        if self._ours is None:
            self._ours = set()
            store = self._project.store
            for roots in all_roots(store):
                try:
                    checkout = Project(roots.owner()["path"], store)
                    receipts = read_receipts(checkout)
                except (CapstoreError, OSError):
                    continue
                created = [place for place, config in receipts["configs"].items() if FILE in config["made"]]
                self._ours.update(os.path.realpath(checkout.path(place)) for place in (*created, *receipts["copies"]))
        return self._ours
