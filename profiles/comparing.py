"""The sides that `diff` compares (generations, profiles, locks), and `outdated`."""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from capstore.profiles import history
from capstore.profiles.project import Options, Project
from capstore.profiles.readiness import probed_tools
from capstore.profiles.review import Difference, Version, review
from capstore.profiles.workshop import Workshop, looking
from capstore.resolver.lockfile import parse_lock
from capstore.resolver.locking import Update
from capstore.schemas.errors import BadInput, FetchFailed
from capstore.schemas.lock import Lock, Pin
from capstore.schemas.names import suggest
from capstore.schemas.places import LOCK
from capstore.schemas.text import decode, read_text
from capstore.store import disk
from capstore.store.objects import Store
from capstore.store.sources.programs import last_words, run

Side = dict[str, Version]


def diff(project: Project, options: Options, sides: list[str], from_git: str | None) -> list[Difference]:
    """One side is compared with what is there now, and none means the last change."""
    with looking(project, options) as shop:
        active = shop.turn.active
        if from_git or (sides and all(map(os.path.isfile, sides))):
            texts = ([_from_git(project, from_git)] if from_git else []) + [
                read_text(path) for path in (*sides, project.path(LOCK))
            ]
            names = [f"{from_git}:{LOCK}"] * bool(from_git) + [*sides, LOCK]
            old, new = (
                parse_lock(text, name) if text is not None else Lock()
                for text, name in zip(texts[:2], names, strict=False)
            )
            return compare_locks(shop, old, new)
        words = [*(sides or [str(active["parent"] or 0)]), str(active["number"])][:2]
        return review(project.store, *(farm_side(project.store, _farm(project, word)) for word in words))


def outdated(project: Project, options: Options) -> list[dict[str, Any]]:
    """What `update` would move, and what it would if that were not held."""
    with looking(project, options) as shop:
        old = shop.lock
        shop.relock(Update(everything=True, ignores_holds=True))
        return [
            {
                "name": one["name"],
                "current": one["old"],
                "latest": one["new"],
                "files": len(one["files"]),
                "held": one["name"].partition(" ")[0] in shop.manifest.hold,
            }
            for one in compare_locks(shop, old, shop.lock)
        ]


def compare_farms(store: Store, pairs: Sequence[tuple[str | None, str | None]]) -> list[Difference]:
    found = [one for old, new in pairs for one in review(store, farm_side(store, old), farm_side(store, new))]
    return [one for place, one in enumerate(found) if one not in found[:place]]


def compare_locks(shop: Workshop, old: Lock, new: Lock) -> list[Difference]:
    sides = [_pins_by_name(old), _pins_by_name(new)]
    changed = [pin for side, other in (sides, sides[::-1]) for name, pin in side.items() if other.get(name) != pin]
    # A lock under review may be a stranger's, so none of this machine's folders is read for it.
    fetchable = [pin for pin in changed if pin.hash and (pin.git or "://" in (pin.archive or ""))]
    shop.substitute(fetchable)
    shop.pinner.prefetch(fetchable)
    for pin in fetchable:
        with suppress(FetchFailed):
            shop.pinner.restore(pin)
    shop.batch.commit()
    return review(
        shop.project.store,
        *({name: _pin_version(shop.project.store, pin) for name, pin in side.items()} for side in sides),
    )


def farm_side(store: Store, farm: str | None) -> Side:
    side = {}
    for member in history.members_of(store, farm):
        variables = member.get("variables", {})
        facts = {
            "permission": member.get("permissions", []),
            "MCP tool": probed_tools(store, member),
            "variable": [*variables.get("need", ()), *variables.get("pass", ())],
            "program": [path[4:] for path in member["links"] if path.startswith("bin/")],
            "thing to run": sorted(member.get("approvals", {}).values()),
            "source": [member["source"]],
            "version": [member["label"]] * member["source"].startswith(("npm:", "pypi:")),
        }
        is_own = member["objects"] and not facts["version"] and "part_of" not in member
        side[member["name"]] = Version(member["label"], member["objects"][0] if is_own else None, facts)
    return side


def _pins_by_name(lock: Lock) -> dict[str, Pin]:
    pins: dict[str, Pin] = {}
    for profile in sorted(lock.profiles, key=lambda name: (name != "default", name)):
        for name, pin in lock.pins(profile).items():
            if pins.setdefault(name, pin) != pin:
                pins[f"{name} in {profile}"] = pin
    return pins


def _pin_version(store: Store, pin: Pin) -> Version:
    """A server's tools are known only if this machine has probed these very bytes."""
    launches = [pin, *pin.servers.values()]
    records = (
        [name for name in disk.names_in(store.probes) if name.startswith(f"{pin.hash}-") and name.count("-") == 1]
        if pin.hash and pin.kind == "mcp-server"
        else []
    )
    packages = [
        f"{place.rpartition('node_modules/')[2]}@{entry.get('version')} ({str(entry.get('integrity'))[7:15]})"
        for place, entry in pin.npm_packages.items()
    ]
    facts = {
        "permission": list(pin.permissions),
        "MCP tool": disk.read_json(f"{store.probes}/{records[0]}")["tools"] if records else [],
        "variable": [name for one in launches for name in (*one.env, *one.optional_env)],
        "thing to run": [
            shlex.join(words)
            for one in launches
            for words in ([*filter(None, [one.command or one.url]), *(one.args or ())], one.health)
            if words
        ],
        "source": [pin.origin, *(f"{asset.url} ({asset.sha256[:8]})" for asset in pin.archives.values())],
        "package": packages
        + [f"{line.split()[0]} ({len(digests)} files)" for line, digests in pin.pypi_packages.items()],
    }
    return Version(pin.label, pin.hash if pin.has_tree else None, facts)


def _farm(project: Project, word: str) -> str | None:
    if word.isdecimal():
        return history.active_farm(history.read_generation(project, int(word)))
    farms = history.current_generation(project)["farms"]
    if not farms.get(word):
        hint = suggest(word, farms, or_any=False) or "give two generations or installed profiles, or two lock files"
        raise BadInput(f"`{word}` is not a generation or an installed profile", hint=hint)
    return farms[word]


def _from_git(project: Project, ref: str) -> str | None:
    known = run(["git", "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"], cwd=project.root)
    if known.returncode:
        raise BadInput(f"git does not know `{ref}` here", details=last_words(known), hint="fetch it, or name another")
    shown = run(["git", "cat-file", "blob", f"{known.stdout.decode().strip()}:./{LOCK}"], cwd=project.root)
    return None if shown.returncode else decode(shown.stdout, f"{ref}:{LOCK}")
