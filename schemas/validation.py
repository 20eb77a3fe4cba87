"""Checking data against a format's declaration. This is the only module that imports pydantic."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, cast, get_args

from pydantic import TypeAdapter, ValidationError

from capstore.schemas.errors import BadInput
from capstore.schemas.names import suggest
from capstore.schemas.records import spelled

T = TypeVar("T")


@cache
def _adapter(cls: Any) -> TypeAdapter[Any]:
    return TypeAdapter(cls)


def validate(cls: type[T], data: object, where: str, hint: str = "correct the file") -> T:
    try:
        return cast(T, _adapter(cast(Any, cls)).validate_python(data))
    except ValidationError as error:
        raise BadInput(f"{where} is not valid", details=dict.fromkeys(_causes(cls, error)), hint=hint) from None


def json_schema(cls: Any) -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_adapter(cls).json_schema()}


def _causes(cls: type, error: ValidationError) -> Iterator[str]:
    records = _records(cls)
    for problem in error.errors():
        steps = [str(step) for step in problem["loc"]]
        if steps[-1:] == ["str"] and isinstance(problem["input"], dict):
            continue  # A table that may also be a string: the table's own faults are the ones to show.
        owner = next((records[step] for step in reversed(steps) if step in records), None)
        place = ".".join(step for step in steps if step not in records and step != "str")
        if problem["type"] == "unexpected_keyword_argument":
            known = [
                spelled(field.name) for record in ([owner] if owner else records.values()) for field in fields(record)
            ]
            yield f"{place}: unknown key; {suggest(steps[-1], known)}"
        elif problem["type"] == "string_pattern_mismatch":
            yield f"{place}: should be {'an age such as 7d' if place.endswith('age') else 'a whole digest, in hex'}"
        elif problem["type"] == "dataclass_type":
            yield f"{place or 'the file'}: should be a table of keys and values"
        else:
            yield f"{place}: {problem['msg'].removeprefix('Input ').replace('valid tuple', 'list')}"


def _records(hint: Any) -> dict[str, Any]:
    """Every dataclass that a type mentions, by name."""
    if isinstance(hint, type) and is_dataclass(hint):
        return {hint.__name__: hint} | {
            name: cls for field in fields(hint) for name, cls in _records(field.type).items()
        }
    return {name: cls for argument in get_args(hint) for name, cls in _records(argument).items()}
