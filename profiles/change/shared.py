"""Working out what goes into the files that git tracks, from the team's manifest and lock alone."""

from dataclasses import replace

from capstore.profiles.change.files import ProjectFiles
from capstore.profiles.change.review import Reviewed
from capstore.profiles.change.state import ProjectState
from capstore.profiles.farm.builder import FarmBuilder
from capstore.profiles.farm.kinds.server import remote_of_pin
from capstore.profiles.farm.plugin_members import servers_of_plugins
from capstore.profiles.hosts.table import HOSTS, host_names
from capstore.profiles.wiring.rules import plain_rules
from capstore.profiles.wiring.servers import listing_of, servers_among
from capstore.resolver.capabilities.launch import variable_names
from capstore.resolver.capabilities.plugin_parts import NativePart, server_parts
from capstore.resolver.pins.pinner import Pinner
from capstore.resolver.pins.recipes import needs_build
from capstore.resolver.policy.subject import subject_of
from capstore.resolver.trust.needs import launch_approvals
from capstore.schemas.lock import Pin
from capstore.schemas.places import MANIFEST
from capstore.schemas.state import DEFAULT_PROFILE, ListedServer, Member, Shared

Pins = dict[str, Pin]
_LOADED_AS_SKILLS = ("skill", "prompt", "workflow", "bundle")


def common_rules(reviewed: Reviewed) -> Pins:
    """The pins with rules that every profile has, in one version. Vendored ones are there whatever is active."""
    first, *others = reviewed.team_pins.values()
    if reviewed.files.manifest.link_mode == "vendor":
        first, others = reviewed.team_pins.get(DEFAULT_PROFILE, first), []
    rules = {name: pin for name, pin in first.items() if pin.has_rules}
    return {name: pin for name, pin in rules.items() if all(pins.get(name) == pin for pins in others)}


def plugins_for_configs(reviewed: Reviewed, fetched_profiles: list[str]) -> list[Pin]:
    """The team's plugins that this checkout does without, but whose files decide the names of committed servers."""
    hosts = host_names(reviewed.files.manifest.hosts, MANIFEST)
    has_only_whole_plugins = all(HOSTS[name].takes_plugins for name in hosts)
    found = []
    for profile, pins in reviewed.team_pins.items():
        listed = [pin for pin in pins.values() if pin.servers or pin.server_of]
        if not listed or (has_only_whole_plugins and profile not in fetched_profiles):
            continue
        installed = reviewed.pins[profile] if profile in fetched_profiles else {}
        plugins = [pin for pin in pins.values() if pin.plugin is not None and not pin.is_folder]
        found += [pin for pin in plugins if installed.get(pin.name) != pin and not needs_build(pin)]
    return found


def shared_config(
    state: ProjectState,
    pinner: Pinner,
    builder: FarmBuilder,
    reviewed: Reviewed,
    made: dict[str, list[Member]],
) -> Shared | None:
    """None if the members of each farm that was `made` say the same by themselves."""
    rules, team, files = common_rules(reviewed), reviewed.team_pins, reviewed.files
    pins = [pin for profile in team.values() for pin in profile.values()]
    teams_farms = {name: members for name, members in made.items() if reviewed.pins[name] == team[name]}
    shared = Shared(
        servers=_servers([_servers_of(pinner, builder, team[name], teams_farms.get(name)) for name in team]),
        has_skills=any(pin.kind in _LOADED_AS_SKILLS for pin in pins),
        has_rules=any(pin.has_rules for pin in pins),
        common_rule_names=_rule_names(rules, made),
        common_rules="",
        has_varying_rules=any(pin.has_rules and pin.name not in rules for pin in pins),
    )
    _mark_unapproved(state, pinner, files, pins, shared["servers"])
    hosts = [HOSTS[name] for name in builder.maker.settings.hosts]
    counts_skills = any(host.ignore_file for host in hosts)
    if all(_says_the_same(members, shared, counts_skills) for members in made.values()):
        return None
    if any(host.project.takes_rules_as_prose for host in hosts):
        shared["common_rules"] = plain_rules(builder.members(rules), pinner.batch.path)
    return shared


