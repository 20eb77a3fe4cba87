"""Reading a catalog's tree: its entries, its profiles, and whatever in it fails to load."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from capstore.resolver.capabilities.declaration import Declaration, declare, ranges
from capstore.resolver.capabilities.finder import HOST_FOLDER, MARKERS, capability_folders, describe, marker
from capstore.resolver.capabilities.marketplaces import MARKETPLACE, MarketEntry, listings_in, read_listing
from capstore.resolver.capabilities.native_plugin import NativePlugin
from capstore.resolver.capabilities.plugin_finder import find_plugins
from capstore.resolver.capabilities.reads import of_plugins
from capstore.resolver.catalogs.fable import from_fable
from capstore.resolver.catalogs.index import CatalogEntry, CatalogProfile, Contents, Failure
from capstore.schemas.errors import BadInput
from capstore.schemas.names import FILE_NAMES, slug
from capstore.schemas.text import MANIFEST_LIMIT, check_size, decode, split_bom
from capstore.schemas.toml import parse_toml
from capstore.schemas.yaml_text import parse_yaml
from capstore.store.listing import address_of
from capstore.store.tree import File, Tree, join, relative_to
from capstore.store.trees.git_mirror import is_commit
from capstore.store.versions import parse_version

NICKEL_FILE = "metadata.ncl"
_PROFILE_FILE = re.compile(r"(?i)(^|/)profiles/[^/]+\.(toml|ya?ml)$|\.profile\.toml$")
Evaluator = Callable[[str], Any]
"""Gives the data of the Nickel file at a path of the tree."""


@dataclass
class _Reader:
    tree: Tree
    top: str
    evaluate: Evaluator
    contents: Contents = field(default_factory=lambda: Contents([], [], {}))

    def read(self, default_name: str) -> Contents:
        if self.tree.get(join(self.top, MARKETPLACE)):
            self.tree.fetch(of_plugins(self.tree))
            for listing in listings_in(self.tree, self.top):
                self._attempt(partial(self._plugin, listing), join(self.top, MARKETPLACE), listing.name)
            self._read_beside_marketplace(default_name)
            return self.contents._replace(entries=self._without_repeats())
        folders = capability_folders(self.tree, self.top, (*MARKERS, NICKEL_FILE))
        for folder in folders:
            self._attempt(self._folder, folder, folder.rpartition("/")[2] or default_name)
        self._read_unlisted_plugins(default_name)
        inner = set(folders) - {self.top}
        loose = [
            path
            for path, file in sorted(self.tree.under(self.top).items())
            if file.is_regular
            and (_PROFILE_FILE.search(path) or path.lower().endswith(".toml"))
            and not _lies_in(path, inner)
        ]
        self.tree.preload(loose)
        for path in loose:
            read = self._profile if _PROFILE_FILE.search(path) else self._fable
            self._attempt(read, path, path.rpartition("/")[2].split(".")[0])
        return self.contents._replace(entries=self._without_repeats())

    def _read_beside_marketplace(self, default_name: str) -> None:
        """What is written for capstore alone, and what that depends on.

        Other bare skills count as the plugins' parts, or as the maintainers' own.
        """
        plugins = {entry.name for entry in self.contents.entries}
        for folder in capability_folders(self.tree, self.top, FILE_NAMES):
            if (name := folder.rpartition("/")[2] or default_name) not in plugins:
                self._attempt(self._folder, folder, name)
        self._read_bare_dependencies([entry for entry in self.contents.entries if entry.name not in plugins])
        for path, file in sorted(self.tree.under(join(self.top, "profiles")).items()):
            if file.is_regular and _PROFILE_FILE.search(path):
                self._attempt(self._profile, path, path.rpartition("/")[2].split(".")[0])

    def _read_bare_dependencies(self, askers: list[CatalogEntry]) -> None:
        needed = {name for entry in askers for name in entry.traits.dependencies}
        needed.difference_update(entry.name for entry in self.contents.entries)
        if not needed:
            return
        for folder in capability_folders(self.tree, self.top):
            if (name := folder.rpartition("/")[2]) in needed:
                self._attempt(self._folder, folder, name)

    def _read_unlisted_plugins(self, default_name: str) -> None:
        """A plugin that shares its name with one of the other entries is `NAME-plugin`."""
        if not any(path.endswith(NativePlugin.MANIFEST) for path in self.tree.under(self.top)):
            return
        self.tree.fetch(of_plugins(self.tree))
        taken = {entry.name for entry in self.contents.entries}
        for found in find_plugins(self.tree, self.top, default_name):
            name = f"{found.name}-plugin" if found.name in taken else found.name
            if error := found.error:
                self.contents.failures.append(Failure(name, found.folder, error.message, error.details, error.hint))
            elif not found.traits.format:
                self._add(Declaration(name, found.traits, None, ()), found.folder, found.description)

    def _attempt(self, read: Callable[[str, str], None], path: str, name: str) -> None:
        try:
            read(path, name)
        except BadInput as error:
            self.contents.failures.append(
                Failure(self._name_for(path, name), path, error.message, error.details, error.hint)
            )

    def _name_for(self, path: str, name: str) -> str:
        """What users will ask for a broken entry by: its stated name, if a line shows one, or else its folder's."""
        file = self.tree.get(marker(self.tree, path) or path)
        if not file or file.size > MANIFEST_LIMIT:
            return name
        head = file.read()[:4096].decode(errors="replace")
        stated = re.search(r"""(?m)^(?:name:|id *=) *["']?(?:[\w.-]+/)?([\w.-]+)["']?\s*$""", head)
        return stated[1] if stated else name

    def _folder(self, folder: str, name: str) -> None:
        if found := describe(self.tree, folder, name):
            declared = Declaration(found.name, found.traits, found.source, found.keywords, found.unstated)
            self._add(declared, folder, found.description)
            return
        path = join(folder, NICKEL_FILE)
        data = self.evaluate(path)
        if not isinstance(data, dict):
            raise BadInput(
                f"{path} is not a record", hint="make it one, with `provides`, `requires` and `conflicts_with`"
            )
        shared = ("version", "description", "tags", "provides", "requires", "conflicts_with")
        data = {key: data[key] for key in shared if key in data} | {"kind": "resource", "name": name}
        if not parse_version(str(data.get("version"))):  # A service's version may be `latest`.
            data["version"] = None
        self._add(declare(data, path, name), folder)

    def _plugin(self, listing: MarketEntry, _: str, name: str) -> None:
        place, source, traits = read_listing(self.tree, listing)
        words: list[str] = []
        for key in ("keywords", "tags"):
            if isinstance(listing.entry.get(key), list):
                words += map(str, listing.entry[key])
        self._add(Declaration(name, traits, source, tuple(words)), place, str(listing.entry.get("description", "")))

    def _fable(self, path: str, name: str) -> None:
        text = _text(self.tree.get(path), path)
        if re.search(r"(?m)^\s*id\s*=", text) and re.search(r"(?m)^\s*(kind|schema_version)\s*=", text):
            data = parse_toml(text, path)
            if "kind" not in data and "capabilities" in data:
                self._profile(path, name)
            else:
                self._add(declare(from_fable(data, path), path, name), path)

    def _profile(self, path: str, name: str) -> None:
        text = _text(self.tree.get(path), path)
        parse = parse_toml if path.lower().endswith(".toml") else parse_yaml
        data = parse(text, path)
        try:
            above = data.get("extends") or []
            if isinstance(data.get("extends"), str):
                above = [data["extends"]]
            profile = CatalogProfile([slug(step) for step in above], ranges(data.get("capabilities")))
            self.contents.profiles[slug(data.get("id", name).rpartition("/")[2])] = profile
        except (AttributeError, TypeError, KeyError):
            raise BadInput(
                f"{path} is not a valid profile", hint="give `capabilities` and `extends` as lists of names"
            ) from None

    def _add(self, declared: Declaration, place: str, description: str = "") -> None:
        source, traits = declared.source, declared.traits
        if source and traits.channel == "stable":
            moving = None
            if source.git and not is_commit(source.ref):
                moving = f"the ref `{source.ref or 'HEAD'}`, which can move"
            elif source.archive and not source.sha256:
                moving = "an archive without its `sha256`"
            elif source.is_package and not traits.version:
                moving = "a package without its `version`"
            if moving:
                raise BadInput(
                    f"{place}: `{declared.name}` is on the stable channel, but names {moving}",
                    hint="name a full commit, a hashed archive or an exact version, or set `channel: beta`",
                )
        description = " ".join((description or traits.description or "").split())
        entry = CatalogEntry(declared.name, place, traits, description, source, declared.keywords, declared.unstated)
        self.contents.entries.append(entry)

    def _without_repeats(self) -> list[CatalogEntry]:
        first: dict[tuple[str, str | None], CatalogEntry] = {}
        owners: dict[str, set[str]] = {}
        for entry in self.contents.entries:
            owners.setdefault(entry.name, set())
            if entry.traits.owner:
                owners[entry.name].add(entry.traits.owner)
        for entry in sorted(self.contents.entries, key=lambda entry: (entry.place.count("/"), entry.place)):
            if len(owners[entry.name]) > 1:
                cause = (
                    f"{entry.place}: `{entry.name}` has several owners here: {', '.join(sorted(owners[entry.name]))}"
                )
                self.contents.failures.append(Failure(entry.name, entry.place, cause, [], "rename one of them"))
                continue
            kept = first.setdefault((entry.name, entry.traits.version), entry)
            if kept is not entry and not self._is_copy(entry, kept):
                cause = f"{entry.place}: `{entry.name}` has the same name and version as {kept.place}"
                self.contents.failures.append(Failure(entry.name, entry.place, cause, [], "give it another version"))
        return list(first.values())

    def _is_copy(self, entry: CatalogEntry, original: CatalogEntry) -> bool:
        addresses = {address_of(relative_to(self.tree.under(one.place), one.place)) for one in (entry, original)}
        return len(addresses) == 1 or bool(HOST_FOLDER.search(entry.place))


def read_catalog(tree: Tree, top: str, default_name: str, evaluate: Evaluator) -> Contents:
    return _Reader(tree, top, evaluate).read(default_name)


def _lies_in(path: str, folders: set[str]) -> bool:
    while path := path.rpartition("/")[0]:
        if path in folders:
            return True
    return False


def _text(file: File | None, path: str) -> str:
    assert file
    check_size(file.size, MANIFEST_LIMIT, path)
    return split_bom(decode(file.read(), path))[1]
