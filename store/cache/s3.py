"""A cache in S3-compatible storage: `s3://BUCKET/PREFIX?endpoint=URL&region=NAME&anonymous=true`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO, Any
from urllib.parse import parse_qsl, urlsplit

import obstore
from obstore.exceptions import BaseError, PermissionDeniedError
from obstore.store import S3Store

from capstore.schemas.errors import BadInput
from capstore.schemas.events import Events
from capstore.store.cache.backend import Location, Missing, Unavailable
from capstore.store.tree import CHUNK

_OPTIONS = ("endpoint", "region", "anonymous", "instance-role")
_CREDENTIALS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)
_PART = 5 << 20
_RETRIES: Any = {"max_retries": 3, "retry_timeout": timedelta(seconds=8)}


class S3Backend:
    workers = 16

    def __init__(self, location: Location, events: Events) -> None:
        url = urlsplit(location.url)
        options = dict(parse_qsl(url.query))
        if unknown := options.keys() - set(_OPTIONS):
            raise BadInput(f"`{min(unknown)}` is not an option of an S3 cache", hint=f"use {', '.join(_OPTIONS)}")
        settings: dict[str, Any] = {key: options[key] for key in ("endpoint", "region") if key in options}
        if not location.may_log_in or options.get("anonymous") == "true":
            settings["skip_signature"] = True
        elif options.get("instance-role") != "true" and not any(map(os.environ.get, _CREDENTIALS)):
            # Otherwise the client would stall, asking a metadata service that most machines do not have.
            raise Unavailable(
                "there are no credentials: set AWS_ACCESS_KEY_ID, or add ?anonymous=true or ?instance-role=true"
            )
        self._url, self._events = location.url, events
        client: Any = {"allow_http": True, "connect_timeout": "3s", "timeout": "1h", "read_timeout": "30s"}
        with _translated():
            self._store = S3Store(
                url.netloc, prefix=url.path.strip("/") or None, client_options=client, retry_config=_RETRIES, **settings
            )

    @contextmanager
    def read(self, name: str) -> Iterator[Iterator[bytes]]:
        def chunks(result: Any) -> Iterator[bytes]:
            with _translated():
                yield from map(bytes, result.stream(min_chunk_size=CHUNK))

        with _translated(), self._forbidden_is_missing():
            result = obstore.get(self._store, name)
        yield chunks(result)

    def exists(self, name: str) -> bool:
        try:
            with _translated(), self._forbidden_is_missing():
                obstore.head(self._store, name)
        except Missing:
            return False
        return True

    def write(self, name: str, content: IO[bytes]) -> None:
        is_large = content.seek(0, os.SEEK_END) > _PART
        content.seek(0)
        try:
            with _translated():
                body = iter(lambda: content.read(_PART), b"") if is_large else content.read()
                obstore.put(self._store, name, body, use_multipart=is_large, chunk_size=_PART, max_concurrency=2)
        except Missing:
            raise Unavailable("there is no such bucket") from None

    def sizes(self, folder: str) -> dict[str, int]:
        with _translated():
            return {item["path"]: item["size"] for page in obstore.list(self._store, folder) for item in page}

    def delete(self, name: str) -> None:
        with _translated():
            obstore.delete(self._store, name)

    @contextmanager
    def _forbidden_is_missing(self) -> Iterator[None]:
        try:
            yield
        except PermissionDeniedError:
            self._events.warn(
                f"{self._url} answers 403, which counts as a miss; S3 does that for wrong credentials too"
            )
            raise Missing from None


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise Missing from None
    except BaseError as error:
        raise Unavailable(str(error).partition("\n")[0][:300]) from None
