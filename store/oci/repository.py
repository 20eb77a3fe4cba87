"""One repository of a registry, `oci://HOST/NAME`, over the OCI distribution API."""

import hashlib
import io
import ipaddress
import json
import os
import re
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import IO, Any, cast
from urllib.parse import parse_qsl, urlsplit

import httpx

from capstore.schemas.errors import BadInput
from capstore.schemas.source import without_credentials
from capstore.store.cache.backend import Missing, Unavailable
from capstore.store.cache.transfers import Sender, body_of, drain, status_of
from capstore.store.oci.authorization import HOW_TO_LOG_IN, Authorizer
from capstore.store.oci.logins import DOCKER_HUB_API, DOCKER_HUB_NAMES

MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"
LARGEST_MANIFEST = 4 << 20
_NAME = re.compile(r"(/[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*)+")
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_REMEDIES = {401: HOW_TO_LOG_IN, 403: HOW_TO_LOG_IN, 405: "it does not allow that; use its own rules to expire files"}
_MOST_CHALLENGES = 3
_MOST_PAGES = 10_000
_BLOB_NOT_SEEN = ("DIGEST_INVALID", "BLOB_UNKNOWN", "MANIFEST_BLOB_UNKNOWN")
_PAUSES = (0.05, 0.2, 0.5, 2)
"""Seconds between the tries of a manifest."""


class _BlobNotSeen(Unavailable):
    """The registry cannot find or read a blob that a manifest names."""


