"""`image`: an OCI image of a profile."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from capstore.profiles.change.files import read_files
from capstore.profiles.change.intent import Intent
from capstore.profiles.change.layers import stack_of
from capstore.profiles.change.lock import frozen_lock
from capstore.profiles.change.state import ProjectState, looking
from capstore.profiles.health.missing_imports import missing_imports, scripts_of
from capstore.profiles.hosts.table import host_names
from capstore.profiles.images.farms import farming
from capstore.profiles.images.layout import contents_of, engine_settings
from capstore.profiles.images.missing_programs import missing_programs
from capstore.profiles.images.profile import ImageProfile, prepare_profile
from capstore.profiles.images.settings import DEFAULT_BASE, ImageFiles, host_choices, read_image_files
from capstore.profiles.images.toolchain import Toolchain, make_toolchain, stale_image_files
from capstore.profiles.project.locate import global_root
from capstore.profiles.project.project import Options, Project
from capstore.profiles.wiring.gaps import gaps
from capstore.schemas.errors import BadInput, Conflict, FetchFailed
from capstore.schemas.names import slug
from capstore.schemas.places import IMAGE_LOCK, IMAGE_MANIFEST, MANIFEST, PERSONAL_MANIFEST, is_within
from capstore.schemas.state import DEFAULT_PROFILE, passed_variables
from capstore.store import disk
from capstore.store.facts import this_platform
from capstore.store.objects import Store
from capstore.store.oci.bases import Base, is_local, open_base, split_pin
from capstore.store.oci.blobs import Blobs
from capstore.store.oci.images import Image, assemble, push_image, save_image, tagged_reference
from capstore.store.oci.layers import LayerWriter
from capstore.store.threads import each

_ARCHITECTURES = {"linux/x86_64": "amd64", "linux/arm64": "arm64"}
_NAME = re.compile(r"([\w.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*(?P<tag>:\w[\w.-]{0,127})?", re.ASCII)


class ImageOrder(NamedTuple):
    profile: str | None = None
    hosts: Sequence[str] = ()
    """Those whose programs it is to have, as they were typed."""
    base: str | None = None
    output: str | None = None
    name: str | None = None
    """What an engine calls it, once it has loaded the `output`."""
    push: str | None = None
    frozen: bool = False
    update: bool = False


def make_image(project: Project, options: Options, order: ImageOrder) -> dict[str, Any]:
    name = _checked_name(project, options, order)
    choices = host_choices(order.hosts)
    programs = sorted({choice.name for choice in choices})
    if len(programs) < len(choices):
        raise BadInput("an image has one version of each host", hint="name each host once")
    with looking(project, options._replace(unattended=True)) as state:
        read_files(state)
        blobs, before = Blobs(project.store), read_image_files(project.root)
        if order.frozen and before.lock_text is None:
            raise stale_image_files([f"there is no {IMAGE_LOCK}"])
        files, base = pin_base(state, before.with_hosts(choices), order.base, update=order.update)
        if order.frozen and files != before:
            raise stale_image_files([f"{IMAGE_MANIFEST} lacks the base's digest, or a host as it is named"])
        toolchain = make_toolchain(
            state, files.manifest, files.lock_text, programs, frozen=order.frozen, update=order.update
        )
        profile = _profile_of(state, order.profile or DEFAULT_PROFILE, toolchain)
        for sentence in missing_programs(project.store, base, toolchain, profile):
            project.events.warn(f"in the image, {sentence}")
        result: dict[str, Any] = {
            "profile": profile.start["profile"],
            "base": files.manifest.base,
            "hosts": {host: toolchain.member(host)["version"] for host in programs},
            "variables": sorted({one for member in profile.farm.members for one in passed_variables(member)}),
            "written": _write_pins(state, before, files._replace(lock_text=toolchain.lock_text)),
        }
        if options.dry_run:
            return result
        image = build_image(project.store, base, toolchain, profile)
        result |= {"digest": image.digest, "layers": len(image.layers), "bytes": _size(image.parts())}
        if order.output:
            save_image(blobs, image, order.output, name)
            result["name"] = name
        if order.push:
            sent = push_image(blobs, image, order.push, project.events)
            result |= {"sent": len([blob for blob in sent if blob != image.config]), "sent_bytes": _size(sent)}
        return result


def pin_base(
    state: ProjectState, files: ImageFiles, typed: str | None, *, update: bool = False
) -> tuple[ImageFiles, Base]:
    """The base that is typed or stated, and the files with its digest. Typing the stated one again keeps its pin."""
    root, stated = state.project.root, files.manifest.base or DEFAULT_BASE
    name, pin = split_pin(typed or stated)
    if typed and (is_local(name) or os.path.lexists(name)):
        name = os.path.abspath(os.path.expanduser(name))
        if is_within(name, root):
            name = f"./{os.path.relpath(name, root)}"
    if typed and not pin and name == split_pin(stated)[0]:
        pin = split_pin(stated)[1]
    if update and not (typed and split_pin(typed)[1]):
        pin = None
    wanted = "@".join(filter(None, (name, pin)))
    base = open_base(Blobs(state.project.store), wanted, root, _architecture(), offline=state.options.offline)
    return files.with_base(f"{name}@{base['digest']}"), base


def build_image(
    store: Store, base: Base, toolchain: Toolchain, profile: ImageProfile, settings: Mapping[str, Any] | None = None
) -> Image:
    """`settings` take the place of the usual ones for the engine."""
    blobs, contents = Blobs(store), contents_of(store, base, toolchain, profile)
    writer = LayerWriter(store, blobs, f"{toolchain.runtime('python')['hash']}/bin/python3")
    layers = each(writer.layer, contents, store.events, "Writing layers", os.cpu_count() or 1)
    named = [(one.name, layer) for one, layer in zip(contents, layers, strict=True)]
    return assemble(
        blobs, base, named, engine_settings(base, toolchain, profile) | dict(settings or {}), _architecture()
    )


def _profile_of(state: ProjectState, name: str, toolchain: Toolchain) -> ImageProfile:
    project, files = state.project, read_files(state)
    if state.texts.get(PERSONAL_MANIFEST) is not None:
        project.events.note(f"the image has nothing of {PERSONAL_MANIFEST}")
    hosts = host_names([*stack_of(state, files).team.manifest.hosts, *toolchain.hosts], MANIFEST)
    with farming(state, files.manifest, f"the profile {name}", hosts, is_global=True) as farmer:
        locked = frozen_lock(state, farmer.pinner, files)
        profile = prepare_profile(state, farmer, locked, Intent("sync", name), hosts, toolchain.runtimes)
    own_set = Project(global_root(project.store.home), project.store)
    wiring = profile.start["environment"]["wiring"].copy()
    wiring["hosts"] = list(toolchain.hosts or hosts)
    for gap in gaps(own_set, profile.farm.members, wiring):
        project.events.warn(f"in the image, {gap}")
    store, (farm, members) = project.store, profile.farm
    for message, remedy in missing_imports(store, farm, members, scripts_of(store, members), is_for_image=True):
        project.events.warn(f"in the image, {message}; {remedy}")
    return profile


def _write_pins(state: ProjectState, before: ImageFiles, after: ImageFiles) -> list[str]:
    """Returns the names of the files that change."""
    texts = {
        IMAGE_LOCK: (before.lock_text, after.lock_text),
        IMAGE_MANIFEST: (before.manifest_text, after.manifest_text),
    }
    changed = {name: new or "" for name, (old, new) in texts.items() if old != new}
    if not state.options.dry_run:
        state.trust.save()
        for name, text in changed.items():
            disk.write(state.project.path(name), text.encode())
    return list(changed)


def _checked_name(project: Project, options: Options, order: ImageOrder) -> str:
    """Refuse what would fail only at the end, and return the image's name with its tag."""
    if order.push:
        tagged_reference(order.push)
    if order.push and options.offline:
        raise FetchFailed("pushing needs the network", hint="run again without --offline", code="offline")
    if order.output and (os.path.isdir(order.output) or not os.path.isdir(os.path.dirname(order.output) or ".")):
        raise BadInput(f"{order.output} cannot be written", hint="name a file in a folder that exists")
    name = order.name or f"localhost/{slug(os.path.basename(project.root)) or 'capstore'}"
    if not (spelled := _NAME.fullmatch(name)):
        raise BadInput(
            f"`{name}` is not the name of an image", hint="write NAME or NAME:TAG, with NAME in small letters"
        )
    if spelled["tag"]:
        return name
    return f"{name}:latest"


def _architecture() -> str:
    if this_platform() not in _ARCHITECTURES:
        raise Conflict(
            f"an image is built for the machine that builds it, and this is {this_platform()}",
            hint="build it on Linux, for example in CI",
            code="incompatible",
        )
    return _ARCHITECTURES[this_platform()]


def _size(blobs: Sequence[Mapping[str, Any]]) -> int:
    return sum(blob["size"] for blob in blobs)
