"""Whether this machine can run what a farm holds."""

from capstore.schemas.errors import Conflict
from capstore.schemas.events import Events
from capstore.schemas.state import Member
from capstore.store.facts import runs_on, runtime_version, this_platform


def shortcomings(member: Member) -> tuple[list[str], list[str]]:
    """What makes a capability incompatible, and what only degrades it. Each comes with its remedy."""
    name = member["name"]
    incompatible = _lacking(name, member.get("runtimes", {}))
    if not runs_on(member.get("platforms", ()), this_platform()):
        platforms = ", ".join(member["platforms"])
        incompatible.append(
            f"`{name}` runs on {platforms}, and this is {this_platform()}: keep it in a profile of its own"
        )
    return incompatible, _lacking(name, member.get("optional_runtimes", {}))


def check_machine(members: list[Member], events: Events, *, refuse: bool) -> None:
    causes = []
    for member in members:
        if "runtimes" in member or "optional_runtimes" in member or "platforms" in member:
            incompatible, degraded = shortcomings(member)
            causes += incompatible
            for cause in degraded:
                events.warn(f"degraded: {cause}")
    if causes and refuse:
        raise Conflict(
            "this machine cannot run all of the profile",
            details=causes,
            hint="`capstore discover` shows what it has",
            code="incompatible",
        )
    for cause in causes:
        events.warn(cause)


def _lacking(name: str, runtimes: dict[str, str]) -> list[str]:
    causes = []
    for runtime, wanted in runtimes.items():
        version = runtime_version(runtime)
        need = runtime if wanted == "*" else f"{runtime} {wanted}"
        if version is None:
            causes.append(f"`{name}` needs {need}, which is missing: install it and put it on PATH")
        elif version and wanted != "*":
            from capstore.store.versions import satisfies  # noqa: PLC0415 - slow to import, and rarely needed

            if not satisfies(version, wanted):
                causes.append(f"`{name}` needs {need}, and this machine has {version}: put a fitting one first on PATH")
    return causes
