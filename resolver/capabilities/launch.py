"""How a pin is started: the manifest's say in it, its variables and its bounds."""

from dataclasses import replace

from capstore.resolver.capabilities.runners import package_of
from capstore.schemas.launch import Launch, Remote, launch_settings, referenced
from capstore.schemas.lock import Lock, Pin
from capstore.schemas.manifest import Manifest, Request
from capstore.schemas.packages import RUNTIME_PACKAGES
from capstore.schemas.records import from_data, shared_fields

HOOKS = "hooks"
"""In `without`: all of a plugin's hooks."""
_NO_REQUEST = Request()


def as_requested(pin: Pin, request: Request | None) -> Pin:
    """Lay the manifest's launch settings over those that a capability declares. They change no lock."""
    if request and request.without and pin.plugin is not None:
        pin = without_parts(pin, request.without)
    if request and request.with_:
        pin = replace(pin, with_=(*pin.with_, *request.with_))
    stated = launch_settings(request or _NO_REQUEST)
    if not stated and not pin.allow_scripts and not pin.confine:
        return pin
    declared = launch_settings(pin)
    for only_a_manifest_may_say in ("allow-scripts", "confine"):
        declared.pop(only_a_manifest_may_say, None)
    settings = declared | stated
    for key in ("variables", "headers"):
        if key in declared and key in stated:
            settings[key] = declared[key] | stated[key]
    settings["env"] = sorted({*pin.env, *stated.get("env", ())})
    return replace(pin, **shared_fields(Launch, from_data(Launch, settings)))


def without_parts(plugin: Pin, parts: tuple[str, ...]) -> Pin:
    servers = {name: launch for name, launch in plugin.servers.items() if f"servers/{name}" not in parts}
    if HOOKS in parts:
        plugin = replace(plugin, handlers=())
    return replace(plugin, servers=servers, without=parts)


def variable_names(pin: Pin) -> tuple[list[str], list[str]]:
    """The user's variables that it needs, and those that it can do without."""
    remote = pin.remote or Remote()
    mentioned = referenced(" ".join([remote.url or "", *remote.headers.values(), *pin.variables.values()]))
    needed = {*pin.env, *(name for name, has_default in mentioned.items() if not has_default)} - set(pin.optional_env)
    return sorted(needed), sorted({*pin.optional_env, *mentioned} - needed)


def confinement(pin: Pin) -> str:
    """Its bounds, in words that change whenever the bounds do. Approvals are keyed by them."""
    if pin.confine is None:
        return ""
    files, network = pin.confine.filesystem, pin.confine.network
    parts = [f"workspace {files.workspace}"]
    if files.git == "write":
        parts.append("git write")
    if paths := " ".join(files.read):
        parts.append(f"also reading {paths}")
    parts.append(" ".join(["network", network.mode, *network.domains]))
    if tools := " ".join(pin.confine.tools):
        parts.append(f"tools {tools}")
    return "; ".join(parts)


def requested_pins(manifest: Manifest, lock: Lock, profile: str) -> dict[str, Pin]:
    """A profile's pins with the manifest's settings."""
    requests = manifest.requests(profile)
    pins = {name: as_requested(pin, requests.get(name)) for name, pin in lock.pins(profile).items()}
    for package in [pin for pin in pins.values() if pin.server_of]:
        _move_server(pins, package)
    if any(pin.uses for pin in pins.values()):
        return with_supports(pins)
    return pins


def with_supports(pins: dict[str, Pin]) -> dict[str, Pin]:
    """The pins, each holding those that it uses. A support may run the install scripts that any of its users may."""
    supports = {name: pin for name, pin in pins.items() if pin.role}
    for name, pin in supports.items():
        allowed = {
            script for user in pins.values() if name in user.uses and not user.role for script in user.allow_scripts
        }
        runtimes = tuple(pins[used] for used in pin.uses if used in pins and pins[used].role == "runtime")
        supports[name] = replace(pin, supports=runtimes, allow_scripts=() if pin.conda else tuple(sorted(allowed)))
    users = {
        name: replace(pin, supports=tuple(supports[used] for used in pin.uses if used in supports))
        for name, pin in pins.items()
        if pin.uses
    }
    return pins | users | supports


def supports_in_use(users: dict[str, Pin], everything: dict[str, Pin]) -> dict[str, Pin]:
    """The supports that these pins use, and the manifest's runtimes, which the agent's shell uses."""
    used = {name for pin in users.values() for name in pin.uses}
    return {name: pin for name, pin in everything.items() if pin.role and (name in used or is_general_runtime(pin))}


def is_general_runtime(pin: Pin) -> bool:
    return pin.role == "runtime" and pin.name.partition(".")[0] in RUNTIME_PACKAGES


def _move_server(pins: dict[str, Pin], package: Pin) -> None:
    """Move a server's settings from its plugin to the package that it runs."""
    name, server = package.server_of
    plugin = pins.get(name)
    line = None
    if plugin and server in plugin.servers:
        line = package_of(plugin.servers[server])
    if not plugin or not line or line.location != package.location:
        del pins[package.name]
        return
    servers = dict(plugin.servers)
    launch = replace(servers.pop(server), command=line.command, args=line.args)
    launch = replace(launch, confine=plugin.confine, allow_scripts=plugin.allow_scripts)
    variables, writable = package.variables | launch.variables, package.writable or plugin.writable
    launch = replace(launch, variables=variables, writable=writable)
    pins[package.name] = replace(package, **shared_fields(Launch, launch))
    pins[name] = replace(plugin, servers=servers)


def all_requested_pins(manifest: Manifest, lock: Lock) -> list[Pin]:
    return [pin for profile in manifest.all_profiles() for pin in requested_pins(manifest, lock, profile).values()]
