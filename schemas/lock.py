"""`capstore.lock`: exactly what a manifest resolved to, for all profiles."""

import os
import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from capstore.schemas.errors import BadInput
from capstore.schemas.names import check_name
from capstore.schemas.packages import RUNTIME_PACKAGES, check_packages, parse_package
from capstore.schemas.places import LOCK
from capstore.schemas.records import Record, to_data
from capstore.schemas.source import HEX_64, Source, check_source
from capstore.schemas.text import count
from capstore.schemas.toml import toml_table
from capstore.schemas.traits import Traits

VERSION = 1
REGENERATE = f"restore it from git, or delete {LOCK} and run `capstore lock`"
PACKAGE_TABLES = ("npm-packages", "pypi-packages", "conda-packages")
_COMMIT = {"pattern": "^([0-9a-f]{40}|[0-9a-f]{64})$"}


@dataclass(frozen=True, kw_only=True)
class Pin(Traits, Source):
    """One exact capability."""

    name: str
    catalog: str | None = None
    """The catalog that supplied it."""
    commit: str | None = field(default=None, metadata=_COMMIT)
    includes: tuple[str, ...] = ()
    """Files and folders that it refers to, relative to its own folder. Its object holds them too."""
    subdir: str | None = None
    """With `includes`: where its own folder is within the object."""
    hash: str | None = field(default=None, metadata=HEX_64)
    """The tree's BLAKE3 address. A folder that git pins has none, nor has a package that differs by machine."""
    patch: str | None = field(default=None, metadata=HEX_64)
    """The digest of the project's patch for it. `hash` is the address of the patched tree."""
    part_of: tuple[str, ...] = ()
    """Never in a lock. While a farm is made: the name and folder of the plugin that this is a part of."""
    native: bool = False
    """For a plugin: whether it is loaded as Claude would."""
    without: tuple[str, ...] = ()
    """Never in a lock. For a plugin: the parts that the manifest leaves out."""
    server_of: tuple[str, ...] = ()
    """For a package that a native plugin would fetch as it starts a server: the names of that plugin and server."""
    inherited_from: str | None = None
    """Never in a lock. The folder of the project above that it comes from, relative to this one."""
    wanted: str | None = None
    """For a package: the range that the manifest asked for."""
    ecosystem: Literal["npm", "pypi", "conda"] | None = None
    declared: tuple[str, ...] = ()
    """The packages that it needs itself."""
    added: tuple[str, ...] = ()
    """Those of its `with` that are installed together with them."""
    package_json: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The other sections of its own package.json that decide what is installed."""
    builds: str | None = None
    """The name of its own npm package, if it was locked to be built."""
    python: str | None = None
    """The pinned Python that its packages are for, as `3.13`. Without one, they are for any from 3.11 on."""
    own_packages: tuple[str, ...] = ()
    """For a skill or plugin: the packages that its own files ask for."""
    role: Literal["runtime", "packages"] | None = None
    """For a support: a pin that is there only for others, or for the agent's shell."""
    uses: tuple[str, ...] = ()
    """The names of its supports."""
    supports: tuple["Pin", ...] = ()
    """Never in a lock. The pins that `uses` names."""
    npm_packages: dict[str, dict[str, Any]] = field(default_factory=dict)
    """All that those come to, by their places in node_modules."""
    pypi_packages: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """All that those come to, with the digests of each one's files."""
    conda_packages: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each platform that has a solution: the files that those come to, each with its digest."""

    @property
    def origin(self) -> str:
        if self.role and not self.location:
            return self.name
        return super().origin or self.url or self.command or ""

    @property
    def is_loaded_whole(self) -> bool:
        """Whether it is, or is a part of, a plugin that a host which takes plugins loads by itself."""
        return self.native and not self.format

    @property
    def has_rules(self) -> bool:
        return self.kind == "rule" or "rules" in (self.plugin or {})

    @property
    def requirements(self) -> tuple[str, ...]:
        return (*self.declared, *self.added)

    def further_packages(self) -> list[str]:
        """Those that it asks for beside its own, as `pypi:NAME`."""
        items = [*self.with_, *self.own_packages, *(f"{self.ecosystem}:{line}" for line in self.added)]
        return sorted({parse_package(item).location.lower().partition("[")[0] for item in items})

    def runtime(self, name: str) -> "Pin | None":
        """The support that is its `node` or its `python`."""
        for support in self.supports:
            if support.role == "runtime" and support.conda == RUNTIME_PACKAGES[name]:
                return support
        return None

    def project_folder(self, base: str) -> str:
        """The folder of the project that asks for it, given that of the project in use."""
        if self.inherited_from:
            return os.path.normpath(f"{base}/{self.inherited_from}")
        return base

    @property
    def label(self) -> str:
        """The pin in a few characters."""
        if self.patch:
            return f"{replace(self, patch=None).label}+patch"
        if self.role and not self.location:
            return count(len(self.npm_packages) + len(self.pypi_packages), "package")
        if not self.location:
            if self.url:
                return "remote"
            return "unpinned"
        if self.archives and not self.version:
            # A sum, so that it changes with any platform's archive.
            return f"{sum(int(asset.sha256[:7], 16) for asset in self.archives.values()) % 16**7:07x}"
        if self.version:
            return self.version
        if digest := self.commit or self.hash:
            return digest[:7]
        if self.editable:
            return "editable"
        return "local"


@dataclass(frozen=True, kw_only=True)
class CatalogPin(Source):
    commit: str | None = field(default=None, metadata=_COMMIT)
    hash: str | None = field(default=None, metadata=HEX_64)
    """For a folder outside the project: the address of its manifests."""
    keys: tuple[str, ...] = ()
    """The keys that its signature was checked against."""


@dataclass(frozen=True, kw_only=True)
class LockedProfile(Record):
    members: tuple[str, ...] = ()
    """Keys of `capabilities`."""
    inherited: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each catalog profile that it extends: the names and ranges which that asks for."""
    prefer: dict[str, str] = field(default_factory=dict)
    """The provider preferences that it was resolved with."""


