"""Finding a capability that its source has moved to another folder."""

from contextlib import suppress

from capstore.resolver.capabilities.finder import find, marker
from capstore.resolver.capabilities.json_files import real_file
from capstore.resolver.capabilities.marketplaces import folder_of, listings_in
from capstore.resolver.capabilities.plugin_finder import find_plugins
from capstore.resolver.capabilities.plugins import is_plugin
from capstore.resolver.pins.pinner import Pinner
from capstore.schemas.errors import BadInput, FetchFailed
from capstore.schemas.manifest import Request
from capstore.schemas.names import slug
from capstore.schemas.places import PLUGIN_MANIFEST
from capstore.store.sources.spelling import default_name
from capstore.store.tree import Tree, join


def new_place(pinner: Pinner, name: str, request: Request, kind: str | None) -> str | None:
    """The folder that now holds it, if it has left its own and exactly one other fits. `kind` is the locked one."""
    if request.file:
        return None
    try:
        opened = pinner.fetcher.open(request)
    except FetchFailed:  # Locking will say so.
        return None
    tree, folder = opened.tree, opened.folder
    if request.kind == "bundle" and not request.format and (listed := _listed_place(tree, name, folder)) is not None:
        return listed
    is_bare = request.kind not in (None, "skill") and tree.children(folder)
    if marker(tree, folder) or (kind != "skill" and is_plugin(tree, folder)) or is_bare:
        return None
    search = find_plugins if request.kind == "bundle" else find
    everything = [found for found in search(tree, "", default_name(request.location)) if not found.error]
    old_folder = folder.rpartition("/")[2]
    same_folder_name = [found for found in everything if found.folder.rpartition("/")[2] == old_folder]
    same_name = [found for found in everything if found.name == slug(old_folder or name)]
    guesses = [same_folder_name, same_name]
    if not folder:  # It was all of its source, and may still be the only one there.
        guesses.append(everything)
    for matches in guesses:
        if len(matches) == 1:
            return matches[0].folder
    return None


def _listed_place(tree: Tree, name: str, folder: str) -> str | None:
    """Where the repository's marketplace now has a plugin whose folder has neither a manifest nor an entry."""
    if real_file(tree, join(folder, PLUGIN_MANIFEST)) or marker(tree, folder):
        return None
    places = {}
    with suppress(BadInput):  # Locking will say what is wrong with it.
        places = {one.name: folder_of(tree, one) for one in listings_in(tree, "") if one.is_local}
    return None if folder in places.values() else places.get(name)
