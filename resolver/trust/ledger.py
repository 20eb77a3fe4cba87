"""The approvals that a user has given, as files in the store. What a command grants is saved only at its commit."""

import json
import os
from collections.abc import Collection, Iterable
from typing import Any

from capstore.resolver.trust.approval import AnyApproval, Approval, RecordedApproval, from_records, to_records
from capstore.schemas.errors import BadInput, Denied, check_version
from capstore.store import disk
from capstore.store.objects import Store
from capstore.store.worktree import linked_work_tree

VERSION = 1
TrustFiles = dict[str, str]
"""Files for the store's `trust` folder, with their texts."""
_MARKS = ".familiar"


class Trust:
    def __init__(
        self,
        store: Store,
        *,
        assume_yes: bool = False,
        dry_run: bool = False,
        ask: bool = True,
        root: str | None = None,
        moved_from: str | None = None,
    ) -> None:
        """`root` is the project that asks, and `moved_from` where the same checkout was before."""
        self.earlier_names: list[tuple[str, str]] = []
        """Each folder that approvals name, with another path under which this user may have given them."""
        if root and (linked := linked_work_tree(root)):  # Earlier releases went by a linked work tree's own paths.
            top, main = linked
            self.earlier_names.append((main, top))
        if root and moved_from:
            self.earlier_names.append((root, moved_from))
        self._ask = ask
        self._store = store
        self._folder = f"{store.home}/trust"
        self._events = store.events
        self._assume_yes = assume_yes
        self._dry_run = dry_run
        self._implied: set[str] = set()
        self.unsaved: TrustFiles = {}

    def granted(self) -> list[RecordedApproval]:
        keys = [name for name in sorted(disk.names_in(self._folder)) if not name.startswith(".")]
        return [RecordedApproval(key, self._saved_sentence(key)) for key in keys]

    def missing(self, needed: Iterable[AnyApproval]) -> list[RecordedApproval]:
        """Those that are not approved, once each."""
        needed = list(needed)
        for present, earlier in self.earlier_names:
            self._carry_over(needed, present, earlier)
        approvals = from_records(to_records(needed))
        return [one for one in approvals if one.key not in self.unsaved and not self._is_saved(one.key)]

    def had(self, needed: Iterable[AnyApproval]) -> bool:
        """Whether all of them were approved before this command."""
        return all(self._is_saved(approval.key) for approval in needed)

    def require(self, needed: Iterable[AnyApproval]) -> None:
        """Go on only if all are approved, or the user approves them now."""
        needed = list(needed)
        missing, sentences = self.missing(needed), []
        if asked := {approval.key for approval in missing} - self._implied:
            # One approval may have several sentences, as for each part of a plugin that declares hooks.
            sentences = sorted({approval.sentence for approval in needed if approval.key in asked})
        if sentences and not self._assume_yes and not (self._ask and self._events.approve(sentences)):
            raise Denied(
                "this project wants to do things that you have not approved",
                details=sentences,
                hint="read the list; to allow it, run `capstore sync --trust`; `--skip-untrusted` installs the rest",
                code="not-trusted",
            )
        if self._assume_yes and not self._dry_run:
            for sentence in sentences:
                self._events.note(f"--trust allows this project to {sentence}")
        self.grant(missing)

    def grant(self, approvals: Iterable[AnyApproval]) -> None:
        for key, sentence in self.missing(approvals):
            self.unsaved[key] = _record(sentence)
            self._events.detail(f"approved: {sentence}")

    def imply(self, approval: Approval) -> None:
        """Have it granted without a question, if it turns out to be needed."""
        self._implied.add(approval.key)

    def revoke(self, prefixes: Collection[str]) -> list[RecordedApproval]:
        """Revoke the approvals whose keys start so, or all of them for no prefix."""
        granted = self.granted()
        for prefix in prefixes:
            if sum(approval.key.startswith(prefix) for approval in granted) != 1:
                raise BadInput(f"`{prefix}` is not the id of one approval", hint="`capstore trust` lists them")
        revoked = [approval for approval in granted if not prefixes or approval.key.startswith(tuple(prefixes))]
        if not self._dry_run:
            paths = [f"{self._folder}/{approval.key}" for approval in revoked]
            for path in paths:
                disk.remove(path)
            disk.flush_removals(paths)
        return revoked

    def save(self) -> None:
        """Write the grants to the store now, for a command that has no journal to do so."""
        if not self._dry_run:
            save_trust_files(self._store, self.unsaved)

    def has_mark(self, name: str) -> bool:
        """Whether a mark is set, saved or not. Marks say what an approval has been used for."""
        return f"{_MARKS}/{name}" in self.unsaved or self._is_saved(f"{_MARKS}/{name}")

    def read_mark(self, name: str) -> Any:
        return disk.read_json(f"{self._folder}/{_MARKS}/{name}")

    def set_mark(self, name: str, record: object = None) -> None:
        text = ""
        if record is not None:
            text = json.dumps(record) + "\n"
        self.unsaved[f"{_MARKS}/{name}"] = text

    def _carry_over(self, needed: list[AnyApproval], present: str, earlier: str) -> None:
        for approval in needed:
            if not isinstance(approval, Approval) or self._is_saved(approval.key):
                continue
            if self._is_saved(approval.moved(present, earlier).key):
                self.unsaved[approval.key] = _record(approval.sentence)

    def _is_saved(self, name: str) -> bool:
        return os.path.exists(f"{self._folder}/{name}")

    def _saved_sentence(self, key: str) -> str:
        path = f"{self._folder}/{key}"
        try:
            record = disk.read_json(path)
            check_version(record["version"], VERSION, path)
            return str(record["approval"])
        except (ValueError, KeyError, TypeError):
            return "(unreadable)"


def _record(sentence: str) -> str:
    return json.dumps({"version": VERSION, "approval": sentence}) + "\n"


def save_trust_files(store: Store, files: TrustFiles) -> None:
    for name, text in files.items():
        path = f"{store.home}/trust/{name}"
        os.makedirs(os.path.dirname(path), exist_ok=True)
        disk.write(path, text.encode())


def is_trust_file_name(name: str) -> bool:
    return name.removeprefix(f"{_MARKS}/").removesuffix(".json").isalnum()
