"""How an imported plugin differs from the one that its host has been running."""

import os
from typing import Any

from capstore.profiles.hosts.host import Host
from capstore.profiles.imports.bound_skills import ignored_files
from capstore.profiles.imports.dialect import CannotKeep
from capstore.profiles.imports.imported import Imported, usable_name
from capstore.profiles.imports.uses_of_copies import uses_of_copy
from capstore.profiles.wiring.installed_plugins import (
    OUR_MARKETPLACE,
)
from capstore.resolver.capabilities.native_plugin import plugin_manifest
from capstore.schemas.manifest import Request
from capstore.schemas.places import MANIFEST, is_within
from capstore.schemas.text import count
from capstore.store.sources.protocol import Opened
from capstore.store.tree import relative_to, walk

_NO_DATA = ("node_modules", "__pycache__", ".venv", ".git", ".in_use", ".orphaned_at", ".DS_Store")


def check_differences(
    imported: Imported, host: Host, plugin: str, request: Request, source: Opened, installed: dict[str, Any]
) -> None:
    """Keep a warning of each for after the import, or raise `CannotKeep`. `installed` is the host's record of it."""
    if request.git or request.archive:
        _warn_of_edits(imported, usable_name(plugin), source, installed)
    else:
        _check_live_folder(imported, host, usable_name(plugin), request)
    _warn_of_secrets(imported, host, plugin, source)


def _check_live_folder(imported: Imported, host: Host, name: str, request: Request) -> None:
    """The host runs a plugin of a local marketplace from that very folder, and not from its own copy."""
    project, folder = imported.project, imported.pinner.fetcher.local(request.location)
    if ignored := ignored_files(folder):
        raise CannotKeep(f"it would lose its {ignored[0]}, which git ignores")
    command = "capstore sync" if is_within(folder, project.root) else f"capstore update {name}"
    imported.warnings.setdefault(name, []).append(
        f"`{name}` now runs from a snapshot of {project.place(folder)}, without any packages that git ignores there;"
        f" {host.name} sees an edit after `{command}`"
    )


def _warn_of_edits(imported: Imported, name: str, source: Opened, installed: dict[str, Any]) -> None:
    """Name the files in which the host's copy differs from what is taken. git may have changed its line ends."""
    folder = installed.get("installPath")
    if not isinstance(folder, str) or not os.path.isdir(folder):
        return
    source.tree.preload(source.tree.under(source.folder))
    taken, edited, added = relative_to(source.tree.under(source.folder), source.folder), [], []
    links = [path for path, file in taken.items() if not file.is_regular]
    for path, file in sorted(walk(folder, lambda path, name: name in _NO_DATA)):
        if not file.is_regular or any(is_within(path, link) for link in links):  # The host copies what a link leads to.
            continue
        if path not in taken:
            added.append(path)
        elif taken[path].is_regular and taken[path].read().splitlines() != file.read().splitlines():
            edited.append(path)
    warnings = imported.warnings.setdefault(name, [])
    if edited:
        warnings.append(
            f"`{name}` differs from the copy in {folder} in {count(len(edited), 'file')}, such as {edited[0]};"
            f" to keep an edit, make it again with `capstore patch {name}`"
        )
    if added:
        warnings.append(
            f"`{name}` lacks {count(len(added), 'file')} of the copy in {folder}, such as {added[0]}; if its hooks or"
            f" servers save there, they need `capstore add {name} --writable`, and start without those"
        )


def warn_of_uses(imported: Imported, host: Host, plugin: str, in_clone: str | None) -> None:
    for use in uses_of_copy(imported.project, host, plugin, in_clone):
        imported.warnings.setdefault(usable_name(plugin), []).append(
            f"{use} goes on using {host.name}'s own copy of `{plugin}`; before you uninstall that, point it to the"
            f" folder that `capstore info {usable_name(plugin)}` gives under `places`, in {MANIFEST} if it is imported"
        )


def _warn_of_secrets(imported: Imported, host: Host, plugin: str, source: Opened) -> None:
    """The host keeps sensitive settings with the user's credentials, which we do not read."""
    manifest = plugin_manifest(source.tree, source.folder)
    options, ours = manifest.get("userConfig"), f"{manifest.get('name') or plugin}@{OUR_MARKETPLACE}"
    if not isinstance(options, dict):
        return
    if secrets := [key for key, option in options.items() if isinstance(option, dict) and option.get("sensitive")]:
        imported.warnings.setdefault(usable_name(plugin), []).append(
            f"`{plugin}` starts without its secret settings ({', '.join(secrets)}), which {host.name} keeps under its"
            f" old id; give them again with `{host.program} plugin configure {ours}`"
        )
