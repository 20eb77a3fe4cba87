"""Dependencies that come with the capability that names them: a bundle's members, and the folders next to it."""

import os
from dataclasses import replace

from capstore.resolver.capabilities.finder import marker
from capstore.resolver.capabilities.native_plugin import plugin_manifest
from capstore.resolver.pins.pinner import Pinner
from capstore.schemas.errors import BadInput
from capstore.schemas.lock import Pin
from capstore.schemas.manifest import Request
from capstore.schemas.names import slug
from capstore.schemas.records import shared_fields
from capstore.schemas.source import Source
from capstore.store import disk
from capstore.store.sources.protocol import Opened
from capstore.store.tree import join


def is_beside(pin: Pin, asker: Pin) -> bool:
    if (pin.git, pin.archive, pin.ref) != (asker.git, asker.archive, asker.ref) or not pin.has_tree:
        return False
    if pin.name in asker.members:
        return join(pin.path) == join(asker.path, asker.members[pin.name])
    return join(pin.path, "..") == join(asker.path, "..")


def look_beside(pinner: Pinner, name: str, asker: Pin) -> Pin | None:
    if not asker.has_tree:
        return None
    if name in asker.members:
        return pinner.look(name, _at(asker, asker.members[name]), asker.commit)
    siblings = _siblings(pinner, asker)
    for sibling in sorted(siblings, key=lambda sibling: (sibling != name, sibling)):
        request = _at(asker, f"../{sibling}")
        opened = pinner.fetcher.open(request, asker.commit)
        try:
            if asker.plugin is not None and _is_plugin_called(opened, name):
                return pinner.look(name, replace(request, kind="bundle", native=asker.native), asker.commit)
            if not marker(opened.tree, opened.folder):
                continue
            found = pinner.found_at(opened, request)
        except BadInput:
            if sibling == name:
                raise
            continue
        if found and name in (found.name, sibling) and not found.source:
            return pinner.look(name, request, asker.commit)
    return None


def _is_plugin_called(opened: Opened, name: str) -> bool:
    stated = plugin_manifest(opened.tree, opened.folder)
    return bool(stated) and slug(str(stated.get("name") or os.path.basename(opened.folder))) == name


def _siblings(pinner: Pinner, asker: Pin) -> list[str]:
    fetcher = pinner.fetcher
    if asker.is_folder:
        here = fetcher.local(asker.location)
        if here == fetcher.base:  # A project's neighbours are none of its business.
            return []
        above = os.path.dirname(here)
        return [
            name
            for name in disk.names_in(above)
            if os.access(f"{above}/{name}/.", os.R_OK) and not os.path.islink(f"{above}/{name}")
        ]
    opened = fetcher.open(asker, asker.commit)
    if not opened.folder:
        return []
    above = opened.folder.rpartition("/")[0]
    return [name for name in opened.tree.children(above) if not opened.tree.get(join(above, name))]


def _at(asker: Pin, relative: str) -> Request:
    request = Request(**shared_fields(Source, asker))
    return replace(request, path=os.path.normpath(os.path.join(asker.path or "", relative)), root=None)
