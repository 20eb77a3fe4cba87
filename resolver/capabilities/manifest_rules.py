"""The mistakes in a plugin's manifest for which Claude loads none of the plugin."""

from collections.abc import Iterator, Mapping
from typing import Any

from capstore.resolver.capabilities.json_files import as_list

_TYPES: dict[str, tuple[type, str]] = {
    "version": (str, "text, in quotes"),
    "defaultEnabled": (bool, "true or false"),
    "dependencies": (list, "a list"),
    "channels": (list, "a list"),
    "settings": (dict, "a table"),
    "userConfig": (dict, "a table"),
}
_PATH_KEYS = (
    "skills", "commands", "agents", "hooks", "mcpServers", "lspServers", "outputStyles", "workflows", "monitors",
)  # fmt: skip
_KEYS_OF_ENTRIES = {"userConfig": ("type", "title", "description"), "lspServers": ("command", "extensionToLanguage")}


def fatal_mistakes(manifest: Mapping[str, Any]) -> Iterator[str]:
    """A sentence for each. Claude overlooks faults in keys that only describe a plugin, such as `author`."""
    if " " in str(manifest.get("name", "")):
        yield "`name` must have no spaces"
    for key, (expected, words) in _TYPES.items():
        if key in manifest and not isinstance(manifest[key], expected):
            yield f"`{key}` must be {words}"
    for key in _PATH_KEYS:
        if key in manifest:
            yield from _path_mistakes(key, manifest[key])
    for key, required in _KEYS_OF_ENTRIES.items():
        for name, entry in _entries(manifest.get(key)).items():
            if missing := [f"`{inner}`" for inner in required if inner not in entry]:
                yield f"`{name}` in `{key}` must have {', '.join(missing)}"


def _path_mistakes(key: str, stated: Any) -> Iterator[str]:
    if stated is None:
        yield f"`{key}` must not be null"
    paths = [item for item in as_list(stated) if isinstance(item, str)]
    if key == "commands":
        paths += [str(entry["source"]) for entry in _entries(stated).values() if "source" in entry]
    for path in paths:
        is_bundles_address = key == "mcpServers" and "://" in path
        if not path.startswith("./") and not is_bundles_address and (key, path) != ("skills", "."):
            yield f"the path `{path}` in `{key}` must start with `./`"
        elif key == "agents" and not path.endswith(".md"):
            yield f"`agents` must list .md files, and `{path}` is none"


def _entries(table: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(table, dict):
        return {}
    return {name: entry for name, entry in table.items() if isinstance(entry, dict)}
