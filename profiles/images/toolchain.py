"""What an image has besides its profile: Python, Node, the packages that capstore needs, and hosts' programs.

They are locked and built as the capabilities of a manifest that exists only in memory.
"""

from collections.abc import Sequence
from importlib.metadata import requires
from typing import NamedTuple

from packaging.requirements import Requirement

from capstore.profiles.change.files import ProjectFiles
from capstore.profiles.change.intent import Addition, Intent
from capstore.profiles.change.lock import Locked, frozen_lock, lock
from capstore.profiles.change.review import review
from capstore.profiles.change.state import ProjectState
from capstore.profiles.change.typed import approve_typed_packages
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.images.farms import ImageFarm, farming
from capstore.profiles.project.texts import Texts
from capstore.resolver.locking.locker import Update
from capstore.resolver.locking.lockfile import parse_lock
from capstore.resolver.pins.pinner import Pinner
from capstore.schemas.errors import CheckFailed
from capstore.schemas.image import ImageManifest
from capstore.schemas.lock import Lock, Pin
from capstore.schemas.manifest import Manifest, Request
from capstore.schemas.places import IMAGE_LOCK, IMAGE_MANIFEST
from capstore.schemas.state import DEFAULT_PROFILE, Member

OWN_PACKAGES = "capstore"
"""The name of the entry that holds all that capstore imports."""
_OWN_PROGRAM = "uv"
"""The one of those packages that has a program, and so can stand for them all as a tool."""
_RUNTIMES = {"node": "22", "python": "3.12"}


class Toolchain(NamedTuple):
    farm: ImageFarm
    hosts: Sequence[str]
    runtimes: dict[str, Pin]
    """By `node` and `python`."""
    lock_text: str

    def member(self, name: str) -> Member:
        return next(member for member in self.farm.members if member["name"] == name)

    def runtime(self, name: str) -> Member:
        return self.member(self.runtimes[name].name)


def make_toolchain(
    state: ProjectState,
    image: ImageManifest,
    lock_text: str | None,
    hosts: Sequence[str],
    *,
    frozen: bool = False,
    update: bool = False,
) -> Toolchain:
    """Lock all that `image` names, and build it, but for the programs of other hosts than these."""
    requests = {OWN_PACKAGES: _own_request()} | {name: _host_request(name, one) for name, one in image.hosts.items()}
    manifest = Manifest(platforms=("linux",), runtimes=_RUNTIMES | image.runtimes, capabilities=dict(requests))
    files = ProjectFiles(Texts("", lock_text), manifest, Lock())
    if lock_text is not None:
        files = files._replace(lock=parse_lock(lock_text, IMAGE_LOCK))
    with farming(state, manifest, f"the programs of {' '.join(hosts)}") as farmer:
        approve_typed_packages(state.trust, farmer.pinner.fetcher, requests)
        locked = _locked(state, farmer.pinner, files, frozen=frozen, update=update)
        addition = Addition(DEFAULT_PROFILE, requests, requests, (), {})
        reviewed = review(state, farmer.pinner, locked, Intent("sync", DEFAULT_PROFILE, addition))
        pins = reviewed.pins[DEFAULT_PROFILE]
        runtimes = {name: pins[f"{name}.runtime"] for name in _RUNTIMES}
        chosen = [OWN_PACKAGES, *hosts, *(runtime.name for runtime in runtimes.values())]
        farm = farmer.farm(reviewed, {name: pins[name] for name in chosen})
    return Toolchain(farm, hosts, runtimes, locked.files.lock_text or "")


def stale_image_files(causes: list[str]) -> CheckFailed:
    return CheckFailed(
        f"{IMAGE_MANIFEST} and {IMAGE_LOCK} do not pin all of the image",
        details=causes,
        hint="run the command without --frozen, and commit both",
        code="stale-lock",
    )


def _locked(state: ProjectState, pinner: Pinner, files: ProjectFiles, *, frozen: bool, update: bool) -> Locked:
    if not frozen:
        return lock(state, pinner, files, Update(everything=update))
    try:
        return frozen_lock(state, pinner, files)
    except CheckFailed as error:
        raise stale_image_files(list(error.details)) from None


def _own_request() -> Request:
    needed = [one for one in map(Requirement, requires("capstore") or ()) if one.marker is None]
    (program,) = (one for one in needed if one.name == _OWN_PROGRAM)
    others = sorted(f"pypi:{one}" for one in needed if one is not program)
    return Request(pypi=program.name, version=str(program.specifier), kind="tool", with_=tuple(others))


def _host_request(name: str, version: str) -> Request:
    package = HOSTS[name].package
    assert package
    scripts = (package.name,) if package.needs_scripts else ()
    return Request(npm=package.name, version=version, kind="tool", allow_scripts=scripts)
