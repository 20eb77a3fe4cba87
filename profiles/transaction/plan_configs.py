"""Planning the edits of hosts' config files, with the backups of the user's entries that ours displace."""

import os
from typing import Any

from capstore.profiles.configs import formats
from capstore.profiles.transaction.config_edit import ConfigEdit
from capstore.profiles.transaction.draft import PlanDraft
from capstore.profiles.wiring.name_overlaps import hides_servers
from capstore.profiles.wiring.places import WantedEntry
from capstore.schemas.state import Backup, Config, Displaced

Entries = dict[tuple[str, ...], Any]


def plan_configs(draft: PlanDraft) -> None:
    owned, wanted = draft.observed.owned, draft.goal.layout.configs
    backups: dict[str, list[Backup]] = {}
    for backup in reversed(owned["backups"]):
        if "config" in backup:
            backups.setdefault(backup["path"], []).append(backup)
    forms = {place: newest["config"]["receipt"]["format"] for place, (newest, *_) in backups.items()}
    forms |= {place: receipt["format"] for place, receipt in owned["configs"].items()}
    for place in sorted({*wanted, *forms}):
        if place in draft.goal.left_alone:
            draft.warnings.append(f"{place} does not match the lock; run `capstore sync`, and commit it")
            if place in owned["configs"]:
                draft.receipts["configs"][place] = owned["configs"][place]
            continue
        form, entries = wanted.get(place) or (forms[place], [])
        _plan_file(draft, place, form, entries, backups.get(place, []))


def _plan_file(draft: PlanDraft, place: str, form: str, wanted: list[WantedEntry], backups: list[Backup]) -> None:
    """Plan the edits of one file. `backups` are those that a rollback returns, newest first."""
    text = draft.observed.texts[place]
    receipt = draft.old["configs"].get(place) or Config(format=form, entries=[], made=[])
    by_entry: list[tuple[Backup, Entries]] = []
    for backup in backups:
        saved, displaced = draft.observed.texts[backup["saved"]], backup["config"]
        if text is not None and _digest(text) == displaced["after"]:  # Nobody has touched it since.
            if saved != text:
                draft.plan.add("write", place, f"restore your {place}", old=text, new=saved)
            text, receipt = saved, displaced["receipt"]
            _delete_backup(draft, backup)
        else:
            data = formats.parse(form, saved, backup["saved"])
            by_entry.append((backup, {tuple(key): formats.look_up(data, key) for key in displaced["keys"]}))
    edit = ConfigEdit(place, text, receipt)
    for entry in wanted:
        edit.want(entry, may_upgrade=draft.goal.is_edit)
    edit.retire({key: value for _, theirs in by_entry for key, value in theirs.items()})
    _report(draft, edit)
    for backup, theirs in by_entry:
        if left := [key[-1] for key, value in theirs.items() if not edit.will_hold(list(key), value)]:
            draft.warnings.append(
                f"{place} has another `{left[0]}` now, so your earlier one stays in {backup['saved']}"
            )
        else:
            _delete_backup(draft, backup)
    if edit.receipt["entries"]:
        draft.receipts["configs"][place] = edit.receipt
    if hidden := edit.hidden_servers():
        raise hides_servers(place, hidden, f'put them inside "mcpServers": {{…}} in {place}')
    edited = edit.edited()
    _keep_users_entries(draft, edit, receipt, edited)
    if edit.changes:
        _add_edit(draft, edit, form)


def _report(draft: PlanDraft, edit: ConfigEdit) -> None:
    for name, entry in edit.disowned.items():
        outlook = "it is yours now"
        if "mcp-run" in str(entry):
            outlook = "it can no longer start through capstore, so delete it or give it a command of its own"
        draft.warnings.append(f"the entry `{name}` in {edit.place} has been edited, so it stays; {outlook}")
    if moved := edit.moved_items():
        draft.moved_items[edit.place] = moved
    if edit.receipt["format"] == "block":
        return
    for name in edit.leftovers:
        draft.notes.append(f"the committed entry `{name}` leaves {edit.place}, since no profile needs it")


def _keep_users_entries(draft: PlanDraft, edit: ConfigEdit, receipt: Config, edited: str) -> None:
    """Back up the entries that the edit displaces or adopts, or record that they are in the way."""
    place, keys = edit.place, []
    if draft.goal.is_edit:
        keys += edit.adopted
    if draft.goal.may_back_up:
        keys += [list(key) for key in edit.displaced]
    else:
        draft.clashes += [f"{place} has an entry `{key[-1]}` that {cause}" for key, cause in edit.displaced.items()]
    if keys:
        saved = draft.backup_place(place)
        draft.plan.add("save", saved, f"back up {place} to {saved}", other=place)
        record = Displaced(keys=keys, after=_digest(edited), receipt=receipt)
        draft.receipts["backups"].append(
            Backup(path=place, saved=saved, since=draft.goal.since, copy=None, config=record)
        )


def _add_edit(draft: PlanDraft, edit: ConfigEdit, form: str) -> None:
    draft.make_folder(os.path.dirname(edit.place))
    arguments: dict[str, Any] = {"changes": edit.changes, "made": edit.receipt["made"]}
    if edit.foreign_lines:
        arguments["lines"] = edit.foreign_lines
    if any(old is not None for _, old, _ in edit.changes):  # Its values alone could not spell it again.
        arguments["before"] = edit.text
    draft.plan.add("edit", edit.place, edit.summary(), format=form, **arguments)


def _delete_backup(draft: PlanDraft, backup: Backup) -> None:
    draft.plan.add("delete", backup["saved"], f"delete the backup of {backup['path']}", late=True)
    draft.receipts["backups"].remove(backup)


def _digest(text: str) -> str:
    from capstore.store.listing import digest  # noqa: PLC0415 - backups of entries are rare

    return digest(text.encode())
