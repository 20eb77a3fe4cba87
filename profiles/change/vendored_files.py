"""Checks on the files that `link-mode = "vendor"` has a project commit."""

import shlex
from collections.abc import Collection

from capstore.profiles.project.project import Project
from capstore.profiles.project.receipts import vendored_digests
from capstore.profiles.transaction.observe import Observed
from capstore.profiles.wiring.places import Layout
from capstore.schemas.errors import CheckFailed
from capstore.schemas.places import LOCK, VENDOR_INDEX, is_within
from capstore.schemas.text import count

KEEPING_AN_EDIT = (
    "to keep an edit of a copy, first make it in the project's own folder, such as capabilities/NAME,"
    " or with `capstore patch NAME`"
)


def check_vendored(layout: Layout, observed: Observed) -> None:
    """Raise unless they are exactly what the lock says."""
    index = observed.texts.get(VENDOR_INDEX) or ""
    indexed = vendored_digests(index)
    causes = []
    for place in sorted(layout.vendored):
        if observed.digests[place] is None:
            causes.append(f"{place} is missing")
        elif observed.digests[place] != observed.wanted_digests[place]:
            causes.append(f"{place} differs")
    causes += [f"{place} is no longer in the lock" for place in sorted(indexed.keys() - layout.vendored)]
    if not causes and indexed != {place: observed.wanted_digests[place] for place in layout.vendored}:
        causes.append(f"{VENDOR_INDEX} does not list them")
    if "\n=======" in index:
        causes.append(f"{VENDOR_INDEX} has the markers of a merge conflict")
    if causes and "\r\n" in index:
        remedy = "mark them `-text` in .gitattributes, and check them out anew"
        causes.insert(0, f"git has given them CRLF line ends: {remedy}")
    if not causes:
        return
    hint = f"run `capstore sync --backup` and commit the result; {KEEPING_AN_EDIT}"
    if all(cause.endswith(" is missing") for cause in causes):
        hint = "run `capstore sync` and commit the result"
    raise CheckFailed(f"the vendored files do not match {LOCK}", details=causes, hint=hint, code="stale-vendor")


def hidden_from_git(project: Project, places: Collection[str]) -> str | None:
    """A sentence, if git would leave some out of a commit. Call it once the files are in place."""
    from capstore.store.origins import ignored_among  # noqa: PLC0415 - it asks git, which is slow

    vendored = [VENDOR_INDEX, *places]
    ignored = ignored_among(project.root, vendored)
    if not ignored:
        return None
    # Not their folders, which may also hold the ignored copies of a personal layer.
    to_add = sorted(place for place in vendored if any(is_within(path, place) for path in ignored))
    return (
        f"git ignores {count(len(ignored), 'vendored file')}, such as {ignored[0]}, because of an ignore file or"
        f" another work tree's links; run `{shlex.join(['git', 'add', '--force', *to_add])}` before you commit"
    )
