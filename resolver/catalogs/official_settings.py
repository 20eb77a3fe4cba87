"""A server that is typed as a package gets the settings that the official catalog has for that package."""

from capstore.schemas.events import Events
from capstore.schemas.launch import Launch, launch_settings
from capstore.schemas.manifest import Request
from capstore.schemas.places import DATA, WORKSPACE
from capstore.schemas.records import from_data, to_data
from capstore.store.tree import walk

_KEYS = ("variables", "optional-env", "writable", "health-timeout")
"""What makes it work in a store. Its arguments are the user's to choose."""


def with_official_settings(
    requests: dict[str, Request], present: dict[str, Request], events: Events
) -> dict[str, Request]:
    """The requests, of which the new ones have those settings that were not typed."""
    completed = dict(requests)
    for name, request in requests.items():
        if request.kind != "mcp-server" or not request.is_package or name in present:
            continue
        entry, launch = _entry_for(request.location)
        settings = {key: value for key, value in launch_settings(launch).items() if key in _KEYS}
        if variables := {key: value for key, value in settings.pop("variables", {}).items() if key not in request.env}:
            settings["variables"] = variables
        if settings:
            completed[name] = from_data(Request, settings | to_data(request))
            shown = ", ".join([*variables, *(key for key in settings if key != "variables")])
            events.note(f"`{name}` gets the settings of the official entry `{entry}`: {shown}")
        for variable, value in variables.items():
            if value.startswith((WORKSPACE, DATA)) and variable not in request.variables:
                events.warn(
                    f"`{name}` keeps its data in {value.removeprefix(f'{WORKSPACE}/')}, and starts empty. What it has"
                    " saved under npx or uvx lies beside its code, in ~/.npm/_npx or uv's cache: copy that file there."
                    " Have git ignore it, unless the team is to share it"
                )
    return completed


def _entry_for(location: str) -> tuple[str, Launch]:
    from capstore.resolver.capabilities.declaration import read_declaration  # noqa: PLC0415 - skills need no jsonschema
    from capstore.resolver.catalogs.catalog import official  # noqa: PLC0415

    package = location.partition(":")[2].encode()
    for path, file in walk(official().location):
        if path.endswith("/capability.yaml") and package in file.read():
            declaration = read_declaration(file, path, path.partition("/")[0])
            if declaration.source and declaration.source.location == location:
                return declaration.name, declaration.traits
    return "", Launch()
