"""The approvals that only a capability's files show: programs for PATH, and what a host would run by itself."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator

from capstore.resolver.capabilities.frontmatter import read_document
from capstore.resolver.capabilities.json_files import as_list
from capstore.resolver.trust.approval import Approval
from capstore.resolver.trust.needs import settings_approval
from capstore.resolver.trust.recorded import has_programs
from capstore.schemas.errors import BadInput
from capstore.schemas.kinds import KIND_FACTS
from capstore.schemas.lock import Pin
from capstore.schemas.places import OBJECTS, SKILL_FILE
from capstore.schemas.state import Member
from capstore.schemas.text import MANIFEST_LIMIT, PROJECT_FILE_LIMIT, read_bytes
from capstore.store import disk
from capstore.store.packages.table import settings_for
from capstore.store.tree import literal

_RUNNING_KEYS = {"hooks", "mcpServers"}
"""In the front matter of a skill, command or subagent."""
_MAY_SPELL_THEM = re.compile(rb"hooks|mcpServers|\\|!!")
_RUNNING_PARTS = {"hooks", "monitors", "workflows", "bin", ".mcp.json", ".lsp.json", "settings.json"}
_INERT_PLUGIN_KEYS = {
    "$schema", "name", "displayName", "version", "description", "author", "homepage", "repository", "license",
    "keywords", "category", "tags", "skills", "commands", "agents", "outputStyles",
}  # fmt: skip
_INTERPRETERS = re.compile(r"(python[\d.]*|node|sh|bash|ruby|perl)")


def file_approvals(member: Member, source: str, on_disk: Callable[[str], str]) -> list[Approval]:
    """What a member's files need. `source` names it as approvals do, and `on_disk` finds a path of the store."""
    needed = []
    if KIND_FACTS[member["kind"]].goes_on_path or has_programs(member):
        needed.append(Approval("programs", source))
    plugin = member["links"].get(f"plugins/{member['name']}")
    if makes_a_host_run(member, on_disk) or (plugin and _runs_without_us(on_disk(plugin))):
        causes = "; ".join(front_matter_commands(member, on_disk)) or ", ".join(plugin_features(member))
        needed.append(Approval("declared-hooks", source).with_details(handlers=causes))
    return needed


def plugin_features(member: Member) -> list[str]:
    """What only a host that takes the plugin whole can use, in words."""
    return [one for one in member.get("native_only", ()) if one.startswith("a plugin's")]


def front_matter_commands(member: Member, on_disk: Callable[[str], str]) -> list[str]:
    """The commands and addresses of the hooks and servers in a member's own text."""
    found: list[str] = []
    for path in _paths_that_hosts_read(member):
        text = f"{on_disk(path)}/{SKILL_FILE}" if os.path.isdir(on_disk(path)) else on_disk(path)
        found += _commands_in(_running_fields(text))
    return list(dict.fromkeys(" ".join(command.split()) for command in found))


def _commands_in(declared: object) -> Iterator[str]:
    if isinstance(declared, list):
        for item in declared:
            yield from _commands_in(item)
    elif isinstance(declared, dict):
        if isinstance(start := declared.get("command") or declared.get("url"), str):
            yield " ".join([start, *map(str, as_list(declared.get("args")))])
        yield from _commands_in(list(declared.values()))


def _paths_that_hosts_read(member: Member) -> list[str]:
    return [
        path
        for place, path in member["links"].items()
        if place.startswith(("skills/", "commands/", "agents/")) and not place.endswith(".toml")
    ]


def makes_a_host_run(member: Member, on_disk: Callable[[str], str]) -> bool:
    """Whether a member's files declare hooks or servers, which a host runs without capstore."""
    return any(_makes_a_host_run(on_disk(path)) for path in _paths_that_hosts_read(member))


def file_approvals_among(keys: Collection[str], source: str) -> list[Approval]:
    """The approvals that `file_approvals` gave earlier, from their recorded keys."""
    if not keys:
        return []
    return [one for one in (Approval("programs", source), Approval("declared-hooks", source)) if one.key in keys]


def settings_approvals(project: str, pins: Iterable[Pin]) -> list[Approval]:
    """The approvals for the project's npm and uv settings, where these pins would use them."""
    needed = []
    for pin in pins:
        if pin.requirements and (settings := settings_for(project, pin)):
            needed.append(settings_approval(settings))
    return needed


def runs_only_its_own_files(member: Member) -> bool:
    """Whether a member's command runs only what the store holds.

    A server starts in the project, where `npx`, `python -m` or a relative path would find the project's files.
    """
    if not member["path"] or not all(folder.startswith("/") for folder in os.get_exec_path()):
        return False
    words = member.get("launch", [OBJECTS])
    if os.path.basename(words[0]) == "env":
        words = words[1:] or words
    if _INTERPRETERS.fullmatch(os.path.basename(words[0])):
        words = [word for word in words[1:] if word != "-u"] or words
    return words[0].startswith((OBJECTS, f"{member['path']}/"))


def _makes_a_host_run(path: str) -> bool:
    if not os.path.isdir(path):
        return _declares_hooks(path)
    names = {name.lower(): f"{path}/{name}" for name in os.listdir(path)}  # A Mac finds a name in any letter case.
    if ".claude-plugin" in names and _is_running_plugin(names):
        return True
    return "skill.md" in names and _declares_hooks(names["skill.md"])


def _runs_without_us(folder: str) -> bool:
    """Whether our copy of a native plugin runs anything but the hooks and servers that the lock has."""
    names = {name.lower(): f"{folder}/{name}" for name in os.listdir(folder) if name not in ("hooks", "bin")}
    manifest = read_bytes(f"{folder}/.claude-plugin/plugin.json", PROJECT_FILE_LIMIT)
    return b"headersHelper" in manifest or _is_running_plugin(names, {"hooks", "mcpServers", "userConfig"})


def _is_running_plugin(names: dict[str, str], approved_keys: Collection[str] = ()) -> bool:
    """Whether a skill's folder is also a plugin that runs something.

    Claude loads a skill's folder that has a plugin's manifest as that plugin.
    """
    folder = names[".claude-plugin"]
    manifests = [f"{folder}/{name}" for name in disk.names_in(folder) if name.lower() == "plugin.json"]
    if not manifests:
        return False
    try:
        keys = set(json.loads(read_bytes(manifests[0], MANIFEST_LIMIT)))
    except (OSError, ValueError, TypeError, RecursionError, BadInput):
        return True
    if names.keys() & _RUNNING_PARTS or keys.difference(_INERT_PLUGIN_KEYS, approved_keys):
        return True
    for here, _, files in os.walk(os.path.dirname(folder)):  # Its other skills and commands load too.
        if any(_declares_hooks(f"{here}/{name}") for name in files if name.endswith(".md")):
            return True
    return False


def _declares_hooks(path: str) -> bool:
    return bool(_running_fields(path))


def _running_fields(path: str) -> dict[str, object]:
    try:
        data = read_bytes(path, MANIFEST_LIMIT)
        if not _MAY_SPELL_THEM.search(data.partition(b"\n---\n")[0]):
            return {}
        return {key: value for key, value in read_document(literal(data), path).fields.items() if key in _RUNNING_KEYS}
    except (OSError, BadInput):
        return {}
