"""Frozen dataclasses as plain data, and back.

Each format is declared once, as a dataclass. `validation` hands those declarations to pydantic for files that people
write. What capstore wrote itself comes back through `from_data`, which spares it the cost of importing pydantic.
"""

from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from typing import Any, ClassVar, TypeVar, cast, get_args, get_origin

T = TypeVar("T")
_MEMO = "_data"


def spelled(attribute: str) -> str:
    """How a file spells an attribute."""
    return attribute.replace("_", "-")


class Record:
    __pydantic_config__: ClassVar[dict[str, Any]] = {
        "extra": "forbid",
        "alias_generator": spelled,
        "use_attribute_docstrings": True,
    }


def to_data(value: Any) -> Any:
    """Plain dicts and lists, without the fields that are at their defaults."""
    if isinstance(value, str):
        return value
    if isinstance(value, Record):
        held = vars(value)
        if _MEMO not in held:  # A pin is spelled for the lock, for its member's key and for the generation.
            spelled_out = _fields(cast(Any, type(value)))
            held[_MEMO] = {key: to_data(held[name]) for name, key, default in spelled_out if held[name] != default}
        return dict(held[_MEMO])
    if isinstance(value, dict):
        return {key: to_data(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [to_data(item) for item in value]
    return value


def from_data(cls: type[T], data: Any) -> T:
    """The inverse of `to_data`. It checks nothing."""
    return cast(T, _builder(cast(Any, cls))(data))


def made(cls: type[T], *layers: dict[str, Any]) -> T:
    """Like `cls(**layers)`, with later layers winning. A frozen dataclass's own constructor is ten times slower."""
    record = object.__new__(cls)
    held = vars(record)
    for layer in (_defaults(cast(Any, cls)), *layers):
        held.update(layer)
    held.pop(_MEMO, None)
    return record


def part(cls: type, record: Record) -> dict[str, Any]:
    """The attributes that `record` shares with `cls`, as keyword arguments."""
    held = vars(record)
    return {name: held[name] for name, _, _ in _fields(cls) if name in held}


@cache
def _fields(cls: Any) -> list[tuple[str, str, object]]:
    return [
        (
            field.name,
            spelled(field.name),
            field.default if field.default_factory is MISSING else field.default_factory(),
        )
        for field in fields(cls)
    ]


@cache
def _defaults(cls: Any) -> dict[str, object]:
    """Records are never changed, so they can share their empty dicts."""
    return {name: default for name, _, default in _fields(cls)}


@cache
def _builder(hint: Any) -> Callable[[Any], Any]:
    if isinstance(hint, type) and is_dataclass(hint):
        parts = {spelled(field.name): (field.name, _builder(cast(Any, field.type))) for field in fields(hint)}
        return lambda data: made(hint, {parts[key][0]: parts[key][1](value) for key, value in data.items()})
    arguments = get_args(hint)
    if get_origin(hint) is tuple:
        item = _builder(arguments[0])
        return lambda data: tuple(map(item, data))
    if get_origin(hint) is dict:
        item = _builder(arguments[1])
        return lambda data: {key: item(value) for key, value in data.items()}
    for choice in arguments:
        if get_origin(choice) in (tuple, dict):
            item = _builder(cast(Any, choice))
            return lambda data: None if data is None else item(data)
        if is_dataclass(choice):
            item = _builder(cast(Any, choice))
            return lambda data: item(data) if isinstance(data, dict) else data
    return lambda data: data
