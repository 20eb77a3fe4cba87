"""A plugin as Claude reads it: its manifest, what a marketplace adds to that, and its folders' conventions."""

import json
import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

from capstore.resolver.capabilities.hooks import miscased_events, read_hooks
from capstore.resolver.capabilities.json_files import as_list, read_json_object, real_file
from capstore.resolver.capabilities.mcp_config import servers_of
from capstore.schemas.errors import BadInput
from capstore.schemas.hook import Handler
from capstore.schemas.lock import REGENERATE
from capstore.schemas.places import LOCK, PLUGIN_MANIFEST, SKILL_FILE, is_within
from capstore.store.tree import LINK, Tree, follow, join, prefix_of

MANIFESTS = (PLUGIN_MANIFEST, ".codex-plugin/plugin.json", ".cursor-plugin/plugin.json")
COMPONENTS = (
    "skills", "commands", "agents", "hooks", "mcpServers", "lspServers", "outputStyles", "workflows", "monitors",
    "userConfig", "channels", "experimental",
)  # fmt: skip
"""The keys of a manifest that a marketplace's entry may have too."""
ONLY_LISTED_SKILLS = "onlyListedSkills"
"""In a listing: the plugin is all of its marketplace, and so has only those of the skills that the listing names."""
LISTED_NAME = "name"
"""In a listing: the plugin has no manifest of Claude's. This is its name, and other tools' manifests do not count."""
_USUAL_FOLDERS = {"commands": "commands", "agents": "agents", "outputStyles": "output-styles"}
_FOR_CLAUDE_ALONE = {
    "language servers": ("lspServers", ".lsp.json"),
    "workflows": ("workflows", "workflows"),
    "output styles": ("outputStyles", "output-styles"),
    "monitors": ("monitors", "monitors"),
    "channels": ("channels", ""),
    "settings": ("settings", "settings.json"),
}
"""What no other host has, each with its key in a manifest and its usual place."""


