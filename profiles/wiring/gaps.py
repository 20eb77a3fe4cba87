"""What the project's hosts cannot take of a capability. `add` and `info` say so, and nothing is dropped in silence."""

from collections.abc import Callable, Iterator, Sequence

from capstore.profiles.hosts.entries import Unsupported
from capstore.profiles.hosts.hook_dialects import HookDialect
from capstore.profiles.hosts.host import Host, expand_place
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.places import scope_of
from capstore.profiles.wiring.rules import hidden_instructions
from capstore.profiles.wiring.servers import listed_servers, listing_of, server_of, servers_file
from capstore.profiles.wiring.skill_gaps import SkillGaps
from capstore.schemas.state import Member, Wiring
from capstore.store.worktree import linked_work_tree

_MOST_NAMES = 12
_MAY_BLOCK = ("PreToolUse", "PermissionRequest", "UserPromptSubmit", "Stop", "SubagentStop")
_MAY_ADD_TEXT = ("SessionStart", "UserPromptSubmit", "PostToolUse")


def gaps(
    project: Project, members: list[Member], wiring: Wiring, installed: Sequence[Member] = (), *, in_full: bool = False
) -> list[str]:
    """A sentence for each gap, which names the hosts that have it and the members that it concerns.

    `installed` are the other members that hosts will have.
    """
    concerned: dict[tuple[str, str], list[str]] = {}
    doubling = _hosts_that_see_plugins_twice(project, [HOSTS[name] for name in wiring["hosts"]])
    bridged = {server["name"] for server in listed_servers(members, wiring) if "remote" not in server}
    of_skills = SkillGaps(project, wiring, [*members, *installed])
    for member in members:
        if "remote" in member and member["name"] in bridged:
            member = member.copy()
            del member["remote"]
        having: dict[str, dict[str, None]] = {}
        if member["kind"] in _FINDERS or "native" in member:
            for name in wiring["hosts"]:
                for gap in _of_member(project, HOSTS[name], member, name in doubling):
                    having.setdefault(gap, {})[name] = None
        for name, gap in of_skills.of(member):
            having.setdefault(gap, {})[name] = None
        for gap, hosts in having.items():
            concerned.setdefault((", ".join(hosts), gap), []).append(f"`{member['name']}`")
    return [f"{_as_subject(hosts, gap)} {gap}: {_listed(names, in_full)}" for (hosts, gap), names in concerned.items()]


def _as_subject(hosts: str, gap: str) -> str:
    """A gap is worded for one host."""
    if ", " in hosts and gap.partition(" ")[0].endswith("s"):
        return f"each of {hosts}"
    return hosts


def _listed(names: list[str], in_full: bool) -> str:
    names = list(dict.fromkeys(names))
    if in_full or len(names) <= _MOST_NAMES:
        return ", ".join(names)
    return f"{', '.join(names[:_MOST_NAMES])} and {len(names) - _MOST_NAMES} more, which `capstore info NAME` shows"


def _hosts_that_see_plugins_twice(project: Project, hosts: list[Host]) -> set[str]:
    """The hosts that a user's link also leads to the whole plugin, where they find its skills under other names."""

    def places(host: Host) -> list[str]:
        return [project.place(expand_place(path)) for path in scope_of(project, host).skills]

    whole = {places(host)[0] for host in hosts if host.takes_plugins}
    return {host.name for host in hosts if host.qualifies_skills and whole.intersection(places(host))}


def _of_member(project: Project, host: Host, member: Member, sees_plugins_twice: bool) -> Iterator[str]:
    if sees_plugins_twice and f"plugins/{member['name']}" in member["links"]:
        yield "lists a plugin's skills twice, since a link leads its skill folder to the one that has the whole plugin"
    if host.takes_plugins and "native" in member:
        if f"plugins/{member['name']}" in member["links"] and not project.is_global:
            yield f"loads a plugin only at the project's top; in a subfolder, use `capstore run -- {host.program}`"
        return
    for feature in member.get("native_only", ()):
        yield f"cannot take {feature}"
    if find := _FINDERS.get(member["kind"]):
        yield from find(project, host, member)


def _of_rule(project: Project, host: Host, member: Member) -> Iterator[str]:
    places, scope = scope_of(project, host), member.get("scope", {})
    if not places.rules and not places.joined_rules:
        yield "cannot take rules for all projects" if host.project.rules else "cannot take rules"
        return
    if "paths" in scope and not host.rule_dialect.keeps_paths:
        yield "cannot scope a rule to paths, so it is always sent, with its paths in words"
    if "request" in scope and not host.rule_dialect.keeps_requests:
        yield "cannot load a rule on request, so it is always sent, with its condition in words"
    if "inherited_from" in member and host.reads_parents_rules:
        yield "reads the parent's rules too, so it gets an inherited one twice"
    if hidden := hidden_instructions(project, host):
        yield hidden


def _of_hook(project: Project, host: Host, member: Member) -> Iterator[str]:
    dialect = host.hook_dialect
    if dialect is None:
        yield "cannot run hooks"
        return
    if "reads_transcript" in member and dialect.events is not None:
        yield "has a form of transcript of its own, and a hook that seems to read one may fail on it"
    for handler in member["handlers"]:
        event, settings = handler["event"], handler.get("settings", {})
        if not dialect.name_of(event):
            yield f"cannot run hooks on {event}"
        elif "command" not in handler:
            yield f"cannot run a handler of the type `{settings.get('type')}`"
        else:
            yield from _of_command(dialect, event, handler.get("matcher", ""))
            if settings.get("async") or settings.get("asyncRewake"):
                yield "will not get the output of a handler that runs in the background"


def _of_command(dialect: HookDialect, event: str, matcher: str) -> Iterator[str]:
    if unseen := [tool for tool in dialect.lacks_tools if any(one.startswith(tool) for one in matcher.split("|"))]:
        yield f"cannot tell a hook of {', '.join(unseen)}"
    if event in _MAY_BLOCK and "block" not in dialect.replies(event):
        yield f"cannot be blocked on {event}"
    if event in _MAY_ADD_TEXT and "context" not in dialect.replies(event):
        yield f"cannot give the model a hook's text on {event}"


def _of_server(project: Project, host: Host, member: Member) -> Iterator[str]:
    if servers_file(project, host) is None:
        yield "cannot take servers"
        return
    if not scope_of(project, host).servers and linked_work_tree(project.root):
        yield "has one list of servers for all folders, and so keeps the main checkout's"
    elif not scope_of(project, host).servers and "inherited_from" in member:
        yield "has one list of servers for all folders, and so gets an inherited one only through the parent"
    if host.is_desktop_program and not host.expansion.forms and member.get("variables", {}).get("need"):
        yield "cannot pass on a variable, so add its value to the server's entry yourself"
    try:
        host.entry(server_of(listing_of(member), ["capstore"]))
    except Unsupported as error:
        yield f"does not get a server, since {error}"


def _of_subagent(project: Project, host: Host, member: Member) -> Iterator[str]:
    if host.agent_dialect is None:
        yield "cannot take subagents"
    elif "native" in member or "inherits_settings" in member:  # A native one names the settings that it has.
        return
    elif not host.agent_dialect.keeps_settings:
        yield "cannot take a subagent's model or its limits on tools, and gets it without them"


_FINDERS: dict[str, Callable[[Project, Host, Member], Iterator[str]]] = {
    "rule": _of_rule,
    "hook": _of_hook,
    "mcp-server": _of_server,
    "subagent": _of_subagent,
}
