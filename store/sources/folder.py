"""A folder on disk as a source."""

import os
from typing import TYPE_CHECKING

from capstore.schemas.errors import FetchFailed
from capstore.schemas.source import Source
from capstore.store.sources.locator import Locator
from capstore.store.sources.protocol import Access, Opened
from capstore.store.tree import join
from capstore.store.trees.folder import FolderTree

if TYPE_CHECKING:
    from capstore.store.sources.fetcher import Fetcher

IS_FETCHED = False


def handles(source: Source) -> bool:
    return source.is_folder


def access(locator: Locator, source: Source, *, is_pinned: bool) -> Access | None:
    """None, since a folder outside the project is approved with the manifest that names it, pinned or not."""
    return None


def open_source(fetcher: "Fetcher", source: Source, commit: str | None) -> Opened:
    path = fetcher.local(source.location)
    if not os.path.exists(path):
        raise FetchFailed(
            f"there is no folder {source.location}",
            hint="if it was never committed, its author's `capstore status` says why; otherwise restore it, as with"
            " `git sparse-checkout add` in a sparse checkout, or remove its entry",
        )
    if not os.path.isdir(path):
        raise FetchFailed(f"there is no folder {source.location}", hint="name the folder that holds it")
    top = fetcher.surroundings(source)
    folder = join(os.path.relpath(path, top))
    tree = _tree_at(fetcher, top)
    if tree.hides(folder):  # Named outright, so it is wanted although git ignores it.
        return Opened(_tree_at(fetcher, path), "")
    return Opened(tree, folder)


def prepare(fetcher: "Fetcher", source: Source, commits: list[str]) -> None:
    """Do nothing, since a folder has one version."""


def _tree_at(fetcher: "Fetcher", top: str) -> FolderTree:
    opened = fetcher.once(
        (top,), lambda: Opened(FolderTree(top, fetcher.limits, is_project=top in (fetcher.base, fetcher.top)), "")
    )
    assert isinstance(opened.tree, FolderTree)
    return opened.tree