class NativePlugin:
    """What cannot be read is left out, and adds a sentence to `faults`."""

    MANIFEST: ClassVar[str] = MANIFESTS[0]
    DEFAULT_FILES: ClassVar[dict[str, str]] = {
        "hooks": "hooks/hooks.json",
        "mcpServers": ".mcp.json",
        "lspServers": ".lsp.json",
    }
    SUFFIXES: ClassVar[dict[str, tuple[str, ...]]] = {"commands": (".md",), "agents": (".md",)}
    """The files in each folder that are parts."""
    TEXTS: ClassVar[tuple[str, ...]] = (".md",)
    """The files that may refer to its parts and its folder."""
    VARIABLES: ClassVar[dict[str, str]] = {}
    """What its hooks and servers expect in their environment, besides Claude's variables."""

    def __init__(self, tree: Tree, folder: str, listing: str | None) -> None:
        self.tree = tree
        self.folder = folder
        self.faults: list[str] = []
        self._skill_faults: set[str] = set()
        """Those of the faults that are no sign of anything but skills."""
        self.needs: list[Any] = []
        """The packages that it depends on by their sources, as its manifest spells them."""
        self.user_variables: list[str] = []
        """The variables whose values its own tool would ask the user for."""
        self._where = join(folder, self.MANIFEST)
        self._listed = read_listed_keys(listing)
        self._has_only_listed_skills = self._listed.pop(ONLY_LISTED_SKILLS, False) and self._listing_finds_a_skill()
        listed_name = self._listed.pop(LISTED_NAME, None)
        self.manifest = {"name": listed_name} if listed_name else self._read_manifest()
        self.name = str(self.manifest.get("name") or "")
        """What Claude is to call it. Its texts refer to its parts by the manifest's name."""
        if self._has_only_listed_skills:
            self.manifest.pop("skills", None)
        for key, value in self._listed.items():
            self.manifest[key] = self._with_listed(key, value)

    @cached_property
    def skills(self) -> dict[str, str]:
        """The folder of each skill, by Claude's name for it. The name of a skill that is the whole plugin is empty."""
        places = self._stated_paths("skills")
        if not self._has_only_listed_skills:
            places.insert(0, join(self.folder, "skills"))
        folders = [folder for place in places for folder in self._possible_skills(place)]
        if not folders:
            folders = [self.folder]
        skills: dict[str, str] = {}
        for folder in folders:
            real = self._skill_at(folder)
            if real is not None and real not in skills.values():
                skills.setdefault(os.path.basename(folder[len(self.folder) :]), real)
        return skills

    @cached_property
    def commands(self) -> dict[str, str]:
        """The file of each command, by Claude's name for it."""
        stated = self.manifest.get("commands")
        if not isinstance(stated, dict):
            return self._markdown_files("commands")
        files = {}
        for name, entry in stated.items():
            if isinstance(entry, dict) and "source" in entry and (path := self._path("commands", entry["source"])):
                files[name] = path
        return files

    @cached_property
    def agents(self) -> dict[str, str]:
        """The file of each subagent, by its path within the folder of subagents."""
        return self._markdown_files("agents")

    @cached_property
    def rules(self) -> dict[str, str]:
        """The file of each rule. Claude loads none from a plugin."""
        return self._markdown_files("rules")

    @cached_property
    def servers(self) -> dict[str, tuple[dict[str, Any], str]]:
        """The entry of each server, and the file that has it."""
        servers: dict[str, tuple[dict[str, Any], str]] = {}
        for table, where in self._tables("mcpServers"):
            servers |= {name: (entry, where) for name, entry in servers_of(table).items()}
        return servers

    @cached_property
    def language_servers(self) -> dict[str, Any]:
        servers: dict[str, Any] = {}
        for table, _ in self._tables("lspServers"):
            servers |= table
        return servers

    @cached_property
    def handlers(self) -> tuple[Handler, ...]:
        handlers: list[Handler] = []
        for table, where in self._tables("hooks"):
            hooks = read_hooks(table, where)
            handlers += [handler for handler in hooks.handlers if handler not in handlers]
            self.faults += hooks.faults
        return tuple(handlers)

    def hooks_that_need_capstore(self) -> Iterator[str]:
        """A `file:line: cause` for each slip that capstore overlooks, and Claude does not."""
        for table, where in self._tables("hooks"):
            if table and "hooks" not in table and where != self._where:
                yield f'{where}:1: put the events inside "hooks": {{…}}, or they run only through capstore'
            for stated, event in miscased_events(table).items():
                yield f"{where}:1: write `{stated}` as `{event}`, or its hooks run only through capstore"

    @cached_property
    def options(self) -> dict[str, str | None]:
        """The default of each user setting. One that the user has to give has None."""
        stated, options = self.manifest.get("userConfig"), {}
        if not isinstance(stated, dict):
            return {}
        for key, setting in stated.items():
            if not isinstance(setting, dict):
                continue
            default = setting.get("default")
            if default is not None:
                default = ",".join(map(_as_text, default if isinstance(default, list) else [default]))
            elif not setting.get("required"):
                default = ""
            options[key] = default
        return options

    def programs(self) -> list[str]:
        return sorted(self.tree.children(join(self.folder, "bin")))

    def all_faults(self) -> list[str]:
        """The faults of all its parts, also of those that nobody has asked for yet."""
        for part in ("skills", "commands", "agents", "rules", "servers", "language_servers", "handlers"):
            getattr(self, part)
        return list(dict.fromkeys(self.faults))

    def for_claude_alone(self) -> list[str]:
        """What it has that no other host can take, in words."""
        found = []
        for words, (key, place) in _FOR_CLAUDE_ALONE.items():
            if self.manifest.get(key) or (place and self.tree.under(join(self.folder, place))):
                found.append(words)
        commands = self.manifest.get("commands")
        if isinstance(commands, dict) and commands.keys() - self.commands.keys():
            found.append("commands that are written in its manifest")
        return found

    def besides_skills(self) -> list[str]:
        """What it has besides skills, in words."""
        parts = {
            "commands": self.commands,
            "subagents": self.agents,
            "rules": self.rules,
            "dependencies": self.needs,
            "servers": self.servers,
            "hooks": self.handlers,
            "programs": self.programs(),
            "parts that cannot be read": set(self.all_faults()) - self._skill_faults,
        }
        return [words for words, found in parts.items() if found] + self.for_claude_alone()

    def translated(self, path: str, text: str) -> str:
        """One of its texts in Claude's words."""
        return text

    def _read_manifest(self) -> dict[str, Any]:
        return plugin_manifest(self.tree, self.folder)

    def _with_listed(self, key: str, listed: Any) -> Any:
        """A key with what its marketplace adds. Unlike a manifest's, those paths never replace the usual folder."""
        own = self.manifest.get(key)
        if not own and key in _USUAL_FOLDERS and self.tree.children(self._real(join(self.folder, _USUAL_FOLDERS[key]))):
            own = f"./{_USUAL_FOLDERS[key]}"
        if not own:
            return listed
        if key == "commands" and isinstance(own, dict) != isinstance(listed, dict):
            own, listed = self._command_table(own), self._command_table(listed)
        if isinstance(own, dict) and isinstance(listed, dict) and key != "hooks":
            return own | listed
        return as_list(own) + [item for item in as_list(listed) if item not in as_list(own)]

    def _command_table(self, stated: Any) -> dict[str, Any]:
        if isinstance(stated, dict):
            return stated
        places = [path for item in as_list(stated) if (path := self._path("commands", item)) is not None]
        files = self._files_in(places, "commands")
        return {name: {"source": f"./{os.path.relpath(path, self.folder or '.')}"} for name, path in files.items()}

    def _tables(self, key: str) -> Iterator[tuple[dict[str, Any], str]]:
        """The tables in a key's usual file, in the files that it names, and in the key itself."""
        items = []
        if key in self.DEFAULT_FILES:
            items.append(real_file(self.tree, join(self.folder, self.DEFAULT_FILES[key])))
        for item in as_list(self.manifest.get(key)):
            if isinstance(item, dict):
                yield item, self._where
            else:
                items.append(self._path(key, item))
        for path in dict.fromkeys(filter(None, items)):
            try:
                yield read_json_object(self.tree, path), path
            except BadInput as error:
                self.faults.append(error.message)

    def _markdown_files(self, key: str) -> dict[str, str]:
        """The files in the places that a key names, which take the place of its usual folder."""
        if key not in self.SUFFIXES:
            return {}
        places = [self._real(join(self.folder, key))]
        if self.manifest.get(key):
            places = self._stated_paths(key)
        return self._files_in(places, key)

    def _files_in(self, places: list[str], key: str) -> dict[str, str]:
        files: dict[str, str] = {}
        for place in places:
            named_earlier = set(files.values())
            for inner, path in self._below(place):
                if inner.lower().endswith(self.SUFFIXES[key]) and path not in named_earlier:
                    files.setdefault(inner.rpartition(".")[0].replace("/", ":"), path)
        return files

    def _below(self, place: str) -> Iterator[tuple[str, str]]:
        """Each file's path within a place, and in the tree. The files of a folder that is linked there count too."""
        for path, file in sorted(self.tree.under(place).items()):
            inner = os.path.basename(path) if path == place else path.removeprefix(prefix_of(place))
            real = self._real(path) if file.kind == LINK else path
            if self.tree.get(real) or is_within(path, real):
                yield inner, path
            else:
                yield from ((inner + one.removeprefix(real), one) for one in sorted(self.tree.under(real)))

    def _stated_paths(self, key: str) -> list[str]:
        paths = [self._path(key, item) for item in as_list(self.manifest.get(key))]
        return [path for path in paths if path is not None]

    def _path(self, key: str, stated: Any) -> str | None:
        """Where a path under a key of the manifest leads in the tree."""
        if not is_inside(stated):
            self._note_bad_path(key, stated, f"lists {json.dumps(stated)[:80]}, which is not a path inside its folder")
            return None
        path = self._real(join(self.folder, stated))
        if not self.tree.get(path) and not self.tree.children(path):
            self._note_bad_path(key, stated, f"lists {stated}, which does not exist")
            return None
        return path

    def _note_bad_path(self, key: str, stated: Any, what: str) -> None:
        fault = f"{self._where} {what}"
        if stated in as_list(self._listed.get(key)):
            fault = f"its marketplace's entry {what}"
        self.faults.append(fault)
        if key == "skills":
            self._skill_faults.add(fault)

    def _real(self, path: str) -> str:
        real = follow(self.tree.get, path)
        if real is None:
            return path
        return real

    def _listing_finds_a_skill(self) -> bool:
        """If it finds none, Claude takes the plugin's usual skills after all."""
        places = [join(self.folder, path) for path in as_list(self._listed.get("skills")) if is_inside(path)]
        return any(self._skill_at(folder) is not None for place in places for folder in self._possible_skills(place))

    def _possible_skills(self, place: str) -> list[str]:
        if self._skill_at(place) is not None:
            return [place]
        return [join(place, name) for name in sorted(self.tree.children(self._real(place)))]

    def _skill_at(self, folder: str) -> str | None:
        if real_file(self.tree, join(folder, SKILL_FILE)):
            return self._real(folder)
        return None


def plugin_manifest(tree: Tree, folder: str) -> dict[str, Any]:
    """Claude's manifest or, without one, another host's."""
    for name in MANIFESTS:
        if manifest := read_json_object(tree, join(folder, name)):
            return manifest
    return {}


def read_listed_keys(listing: str | None) -> dict[str, Any]:
    try:
        return dict(json.loads(listing or "{}"))
    except (ValueError, TypeError, RecursionError):
        raise BadInput(f"{LOCK}: a plugin's `listing` is not a JSON object", hint=REGENERATE) from None


def is_inside(path: Any) -> bool:
    """Whether a value of a manifest is a path that stays in its folder."""
    return isinstance(path, str) and not re.match(r"/|\.\.(/|$)", join(path))


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value)
