"""All that is known about one capability."""

from contextlib import suppress
from typing import Any

from capstore.profiles.change.sources import open_sources
from capstore.profiles.change.state import looking
from capstore.profiles.health.records import probed_tools
from capstore.profiles.project.generations import current_generation, parsed_files
from capstore.profiles.project.inventory import capability_of, find_member, installed_members
from capstore.profiles.project.project import Options, Project
from capstore.profiles.reports.catalogs import layers_of
from capstore.profiles.wiring.gaps import gaps
from capstore.profiles.wiring.layout import lay_out
from capstore.resolver.capabilities.plugin_finder import plugin_around
from capstore.resolver.capabilities.plugin_parts import native_advice
from capstore.resolver.requests.pick import plugin_advice
from capstore.schemas.errors import BadInput, CapstoreError, Denied, FetchFailed
from capstore.schemas.hook import Handler
from capstore.schemas.lock import Pin
from capstore.schemas.manifest import Manifest
from capstore.schemas.records import from_data
from capstore.schemas.source import Source
from capstore.store.facts import this_platform
from capstore.store.notes import read_notes
from capstore.store.verify import stored_listing


def details_of(project: Project, options: Options, name: str, profile: str | None = None) -> dict[str, Any]:
    """What is installed under a name, and what the catalogs have. Either may be missing, but not both."""
    try:
        installed = _installed(project, options, name, profile)
    except BadInput as error:
        if error.code != "unknown-capability" or not (listed := _listed(project, options, name)):
            raise
        return listed | {"installed": False}
    listed = {}
    if installed.get("catalog"):
        listed = _listed(project, options, name)
    if listed and listed["catalog"] != installed["catalog"]:
        listed = {"overridden_by": f"{listed['catalog']} ({listed['layer']} layer), after `capstore update {name}`"}
    return installed | {key: value for key, value in listed.items() if key not in installed} | {"installed": True}


def _listed(project: Project, options: Options, name: str) -> dict[str, Any]:
    try:
        with layers_of(project, options) as layers:
            return layers.describe(name) or {}
    except (FetchFailed, Denied) as error:
        project.events.warn(f"the catalogs were not read: {error.message}")
        return {}


def _plugin_advice(project: Project, options: Options, name: str, locked: dict[str, Any] | None) -> str | None:
    """How to get all that a plugin has, for one that is not native or for a plain skill of one."""
    if locked is None:
        return None
    pin = from_data(Pin, locked)
    if pin.plugin is not None and not pin.native:
        return native_advice(name, Source() if pin.catalog else pin)
    if pin.kind != "skill" or not pin.git:
        return None
    offline = options._replace(offline=True)  # Its plugin is in the mirror, if this machine has that.
    with suppress(CapstoreError), looking(project, offline) as state, open_sources(state, Manifest()) as pinner:
        opened = pinner.fetcher.open(pin, pin.commit, is_pinned=True)
        if plugin := plugin_around(opened.tree, opened.folder):
            return plugin_advice(plugin, pin.location)
    return None


def _installed(project: Project, options: Options, name: str, profile: str | None) -> dict[str, Any]:
    found_in, member = find_member(project, name, profile)
    generation = current_generation(project)
    lock = parsed_files(project.store, generation).get("lock", {})
    holders = {}
    for profile_name, locked in lock.get("profiles", {}).items():
        for key in locked.get("members", ()):
            if lock["capabilities"][key]["name"] == name:
                holders[profile_name] = lock["capabilities"][key]
    facts = capability_of(project, member)._asdict()
    for key, value in holders.get(found_in, {}).items():
        if key == "path":  # The pin's is a folder of the source. Ours is in the store.
            key = "folder"
        facts.setdefault(key, value)
    facts["packages"] = sum(len(facts.pop(key, ())) for key in ("npm-packages", "pypi-packages"))
    if by_platform := facts.pop("conda-packages", None):
        facts |= {"platforms": list(by_platform), "packages": len(by_platform.get(this_platform(), ()))}
    facts["tools"] = probed_tools(project.store, member)
    facts["profiles"] = [each for each in holders if holders[each] == holders.get(found_in)]
    if member["hash"]:
        listing = stored_listing(project.store, member["hash"]) or {}
        facts |= {"files": len(listing), "bytes": sum(line.size for line in listing.values())}
        facts["verified"] = read_notes(project.store.path(member["hash"])).get("verified")
    members = installed_members(project, found_in)
    facts["gaps"] = gaps(
        project,
        [one for one in members if name in (one["name"], one.get("part_of"))],
        generation["wiring"],
        members,
        in_full=True,
    )
    facts["gaps"] += [f"left out: {fault}" for fault in member.get("faults", ())]
    if "handlers" in facts:
        facts["handlers"] = [from_data(Handler, handler).summary for handler in facts["handlers"]]
    if advice := _plugin_advice(project, options, name, holders.get(found_in)):
        facts["advice"] = advice
    active = []
    if found_in == generation["profile"]:
        active.append(member)
    layout = lay_out(project, active, generation)
    links = [f"{folder}/{entry}" for folder, entries in layout.links.items() for entry in entries]
    return facts | {"places": [*links, *layout.copies]}
