"""From what is on disk and what is wanted, to operations. Planning is pure: it reads no file, and changes nothing."""

import os
from typing import NamedTuple

from capstore.profiles.transaction.draft import PlanDraft
from capstore.profiles.transaction.observe import Goal, Observed
from capstore.profiles.transaction.plan import Plan
from capstore.profiles.transaction.plan_configs import plan_configs
from capstore.profiles.transaction.plan_copies import plan_copies, plan_retired_copies, plan_vendor_index
from capstore.profiles.transaction.plan_links import plan_links
from capstore.schemas.places import VENDOR_INDEX
from capstore.schemas.state import Receipts


class Reconciled(NamedTuple):
    plan: Plan
    receipts: Receipts
    """The receipts that become true once the plan has been applied."""
    clashes: list[str]
    """What of the user's is in the way. The plan must not be applied while there is any."""
    edited: list[str]
    """Copies with the user's edits that can stay, because what they were copied from has not changed."""
    notes: list[str]
    warnings: list[str]
    moved_items: dict[str, list[str]]
    """For each config file: the items that get another position in their lists."""


def reconcile(start: Plan, goal: Goal, old: Receipts, observed: Observed) -> Reconciled:
    """Continue a plan with the operations that lead from the old receipts to the goal."""
    draft = PlanDraft(start, goal, old, observed)
    _plan_relocations(draft)
    plan_retired_copies(draft)
    plan_links(draft)
    plan_copies(draft)
    plan_vendor_index(draft)
    plan_configs(draft)
    _plan_returns(draft)
    _plan_folders(draft)
    return Reconciled(
        draft.plan, draft.receipts, draft.clashes, draft.edited, draft.notes, draft.warnings, draft.moved_items
    )


def _plan_relocations(draft: PlanDraft) -> None:
    for place, home in draft.goal.relocations.items():
        if home:
            draft.make_folder(os.path.dirname(home))
        draft.displace(place, "is being imported", home)
        draft.vacated.add(place)


def _plan_returns(draft: PlanDraft) -> None:
    """Put back the user's files whose places are free, and name the others."""
    layout = draft.goal.layout
    for place, backup in draft.returning.items():
        folder, name = os.path.split(place)
        is_wanted = place in layout.copies or name in layout.links.get(folder, ())
        if place in draft.freed or not (place in draft.observed.existing or is_wanted):
            draft.plan.add("move", backup["saved"], f"restore your {place}", late=True, other=place)
            draft.receipts["backups"].remove(backup)
    for backup in draft.observed.owned["backups"]:
        if "config" not in backup and backup in draft.receipts["backups"]:
            draft.warnings.append(f"your {backup['path']} stays as {backup['saved']}, since its place is taken")


def _plan_folders(draft: PlanDraft) -> None:
    """Keep the receipts of the folders that we made and still use, and remove the others if they are empty."""
    layout, receipts = draft.goal.layout, draft.receipts
    files = [*layout.copies, *receipts["configs"], *(backup["saved"] for backup in receipts["backups"])]
    if layout.vendored:
        files.append(VENDOR_INDEX)
    used = {*layout.links, *map(os.path.dirname, files)}
    for folder in sorted({*draft.made_folders, *draft.observed.owned["folders"]}, reverse=True):
        if any(f"{other}/".startswith(f"{folder}/") for other in used):
            receipts["folders"].append(folder)
        elif draft.plan:
            draft.plan.add("rmdir", folder, f"remove {folder} if it is empty", late=True)