@dataclass(frozen=True, kw_only=True)
class Lock(Record):
    """Exactly what a manifest resolved to."""

    version: int = VERSION
    catalogs: dict[str, CatalogPin] = field(default_factory=dict)
    profiles: dict[str, LockedProfile] = field(default_factory=dict)
    capabilities: dict[str, Pin] = field(default_factory=dict)
    """Keyed by name and pin, since two profiles may hold different versions of one name."""

    def pins(self, profile: str) -> dict[str, Pin]:
        if profile not in self.profiles:
            return {}
        return {self.capabilities[key].name: self.capabilities[key] for key in self.profiles[profile].members}


def render_lock(lock: Lock, *, is_personal: bool = False) -> str:
    advice = "Do not commit or edit it" if is_personal else "Commit it, and do not edit it"
    tables = [f"# Written by capstore. {advice}.\nversion = {VERSION}\n"]
    sections: dict[str, dict[str, Record]] = {
        "catalogs": dict(lock.catalogs),
        "profiles": dict(lock.profiles),
        "capabilities": dict(lock.capabilities),
    }
    tall_lists = {"profiles": ("members",), "capabilities": ("handlers",)}
    for section, records in sections.items():
        for key in sorted(records):
            data = to_data(records[key])
            packages = {name: data.pop(name) for name in PACKAGE_TABLES if name in data}
            tables.append(toml_table((section, key), data, tall=tall_lists.get(section, ())))
            for name, lines in packages.items():
                tall = tuple(lines) if name == "conda-packages" else ()
                tables.append(toml_table((section, key, name), lines, tall))
    return "\n".join(tables)


def check_lock(lock: Lock) -> None:
    """Refuse a lock that is incomplete, or that names anything outside its folders.

    A lock may come from a stranger's repository, and its names and paths reach the file system.
    """
    for name, catalog in lock.catalogs.items():
        check_source(catalog, f"{LOCK}: catalog `{name}`")
    for key, pin in lock.capabilities.items():
        _check_pin(key, pin)
    for name, profile in lock.profiles.items():
        for key in profile.members:
            if key not in lock.capabilities:
                raise BadInput(f"{LOCK}: profile `{name}` lists `{key}`, which has no entry", hint=REGENERATE)


def _check_pin(key: str, pin: Pin) -> None:
    for name in (pin.name, *pin.servers):
        check_name(name, LOCK)
    check_source(pin, f"{LOCK}: `{key}`")
    if (pin.git and not (pin.commit and pin.hash)) or (pin.archive and not (pin.sha256 and pin.hash)):
        raise BadInput(f"{LOCK}: `{key}` lacks its hash, commit or digest", hint=REGENERATE)
    top = pin.npm_packages.get(f"node_modules/{pin.npm}", {"name": None})
    if (pin.npm and "name" in top) or (pin.is_package and not (pin.ecosystem and pin.declared)):
        raise BadInput(f"{LOCK}: `{key}` does not pin {pin.location}", hint=REGENERATE)

    paths = [pin.subdir, pin.entrypoint, *pin.members.values()]
    for part, stated in (pin.plugin or {}).items():
        if part != "hooks":
            paths += stated
    for path in paths:
        if path and (path.startswith("/") or ".." in path.split("/")):
            raise _outside_its_folder(key, path)
    if pin.part_of:  # It would lead to the folder of a plugin around this one.
        raise _outside_its_folder(key, "..")
    if pin.without or len(pin.server_of) not in (0, 2) or (pin.server_of and not pin.is_package):
        raise BadInput(f"{LOCK}: `{key}` has a `without` or `server-of` that capstore did not write", hint=REGENERATE)
    if pin.inherited_from is not None:  # It would borrow another project's approvals.
        raise BadInput(f"{LOCK}: `{key}` has `inherited-from`, which a lock cannot hold", hint=REGENERATE)
    if pin.role or pin.supports or pin.python or pin.with_ or pin.own_packages:
        _check_environment(key, pin)
    is_misplaced = (pin.native and pin.plugin is None) or (pin.format and not pin.native)
    if is_misplaced or (pin.handlers and not pin.native and pin.kind != "hook"):
        raise BadInput(f"{LOCK}: `{key}` is neither a hook nor a plugin, but has their keys", hint=REGENERATE)


def _check_environment(key: str, pin: Pin) -> None:
    check_packages((*pin.with_, *pin.own_packages), f"{LOCK}: `{key}`")
    is_support = pin.kind == "resource" and pin.ecosystem and not (pin.has_tree or pin.npm or pin.pypi or pin.archives)
    if pin.role == "runtime":
        is_support = is_support and pin.conda in RUNTIME_PACKAGES.values() and bool(pin.version)
    if pin.supports or (pin.role and not is_support) or not re.fullmatch(r"3\.[0-9]+", pin.python or "3.11"):
        raise BadInput(
            f"{LOCK}: `{key}` has a `role`, `supports` or `python` that capstore did not write", hint=REGENERATE
        )


def _outside_its_folder(key: str, path: str) -> BadInput:
    return BadInput(f"{LOCK}: `{key}` names {path}, which is outside its folder", hint=REGENERATE)
