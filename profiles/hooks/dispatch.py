"""`hook-run`: give a host's event to the active hooks, and their verdict to the host.

A farm's `hooks/HOST/EVENT.json` holds that host's `dialect` for the event, and the `hooks` that are for it.
"""

import os
import sys

from capstore.profiles.hooks.calls import PATCH, arguments_for_host, calls_in
from capstore.profiles.hooks.handlers import Process, action_of, command_of, wait_for
from capstore.profiles.hooks.interpreter import call_for, result_of
from capstore.profiles.hooks.matching import is_for
from capstore.profiles.hooks.quick_json import as_bytes, as_object
from capstore.profiles.hooks.verdict import BLOCKS, combined, merged, reply_to, verdict_of
from capstore.profiles.launch.exec import prepare
from capstore.schemas.places import DATA, hooks_part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from capstore.profiles.hooks.handlers import Result
    from capstore.profiles.hooks.quick_json import Json

    Starter = Callable[[Json, Json], tuple[list[str], dict[str, str]]]
    """Gives the command line and environment for one handler of a hook."""


LOG = "CAPSTORE_HOOK_LOG"
"""Names a file that gets a line of JSON for each handler that has run."""
_REFUSALS = ("Permission denied", "EACCES", "Read-only file system", "EROFS")
_NOT_EXECUTABLE = 126


def read_table(path: str) -> "Json":
    with open(path, encoding="utf-8") as file:
        table = as_object(file.read())
    if table is None:
        raise OSError(0, "the file is damaged", path)
    return table


def chosen_hooks(table: "Json", farm: str, only: str | None, *, has_plugins: bool = True) -> "list[Json]":
    """The hooks to run. A host that `has_plugins` runs each handler of theirs by itself, and names it as `only`.

    There are none if a host that has an entry of its own has run another's.
    """
    if any(variable in os.environ for variable in table["dialect"]["variables_of_others"]):
        return []
    if only is None:
        return [hook for hook in table["hooks"] if not (has_plugins and hook["is_run_by_host"])]
    named = []
    for hook in table["hooks"]:
        for handler in hook["handlers"]:
            if handler["key"] == only:  # The host has matched it, and decides whether to wait for it.
                settings = {"timeout": handler.get("settings", {}).get("timeout")}
                named.append(hook | {"handlers": [handler | {"matcher": "", "settings": settings}], "is_named": True})
    if len(named) > 1:  # Plugins may have equal handlers, each for its own files.
        name = hooks_part(_calling_plugin(farm))
        return [hook for hook in named if hook["name"] == name] or named
    return named


def _calling_plugin(farm: str) -> str:
    """The name of the plugin whose folder the host gives: a link to the farm's, or a copy under that name."""
    folder, plugins = os.environ.get("CLAUDE_PLUGIN_ROOT", ""), f"{farm}/plugins"
    if os.path.isdir(plugins):
        real_folder = os.path.realpath(folder)
        for name in os.listdir(plugins):
            if os.path.realpath(f"{plugins}/{name}") == real_folder:
                return name
    return os.path.basename(folder.rstrip("/"))


def start_of(hook: "Json", handler: "Json", farm: str, workspace: str) -> tuple[list[str], dict[str, str]]:
    """A handler's command line and environment. If the host has named it, the host's folders for the plugin stand."""
    is_named = hook.get("is_named", False)
    if is_named and (data := os.environ.get("CLAUDE_PLUGIN_DATA")):
        os.environ[DATA[2:-1]] = data
    _, variables = prepare(hook["fields"], farm, workspace)
    of_host = ["CLAUDE_PROJECT_DIR"]
    if is_named and "copied" not in hook["fields"] and _host_has_plain_copy(farm):
        of_host.append("CLAUDE_PLUGIN_ROOT")
    for name in of_host:
        if is_named and name in os.environ and not hook["fields"]["confined"]:
            variables[name] = os.environ[name]
    if is_named:  # A script that compares its own path with its command line does nothing through a link.
        variables["CLAUDE_PLUGIN_ROOT"] = os.path.realpath(variables["CLAUDE_PLUGIN_ROOT"])
    for name in hook["hidden_variables"]:
        variables.pop(name, None)
    return command_of(handler, variables), variables


