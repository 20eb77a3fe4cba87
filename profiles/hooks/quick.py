"""`hook-run`, while nothing restricts the hooks."""

import os
import sys

from capstore.profiles.launch.exec import become
from capstore.profiles.launch.freshness import start_folder
from capstore.profiles.launch.quick import are_approved, unrestricted_farm
from capstore.schemas.places import WORKTREE_CREATE, hook_table


def dispatch_at_once(arguments: list[str]) -> None:
    """Handle the event and exit. If anything is amiss, return: the full command then confines the hooks or says why."""
    words = [word for word in arguments if word != "--global"]
    only = None
    if len(words) == 4 and words[2] == "--only":
        *words, _, only = words
    if len(words) != 2 or not all(word.isalnum() for word in words):
        return
    try:
        active = unrestricted_farm(
            start_folder(), is_global="--global" in arguments, at_start=words[1] == "SessionStart"
        )
    except (OSError, ValueError, KeyError):
        return
    if active is None:
        return
    (farm, workspace), (host, event) = active, words
    if not os.path.exists(f"{farm}/{hook_table(host, event)}"):  # Only another profile hooks this event.
        if event == WORKTREE_CREATE:
            return
        os._exit(0)
    from capstore.profiles.hooks import dispatch  # noqa: PLC0415

    try:
        table = dispatch.read_table(f"{farm}/{hook_table(host, event)}")
    except OSError:
        return
    hooks = dispatch.chosen_hooks(table, farm, only)
    if event == WORKTREE_CREATE and not hooks:
        return
    if any(hook["fields"]["confined"] or not are_approved(farm, hook["fields"]["approval"]) for hook in hooks):
        return
    if only and len(hooks) == 1 and dispatch.LOG not in os.environ:
        try:
            become(*dispatch.start_of(hooks[0], hooks[0]["handlers"][0], farm, workspace))
        except OSError:
            return
    status = dispatch.dispatch(
        event, table["dialect"], hooks, lambda hook, handler: dispatch.start_of(hook, handler, farm, workspace), []
    )
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
