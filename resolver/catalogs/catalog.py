"""One catalog: its pin, its index, and its entries as pins."""

import os
import time
from dataclasses import replace
from functools import cached_property
from typing import Any

from capstore.resolver.catalogs.index import CatalogEntry, Index, make_index, open_index
from capstore.resolver.trust.approval import Approval
from capstore.resolver.trust.ledger import Trust
from capstore.schemas.errors import BadInput
from capstore.schemas.lock import CatalogPin, Pin
from capstore.schemas.manifest import Catalog
from capstore.schemas.records import made, shared_fields
from capstore.schemas.source import Source
from capstore.store.facts import platform_name
from capstore.store.listing import address_of
from capstore.store.sources.fetcher import Fetcher
from capstore.store.sources.protocol import Opened
from capstore.store.sources.spelling import default_name
from capstore.store.tree import join, relative_to
from capstore.store.trees.git_mirror import is_commit

OFFICIAL = "official"
_MANIFESTS = (".yaml", ".yml", ".json", ".toml", ".ncl", "skill.md", ".gitignore")
_CLOCK_TICK = 50_000_000
"""Nanoseconds within which two changes of a file may get the same time."""


def official() -> Catalog:
    return Catalog(path=os.path.join(os.path.dirname(os.path.realpath(__file__)), OFFICIAL), layer="official")


