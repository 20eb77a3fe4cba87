"""Whose project a folder of the store stands for. `cd` into a linked skill leads there, far from any manifest."""

import os
from contextlib import suppress

from capstore.profiles.project.locate import enclosing_project, linked_number, token_at
from capstore.schemas.errors import BadInput, NeedsRecovery
from capstore.schemas.places import STATE_FOLDER
from capstore.store.objects import Store
from capstore.store.roots import all_roots


def project_behind(store: Store, folder: str) -> str:
    """Of the checkouts that have it active: the one that the shell came through, has on its PATH, or the only one."""
    holders = _checkouts_with(store, os.path.relpath(folder, store.objects).partition("/")[0])
    came_through = enclosing_project(os.path.abspath(os.environ.get("PWD", "/")))
    programs = f"/{STATE_FOLDER}/current/bin"
    on_path = [path.removesuffix(programs) for path in os.get_exec_path() if path.endswith(programs)]
    for root in filter(None, [came_through, *on_path]):
        if os.path.realpath(root) in holders:
            return os.path.realpath(root)
    if len(holders) == 1:
        return holders[0]
    raise BadInput(
        f"{folder} lies in the store, and {len(holders)} projects have it active",
        details=holders,
        hint="run the command in your project, and give it the path of the skill's file",
        code="no-project",
    )


def _checkouts_with(store: Store, address: str) -> list[str]:
    checkouts = []
    for roots in all_roots(store):
        with suppress(OSError, NeedsRecovery):  # It has moved, or has no generation yet.
            root = roots.owner()["path"]
            if token_at(root) == roots.token and address in roots.read(linked_number(root))["objects"]:
                checkouts.append(root)
    return sorted(set(checkouts))
