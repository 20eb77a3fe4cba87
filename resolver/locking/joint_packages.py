"""Resolving the packages of several capabilities as one, and saying whose clash."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from capstore.schemas.errors import BadInput, CapstoreError, Conflict, Denied, FetchFailed
from capstore.schemas.events import Events
from capstore.schemas.lock import Pin
from capstore.store.packages.protocol import NeedsRuntime

Lock = Callable[[tuple[str, ...]], Pin]


class Wish(NamedTuple):
    """The packages that one capability wants of one support."""

    user: str
    ecosystem: str
    lines: tuple[str, ...]
    is_stated: bool
    """Whether they are in a `with`. Those that were only found in a skill's files must not stop its install."""


def lock_jointly(
    wishes: list[Wish], lock: Lock, locked: Collection[str], events: Events
) -> tuple[Pin | None, list[Wish]]:
    """The support, and the wishes that it grants. `locked` are the requirements that it had so far."""
    optional = [wish for wish in wishes if not wish.is_stated and not set(wish.lines) <= set(locked)]
    granted = [wish for wish in wishes if wish not in optional]
    if optional:
        try:
            return lock(_lines(wishes)), wishes
        except (FetchFailed, BadInput, Denied, NeedsRuntime):
            events.detail("the skills' packages are tried one skill at a time")
    support = None
    if granted:
        support = _explaining(granted, lock)
    for wish in optional:
        try:
            support = _explaining([*granted, wish], lock)
            granted.append(wish)
        except (FetchFailed, BadInput, Denied, Conflict) as error:
            if isinstance(error, NeedsRuntime):
                error = error.for_capability(wish.user)
            events.warn(
                f"`{wish.user}` is installed without the packages that its files ask for: {error}\n"
                f"  {error.hint}; then `capstore update {wish.user}` tries again, and asks you to approve them"
            )
    return support, granted


def _lines(wishes: list[Wish]) -> tuple[str, ...]:
    return tuple(sorted({line for wish in wishes for line in wish.lines}))


def _explaining(wishes: list[Wish], lock: Lock) -> Pin:
    try:
        return lock(_lines(wishes))
    except FetchFailed as error:
        if error.code == "offline" or len({wish.user for wish in wishes}) == 1:
            raise
        raise _blame(wishes, lock, error) from None


def _blame(wishes: list[Wish], lock: Lock, error: FetchFailed) -> CapstoreError:
    """Leave out each wish without which it still fails. What remains is the cause."""
    culprits = list(wishes)
    for wish in wishes:
        others = [one for one in culprits if one != wish]
        try:
            if others:
                lock(_lines(others))
        except FetchFailed as smaller:
            culprits, error = others, smaller
    users = [f"`{user}`" for user in dict.fromkeys(wish.user for wish in culprits)]
    if len(users) == 1:
        return error
    return Conflict(
        f"the packages of {' and '.join(users)} clash",
        details=[*(f"`{wish.user}` wants {', '.join(wish.lines)}" for wish in culprits), *error.details],
        hint="widen one of the ranges, or keep the two in separate profiles",
    )
