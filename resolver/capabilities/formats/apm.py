"""An apm package: the parts in its `.apm/` or, without that, beside its `apm.yml`. It may also be a single file."""

import json
import os
import re
from functools import cached_property
from typing import Any

from capstore.resolver.capabilities.formats.package import Package
from capstore.resolver.capabilities.json_files import as_list, real_file
from capstore.schemas.errors import BadInput
from capstore.schemas.places import SKILL_FILE
from capstore.schemas.source import without_credentials
from capstore.schemas.text import MANIFEST_LIMIT, check_size, decode, split_bom
from capstore.schemas.yaml_text import parse_yaml
from capstore.store.tree import join

PARTS = ".apm"
_FOLDERS = {
    "skills": ("skills",),
    "commands": ("prompts", "commands"),
    "agents": ("agents", "chatmodes"),
    "rules": ("instructions",),
    "hooks": ("hooks",),
}
_SUFFIXES = {"commands": (".prompt.md",), "agents": (".agent.md", ".chatmode.md"), "rules": (".instructions.md",)}
_INPUT = re.compile(r"\$\{input:([\w-]+)(?::[^}]*)?\}")


class ApmPackage(Package):
    FORMAT = "apm"
    MANIFEST = "apm.yml"
    # The last ones say how its author builds and tests it, and are nothing to those who install it.
    KEYS = ("dependencies", "devDependencies", "target", "targets", "type", "includes", "compilation", "marketplace")
    DEFAULT_FILES = {}  # noqa: RUF012

    @cached_property
    def stated(self) -> dict[str, Any]:
        file = self.tree.get(self._where)
        if self.file or not file or not file.is_regular:
            return {}
        check_size(file.size, MANIFEST_LIMIT, self._where)
        data = parse_yaml(split_bom(decode(file.read(), self._where))[1], self._where) or {}
        if not isinstance(data, dict) or not isinstance(data.get("dependencies") or {}, dict):
            raise BadInput(
                f"{self._where} is not a table, or its `dependencies` is not",
                hint="list packages under `dependencies.apm`, and servers under `dependencies.mcp`",
            )
        return data

    def restated(self) -> dict[str, Any]:
        declared = self.stated.get("dependencies") or {}
        self.needs = as_list(declared.get("apm"))
        others = [f"`dependencies.{key}`" for key, items in declared.items() if items and key not in ("apm", "mcp")]
        self.leave_out(f"in {self._where}", others)
        if self._home == PARTS and not self.file:
            unread = set(self.tree.children(join(self.folder, PARTS))).difference(*_FOLDERS.values())
            self.leave_out("what only its own tool can use", [join(self.folder, PARTS, one) for one in sorted(unread)])
        hooks = [path for path in self._paths_in("hooks") if path.lower().endswith(".json")]
        return {
            "skills": self._present(join(self._home, "skills")),
            "hooks": list(map(self._relative, hooks)),
            "mcpServers": self._own_servers(as_list(declared.get("mcp"))),
        }

    @cached_property
    def skills(self) -> dict[str, str]:
        if self.file:
            return {}
        return super().skills

    def translated(self, path: str, text: str) -> str:
        """A prompt's one input is what the user types after the command. Several stay as they are written."""
        if path in self.commands.values() and len(set(_INPUT.findall(text))) == 1:
            text = _INPUT.sub("$ARGUMENTS", text)
        return super().translated(path, text)

    @cached_property
    def _home(self) -> str | None:
        """The folder that holds the folders of its parts. A package that is one skill has none."""
        if self._present(PARTS):
            return PARTS
        if real_file(self.tree, join(self.folder, SKILL_FILE)):
            return None
        return ""

    def _markdown_files(self, key: str) -> dict[str, str]:
        """The files in a part's folders that have its suffix or are directly in them, and those beside its manifest."""
        beside = [join(self.folder, name) for name in sorted(self.tree.children(self.folder))]
        if self.file:
            beside = [join(self.folder, self.file)]
        elif self._home is None:
            beside = []
        files: dict[str, str] = {}
        for path in (*self._paths_in(key), *beside):
            name = os.path.basename(path)
            suffixes = _SUFFIXES[key]
            if self._relative(os.path.dirname(path) or ".") in self._plain_folders(key):
                suffixes = (*suffixes, ".md")
            if suffix := next((suffix for suffix in suffixes if name.lower().endswith(suffix)), None):
                stem = name[: -len(suffix)]
                if stem in files:
                    stem = f"{os.path.basename(os.path.dirname(path))}-{stem}"
                files[stem] = path
        return files

    def _plain_folders(self, key: str) -> list[str]:
        """Where any Markdown file is a part. Many repositories have a `prompts/` for other ends."""
        folders = [join(self._home, folder) for folder in _FOLDERS[key]]
        return [folder for folder in folders if folder not in ("prompts", "instructions")]

    def _paths_in(self, key: str) -> list[str]:
        if self.file or self._home is None:
            return []
        folders = [self._real(join(self.folder, self._home, folder)) for folder in _FOLDERS[key]]
        return [path for folder in folders for path in sorted(self.tree.under(folder))]

    def _own_servers(self, items: list[Any]) -> dict[str, Any]:
        servers, named = {}, []
        for item in items:
            if isinstance(item, dict) and item.get("name") and (item.get("command") or item.get("url")):
                servers[str(item["name"])] = {key: value for key, value in item.items() if value != ["*"]}
            elif isinstance(item, dict):
                named.append(f"`{item.get('name')}`")
            else:
                named.append(f"`{item}`")
        self.leave_out("servers that it names only in a registry, whose server.json `capstore import` takes", named)
        return {"mcpServers": servers}


def spelled(dependency: Any) -> str:
    """An item of `dependencies.apm` on one line."""
    if not isinstance(dependency, str):
        dependency = json.dumps(dependency, default=str, skipkeys=True)
    return without_credentials(dependency)


def part_in_file(name: str) -> tuple[str, str] | None:
    """For a file that is a part by its suffix: the sort of part, and its name."""
    for key, suffixes in _SUFFIXES.items():
        for suffix in suffixes:
            if name.lower().endswith(suffix):
                return key, name[: -len(suffix)]
    return None
