"""`config.toml`: one user's settings on one machine."""

import os
from dataclasses import dataclass, field

from capstore.schemas.caches import UserCache, check_keys
from capstore.schemas.errors import check_version
from capstore.schemas.places import config_home
from capstore.schemas.records import Record
from capstore.schemas.text import MANIFEST_LIMIT, read_text
from capstore.schemas.toml import parse_toml

VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Limits(Record):
    """The largest tree that the store accepts."""

    files: int = 500_000
    bytes: int = 4 << 30
    depth: int = 64


@dataclass(frozen=True, kw_only=True)
class Settings(Record):
    """One user's settings."""

    version: int = VERSION
    limits: Limits = field(default_factory=Limits)
    caches: tuple[UserCache, ...] = ()


def settings_path() -> str:
    return os.path.join(config_home(), "config.toml")


def load_settings() -> Settings:
    path = settings_path()
    text = read_text(path, MANIFEST_LIMIT)
    if text is None:
        return Settings()
    from capstore.schemas.validation import validate  # noqa: PLC0415 - most users have no such file

    data = parse_toml(text, path)
    check_version(data.get("version"), VERSION, path)
    settings = validate(Settings, data, path)
    check_keys((key for cache in settings.caches for key in cache.keys), path)
    return settings
