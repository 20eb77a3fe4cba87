"""Skills whose move would change what their repository shares or publishes. `import` leaves those where they are."""

import os
from contextlib import suppress
from functools import cached_property

from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.managed_paths import ADOPTED
from capstore.resolver.capabilities.native_plugin import plugin_manifest
from capstore.resolver.capabilities.plugin_finder import plugin_around
from capstore.resolver.capabilities.references import plugin_root
from capstore.schemas.errors import BadInput
from capstore.schemas.settings import Limits
from capstore.store.origins import holding_tracked, is_ignored, matching_ignore_rules
from capstore.store.trees.folder import FolderTree


class RepositorySkills:
    """Each method takes a skill's real place in the project."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._tree = FolderTree(project.root, Limits(), is_object=True)

    def why_it_is_published(self, place: str) -> str | None:
        with suppress(BadInput):
            if plugin := plugin_around(self._tree, place):
                return f"it is part of this repository's own plugin {plugin.name}".rstrip()
        return None

    def why_it_cannot_move(self, place: str, home: str) -> str | None:
        project = self._project
        if (folder := os.path.dirname(place)) not in self._hosts_folders:
            return f"a host's folder only links to {folder}, where other things may expect it"
        if matching_ignore_rules(project.root, [f"{home}/"]):
            if holding_tracked(project.root, [place]):
                return f"git would no longer have it, since it ignores {ADOPTED}/; change that rule, and import again"
            return None  # It is not shared now either, and all of it is taken.
        if is_ignored(project.path(place)):
            return f"git ignores it, so it is yours alone, and in {ADOPTED}/ it would be committed"
        with suppress(BadInput):
            files = sorted(FolderTree(project.path(place), Limits()).under(""))
            if lost := matching_ignore_rules(project.root, [f"{home}/{name}" for name in files]):
                return f"git would ignore {lost[0]}, and hosts would then lose that"
        return None

    def prefix_of(self, place: str) -> str | None:
        """The name of the plugin whose manifest lies above it. Some hosts put that before the skill's."""
        with suppress(BadInput):
            if (folder := plugin_root(self._tree, place)) is not None:
                return str(plugin_manifest(self._tree, folder).get("name") or "") or None
        return None

    @cached_property
    def _hosts_folders(self) -> set[str]:
        """Their places, even if a folder above them is a link."""
        paths = [os.path.split(path) for host in HOSTS.values() for path in host.project.skills]
        return {f"{self._project.place(above or '.')}/{name}" for above, name in paths}
