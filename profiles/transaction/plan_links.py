"""Planning the links in hosts' folders. They lead through `current`, so most changes need none to change."""

from capstore.profiles.transaction.draft import PlanDraft
from capstore.schemas.text import count


def plan_links(draft: PlanDraft) -> None:
    for folder in sorted(draft.observed.entries):
        _plan_folder(draft, folder, draft.goal.layout.links.get(folder, {}))


def _plan_folder(draft: PlanDraft, folder: str, wanted: dict[str, str]) -> None:
    start, present = draft.observed.link_starts[folder], draft.observed.entries[folder]
    ours = {
        name: target
        for name, target in present.items()
        if target and (target.startswith(start) or f"{folder}/{name}" in draft.observed.stranded)
    }
    new = {name: start + inner for name, inner in wanted.items() if ours.get(name) != start + inner}
    old = {name: target for name, target in ours.items() if name not in wanted or name in new}
    for name in new:
        if name in present and name not in ours and f"{folder}/{name}" not in draft.old["copies"]:
            draft.displace(f"{folder}/{name}", "is not capstore's")
    # A link that a copy replaces has to go first. The others dangle after the rename, and go then.
    replaced = {name: target for name, target in old.items() if f"{folder}/{name}" in draft.goal.layout.copies}
    draft.freed.update(f"{folder}/{name}" for name in old if name not in wanted and name not in replaced)
    _add(draft, "unlink", folder, replaced, late=False)
    _add(draft, "link", folder, {name: target for name, target in new.items() if name not in ours}, late=False)
    _add(draft, "unlink", folder, {name: target for name, target in old.items() if name not in replaced}, late=True)
    _add(draft, "link", folder, {name: target for name, target in new.items() if name in ours}, late=True)
    if wanted:
        draft.receipts["links"].append(folder)


def _add(draft: PlanDraft, kind: str, folder: str, links: dict[str, str], *, late: bool) -> None:
    if not links:
        return
    draft.make_folder(folder)
    what = count(len(links), "name")
    if len(links) < 4:
        what = ", ".join(links)
    draft.plan.add(kind, folder, f"{kind} {what} in {folder}", late=late, links=links)
