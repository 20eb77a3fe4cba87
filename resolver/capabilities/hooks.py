"""Reading hooks, which are written in Claude's dialect, and finding those that a source holds."""

import re
from difflib import get_close_matches
from typing import Any, NamedTuple

from capstore.resolver.capabilities.finder import Found, capability_folders
from capstore.resolver.capabilities.json_files import as_list, read_json_object, real_file
from capstore.schemas.errors import BadInput
from capstore.schemas.hook import Handler
from capstore.schemas.names import slug, suggest
from capstore.schemas.traits import Traits
from capstore.store.tree import Tree, join

HOOK_FILES = ("hooks/hooks.json", "hooks.json")
EVENTS = (
    "SessionStart", "Setup", "UserPromptSubmit", "UserPromptExpansion", "PreToolUse", "PermissionRequest",
    "PermissionDenied", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "Notification", "SubagentStart",
    "SubagentStop", "TaskCreated", "TaskCompleted", "Stop", "StopFailure", "TeammateIdle", "InstructionsLoaded",
    "ConfigChange", "CwdChanged", "FileChanged", "WorktreeCreate", "WorktreeRemove", "PreCompact", "PostCompact",
    "Elicitation", "ElicitationResult", "SessionEnd",
)  # fmt: skip
_BY_LOWER_CASE = {event.lower(): event for event in EVENTS}
PROGRAM = re.compile(r"\s*(?:(?:python3?|node|sh|bash|ruby|perl|uv run) +)?([\w./-]+)")
"""The start of a command line, up to the word that names what is run."""
_SHAPE = '{"hooks": {"EVENT": [{"matcher": "…", "hooks": [{"type": "command", "command": "…"}]}]}}'


class Hooks(NamedTuple):
    handlers: list[Handler]
    faults: list[str]
    """A sentence for each part of the file that is no handler."""


def read_hooks(data: dict[str, Any], where: str) -> Hooks:
    """The handlers in the data of a hooks file."""
    hooks = Hooks([], [])
    events = data.get("hooks", data)
    if not isinstance(events, dict):
        hooks.faults.append(f"{where}: `hooks` should be a table of events")
        return hooks
    for stated, groups in events.items():
        if stated in ("description", "$schema"):
            continue
        event = _BY_LOWER_CASE.get(stated.lower()) or stated
        # Claude gains events, so an unknown name is a fault only if it is a slip for a known one.
        is_slip = event not in EVENTS and get_close_matches(event, EVENTS, cutoff=0.9)
        if is_slip or not re.fullmatch(r"[A-Z][A-Za-z]{0,63}", event):
            hooks.faults.append(f"{where}: there is no event `{stated}`; {suggest(stated, EVENTS)}")
            continue
        for group in as_list(groups):
            _read_group(hooks, event, group, where)
    return hooks


def miscased_events(data: dict[str, Any]) -> dict[str, str]:
    """The right spelling of each event that a hooks file has in another letter case."""
    events = data.get("hooks", data)
    if not isinstance(events, dict):
        return {}
    known = [stated for stated in events if stated.lower() in _BY_LOWER_CASE]
    return {stated: _BY_LOWER_CASE[stated.lower()] for stated in known if stated not in EVENTS}


def hooks_in(tree: Tree, folder: str, entrypoint: str | None = None) -> tuple[Handler, ...]:
    """The handlers of a hook that stands alone. A fault in its file is an error, since it may be a guard."""
    names = list(HOOK_FILES)
    if entrypoint:
        names = [entrypoint]
    path = next(filter(None, (real_file(tree, join(folder, name)) for name in names)), None)
    if path is None:
        raise BadInput(
            f"there is no {join(folder, names[-1])}",
            hint="a hook is a folder with a hooks.json",
            code="nothing-there",
        )
    handlers, faults = read_hooks(read_json_object(tree, path), path)
    if faults or not handlers:
        raise BadInput(f"{path} is not a valid hooks file", details=faults, hint=f"write it as {_SHAPE}")
    return tuple(handlers)


def find_hooks(tree: Tree, top: str, default_name: str) -> list[Found]:
    """Every folder below `top` that has a hooks file. Those of hosts' own folders are the maintainers'."""
    found = {}
    for holder in capability_folders(tree, top, ("hooks.json",)):
        folder = holder
        if holder != top and holder.rpartition("/")[2] == "hooks":
            folder = join(holder, "..")
        if "/." in f"/{folder}"[len(top) :]:
            continue
        name = slug(folder.rpartition("/")[2] or default_name)
        if name in found:
            name = slug(folder)
        try:
            events = dict.fromkeys(handler.event for handler in hooks_in(tree, folder))
            found[name] = Found(folder, name, Traits(kind="hook"), f"(hook) {', '.join(events)}")
        except BadInput as error:
            found[name] = Found(folder, name, Traits(kind="hook"), error=error)
    return list(found.values())


def _read_group(hooks: Hooks, event: str, group: Any, where: str) -> None:
    if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
        hooks.faults.append(f"{where}: an item of {event} has no list of `hooks`")
        return
    matcher = group.get("matcher") or ""
    if not isinstance(matcher, str) or not _is_pattern(matcher):
        hooks.faults.append(f"{where}: the matcher `{matcher}` of {event} is no regular expression")
        return
    for stated in group["hooks"]:
        if handler := _handler(event, matcher, stated):
            hooks.handlers.append(handler)
        else:
            hooks.faults.append(f"{where}: a handler of {event} has no valid `command`, `args` or `timeout`")


def _handler(event: str, matcher: str, stated: Any) -> Handler | None:
    if not isinstance(stated, dict) or not isinstance(stated.get("timeout") or 0, int | float):
        return None
    settings = _without_nulls(stated)
    if settings.get("type", "command") != "command":
        return Handler(event=event, matcher=matcher, settings=settings)
    settings.pop("type", None)
    command, args = settings.pop("command", None), settings.pop("args", None)
    if not command or not isinstance(args, list | None):
        return None
    if not all(isinstance(word, str) and "\0" not in word for word in (command, *(args or ()))):
        return None
    if args is not None:
        args = tuple(args)
    return Handler(event=event, matcher=matcher, command=command, args=args, settings=settings)


def _is_pattern(matcher: str) -> bool:
    try:
        re.compile(matcher.removeprefix("*"))
    except re.error:
        return False
    return True


def _without_nulls(value: Any) -> Any:
    """JSON data that TOML can hold."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value if item is not None]
    return value
