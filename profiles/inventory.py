"""Read-only views of a project that need nothing but its records."""

from typing import Any, NamedTuple

from capstore.profiles import history
from capstore.profiles.project import Project
from capstore.schemas.errors import BadInput
from capstore.schemas.names import suggest
from capstore.schemas.state import Member


class Capability(NamedTuple):
    """An installed capability. `path` is its folder; a remote or unpinned server has none."""

    name: str
    kind: str
    version: str | None
    hash: str | None
    path: str | None
    pin: str
    source: str
    description: str


def installed_members(project: Project, profile: str | None = None) -> list[Member]:
    generation = history.current_generation(project)
    if profile and not generation["farms"].get(profile):
        raise BadInput(
            f"there is no installed profile `{profile}`",
            hint="run `capstore sync`" if profile in generation["farms"] else suggest(profile, generation["farms"]),
            code="unknown-profile",
        )
    return history.members_of(project.store, generation["farms"].get(profile or generation["profile"]))


def capability_of(project: Project, member: Member) -> Capability:
    return Capability(
        member["name"],
        member["kind"],
        member["version"],
        member["hash"],
        project.store.path(member["path"]) if member["path"] else None,
        member["label"],
        member["source"],
        member["description"],
    )


def installed(project: Project, profile: str | None = None) -> list[Capability]:
    return [capability_of(project, member) for member in installed_members(project, profile)]


def find_member(project: Project, name: str, profile: str | None = None) -> tuple[str, Member]:
    """A capability and its profile: the given one, or else the active one, or else any."""
    generation = history.current_generation(project)
    farms = generation["farms"]
    known = []
    for each in (
        [profile] if profile else sorted(filter(farms.get, farms), key=lambda each: each != generation["profile"])
    ):
        for member in installed_members(project, each):
            if member["name"] == name:
                return each, member
            known.append(member["name"])
    raise BadInput(
        f"no capability `{name}` is installed",
        hint=suggest(name, known) or "run `capstore sync`",
        code="unknown-capability",
    )


def generations(project: Project) -> list[dict[str, Any]]:
    current = history.current_number(project)
    shown = ("number", "parent", "time", "command", "profile", "changes")
    records = (history.read_generation(project, number) for number in history.numbers(project))
    return [
        {key: value for key, value in record.items() if key in shown} | {"active": record["number"] == current}
        for record in records
    ]


def profiles(project: Project) -> list[dict[str, Any]]:
    """The manifest's profiles. Those that are installed list their dependencies too."""
    generation, text = history.current_generation(project), project.texts().manifest
    if text is None:
        return []
    from capstore.profiles.editing import parse_manifest  # noqa: PLC0415 - `list` and `generations` read no manifest

    manifest = parse_manifest(text)
    farms = generation["farms"] if text == project.stored_texts(generation["files"]).manifest else {}
    return [
        {
            "name": name,
            "active": name == generation["profile"],
            "extends": list(profile.extends),
            "capabilities": [member["name"] for member in history.members_of(project.store, farms.get(name))]
            or sorted(manifest.requests(name)),
        }
        for name, profile in manifest.all_profiles().items()
    ]