def _host_has_plain_copy(farm: str) -> bool:
    """If its plugin is a link to the store, the author's own folder there is better: that one has all the files."""
    objects = os.path.realpath(os.path.dirname(farm))
    return not os.path.realpath(os.environ.get("CLAUDE_PLUGIN_ROOT", objects)).startswith(objects)


def dispatch(event: str, dialect: "Json", hooks: "list[Json]", start: "Starter", notices: list[str]) -> int:
    """Read the event, run its handlers side by side, and reply. `notices` are for the user."""
    sent = as_object(sys.stdin.buffer.read().decode(errors="replace")) or {}
    jobs = []
    for call in calls_in(sent, event, dialect, os.getcwd()):
        for hook in hooks:
            matching = {action_of(one): one for one in hook["handlers"] if is_for(one, call)}
            jobs += [(hook, one, as_bytes(call_for(one, call))) for one in matching.values()]
    results = _side_by_side(start, jobs)
    if path := os.environ.get(LOG):
        with open(path, "ab") as log:
            for (hook, _, _), (status, _, err) in zip(jobs, results, strict=True):
                log.write(as_bytes({"hook": hook["name"], "event": event, "status": status, "stderr": err}) + b"\n")
    reply: Json = {}
    if dialect["is_native"]:  # It knows keys and statuses that no other host has.
        blocking = [result for result in results if result[0] == BLOCKS]
        if blocking or (len(results) == 1 and not notices):
            return _relay(blocking or results)
        for status, out, _ in results:
            if status == 0:
                reply = merged(reply, as_object(out) or {})
    verdicts = [verdict_of(hook, event, result) for (hook, _, _), result in zip(jobs, results, strict=True)]
    if "context" in dialect:  # Rules that this host can get in no other way.
        verdicts.insert(0, {"context": dialect["context"]})
    verdict = combined([*verdicts, *({"message": notice} for notice in notices)])
    if "input" in verdict:
        verdict["input"] = arguments_for_host(verdict["input"], sent, dialect)
    if sent.get("tool_name") == PATCH:  # The hook has seen edits, and those do not make a patch again.
        dialect["replies"].pop("input", None)
    if "message" in verdict and "message" not in dialect["replies"]:
        sys.stderr.write(f"{verdict['message']}\n")
    if reply := merged(reply, reply_to(event, verdict, dialect)):
        sys.stdout.buffer.write(as_bytes(reply))
    return 0


def _side_by_side(start: "Starter", jobs: "list[tuple[Json, Json, bytes]]") -> "list[Result]":
    results: dict[int, Result] = {}
    processes = {}
    for place, (hook, handler, given) in enumerate(jobs):
        try:
            processes[place] = Process(*start(hook, handler), handler.get("settings", {}), given)
        except OSError as error:
            results[place] = 1, "", f"{error.filename}: {error.strerror}"
    wait_for(list(processes.values()))
    results |= {place: _explained(jobs[place][0], one.result) for place, one in processes.items() if one.result}
    return [result_of(jobs[place][1], results[place]) for place in sorted(results)]


def _explained(hook: "Json", result: "Result") -> "Result":
    """A handler's result, with the remedy if the store has refused one of its writes."""
    status, out, err = result
    is_refused = status != _NOT_EXECUTABLE and "/objects/" in err and any(words in err for words in _REFUSALS)
    if is_refused and "copied" not in hook["fields"]:
        remedy = "if it writes beside its code, `capstore add` it, or its plugin, with --writable"
        err = f"{err.rstrip()}\ncapstore: `{hook['name']}` runs from the read-only store; {remedy}\n"
    return status, out, err


def _relay(results: "list[Result]") -> int:
    for _, out, err in results:
        sys.stdout.buffer.write(out.encode())
        sys.stderr.buffer.write(err.encode())
    return results[0][0]
