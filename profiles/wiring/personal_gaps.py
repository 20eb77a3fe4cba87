"""What a host cannot follow of one person's choices, because all that it reads for that is tracked by git."""

from collections.abc import Iterator

from capstore.profiles.hosts.host import Host, RuleSetting
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.wiring.hooks import hooked_events
from capstore.profiles.wiring.rules import has_rule_setting
from capstore.profiles.wiring.servers import lingering_servers, unlisted_servers
from capstore.schemas.state import Member, Wiring

_LOADED = ("skills/", "commands/", "agents/", "rules/", "plugins/")


def personal_gaps(members: list[Member], wiring: Wiring) -> list[str]:
    """A sentence for each gap between the active members and what a plainly started host has."""
    if "shared" not in wiring and "personal" not in wiring:
        return []
    sentences = []
    for host in (HOSTS[name] for name in wiring["hosts"]):
        remedy = ""
        if host.join_session:
            remedy = f", unless you start it with `capstore run -- {host.program}`"
        sentences += [f"{host.name} {gap}{remedy}" for gap in mendable_gaps(host, members, wiring)]
        sentences += [f"{host.name} {gap}" for gap in hook_gaps(host, members, wiring)]
    return sentences


def vendor_gaps(active: list[Member], vendored: list[Member], wiring: Wiring) -> list[str]:
    """The same for vendored files, which stay whatever is active."""
    active_links, vendored_links = loaded_links(active), loaded_links(vendored)
    sentences = []
    if names := [one["name"] for one in vendored if not _is_active(one, active_links)]:
        sentences.append(f"hosts keep the vendored {', '.join(names)}; `capstore run -- HOST` starts one without that")
    rules = [
        one for one in active if one["kind"] == "rule" and not loaded_links([one]).items() <= vendored_links.items()
    ]
    hosts = [name for name in wiring["hosts"] if HOSTS[name].project.takes_rules_as_file]
    names = [rule["name"] for rule in rules]
    if rules and hosts:
        sentences.append(
            f"{', '.join(hosts)} get {', '.join(names)} only through `capstore run`, as it is not vendored"
        )
    for host in (HOSTS[name] for name in wiring["hosts"]):
        if rules and host.project.joined_rules and any(one["kind"] == "rule" for one in vendored):
            sentences.append(f"{host.name} does not get {', '.join(names)}, as its one file of rules is vendored")
    return sentences


def _is_active(member: Member, active_links: dict[str, str]) -> bool:
    """A whole plugin is another copy once a part is turned off. Each part that a host would keep is named itself."""
    return all(
        place in active_links if place.startswith("plugins/") else active_links.get(place) == source
        for place, source in loaded_links([member]).items()
    )


def loaded_links(members: list[Member]) -> dict[str, str]:
    """Those of the members' links that lead to files which hosts load."""
    return {path: source for one in members for path, source in one["links"].items() if path.startswith(_LOADED)}


def mendable_gaps(host: Host, members: list[Member], wiring: Wiring) -> Iterator[str]:
    """Those that a host's arguments or variables can close."""
    if host.project.servers and not host.project.personal_servers:
        for server in unlisted_servers(host, members, wiring):
            yield f"has no private config for a project, so it does not get the server `{server['name']}`"
    if host.project.servers and not host.disabled_servers:
        for server in lingering_servers(members, wiring):
            yield f"still connects to the inactive server `{server['name']}`, whose address is in its committed config"
    if not isinstance(host.project.rules, RuleSetting):
        return
    gets_rules = has_rule_setting(members, wiring)
    if host.project.takes_rules_as_prose:
        gets_rules = "SessionStart" in hooked_events(host, wiring)
        common = [member["name"] for member in members if member["kind"] == "rule" and "varies" not in member]
        if "shared" in wiring:
            for name in sorted(set(wiring["shared"]["common_rule_names"]).difference(common)):
                yield f"still gets the team's rule `{name}`, whose text is in its committed config"
    for member in members:
        if member["kind"] == "rule" and "personal" in member and not gets_rules:
            yield f"has no private config for a project, so it does not get the rule `{member['name']}`"


def hook_gaps(host: Host, members: list[Member], wiring: Wiring) -> Iterator[str]:
    hooked = hooked_events(host, wiring)
    for member in members:
        if host.takes_plugins and "native" in member:
            continue
        for event in dict.fromkeys(handler["event"] for handler in member.get("handlers", ()) if "command" in handler):
            if host.hook_dialect and host.hook_dialect.name_of(event) and event not in hooked:
                yield f"does not run `{member['name']}` on {event}, since its committed config has no entry for that"
