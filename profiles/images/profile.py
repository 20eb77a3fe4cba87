"""A profile as an image holds it: a farm, and all else that a generation needs. A container only has to activate it."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from capstore.profiles.change.files import ProjectFiles
from capstore.profiles.change.intent import Intent
from capstore.profiles.change.layers import flattened
from capstore.profiles.change.lock import Locked
from capstore.profiles.change.realize import stage_files
from capstore.profiles.change.review import Reviewed, review
from capstore.profiles.change.state import ProjectState
from capstore.profiles.change.wiring import wiring_of
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.images.farms import ImageFarm, ImageFarmer
from capstore.profiles.images.start import StartRecord, digest_of
from capstore.resolver.capabilities.launch import with_supports
from capstore.schemas.errors import BadInput
from capstore.schemas.events import Events
from capstore.schemas.lock import Pin
from capstore.schemas.places import SKILL_FILE
from capstore.schemas.state import Environment
from capstore.schemas.text import read_text
from capstore.store.packages.runtimes import series_of

_RUNTIME_OF = {"npm": "node", "pypi": "python"}
_SKILL_PATH = r"(?<!~/)(?<!HOME/)(\.\w+/skills)/([\w-]+)/"


class ImageProfile(NamedTuple):
    farm: ImageFarm
    start: StartRecord


def prepare_profile(
    state: ProjectState,
    farmer: ImageFarmer,
    locked: Locked,
    intent: Intent,
    hosts: Sequence[str],
    runtimes: dict[str, Pin],
) -> ImageProfile:
    """It is the team's profile, without the personal layer. `runtimes` take the place of a machine's own."""
    root, pinner = state.project.root, farmer.pinner
    reviewed = review(state, pinner, locked, intent)
    pins = _with_runtimes(_as_they_are_now(reviewed.team_pins[reviewed.profile], state.project.events), runtimes)
    farm = farmer.farm(reviewed, pins)

    if reviewed.files.manifest.link_mode != "vendor":
        _warn_of_project_paths(farm, pinner.batch.path, state.project.events)

    team = reviewed.stack.team
    files = flattened(team._replace(manifest=replace(team.manifest, link_mode=_link_mode(team))), hosts, root)
    alone = {reviewed.profile: pins}
    inside = Reviewed(reviewed.stack._replace(whole=files), reviewed.profile, alone, alone, shares_configs=False)
    environment = Environment(
        files=stage_files(pinner.batch, files, root),
        farms={reviewed.profile: farm.address},
        wiring=wiring_of(state, pinner, farmer.builder, inside, {}),
        live=False,
    )
    objects = {farm.address, environment["files"] or "", *(one for member in farm.members for one in member["objects"])}
    start = StartRecord(
        profile=reviewed.profile,
        environment=environment,
        objects=sorted(objects),
        made_from=digest_of(locked.files.texts.manifest, locked.files.texts.lock),
    )
    return ImageProfile(farm, start)


def _warn_of_project_paths(farm: ImageFarm, on_disk: Callable[[str], str], events: Events) -> None:
    """In a container, skills lie in the user's folders. The project's have nothing, or links that lead nowhere."""
    folders = {folder for host in HOSTS.values() for folder in host.project.skills}
    skills = {member["name"]: member for member in farm.members if member["kind"] == "skill"}
    for name, skill in skills.items():
        with suppress(BadInput):
            text = read_text(f"{on_disk(skill['path'])}/{SKILL_FILE}") or ""
            for folder, named in re.findall(_SKILL_PATH, text):
                if folder in folders and named in skills:
                    events.warn(
                        f"`{name}` names {folder}/{named}, which a mounted project lacks in a container;"
                        ' have it name its files from its own folder, or set `link-mode = "vendor"`'
                    )
                    break


def _link_mode(files: ProjectFiles) -> Literal["link", "copy"]:
    """Nothing in a container is committed."""
    if files.manifest.link_mode == "vendor":
        return "copy"
    return files.manifest.link_mode


def _as_they_are_now(pins: dict[str, Pin], events: Events) -> dict[str, Pin]:
    for name, pin in pins.items():
        if pin.editable:
            events.warn(f"the image has `{name}` as it is now, and does not follow its edits")
    return {name: replace(pin, editable=False) for name, pin in pins.items()}


def _with_runtimes(pins: dict[str, Pin], runtimes: dict[str, Pin]) -> dict[str, Pin]:
    """Packages that would be built for this machine's Node or Python are built for the image's."""
    equipped = dict(pins)
    for name, pin in pins.items():
        runtime = _RUNTIME_OF.get(pin.ecosystem or "")
        if runtime is None or pin.runtime(runtime):
            continue
        support = replace(runtimes[runtime], name=f"image-{runtime}.runtime")
        equipped[support.name] = support
        equipped[name] = replace(pin, uses=(*pin.uses, support.name))
        if runtime == "python":
            equipped[name] = replace(equipped[name], python=series_of(support.version))
    return with_supports(equipped)
