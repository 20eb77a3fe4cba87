"""Pinning the packages that a native plugin's servers would fetch as they start, with `npx` or `uvx`.

Each is a pin of its own beside the plugin. The plugin's pin keeps the command line that its author wrote.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from capstore.resolver.capabilities.runners import package_of, runner_in
from capstore.resolver.catalogs.official_settings import with_official_settings
from capstore.schemas.errors import BadInput, FetchFailed
from capstore.schemas.events import Events
from capstore.schemas.launch import Launch
from capstore.schemas.lock import Pin
from capstore.schemas.manifest import Request
from capstore.store.packages.protocol import NeedsRuntime

if TYPE_CHECKING:
    from capstore.resolver.locking.locker import Locker


def server_packages(locker: "Locker", profile: str, pins: list[Pin], before: dict[str, Pin]) -> list[Pin]:
    """The packages for the servers of these pins. `before` is what the profile had."""
    packages: list[Pin] = []
    for plugin in pins:
        if not plugin.native:
            continue
        left_out = locker.manifest.requests(profile).get(plugin.name, Request()).without
        for server, launch in plugin.servers.items():
            if f"servers/{server}" in left_out:
                continue
            if request := package_of(launch):
                packages += filter(None, [_package(locker, profile, plugin, server, request, before)])
            elif before.get(plugin.name) != plugin and (runner := runner_in(launch)):
                locker.pinner.events.warn(
                    f"the server `{server}` of `{plugin.name}` stays unpinned, since its command is no plain `{runner}`"
                    " of a package; it fetches as it starts, and no cache or image holds that"
                )
    return packages


def _package(
    locker: "Locker", profile: str, plugin: Pin, server: str, request: Request, before: dict[str, Pin]
) -> Pin | None:
    name = f"{plugin.name[:31]}.{server[:32]}"
    locker.pasted[name] = request
    wanted = replace(locker.pinner.look(name, request), server_of=(plugin.name, server))
    old = before.get(name)
    if old and (old.location, old.wanted, old.server_of) != (wanted.location, wanted.wanted, wanted.server_of):
        old = None
    is_updated = locker.update.covers(profile, plugin.name) or name in locker.update.names
    if not is_updated and (old or locker.frozen or before.get(plugin.name) == plugin):
        return old
    try:
        pin = locker.seal(profile, wanted, None)
    except (FetchFailed, BadInput, NeedsRuntime) as error:
        if error.code == "offline" or (isinstance(error, NeedsRuntime) and locker.may_pin_runtime(error)):
            raise
        if not old:
            locker.pinner.events.warn(
                f"the server `{server}` of `{plugin.name}` stays unpinned, until `capstore update {plugin.name}`"
                f" can pin {request.location}: {error.message}"
            )
        return old
    return _with_official_settings(pin, plugin.servers[server], request, Events() if old else locker.pinner.events)


def _with_official_settings(pin: Pin, launch: Launch, request: Request, events: Events) -> Pin:
    """What makes the package work in a store. The author's own variables stay with the plugin, and win."""
    server, given = pin.server_of[1], (*launch.env, *launch.optional_env, *launch.variables)
    bare = replace(request, kind="mcp-server", variables={}, env=given)
    official = with_official_settings({server: bare}, {}, events)[server]
    return replace(pin, variables=official.variables, writable=official.writable)
