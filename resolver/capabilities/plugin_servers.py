"""A native plugin's servers as launch settings, with Claude's placeholders turned into ours."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from capstore.resolver.capabilities.mcp_config import read_entry
from capstore.resolver.capabilities.native_plugin import NativePlugin
from capstore.schemas.errors import BadInput
from capstore.schemas.launch import Launch, check_launch
from capstore.schemas.names import slug
from capstore.schemas.places import DATA, WORKSPACE, option_variable

PLUGIN_ROOT = "${CLAUDE_PLUGIN_ROOT}"
_PLACEHOLDERS = {"CLAUDE_PLUGIN_ROOT": PLUGIN_ROOT, "CLAUDE_PLUGIN_DATA": DATA, "CLAUDE_PROJECT_DIR": WORKSPACE}
_PLACEHOLDER = re.compile(rf"\$\{{({'|'.join(_PLACEHOLDERS)})(:-[^}}]*)?\}}")
USER_SETTING = re.compile(r"\$\{user_config\.([\w.-]+)\}")


def launches_of(plugin: NativePlugin) -> dict[str, Launch]:
    """The servers that can be started, by name. The others add to the plugin's faults."""
    launches = {}
    for name, (entry, where) in sorted(plugin.servers.items()):
        entry = _with_our_placeholders(entry, plugin.options)
        try:
            launch = read_entry(name, entry, where).launch
            if launch.command and isinstance(entry.get("cwd"), str):
                launch = replace(launch, cwd=_from_root(entry["cwd"]))
            if launch.command and plugin.user_variables:
                optional = {*launch.optional_env, *plugin.user_variables}.difference(launch.env)
                launch = replace(launch, optional_env=tuple(sorted(optional)))
            check_launch(launch, f"{where}: `{name}`")
            launches[slug(name) or "server"] = launch
        except BadInput as error:
            plugin.faults.append(error.message)
    return launches


def option_reference(key: str, default: str | None) -> str:
    """A user setting as launch settings refer to it. A reference cannot hold a brace, so such a default is fixed."""
    if default is None:
        return f"${{{option_variable(key)}}}"
    if re.search(r"[${}]", default):
        return default
    return f"${{{option_variable(key)}:-{default}}}"


def with_each_text(value: Any, change: Callable[[str], str]) -> Any:
    """JSON data with each of its strings changed."""
    if isinstance(value, dict):
        return {key: with_each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_each_text(item, change) for item in value]
    if isinstance(value, str):
        return change(value)
    return value


def _with_our_placeholders(entry: Any, options: dict[str, str | None]) -> Any:
    def change(text: str) -> str:
        text = _PLACEHOLDER.sub(lambda found: _PLACEHOLDERS[found[1]], text)
        return USER_SETTING.sub(lambda found: option_reference(found[1], options.get(found[1])), text)

    return with_each_text(entry, change)


def _from_root(folder: str) -> str:
    if folder.startswith(("/", "$")):
        return folder
    return os.path.normpath(f"{PLUGIN_ROOT}/{folder}")
