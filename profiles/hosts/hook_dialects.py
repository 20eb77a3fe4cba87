"""How hosts announce events to a hook, and take its reply. Hooks themselves are written in Claude's dialect."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

Forms = dict[str, Any]
"""For each outcome that a host takes, its reply. The outcome's value goes where that has None."""
PATIENCE = 3600
"""Seconds that a host is told to wait. `hook-run` enforces each handler's own timeout."""
_NONE: Mapping[str, Any] = MappingProxyType({})


class HookDialect(NamedTuple):
    events: Mapping[str, str] | None
    """The host's name for each event that it has. None is for the host whose dialect hooks are written in."""
    replies: Callable[[str], Forms]
    """The forms for an event, given Claude's name of it."""
    entry: Callable[[str, str], dict[str, Any]] | None = None
    """The item for a command in the list of an event, given Claude's name of that event."""
    fillers: tuple[tuple[str, Any], ...] = ()
    """What a hooks file that we create must also say."""
    blocks_on_absence: bool = False
    """Whether a command that is not found blocks the event, while status 1 only warns."""
    script: str = ""
    """For a host that runs no commands: the file beside its module that runs them for it."""
    auto_sync_script: str = ""
    """Likewise, the one that runs auto-sync as the host starts."""
    tools: Mapping[str, str] = _NONE
    """Claude's names for its own tools."""
    lacks_tools: tuple[str, ...] = ()
    """Those of Claude's tools whose work it does unseen by their hooks."""
    server_separator: str = ""
    """What joins a server's name to its tool's, if the host does not name those as Claude does."""
    arguments: Mapping[str, str] = _NONE
    """Claude's names for its tools' arguments."""
    fields: Mapping[str, str] = _NONE
    """Claude's names for the fields of its input."""
    values: Mapping[str, Mapping[str, str]] = _NONE
    """Claude's values for those of a field."""
    hidden_variables: tuple[str, ...] = ()
    """A hook that saw one of these would answer in the host's own dialect."""
    own_variable: str = ""
    """For a host that runs Claude's entries too: a variable that it sets only for hooks."""
    after_sync: Mapping[str, Any] = _NONE
    """The reply at start-up that makes it look for skills again."""
    step: str = ""
    """What its user has to do before it runs a new entry."""
    step_for_moved: str = ""
    """For a host that trusts an entry by its position: what its user has to do once one has moved."""

    def name_of(self, event: str) -> str | None:
        """The host's name for an event, or None if it has no such event."""
        if self.events is None:
            return event
        return self.events.get(event)


def same_names(*events: str) -> dict[str, str]:
    return {event: event for event in events}


def specific(event: str, **fields: Any) -> dict[str, Any]:
    """The part of a reply that belongs to one event."""
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def usual_replies(event: str) -> Forms:
    forms = {
        "block": {"decision": "block", "reason": None},
        "context": specific(event, additionalContext=None),
        "stop": {"continue": False, "stopReason": None},
        "message": {"systemMessage": None},
    }
    if event == "PreToolUse":
        for outcome, decision in (("block", "deny"), ("ask", "ask"), ("allow", "allow")):
            forms[outcome] = specific(event, permissionDecision=decision, permissionDecisionReason=None)
        forms["input"] = specific(event, updatedInput=None)
    if event == "PermissionRequest":
        forms["block"] = specific(event, decision={"behavior": "deny", "message": None})
        forms["allow"] = specific(event, decision={"behavior": "allow"})
    return forms


def usual_hook_entry(command: str, event: str) -> dict[str, Any]:
    return {"hooks": [{"type": "command", "command": command, "timeout": PATIENCE}]}
