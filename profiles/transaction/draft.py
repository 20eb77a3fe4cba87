"""A plan while it is being written, with the steps that links, copies and config entries all need."""

import os

from capstore.profiles.transaction.observe import Goal, Observed
from capstore.profiles.transaction.plan import Plan
from capstore.schemas.places import STATE_FOLDER
from capstore.schemas.state import Backup, Receipts


class PlanDraft:
    def __init__(self, start: Plan, goal: Goal, old: Receipts, observed: Observed) -> None:
        self.goal = goal
        self.old = old
        self.observed = observed
        self.plan = start.copy()
        self.receipts = Receipts(
            links=[],
            copies={},
            configs={},
            folders=[],
            backups=list(old["backups"]),
            newest=old["newest"],
            held=old["held"],
        )
        """The receipts that become true once the plan has been applied."""
        self.clashes: list[str] = []
        self.edited: list[str] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.moved_items: dict[str, list[str]] = {}
        self.made_folders: list[str] = []
        self.vacated: set[str] = set()
        """Places whose content the plan has moved away."""
        self.freed: set[str] = set()
        """Places that will be empty after the rename."""
        self.returning = {
            backup["path"]: backup for backup in reversed(observed.owned["backups"]) if "config" not in backup
        }
        """The user's files that a rollback has yet to put back."""

    def make_folder(self, folder: str) -> None:
        if folder in self.made_folders or folder in self.observed.folders:
            return
        self.make_folder(os.path.dirname(folder))
        if folder in self.observed.existing:
            self.displace(folder, "should be a folder")
        self.made_folders.append(folder)
        self.plan.add("mkdir", folder, f"create {folder}")

    def displace(self, place: str, cause: str, home: str | None = None) -> None:
        """Get something of the user's out of the way, or record that it is in the way."""
        if place in self.vacated:
            return
        if self._may_back_up(place) or place in self.observed.husks:
            self.back_up(place, home)
        else:
            self.clashes.append(f"{place} {cause}")

    def _may_back_up(self, place: str) -> bool:
        if self.goal.keeps_other_files and place not in self.goal.relocations:
            folder, name = os.path.split(place)
            return bool(self.observed.entries.get(folder, {}).get(name))
        return self.goal.may_back_up

    def back_up(self, place: str, home: str | None = None) -> None:
        """Move it to the backups or to a new `home`. A rollback moves it back."""
        saved = home or self.backup_place(place)
        if home:
            self.plan.add("move", place, f"move {place} to {saved}", other=saved)
        else:
            self.plan.add("move", place, f"back up {place} to {saved}", other=saved)
        backup = Backup(path=place, saved=saved, since=self.goal.since, copy=self.old["copies"].get(place))
        self.receipts["backups"].append(backup)

    def backup_place(self, place: str) -> str:
        return f"{STATE_FOLDER}/backups/{self.plan.id}-{len(self.plan.before)}-{os.path.basename(place)}"