def _rule_names(rules: Pins, made: dict[str, list[Member]]) -> list[str]:
    names = {name for name, pin in rules.items() if pin.kind == "rule"}
    for members in made.values():
        names.update(one["name"] for one in members if one["kind"] == "rule" and one.get("part_of") in rules)
    return sorted(names)


def _servers_of(pinner: Pinner, builder: FarmBuilder, pins: Pins, members: list[Member] | None) -> list[ListedServer]:
    """One profile's servers. `members` are those of its farm, if that was made from just these pins."""
    if members is not None:
        return [listing_of(member) for member in servers_among(members)]
    at_hand = [name for name, pin in pins.items() if pin.plugin is not None and _is_at_hand(pinner, builder, pin)]
    servers = servers_of_plugins(builder.maker, pins, at_hand)
    for pin in pins.values():  # Without a plugin's files, it is not known whether a clash renames its servers.
        if pin.server_of:
            plugin, name = pin.server_of
            if plugin not in at_hand:
                servers.append(replace(pin, name=name, native=True, format=pins[plugin].format))
        elif pin.name not in at_hand:
            servers += _server_pins(pin)
    return [_listing_of_pin(server) for server in servers]


def _is_at_hand(pinner: Pinner, builder: FarmBuilder, plugin: Pin) -> bool:
    """Whether its files can be read without fetching, building or asking."""
    if needs_build(plugin):
        return builder.maker.knows(plugin)
    if plugin.hash:
        return pinner.batch.has(plugin.hash)
    return pinner.fetcher.is_inside(plugin.location)


def _server_pins(pin: Pin) -> list[Pin]:
    if pin.kind == "mcp-server":
        return [pin]
    return server_parts(pin)


def _listing_of_pin(pin: Pin) -> ListedServer:
    needed, optional = variable_names(pin)
    if isinstance(pin, NativePart) and not pin.url:
        optional += pin.options
    listed = ListedServer(name=pin.name, variables=sorted({*needed, *optional}))
    if pin.url:
        listed["remote"] = remote_of_pin(pin)
    if pin.is_loaded_whole:
        listed["native"] = True
    return listed


def _servers(profiles: list[list[ListedServer]]) -> list[ListedServer]:
    versions: dict[str, list[ListedServer]] = {}
    for servers in profiles:
        for server in servers:
            versions.setdefault(server["name"], []).append(server)
    return [_one_entry(versions[name], len(profiles)) for name in sorted(versions)]


def _one_entry(versions: list[ListedServer], profiles: int) -> ListedServer:
    """The entry that serves all profiles' versions of a server.

    A remote server is reached through `mcp-run`, so that it flips, unless it has nothing to flip or needs the host:
    one without credentials of its own may want a login, which a host offers only for an address that it knows.
    """
    first = versions[0]
    variables = sorted({name for version in versions for name in version["variables"]})
    entry = ListedServer(name=first["name"], variables=variables)
    is_one_address = "remote" in first and all(version.get("remote") == first["remote"] for version in versions)
    if is_one_address and (len(versions) == profiles or not variables):
        entry["remote"] = first["remote"]
    if all("native" in version for version in versions):
        entry["native"] = True
    return entry


def _mark_unapproved(
    state: ProjectState, pinner: Pinner, files: ProjectFiles, pins: list[Pin], servers: list[ListedServer]
) -> None:
    """A host connects to an address without asking capstore, so only an approved and allowed one may be written."""
    policy = state.policy(files.texts)
    remotes = [server for pin in pins for server in _server_pins(pin) if server.url]
    for server in servers:
        for pin in remotes:
            if server.get("remote") != remote_of_pin(pin):
                continue
            if state.trust.missing(launch_approvals(pinner.fetcher, [pin])) or any(policy.objections(subject_of(pin))):
                server["unapproved"] = True


def _says_the_same(members: list[Member], shared: Shared, counts_skills: bool) -> bool:
    if counts_skills and any(member["kind"] == "skill" for member in members) != shared["has_skills"]:
        return False
    rules = [member for member in members if member["kind"] == "rule"]
    if shared["has_varying_rules"] or any("varies" in rule for rule in rules):
        return False
    if [rule["name"] for rule in rules] != shared["common_rule_names"]:
        return False
    return [listing_of(member) for member in servers_among(members)] == shared["servers"]
