"""`publish`: put a capability or a catalog into an OCI registry."""

import os
import re
from typing import Any

from capstore.resolver.capabilities.finder import find
from capstore.resolver.capabilities.plugin_faults import plugin_faults
from capstore.resolver.capabilities.plugin_finder import find_plugins
from capstore.resolver.capabilities.references import outside_references
from capstore.resolver.capabilities.signatures import is_stale
from capstore.schemas.errors import BadInput
from capstore.schemas.events import Events
from capstore.schemas.settings import load_settings
from capstore.schemas.text import count
from capstore.store.admission import admit
from capstore.store.oci.artifacts import parse_reference, publish_files
from capstore.store.origins import is_ignored, named_by_ignore_files
from capstore.store.programs import git_listing
from capstore.store.tree import join
from capstore.store.trees.folder import FolderTree
from capstore.store.worktree import work_tree


def publish(folder: str, address: str, events: Events, *, dry_run: bool) -> dict[str, Any]:
    """It takes no file that git ignores, nor one that git would ignore if the folder were a repository."""
    parse_reference(address)
    if not os.path.isdir(folder):
        raise BadInput(f"there is no folder {folder}", hint="name a capability's folder, or a catalog's")
    top, limits = os.path.realpath(folder), load_settings().limits
    tree, name = FolderTree(top, limits), os.path.basename(top)
    found = [*find(tree, "", name), *find_plugins(tree, "", name)]
    if not found:
        raise BadInput(f"there is no capability in {folder}", hint="`capstore new` starts one")
    for one in found:
        if one.error:
            raise one.error
    for fault in plugin_faults(tree).errors:
        events.warn(fault)
    files, repository = tree.under(""), work_tree(top)
    if not repository or is_ignored(top):
        ignored = named_by_ignore_files(top)
        files = {path: file for path, file in files.items() if path not in ignored}
    admit(files, limits, folder)
    if is_stale(files, folder):
        events.warn(f"{folder} has changed since it was signed; run `capstore catalog sign` again before you publish")
    untracked = set(files)
    if repository:
        untracked.intersection_update(git_listing(top, "--others"))
        if outside := outside_references(FolderTree(repository, limits), join(os.path.relpath(top, repository))):
            paths = ", ".join(os.path.relpath(f"{repository}/{path}", top) for path in outside)
            events.warn(f"{folder} refers to {paths}, which users will lack; publish a folder that has both")
    if secrets := sorted(path for path in files if re.fullmatch(r"\.env(\.local)?|.*\.pem", os.path.basename(path))):
        events.warn(f"{', '.join(secrets)} may hold secrets, and will be public to whoever can read the registry")
    if untracked:
        events.warn(f"git does not track {count(len(untracked), 'file')} of it, such as {min(untracked)}")
    sha256 = None if dry_run else publish_files(address, files)
    return {"address": address, "sha256": sha256, "files": sorted(files)}
