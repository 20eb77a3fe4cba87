"""`hook-run`, for hooks that are confined or may not run. `hooks/quick.py` runs all others before this loads.

A failure of ours is a message for the user, and status 0. Hosts take other statuses as a hook's verdict.
"""

import json
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from capstore.profiles.contracts.admit import admit_contract
from capstore.profiles.hooks.dispatch import chosen_hooks, dispatch, read_table, start_of
from capstore.profiles.project.generations import members_of
from capstore.profiles.run.process import RunContext, require_approved, require_programs
from capstore.profiles.sandbox.bounds import Sandbox
from capstore.resolver.policy.enforce import enforce
from capstore.resolver.policy.policy import load_policy
from capstore.schemas.errors import BadInput, CapstoreError
from capstore.schemas.places import hook_table

Json = dict[str, Any]


def run_hooks(find_context: Callable[[], RunContext], host: str, event: str, only: str | None) -> int:
    try:
        return _run_hooks(find_context(), host, event, only)
    except CapstoreError as error:
        notice = _notice("hooks", error)
        sys.stderr.write(f"{notice}\n")
        sys.stdout.write(json.dumps({"systemMessage": notice}))
        return 0


def _run_hooks(context: RunContext, host: str, event: str, only: str | None) -> int:
    project, farm, contract = context.project, context.farm, context.contract
    if farm is None:
        hint = context.why_behind or "run `capstore sync` there"
        raise BadInput(f"nothing is installed in {project.root}", hint=hint)
    top, workspace = project.store.path(farm), project.workspace()
    if not os.path.exists(f"{top}/{hook_table(host, event)}"):
        return 0
    table, members = read_table(f"{top}/{hook_table(host, event)}"), members_of(project.store, farm)
    policy = load_policy(project.root, project.texts().manifests())
    require_programs(context, members)
    if contract:
        members = admit_contract(project, contract, members, policy)
    by_name = {member["name"]: member for member in members}
    hooks, notices = [], []
    for hook in chosen_hooks(table, top, only, has_plugins=contract is None):
        if hook["name"] not in by_name:
            continue
        try:
            enforce(policy, project.store, [by_name[hook["name"]]])
            require_approved(context, by_name[hook["name"]])
            hooks.append(hook)
        except CapstoreError as error:
            notices.append(_notice(f"hook `{hook['name']}`", error))

    with ExitStack() as sandboxes:

        def start(hook: Json, handler: Json) -> tuple[list[str], dict[str, str]]:
            sandbox = Sandbox(project, by_name[hook["name"]], policy, contract)
            try:
                return sandboxes.enter_context(sandbox.starting(*start_of(hook, handler, top, workspace), workspace))
            except CapstoreError as error:  # It fails like a handler that cannot start, and the others still run.
                raise OSError(0, error.message, hook["name"]) from None

        return dispatch(event, table["dialect"], hooks, start, notices)


def _notice(what: str, error: CapstoreError) -> str:
    return f"capstore did not run the {what}: {error.message} ({error.hint})"
