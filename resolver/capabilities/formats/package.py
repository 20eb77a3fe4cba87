"""What the formats share. Each restates its own manifest in Claude's words, so that one mechanism installs them all."""

import os
from collections.abc import Collection
from functools import cached_property
from typing import Any, ClassVar

from capstore.resolver.capabilities.formats.handlers import Translator
from capstore.resolver.capabilities.json_files import read_json_object
from capstore.resolver.capabilities.native_plugin import NativePlugin
from capstore.resolver.capabilities.plugin_servers import PLUGIN_ROOT, with_each_text
from capstore.schemas.hook import Handler
from capstore.schemas.kinds import Format
from capstore.schemas.places import DATA, SKILL_FILE
from capstore.store.tree import Tree, join

_ABOUT = {
    "$schema", "name", "displayName", "version", "description", "author", "publisher", "homepage", "repository",
    "license", "logo", "keywords", "category", "tags",
}  # fmt: skip
"""The keys of a manifest that only describe the package."""


class Package(NativePlugin):
    """No host loads it whole. `faults` also names what it declares and capstore has no place for."""

    FORMAT: ClassVar[Format]
    KEYS: ClassVar[Collection[str]] = ()
    """The keys of its manifest that are read."""
    OTHER_PLACES: ClassVar[Collection[str]] = ()
    """The files and folders that only its own tool can use."""
    PLACEHOLDERS: ClassVar[dict[str, str]] = {"${PLUGIN_ROOT}": PLUGIN_ROOT, "${PLUGIN_DATA}": "${CLAUDE_PLUGIN_DATA}"}
    """Claude's words for those with which its files name a folder."""
    VARIABLES: ClassVar[dict[str, str]] = {"PLUGIN_ROOT": PLUGIN_ROOT, "PLUGIN_DATA": DATA}
    TEXTS = (".md", ".mdc", ".toml")

    def __init__(self, tree: Tree, folder: str, file: str | None = None) -> None:
        """With `file`, the package is only that file of the folder."""
        self.file = file
        super().__init__(tree, folder, None)
        unread = [f"`{key}`" for key, value in self.stated.items() if value and key not in (*_ABOUT, *self.KEYS)]
        self.leave_out(f"in {self._where}", unread)
        present = [place for place in self.OTHER_PLACES if tree.under(join(folder, place))]
        self.leave_out("what only its own tool can use", [join(folder, place) for place in present])
        if not file and self._skill_at(folder) not in (None, *self.skills.values()):
            self.leave_out("the skill at its top, which `--all` adds beside it", [join(folder, SKILL_FILE)])

    @cached_property
    def stated(self) -> dict[str, Any]:
        """Its manifest, as its author wrote it."""
        return read_json_object(self.tree, self._where)

    def restated(self) -> dict[str, Any]:
        """The keys that Claude's manifest would have for its parts."""
        return {key: self.stated[key] for key in self.KEYS if key in self.stated}

    def leave_out(self, what: str, names: Collection[str]) -> None:
        if names:
            self.faults.append(f"{what}: {', '.join(names)}")

    def ask_for(self, variables: list[str]) -> None:
        """Pass on the variables that hold its settings."""
        self.user_variables = [name for name in variables if name.isidentifier() and name.isascii()]
        self.leave_out("the questions for its settings; set these where you start the host", variables)

    @cached_property
    def handlers(self) -> tuple[Handler, ...]:
        handlers: list[Handler] = []
        for table, where in self._tables("hooks"):
            hooks = Translator(self.tree, self.folder, self.FORMAT, where).read(self._with_placeholders(table))
            handlers += [handler for handler in hooks.handlers if handler not in handlers]
            self.faults += hooks.faults
        return tuple(handlers)

    @cached_property
    def servers(self) -> dict[str, tuple[dict[str, Any], str]]:
        return {name: (self._with_placeholders(entry), where) for name, (entry, where) in super().servers.items()}

    def programs(self) -> list[str]:
        """None, since only Claude puts a plugin's `bin/` on the PATH."""
        return []

    def for_claude_alone(self) -> list[str]:
        return []

    def translated(self, path: str, text: str) -> str:
        return self._replaced(text)

    def _read_manifest(self) -> dict[str, Any]:
        about = {key: self.stated[key] for key in ("name", "version", "description") if self.stated.get(key)}
        return about | self.restated()

    def _with_placeholders(self, data: Any) -> Any:
        return with_each_text(data, self._replaced)

    def _replaced(self, text: str) -> str:
        for own, claudes in self.PLACEHOLDERS.items():
            text = text.replace(own, claudes)
        return text

    def _present(self, *places: str) -> list[str]:
        """Those of these files and folders that it has."""
        return [place for place in places if self.tree.under(self._real(join(self.folder, place)))]

    def _relative(self, path: str) -> str:
        return os.path.relpath(path, self.folder or ".")
