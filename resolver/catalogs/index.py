"""A catalog's index: SQLite, so that a look-up reads only what it needs. It can always be made again."""

import json
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from capstore.schemas.records import Record, from_data, to_data
from capstore.schemas.source import Source
from capstore.schemas.traits import Traits
from capstore.store import disk

_LAYOUT = 4
"""The version of an index's format. Raise it when the same catalog would be indexed differently."""
_TABLES = """
    CREATE TABLE entries (name TEXT, words TEXT, data TEXT); CREATE INDEX by_name ON entries (name);
    CREATE TABLE provides (id TEXT, name TEXT); CREATE INDEX by_id ON provides (id);
    CREATE TABLE facts (key TEXT PRIMARY KEY, data TEXT);
"""


@dataclass(frozen=True)
class CatalogEntry(Record):
    name: str
    place: str
    """Its folder in the catalog's tree or, for an entry that is one file, that file."""
    traits: Traits
    description: str = ""
    source: Source | None = None
    keywords: tuple[str, ...] = ()
    unstated: tuple[str, ...] = ()


class Failure(NamedTuple):
    name: str
    place: str
    message: str
    details: list[str]
    hint: str


class CatalogProfile(NamedTuple):
    extends: list[str]
    capabilities: dict[str, str]


class Contents(NamedTuple):
    entries: list[CatalogEntry]
    failures: list[Failure]
    profiles: dict[str, CatalogProfile]


class Index:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.failures = [Failure(*failure) for failure in self.fact("failures")]
        self.profiles = {name: CatalogProfile(*profile) for name, profile in self.fact("profiles").items()}

    def fact(self, key: str) -> Any:
        return json.loads(self._column("SELECT data FROM facts WHERE key = ?", key)[0])

    def names(self) -> list[str]:
        return self._column("SELECT DISTINCT name FROM entries")

    def named(self, name: str) -> list[CatalogEntry]:
        return self._entries("WHERE name = ?", name)

    def providers(self, provided: str) -> list[str]:
        return self._column("SELECT DISTINCT name FROM provides WHERE id = ?", provided)

    def matching(self, words: Iterable[str]) -> list[str]:
        """The names of the entries that hold all of the words."""
        wanted = [word.casefold() for word in words]
        return self._column("SELECT DISTINCT name FROM entries WHERE 1" + " AND instr(words, ?)" * len(wanted), *wanted)

    def everything(self) -> list[CatalogEntry]:
        return self._entries("ORDER BY name")

    def _entries(self, condition: str, *values: str) -> list[CatalogEntry]:
        return [
            from_data(CatalogEntry, json.loads(data))
            for data in self._column(f"SELECT data FROM entries {condition}", *values)
        ]

    def _column(self, query: str, *values: str) -> list[str]:
        return [row[0] for row in self._database.execute(query, [_storable(value) for value in values])]


def open_index(path: str) -> Index | None:
    with suppress(sqlite3.Error, IndexError):
        if os.path.exists(path):
            index = Index(sqlite3.connect(path))
            if index.fact("layout") == _LAYOUT:
                return index
    return None


def make_index(contents: Contents, facts: dict[str, Any], path: str | None) -> Index:
    """Index in memory, and keep a copy at `path` if the store can take it."""
    database = sqlite3.connect(":memory:")
    database.executescript(_TABLES)
    for entry in contents.entries:
        words = _storable(" ".join((entry.name, entry.description, *entry.traits.provides, *entry.keywords)).casefold())
        database.execute("INSERT INTO entries VALUES (?, ?, ?)", (entry.name, words, json.dumps(to_data(entry))))
        database.executemany(
            "INSERT INTO provides VALUES (?, ?)", [(_storable(one), entry.name) for one in entry.traits.provides]
        )
    facts = facts | {"layout": _LAYOUT, "failures": contents.failures, "profiles": contents.profiles}
    database.executemany("INSERT INTO facts VALUES (?, ?)", [(key, json.dumps(data)) for key, data in facts.items()])
    database.commit()
    if path:
        staged = disk.beside(path, disk.random_name())
        with suppress(OSError, sqlite3.Error), closing(sqlite3.connect(staged)) as copy:
            database.backup(copy)
            disk.publish(staged, path)
    return Index(database)


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
