"""An approval: one thing that a user can allow a project to run or reveal.

It names no version, so an update does not ask again. Its key is the digest of a text that never changes, since users'
stores hold approvals under those keys. Its sentence is only how it is shown.
"""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from capstore.schemas.places import is_within

KEY_TEXTS = {
    "server": "run the server {subject}",
    "unpinned-command": "run the unpinned command `{subject}`",
    "remote-server": "connect to the server {subject}",
    "health-check": "run the health check `{check}` of {subject}",
    "install-scripts": "run the install scripts or source builds of {packages} for {subject}",
    "programs": "put the programs of {subject} on the PATH of this project's servers and commands",
    "package": "install {package} for {subject}, and let the agent run it",
    "declared-hooks": "let hosts run the hooks and servers that the files of {subject} declare",
    "hooks": "run the hooks of {subject}",
    "confinement-change": "make change {number} to the confinement of `{subject}` in {root}, leaving: {bounds}",
    "outside-read": "read {subject}, which is outside the project",
    "outside-write": "write to {subject}, which is outside the project",
    "local-git": "read the git repository {subject}, which is on this machine",
    "git-helper": "fetch {subject} with the git helper that it names",
    "package-settings": "fetch packages as {subject} says ({summary})",
    "catalog": "run what you add by name from the catalog {subject}",
    "nickel": "evaluate the Nickel files in {subject}, which can read any file",
    "signing-key": "trust the builds that {subject} has signed, in all of your projects",
    "cache-login": "send your cache credentials to {subject}",
    # The details that any kind may have. They follow its text, in the approval's order.
    "+command": " as `{command}`",
    "+arguments": " with `{arguments}`",
    "+folder": " from {folder}",
    "+project": " in {project}",
    "+variables": ", giving it your {variables}",
    "+credentials": ", with your {credentials}",
    "+settings": ", with {settings}",
    "+confinement": ", confined to {confinement}",
    "+pinned_by": ", in the version that {pinned_by} pins",
}
"""The texts that keys are made from. Add to these, and never edit one: that would revoke it for every user."""

SENTENCES = KEY_TEXTS | {"+handlers": " ({handlers})", "+patch": ", as {patch} changes it"}
"""The texts that users see. To reword an approval, override its text here."""


class Approval(NamedTuple):
    kind: str
    subject: str
    details: tuple[tuple[str, str], ...] = ()

    def with_details(self, **details: str) -> "Approval":
        """The same approval, narrowed by those of the details that are not empty."""
        stated = [(name, value) for name, value in details.items() if value]
        return self._replace(details=(*self.details, *stated))

    def moved(self, old: str, new: str) -> "Approval":
        """The same approval, with each path in one folder replaced by that in another."""
        details = tuple((name, moved_path(value, old, new)) for name, value in self.details)
        return self._replace(subject=moved_path(self.subject, old, new), details=details)

    @property
    def key(self) -> str:
        from capstore.store.listing import digest  # noqa: PLC0415 - checking a recorded approval needs no hash

        return digest(os.fsencode(self._spelled(KEY_TEXTS)))[:32]

    @property
    def sentence(self) -> str:
        return self._spelled(SENTENCES)

    def _spelled(self, texts: dict[str, str]) -> str:
        text = texts[self.kind] + "".join(texts.get(f"+{name}", "") for name, _ in self.details)
        return text.format(subject=self.subject, **dict(self.details))


class RecordedApproval(NamedTuple):
    """An approval as a farm, a generation or the store has written it down."""

    key: str
    sentence: str

    @property
    def is_used_by_hosts_alone(self) -> bool:
        """Whether hosts use what it allows without asking capstore, so that only a sync can take that away."""
        starts = (KEY_TEXTS[kind].partition("{")[0] for kind in ("declared-hooks", "remote-server", "programs"))
        return self.sentence.startswith(tuple(starts))


AnyApproval = Approval | RecordedApproval


def to_records(approvals: Iterable[AnyApproval]) -> dict[str, str]:
    return {approval.key: approval.sentence for approval in approvals}


def from_records(records: Mapping[str, str]) -> list[RecordedApproval]:
    return [RecordedApproval(key, sentence) for key, sentence in records.items()]


def moved_path(text: str, old: str, new: str) -> str:
    if text.startswith("/") and is_within(text, old):
        return new + text.removeprefix(old)
    return text
