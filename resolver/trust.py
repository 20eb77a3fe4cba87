"""Approvals: what a user has allowed manifests and locks to run or reveal.

An approval is one sentence, kept under its digest. It names no version, so an update does not ask again.
"""

import os
from collections.abc import Collection

from capstore.schemas.errors import BadInput, Denied, check_version
from capstore.store import disk
from capstore.store.objects import Store

VERSION = 1
Approvals = dict[str, str]


def approval(sentence: str) -> Approvals:
    from capstore.store.listing import digest  # noqa: PLC0415 - checking an approval needs no hash

    return {digest(os.fsencode(sentence))[:32]: sentence}


class Trust:
    def __init__(self, store: Store, *, assume_yes: bool = False, dry_run: bool = False, ask: bool = True) -> None:
        self._ask = ask
        self._folder = f"{store.home}/trust"
        self._events = store.events
        self._assume_yes = assume_yes
        self._dry_run = dry_run
        self._accepted: set[str] = set()
        self._unsaved: Approvals = {}

    def granted(self) -> Approvals:
        found = {}
        for name in sorted(disk.names_in(self._folder)):
            if not name.startswith("."):
                try:
                    record = disk.read_json(f"{self._folder}/{name}")
                    check_version(record["version"], VERSION, f"{self._folder}/{name}")
                    found[name] = record["approval"]
                except (ValueError, KeyError, TypeError):
                    found[name] = "(unreadable)"
        return found

    def missing(self, needed: Approvals) -> Approvals:
        return {
            key: text
            for key, text in needed.items()
            if key not in self._accepted and not os.path.exists(f"{self._folder}/{key}")
        }

    def grant(self, approvals: Approvals) -> None:
        missing = self.missing(approvals)
        self._accepted.update(missing)
        self._write(missing)

    def grant_until_saved(self, approvals: Approvals) -> None:
        """For what a command implies. If that command fails, nothing is left approved."""
        self._unsaved |= self.missing(approvals)
        self._accepted.update(self._unsaved)

    def save(self) -> None:
        self._write(self._unsaved)

    def _write(self, approvals: Approvals) -> None:
        for key, sentence in () if self._dry_run else approvals.items():
            os.makedirs(self._folder, exist_ok=True)
            disk.write_json(f"{self._folder}/{key}", {"version": VERSION, "approval": sentence})
            self._events.detail(f"approved: {sentence}")

    def revoke(self, prefixes: Collection[str]) -> Approvals:
        """Revoke the approvals whose ids start so, or all of them for no prefix."""
        granted = self.granted()
        for prefix in prefixes:
            if sum(key.startswith(prefix) for key in granted) != 1:
                raise BadInput(f"`{prefix}` is not the id of one approval", hint="`capstore trust` lists them")
        revoked = {key: text for key, text in granted.items() if not prefixes or key.startswith(tuple(prefixes))}
        for key in () if self._dry_run else revoked:
            disk.remove(f"{self._folder}/{key}")
        return revoked

    def require(self, needed: Approvals) -> None:
        missing = self.missing(needed)
        if missing and not self._assume_yes and not (self._ask and self._events.approve(sorted(missing.values()))):
            raise not_trusted(missing)
        self.grant(missing)


def not_trusted(missing: Approvals) -> Denied:
    return Denied(
        "this project wants to do things that you have not approved",
        details=sorted(missing.values()),
        hint="read the list; to allow it, run `capstore sync --trust`",
        code="not-trusted",
    )
