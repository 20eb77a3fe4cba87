"""`hook-run`, for hooks that are confined or may not run. `hooks/quick.py` runs all others before this loads.

A failure of ours is a message for the user, and status 0. Hosts take other statuses as a hook's verdict.
`WorktreeCreate` is the exception: Claude takes any output for a path, and shows only a failure.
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
from capstore.schemas.places import WORKTREE_CREATE, hook_table

Json = dict[str, Any]


def run_hooks(find_context: Callable[[], RunContext], host: str, event: str, only: str | None) -> int:
    try:
        return _run_hooks(find_context(), host, event, only)
    except CapstoreError as error:
        notice = _notice("hooks", error)
        if event == WORKTREE_CREATE:
            return _fail_to_make_work_tree([notice])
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
        return _fail_to_make_work_tree([]) if event == WORKTREE_CREATE else 0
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
    if event == WORKTREE_CREATE and not hooks:
        return _fail_to_make_work_tree(notices)

    with ExitStack() as sandboxes:

        def start(hook: Json, handler: Json) -> tuple[list[str], dict[str, str]]:
            sandbox = Sandbox(project, by_name[hook["name"]], policy, contract)
            try:
                return sandboxes.enter_context(sandbox.starting(*start_of(hook, handler, top, workspace), workspace))
            except CapstoreError as error:  # It fails like a handler that cannot start, and the others still run.
                raise OSError(0, error.message, hook["name"]) from None

        return dispatch(event, table["dialect"], hooks, start, notices)


def _fail_to_make_work_tree(notices: list[str]) -> int:
    causes = "; ".join(notices) or "capstore's hook for it is turned off, not approved or in another profile"
    sys.stderr.write(f"no work tree was made: {causes}; `git worktree add` makes one without the hook\n")
    return 1


def _notice(what: str, error: CapstoreError) -> str:
    return f"capstore did not run the {what}: {error.message} ({error.hint})"
