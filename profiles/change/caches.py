"""Which caches a command uses, with whose keys and credentials, and taking from them what the store lacks."""

import os
from typing import NamedTuple

from capstore.profiles.change.state import ProjectState
from capstore.profiles.project.project import Project
from capstore.resolver.trust.approval import Approval
from capstore.resolver.trust.needs import key_approvals
from capstore.schemas.caches import Cache, check_keys
from capstore.schemas.errors import CapstoreError, FetchFailed, Mismatch
from capstore.schemas.lock import Pin
from capstore.schemas.manifest import Manifest
from capstore.schemas.settings import load_settings
from capstore.store.batch import Batch
from capstore.store.cache.backend import Location, is_local
from capstore.store.objects import Store


class ChosenCache(NamedTuple):
    url: str
    origin: str
    """`command`, `environment`, `user` or `project`."""
    keys: tuple[str, ...]
    may_log_in: bool = True
    token_env: str | None = None


class Substituted(NamedTuple):
    origins: dict[str, dict[str, int]]
    """How many objects, and for a cache how many bytes, came from each cache and are left to `sources`."""
    lacking: list[str]
    """The names of what no cache could give."""
    faults: dict[str, str]
    """For those of them that a cache has a bad copy of: what is wrong."""


def choose_caches(state: ProjectState, manifest: Manifest) -> list[ChosenCache]:
    """The caches that the command uses, in the order in which they are tried."""
    keys = (*state.options.cache_keys, *os.environ.get("CAPSTORE_CACHE_KEYS", "").split())
    check_keys(keys, "--key or CAPSTORE_CACHE_KEYS")
    named = [ChosenCache(url, "command", keys) for url in state.options.caches]
    named += [ChosenCache(url, "environment", keys) for url in os.environ.get("CAPSTORE_CACHE", "").split()]
    named += [ChosenCache(one.url, "user", one.keys + keys, True, one.token_env) for one in load_settings().caches]
    for one in manifest.caches:
        # Only `cache add` grants this. Not even `--trust` lets a project choose where credentials go.
        may_log_in = not state.trust.missing([Approval("cache-login", one.url)])
        named.append(ChosenCache(cache_address(state.project, one), "project", keys, may_log_in))
    merged: dict[str, ChosenCache] = {}
    for chosen in named:
        first = merged.setdefault(chosen.url.rstrip("/"), chosen)
        merged[chosen.url.rstrip("/")] = first._replace(
            keys=tuple(dict.fromkeys(first.keys + chosen.keys)), token_env=first.token_env or chosen.token_env
        )
    return list(merged.values())


def cache_address(project: Project, cache: Cache) -> str:
    """A manifest's cache as a URL or an absolute path."""
    if "://" in cache.url:
        return cache.url
    return os.path.join(project.root, os.path.expanduser(cache.url))


def substitute(state: ProjectState, batch: Batch, manifest: Manifest, pins: list[Pin]) -> Substituted:
    """Take from the caches what the store lacks."""
    chosen = choose_caches(state, manifest)
    if not chosen:
        return Substituted({}, [], {})
    from capstore.resolver.pins.substitution import Substitution, wants_of  # noqa: PLC0415 - most projects have none
    from capstore.store.cache.cache import BinaryCache  # noqa: PLC0415

    def trusted_keys() -> list[str]:
        asked = key_approvals(manifest.caches)
        if not state.options.skip_untrusted:
            state.trust.require(asked)
        keys = [key for one in chosen for key in one.keys]
        return keys + [approval.subject for approval in asked if not state.trust.missing([approval])]

    usable = [one for one in chosen if is_local(one.url) or not state.options.offline]
    caches = [BinaryCache(Location(one.url, one.may_log_in, one.token_env), state.project.events) for one in usable]
    substitution = Substitution(batch, caches, trusted_keys)
    left = substitution.fill(wants_of(pins))
    origins = {url: {"objects": len(sizes), "bytes": sum(sizes)} for url, sizes in substitution.taken.items() if sizes}
    if left:
        origins["sources"] = {"objects": len(left)}
    return Substituted(origins, [want.name for want in left], substitution.faults)


def explain_failed_fetch(error: FetchFailed, substituted: Substituted, store: Store) -> CapstoreError:
    """The error to report. Where the store or a cache had a bad copy, that is the fault, not the absent source."""
    if damaged := sorted(store.damaged):
        return Mismatch(
            f"the store's object {damaged[0][:16]} is damaged, and its source cannot be reached",
            details=[error.message],
            hint="`capstore repair` mends what it can",
            code="damaged-store",
        )
    if substituted.faults:
        return Mismatch(
            "no cache has a good copy, and the source cannot be reached",
            details=[*substituted.faults.values(), error.message],
            hint="push it again with --force or, if it is only its key that is unknown here, pass that with --key",
        )
    return error
