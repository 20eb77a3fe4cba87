"""Judging one capability by what a host showed with it, and after its removal."""

import os
import re
from typing import Any, Literal, NamedTuple

from capstore.profiles.hooks.matching import is_for
from capstore.profiles.hooks.verdict import BLOCKS
from capstore.profiles.hosts.dialects import COMMAND_AS_SKILL
from capstore.profiles.hosts.host import Answer, Host
from capstore.profiles.wiring.rules import plain_rules
from capstore.schemas.names import slug
from capstore.schemas.state import Member
from capstore.store.objects import Store

Verdict = tuple[Literal["passed", "failed", "skipped"], str]
_FIRED_IN_A_TRIAL: dict[str, dict[str, Any]] = {
    "SessionStart": {"source": "startup"},
    "UserPromptSubmit": {},
    "PreToolUse": {"tool_name": "Bash", "tool_input": {"command": "true"}},
    "Stop": {},
}
"""The events that every host has in one turn with one shell command, each with what a matcher sees."""
_DID_NOT_START = re.compile(r"(can't|cannot) open .*No such file|\(os error \d+\)", re.IGNORECASE)
"""What Python and dash say of a missing script, and uv of a file that it cannot write. They exit as a block does."""


class Sighting(NamedTuple):
    """What a host showed in one state of a project."""

    answer: Answer
    hook_runs: list[dict[str, Any]]
    rules: str
    """The text of all rules that were active."""


def needs_a_turn(member: Member) -> bool:
    """Whether a host shows it only to a model, or only on an event."""
    return member["kind"] in ("rule", "hook")


def verdict_on(member: Member, host: Host, store: Store, installed: Sighting, removed: Sighting) -> Verdict:
    if member["kind"] == "rule":
        return _on_rule(member, host, store, installed, removed)
    if member["kind"] == "hook":
        return _on_hook(member, host, installed.hook_runs, removed.hook_runs)
    is_command = member["kind"] in ("prompt", "workflow")
    if "launch" in member:
        section, proof = "servers", "connected"
    elif is_command and host.command_dialect != COMMAND_AS_SKILL:
        section, proof = "commands", "seen"
    elif is_command or member["kind"] == "skill":
        section, proof = "skills", "seen"
    elif "remote" in member:
        return "skipped", "a remote server needs the network"
    else:
        return "skipped", f"hosts cannot be asked about a {member['kind']}"
    if section not in installed.answer:
        return "skipped", f"capstore has no way to ask {host.name} for its {section}"
    name = _name_in(host, member)
    if name not in installed.answer[section] and section == "skills" and host.takes_plugins and "native" in member:
        name = member.get("part_of", member["name"])  # A skill at a plugin's top goes by the plugin's name.
    if name not in installed.answer[section]:
        return "failed", f"not {proof}"
    if name in removed.answer[section]:
        return "failed", f"still {proof} after removal"
    return "passed", proof


def _name_in(host: Host, member: Member) -> str:
    if host.takes_plugins and "native" in member:
        return member["native"]
    for path in member["links"]:
        if path.startswith(f"commands/{host.command_dialect.name}/"):
            return os.path.basename(path).removesuffix(host.command_dialect.suffix)
    if "launch" in member:
        return member["name"]
    return slug(member["name"])


def _on_rule(member: Member, host: Host, store: Store, installed: Sighting, removed: Sighting) -> Verdict:
    """Look for the rule's longest line in the model's requests."""
    if "paths" in member.get("scope", {}) and host.rule_dialect.keeps_paths:
        return "skipped", "a scoped rule is sent only once a matching file is read"
    text = plain_rules([member], store.path)
    line = max(map(str.strip, text.splitlines()), key=len)
    with_it, without_it = (
        max((request.count(line) for request in sighting.answer["requests"]), default=0)
        for sighting in (installed, removed)
    )
    if not with_it:
        return "failed", "not sent to the model"
    if with_it <= without_it:  # A short line may be in the host's own text too.
        return "failed", "still sent after removal"
    if with_it - without_it > installed.rules.count(line):
        return "failed", "sent more than once"
    return "passed", "sent"


def _on_hook(member: Member, host: Host, installed: list[dict[str, Any]], removed: list[dict[str, Any]]) -> Verdict:
    if host.hook_dialect is None:
        return "skipped", f"{host.name} cannot run hooks"
    runs = [run for run in installed if run["hook"] == member["name"]]
    for run in runs:
        has_blocked = run["status"] == BLOCKS and not _DID_NOT_START.search(run["stderr"])
        if run["status"] and not has_blocked:
            return "failed", f"status {run['status']} on {run['event']}: {' '.join(run['stderr'].split())[-200:]}"
    events = list(dict.fromkeys(run["event"] for run in runs))
    for handler in member["handlers"]:
        event = handler["event"]
        is_due = "command" in handler and event in _FIRED_IN_A_TRIAL and is_for(handler, _FIRED_IN_A_TRIAL[event])
        if is_due and event not in events:
            return "failed", f"not run on {event}"
    if not runs:
        return "skipped", "a trial has none of the events that the hook is for"
    if removed:
        return "failed", "still run after removal"
    return "passed", f"run on {', '.join(events)}"