class Repository:
    """Raises `Missing` for what it does not have, and `Unavailable` for any other failure. Threads may share it."""

    def __init__(self, address: str, *, may_log_in: bool) -> None:
        self._base = _api_address(address)
        self._sender = Sender(headers={"Accept-Encoding": "identity"})
        self._authorizer = Authorizer(self._base, self._sender, may_log_in=may_log_in)
        self._no_config = ""
        """The digest of the empty config, once that is uploaded."""
        self._no_config_lock = threading.Lock()

    def manifest(self, tag: str, media_types: Sequence[str] = (MANIFEST_TYPE,)) -> bytes:
        with self._answer("GET", f"manifests/{tag}", headers={"Accept": ", ".join(media_types)}) as response:
            return _whole(response)

    def put_layer(self, content: IO[bytes], media_type: str, title: str) -> dict[str, Any]:
        """Upload a file, and return its descriptor."""
        return {
            "mediaType": media_type,
            "digest": self.put_blob(content),
            "size": content.seek(0, os.SEEK_END),
            "annotations": {"org.opencontainers.image.title": title},
        }

    def put_artifact(self, tag: str, artifact_type: str, layer: Mapping[str, Any]) -> None:
        with self._no_config_lock:
            self._no_config = self._no_config or self.put_blob(io.BytesIO(b"{}"))
        manifest = {
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "artifactType": artifact_type,
            "config": {"mediaType": "application/vnd.oci.empty.v1+json", "digest": self._no_config, "size": 2},
            "layers": [layer],
        }
        self.put_manifest(tag, json.dumps(manifest, sort_keys=True).encode())

    def put_manifest(self, tag: str, manifest: bytes) -> None:
        """Its blobs must be there. A registry may lose sight of one for a moment, while another uploads it too."""
        put = partial(self._change, "PUT", f"manifests/{tag}", io.BytesIO(manifest), {"Content-Type": MANIFEST_TYPE})
        for pause in _PAUSES:
            with suppress(_BlobNotSeen):
                put()
                return
            time.sleep(pause)
        put()

    def delete_manifest(self, tag: str) -> None:
        """Many registries delete only by digest. That takes all the manifest's tags."""
        with self._answer("DELETE", f"manifests/{digest_of(io.BytesIO(self.manifest(tag)))}") as response:
            drain(response)

    @contextmanager
    def blob(self, digest: str) -> Iterator[Iterator[bytes]]:
        with self._answer("GET", _blob_path(digest)) as response:
            yield body_of(response)

    def has_blob(self, digest: str) -> bool:
        try:
            with self._answer("HEAD", _blob_path(digest)) as response:
                drain(response)
        except Missing:
            return False
        return True

    def put_blob(self, content: IO[bytes]) -> str:
        """Upload it unless it is there, and return its digest."""
        digest = digest_of(content)
        if not self.has_blob(digest):
            place = self._change("POST", "blobs/uploads/").get("Location", "")
            upload = f"{place}{'&' if '?' in place else '?'}digest={digest}"
            self._change("PUT", upload, content, {"Content-Type": "application/octet-stream"})
        return digest

    def tags(self) -> list[str]:
        tags: list[str] = []
        page: str | None = "tags/list"
        for _ in range(_MOST_PAGES):
            if page is None:
                return tags
            try:
                with self._answer("GET", page) as response:
                    tags += map(str, json.loads(_whole(response))["tags"] or ())
                    page = response.links.get("next", {}).get("url")
            except Missing:  # A repository comes to be with its first push.
                page = None
            except (ValueError, KeyError, TypeError):
                raise Unavailable("its list of tags cannot be read") from None
        raise Unavailable("its list of tags has no end")

    def _change(
        self, method: str, path: str, content: IO[bytes] | None = None, headers: Mapping[str, str] | None = None
    ) -> httpx.Headers:
        try:
            with self._answer(method, path, content, headers) as response:
                drain(response)
                return response.headers
        except Missing:
            raise Unavailable("it has no such repository, and does not create one") from None

    @contextmanager
    def _answer(
        self, method: str, path: str, content: IO[bytes] | None = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[httpx.Response]:
        with closing(self._send(method, path, content, dict(headers or {}))) as response:
            if response.is_success:
                yield response
                return
            stated = re.search(rb'"code" *: *"(\w+)"', drain(response))
            code = stated[1].decode() if stated else ""
            if response.status_code == httpx.codes.NOT_FOUND:
                raise Missing
            cause = f"it answered {status_of(response, code)}"
            if code in _BLOB_NOT_SEEN:
                raise _BlobNotSeen(cause)
            raise Unavailable("; ".join(filter(None, [cause, _REMEDIES.get(response.status_code)])))

    def _send(self, method: str, path: str, content: IO[bytes] | None, headers: dict[str, str]) -> httpx.Response:
        """Only the registry itself gets a login or token, and may ask for one: not the storage that it points to."""
        try:
            url = self._base.join(path)
        except httpx.InvalidURL:
            raise Unavailable("it points to an address that is not valid") from None
        challenges = 0
        while True:
            sent = self._authorizer.header if self._is_own(url) else ""
            response = self._sender.send(method, url, content, headers | ({"Authorization": sent} if sent else {}))
            challenges += 1
            is_challenge = response.status_code == httpx.codes.UNAUTHORIZED and self._is_own(response.url)
            if not is_challenge or challenges > _MOST_CHALLENGES:
                return response
            drain(response)
            if not self._authorizer.meet(response.headers.get("WWW-Authenticate", ""), sent):
                return response

    def _is_own(self, url: httpx.URL) -> bool:
        return (url.scheme, url.netloc) == (self._base.scheme, self._base.netloc)


def digest_of(content: IO[bytes]) -> str:
    content.seek(0)
    return "sha256:" + hashlib.file_digest(cast(io.BufferedReader, content), "sha256").hexdigest()


def _blob_path(digest: str) -> str:
    if not _DIGEST.fullmatch(digest):
        raise Missing
    return f"blobs/{digest}"


def _whole(response: httpx.Response) -> bytes:
    data = b""
    for chunk in body_of(response):
        data += chunk
        if len(data) > LARGEST_MANIFEST:
            raise Unavailable("it sends an oversized answer")
    return data


def _api_address(address: str) -> httpx.URL:
    """A registry on this machine speaks plain HTTP, as Docker assumes too."""
    shown = without_credentials(address)
    try:
        url = urlsplit(address)
        options, name = dict(parse_qsl(url.query)), url.path.rstrip("/")
        is_plain = options.pop("plain-http", str(_is_loopback(url.hostname or "")).lower()) == "true"
        host = DOCKER_HUB_API if url.netloc in DOCKER_HUB_NAMES else url.netloc
        base = httpx.URL(f"{'http' if is_plain else 'https'}://{host}/v2{name}/")
    except (ValueError, httpx.InvalidURL):
        raise BadInput(f"{shown} is not a valid address", hint="write oci://HOST/NAME") from None
    if base.userinfo:
        raise BadInput(f"{shown} holds a login", hint=f"leave it out; {HOW_TO_LOG_IN}")
    if options:
        raise BadInput(f"`{min(options)}` is not an option of a registry", hint="the only one is plain-http")
    if not base.host or not _NAME.fullmatch(name):
        raise BadInput(
            f"{shown} names no repository",
            hint="write oci://HOST/NAME, with NAME in small letters, and for a cache without a tag",
        )
    return base


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
