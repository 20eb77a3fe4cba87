"""Inside a container: activating the image's profile, as the user's own set. The mounted project is left as it is."""

import os
from contextlib import suppress
from typing import TypedDict, cast

from capstore.profiles.change.commit import commit
from capstore.profiles.change.intent import Intent
from capstore.profiles.change.plan import plan
from capstore.profiles.change.state import changing
from capstore.profiles.change.target import Lineage, Target, successor
from capstore.profiles.hosts.host import RuleSetting, expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.locate import enclosing_project, global_root
from capstore.profiles.project.project import Options, Project
from capstore.profiles.wiring.rules import ACTIVE_RULES
from capstore.profiles.wiring.shell import write_startup_file
from capstore.schemas.events import Events
from capstore.schemas.places import IMAGE_STORE, LOCK, MANIFEST
from capstore.schemas.state import Environment, Review
from capstore.schemas.text import read_text
from capstore.store import disk
from capstore.store.listing import fingerprint
from capstore.store.objects import Store
from capstore.store.roots import Root

START_RECORD = f"{IMAGE_STORE}/start.json"


class StartRecord(TypedDict):
    profile: str
    environment: Environment
    objects: list[str]
    made_from: str  # The `digest_of` the project's files.


def digest_of(manifest: str | None, lock: str | None) -> str:
    """A checkout's line endings make no difference."""
    return fingerprint([(text or "").split() for text in (manifest, lock)])


def start_image(events: Events) -> None:
    """What the hosts cannot take has been said as the image was made, so only an outdated image is worth a warning."""
    activate_image(Project(global_root(IMAGE_STORE), Store(IMAGE_STORE)))
    project = enclosing_project(os.getcwd())
    if project is None:
        return
    if digest_of(read_text(f"{project}/{MANIFEST}"), read_text(f"{project}/{LOCK}")) != _record()["made_from"]:
        events.warn(f"this image was made from another manifest or lock than {project} has; `capstore image` renews it")


def activate_image(project: Project, *, health: bool = False) -> None:
    """Make the image's profile the project's first generation."""
    record = _record()
    environment = record["environment"]
    with changing(project, Options(command="image", offline=True, health=health)) as state:
        if state.receipts["newest"]:  # Another process came first.
            return
        write_startup_file(project.store)
        _link_rules_for_mounted_projects(project, environment)
        reviewed_when_built = Review(approvals={}, unapproved=[])
        generation = successor(state, environment, record["profile"], reviewed_when_built, Lineage(None, None))
        target = Target(
            generation, project.stored_texts(environment["files"]), Root(objects=record["objects"], mirrors=[])
        )
        commit(state, plan(state, target, Intent("sync", record["profile"])))


def _link_rules_for_mounted_projects(project: Project, environment: Environment) -> None:
    """A project's list of rule files takes the place of the user's, and names one that only a sync makes.

    Such a host also tries each name from its own folder, so that is where it finds the image's rules.
    """
    for name in environment["wiring"]["hosts"]:
        setting = HOSTS[name].user.rules
        if isinstance(setting, RuleSetting) and setting.start:
            link = f"{expand_place(setting.start)}/{ACTIVE_RULES}"
            os.makedirs(os.path.dirname(link), exist_ok=True)
            with suppress(FileExistsError):  # The home folder was kept from another image.
                os.symlink(project.path(ACTIVE_RULES), link)


def _record() -> StartRecord:
    return cast(StartRecord, disk.read_json(START_RECORD))
