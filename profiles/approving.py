"""What a project asks its user to approve."""

from capstore.profiles.project import Options, Project
from capstore.profiles.workshop import Workshop, looking
from capstore.resolver.solver import closure
from capstore.resolver.trust import Approvals, Trust, approval
from capstore.schemas.launch import launch_settings
from capstore.schemas.lock import Pin
from capstore.schemas.manifest import Request
from capstore.schemas.source import Source

_BARE = Request()


def wanted_approvals(project: Project) -> Approvals:
    """Read from the manifest and lock alone, so that a fresh clone can be judged before anything is fetched."""
    with looking(project) as shop:
        return {} if shop.texts.manifest is None else shop.approvals() | shop.familiarity().doubts()


def grant_all(project: Project, options: Options) -> Approvals:
    trust = Trust(project.store, dry_run=options.dry_run)
    missing = trust.missing(wanted_approvals(project))
    trust.grant(missing)
    with looking(project) as shop:
        if shop.texts.manifest is not None and not options.dry_run:
            shop.familiarity().remember()
    return missing


def catalog_approval(shop: Workshop, catalog: Source) -> Approvals:
    return approval(f"run what you add by name from the catalog {shop.pinner.identity(catalog)}")


def unapproved_pins(shop: Workshop) -> list[Pin]:
    """Those of the lock that would run something which this user has not approved."""
    profiles = shop.manifest.all_profiles() if shop.texts.manifest is not None else {}
    pairs = [(shop.lock.pins(profile), shop.pins(profile)) for profile in profiles]
    missing = shop.turn.trust.missing
    return [locked[name] for locked, pins in pairs for name, pin in pins.items() if missing(shop.approvals_for([pin]))]


def typed_pins(
    shop: Workshop, typed: dict[str, Request], inherited: list[str], profile: str, doubted: list[Pin]
) -> list[Pin]:
    """What `add` approves: the typed entries and catalog profiles, and all that they bring.

    A cloned project must not decide what a typed name means. So that leaves out the `doubted` pins, which its lock
    already held, settings that its manifest already had, and entries of a catalog that this user has never added.
    """
    locked, pins, requests = shop.lock.pins(profile), shop.pins(profile), shop.manifest.requests(profile)
    brought = [name for step in inherited for name in shop.lock.profiles[profile].inherited.get(step, ())]
    approved = []
    for name in closure([*typed, *brought], pins):
        catalog = shop.manifest.catalogs.get(pins[name].catalog or "")
        vouched = catalog is None or not shop.turn.trust.missing(catalog_approval(shop, catalog))
        as_typed = launch_settings(requests.get(name, _BARE)) == launch_settings(typed.get(name, _BARE))
        if vouched and as_typed and (locked[name] not in doubted or _says_nothing(locked[name])):
            approved.append(pins[name])
    return approved


def _says_nothing(pin: Pin) -> bool:
    """Whether all that it runs was typed."""
    stated = launch_settings(pin)
    return not (stated or pin.servers) or (not pin.location and stated.keys() <= {"url", "command"})