class OpenCatalog:
    """A catalog that entries can be looked up in. Nothing is fetched or read until it is asked for."""

    def __init__(
        self,
        name: str,
        source: Catalog,
        locked: CatalogPin | None,
        fetcher: Fetcher,
        trust: Trust,
    ) -> None:
        self.name = name
        self.source = source
        self.layer = source.layer
        self.locked = locked
        self._fetcher = fetcher
        self._trust = trust

    def pin(self) -> CatalogPin:
        pin = self._position
        if pin.keys and not self.locked:
            _ = self.index  # It is pinned only once its signature has been checked.
        if pin.is_folder and not self._fetcher.is_inside(pin.location) and (not self.locked or "index" in vars(self)):
            return replace(pin, hash=self.index.fact("address"))
        return pin

    @cached_property
    def index(self) -> Index:
        pin = self._position
        path = f"{self._fetcher.store.mirrors}/{self._fetcher.index_name(pin)}"
        index = open_index(path)
        is_stale = index is None or not self._is_fresh(index.fact("stamps"))
        if pin.keys and (is_stale or pin.is_folder):  # Any other index is named for its commit and its keys.
            from capstore.resolver.capabilities.signatures import check_signed  # noqa: PLC0415 - few catalogs are signed

            opened = self._fetcher.open(pin, pin.commit)
            files = opened.tree.under(opened.folder)
            opened.tree.preload(files)
            check_signed(relative_to(files, opened.folder), pin.keys, f"the catalog `{self.name}`")
        if index is None or is_stale:
            return self._read(path)
        if index.fact("nickel"):
            self._trust.require([Approval("nickel", self._fetcher.local(pin.location))])
        return index

    def candidate(self, entry: CatalogEntry) -> Pin:
        """An entry as a pin that has yet to be sealed."""
        target = entry.source
        if target is None or target.is_folder:
            pin = self._position
            steps = [pin.path, entry.place]
            if target:
                steps.append(target.path)
            path = os.path.normpath("/".join(filter(None, steps)) or ".")
            where = self._own_source | {"commit": pin.commit, "path": path}
            if path == "." and not pin.is_folder:
                where["path"] = None
        else:
            platforms = entry.traits.platforms or tuple(sorted(map(platform_name, target.archives)))
            commit = target.ref if is_commit(target.ref) else None
            where = vars(target) | {"commit": commit, "platforms": platforms}
        return made(Pin, vars(entry.traits), where, {"name": entry.name, "catalog": self.name})

    def new_name_of(self, name: str) -> str | None:
        from capstore.resolver.capabilities.marketplaces import new_name_in  # noqa: PLC0415 - a fresh index needs no parser

        opened = self._fetcher.open(self._position, self._position.commit)
        return new_name_in(opened.tree, opened.folder, name)

    @cached_property
    def _own_source(self) -> dict[str, Any]:
        return shared_fields(Source, self._position)

    @cached_property
    def _position(self) -> CatalogPin:
        if self.locked:
            return self.locked
        pin = CatalogPin(**shared_fields(Source, self.source), keys=self.source.keys)
        if pin.is_folder:
            return pin
        opened = self._fetcher.open(self.source)
        return replace(pin, commit=opened.commit, sha256=opened.sha256)

    def _read(self, path: str) -> Index:
        from capstore.resolver.catalogs.reader import read_catalog  # noqa: PLC0415 - an index that is fresh needs no parser

        pin, fetcher = self._position, self._fetcher
        fetcher.store.events.detail(f"indexing the catalog {self.name}")
        opened = fetcher.open(pin, pin.commit)
        if not opened.tree.children(opened.folder) and not pin.is_folder:
            raise BadInput(f"the catalog `{self.name}`: {pin.origin} does not exist", hint="correct its `path`")
        facts: dict[str, Any] = {"stamps": None, "address": None, "nickel": False}
        if pin.is_folder:
            facts |= self._survey(opened)

        def evaluate(inner: str) -> Any:
            from capstore.resolver.catalogs import nickel  # noqa: PLC0415 - few catalogs are Nickel

            if not pin.is_folder:
                raise BadInput(
                    f"{inner} is Nickel, which is evaluated only in a local folder",
                    hint="clone the catalog, and add that folder",
                )
            facts["nickel"], folder = True, fetcher.local(pin.location)
            self._trust.require([Approval("nickel", folder)])
            return nickel.evaluate(f"{folder}/{os.path.relpath(inner, opened.folder)}", folder, inner)

        contents = read_catalog(opened.tree, opened.folder, default_name(pin.location), evaluate)
        entries = [
            replace(entry, place=join(os.path.relpath(entry.place or ".", opened.folder or ".")))
            for entry in contents.entries
        ]
        # A file that changed just now could change again unnoticed. A Nickel failure may be a missing extra or import.
        settled = True
        if pin.is_folder:
            settled = max(facts["stamps"]["times"]) < facts.pop("surveyed") - _CLOCK_TICK
        keep = settled and not (facts["nickel"] and contents.failures)
        saved_at = path if keep else None
        return make_index(contents._replace(entries=entries), facts, saved_at)

    def _survey(self, opened: Opened) -> dict[str, Any]:
        """The change times of a folder's manifests and subfolders: while they hold, so does its index."""
        top, surveyed = self._fetcher.local(self._position.location), time.time_ns()
        files = relative_to(opened.tree.under(opened.folder), opened.folder)
        manifests = {path: file for path, file in files.items() if path.lower().endswith(_MANIFESTS)}
        paths = [*manifests, *_folders_below(top)]
        times = [os.lstat(f"{top}/{path}").st_ctime_ns for path in paths]
        return {"stamps": {"paths": paths, "times": times}, "address": address_of(manifests), "surveyed": surveyed}

    def _is_fresh(self, stamps: dict[str, list[Any]] | None) -> bool:
        if stamps is None:
            return True
        try:
            top = os.open(self._fetcher.local(self._position.location), os.O_RDONLY)
            try:
                return [os.lstat(path, dir_fd=top).st_ctime_ns for path in stamps["paths"]] == stamps["times"]
            finally:
                os.close(top)
        except OSError:
            return False


def _folders_below(top: str) -> list[str]:
    folders = ["."]
    for folder in folders:  # It grows as it is read.
        with os.scandir(f"{top}/{folder}") as entries:
            inner = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        folders += [join(folder, name) for name in inner if name not in (".git", ".capstore", "node_modules")]
    return folders
