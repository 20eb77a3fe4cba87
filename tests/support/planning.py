"""Plans made from values, with no disk behind them."""

from capstore.profiles.transaction.draft import PlanDraft
from capstore.profiles.transaction.observe import Goal, Observed
from capstore.profiles.transaction.plan import Plan
from capstore.profiles.wiring.places import empty_layout


def receipts(**owned):
    return {"links": [], "copies": {}, "configs": {}, "folders": [], "backups": [], "newest": 1, "held": False} | owned


def goal(links=(), copies=(), configs=(), **settings):
    layout = empty_layout()._replace(links=dict(links), copies=dict(copies), configs=dict(configs))
    return Goal(layout, since=1, **settings)


def new_draft(goal, old, **seen):
    """A draft for a project that is empty but for what was `seen`. Its plan's id is `ID`."""
    empty = Observed(
        owned=old,
        link_starts={},
        entries={},
        digests={},
        wanted_digests={},
        texts={},
        folders={""},
        existing=set(),
        husks=set(),
        stranded=set(),
    )
    plan = Plan()
    plan.id = "ID"
    return PlanDraft(plan, goal, old, empty._replace(**seen))


def kinds(plan):
    """The kinds of the operations in order, with `activate` for the rename that commits them."""
    return " ".join(operation["kind"] for operation in plan.operations(""))


def only(plan, kind):
    (found,) = [operation for operation in plan.operations("") if operation["kind"] == kind]
    return found
