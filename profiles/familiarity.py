"""An approval names no version, and a stranger's lock could pin anything under an approved name.

So an approval carries over only to a project that has used it before, or to a pin that has run here before.
"""

import os
from collections.abc import Iterable

from capstore.profiles.servers import approvals_of
from capstore.resolver.pinning import Pinner
from capstore.resolver.trust import Approvals, Trust, approval
from capstore.schemas.lock import Pin
from capstore.schemas.records import to_data
from capstore.store import disk
from capstore.store.listing import fingerprint


class Familiarity:
    def __init__(self, pinner: Pinner, trust: Trust, pins: Iterable[Pin]) -> None:
        self._trust, self._root = trust, pinner.fetcher.base
        self._folder = f"{pinner.fetcher.store.home}/trust/.familiar"
        self._uses = [(pin, approvals) for pin in pins if pin.location and (approvals := approvals_of(pinner, pin))]

    def doubts(self, resolved_here: Iterable[str] = ()) -> Approvals:
        """For what is approved, but in neither way. A pin that this machine has just resolved is no stranger's."""
        fresh = set(resolved_here)
        return {
            key: text
            for pin, approvals in self._uses
            if pin.name not in fresh
            and not self._trust.missing(approvals)
            and not any(map(os.path.exists, self._marks(pin, approvals)))
            for sentence in approvals.values()
            for key, text in approval(f"{sentence}, in the version that {self._root} pins").items()
        }

    def remember(self) -> None:
        for pin, approvals in self._uses:
            for mark in () if self._trust.missing(approvals) else self._marks(pin, approvals):
                if not os.path.exists(mark):
                    os.makedirs(self._folder, exist_ok=True)
                    disk.write(mark, b"")

    def _marks(self, pin: Pin, approvals: Approvals) -> list[str]:
        content = to_data([pin.hash, pin.npm_packages, pin.pypi_packages, pin.archives, pin.subdir, pin.entrypoint])
        return [f"{self._folder}/{fingerprint([sorted(approvals), one])[:32]}" for one in (self._root, content)]
