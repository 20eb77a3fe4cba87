"""A hook: its handlers and their variables. The farm also gets a table of what each host's events run."""

import json
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from capstore.profiles.farm.member import FarmSettings, MemberDraft
from capstore.profiles.farm.programs import copy_if_writable, own_variables, scripts_run_by
from capstore.profiles.hosts.hook_dialects import HookDialect
from capstore.profiles.hosts.table import HOSTS
from capstore.profiles.launch.requirements import server_fields
from capstore.profiles.wiring.rules import plain_rules
from capstore.profiles.wiring.servers import servers_among
from capstore.resolver.capabilities.hooks import PROGRAM
from capstore.resolver.capabilities.own_paths import own_paths
from capstore.resolver.capabilities.plugin_parts import NativePart
from capstore.resolver.capabilities.plugin_servers import PLUGIN_ROOT
from capstore.schemas.hook import Handler
from capstore.schemas.places import STATE_FOLDER, hook_table
from capstore.schemas.records import to_data
from capstore.schemas.state import Member
from capstore.store.listing import fingerprint
from capstore.store.tree import Files, literal

SCRIPT = "capstore.js"


def place(draft: MemberDraft) -> None:
    member = draft.member
    member["handlers"] = [_adapted(draft, handler) for handler in draft.pin.handlers]
    member["variables"] = own_variables(draft)
    scripts = [script for handler in member["handlers"] for script in _scripts_of(draft, handler)]
    if not draft.pin.format and any("transcript_path" in text for _, text in scripts):
        member["reads_transcript"] = True
    writing = [path for path, text in scripts if own_paths(path, text).writes_inside]
    copy_if_writable(draft, scripts)
    if writing and draft.pin.hash and "copied" not in member:
        member["writes_inside"] = writing[0]
    if isinstance(draft.pin, NativePart):
        member["references"] = draft.pin.references
    events = dict.fromkeys(handler.event for handler in draft.pin.handlers)
    member["description"] = member["description"] or f"Runs on {', '.join(events)}."[:200]
    for name, dialect in _dialects(draft.settings).items():
        if dialect.script:
            member["links"][f"hooks/{name}/scripts/{SCRIPT}"] = _script(draft, dialect)
    draft.share()


def farm_files(members: list[Member], settings: FarmSettings, on_disk: Callable[[str], str]) -> Files:
    """The table of each event that a host has, and that some hook is for.

    A host whose config holds the text of rules gets those that vary by profile from its start-up hook.
    """
    hooks = [member for member in members if "handlers" in member]
    events = {handler["event"] for hook in hooks for handler in hook["handlers"]}
    varying = [member for member in members if "varies" in member]
    dialects, tables = _dialects(settings), {}
    for name, dialect in dialects.items():
        texts = {}
        if HOSTS[name].project.takes_rules_as_prose and varying:
            texts["SessionStart"] = plain_rules(varying, on_disk)
        for event in filter(dialect.name_of, {*events, *texts}):
            table: dict[str, Any] = {
                "dialect": _dialect_data(dialect, event, members, list(dialects.values())),
                "hooks": [row for hook in hooks if (row := _row(hook, event, dialect))["handlers"]],
            }
            if event in texts:
                table["dialect"]["context"] = texts[event]
            tables[hook_table(name, event)] = literal(json.dumps(table, sort_keys=True).encode())
    return tables


def key_of(handler: Handler) -> str:
    return fingerprint(to_data(handler))[:12]


def _adapted(draft: MemberDraft, handler: Handler) -> dict[str, Any]:
    """A handler's data. In a hook that stands alone, a program that is one of the hook's own files means that file."""
    data = dict(to_data(handler), key=key_of(handler), summary=handler.summary)
    if handler.command is None or draft.pin.part_of:
        return data
    if handler.args is not None:
        words = [handler.command, *handler.args]
        for place, word in enumerate(words[:2]):
            if draft.file(word):
                words[place] = f"{PLUGIN_ROOT}/{word}"
        return data | {"command": words[0], "args": words[1:]}
    start = PROGRAM.match(handler.command)
    if start and draft.file(start[1]):
        before, after = handler.command[: start.start(1)], handler.command[start.start(1) :]
        return data | {"command": f'{before}"{PLUGIN_ROOT}"/{after}'}
    return data


def _scripts_of(draft: MemberDraft, handler: dict[str, Any]) -> list[tuple[str, str]]:
    line = " ".join([handler.get("command", ""), *handler.get("args", ())])
    return scripts_run_by(draft, line, f"its command for {handler['event']}")


def _dialects(settings: FarmSettings) -> dict[str, HookDialect]:
    return {name: dialect for name in settings.hosts if (dialect := HOSTS[name].hook_dialect)}


def _script(draft: MemberDraft, dialect: HookDialect) -> str:
    """The store path of a host's script. It is the same for all hooks."""
    settings = {"launcher": draft.settings.launcher("hook-run"), "current": f"{STATE_FOLDER}/current"}
    if draft.settings.is_global:
        settings["current"] = draft.settings.current
    text = files("capstore.profiles.hosts").joinpath(dialect.script).read_text(encoding="utf-8")
    script = literal(text.replace("SETTINGS", json.dumps(settings)).encode())
    address = draft.batch.add_own({SCRIPT: script}, "a script that runs hooks")
    draft.member["objects"].append(address)
    return f"{address}/{SCRIPT}"


def _dialect_data(dialect: HookDialect, event: str, members: list[Member], chosen: list[HookDialect]) -> dict[str, Any]:
    others = []
    if dialect.events is None:
        others = [other.own_variable for other in chosen if other.own_variable]
    return {
        "is_native": dialect.events is None,
        "variables_of_others": others,
        "replies": dialect.replies(event),
        "tools": dict(dialect.tools),
        "arguments": dict(dialect.arguments),
        "fields": dict(dialect.fields),
        "values": dict(dialect.values),
        "server_separator": dialect.server_separator,
        "servers": [member["name"] for member in servers_among(members)],
    }


def _row(hook: Member, event: str, dialect: HookDialect) -> dict[str, Any]:
    is_native = dialect.events is None
    handlers = [handler for handler in hook["handlers"] if handler["event"] == event and "command" in handler]
    references = hook.get("references", {})
    for old, new in references.items():
        handlers = [handler | {"matcher": handler.get("matcher", "").replace(old, new)} for handler in handlers]
    return {
        "name": hook["name"],
        "is_run_by_host": is_native and "native" in hook,
        "references": references,
        "fields": server_fields(hook),
        "hidden_variables": dialect.hidden_variables,
        "handlers": handlers,
    }
