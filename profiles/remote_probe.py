"""The handshake with a remote server, over streamable HTTP."""

import json
from contextlib import suppress
from typing import Any

import httpx

from capstore.profiles.handshake import LEGACY, MODERN, Message, Unhealthy, list_tools
from capstore.schemas.source import without_credentials


class NeedsLogin(Exception):
    pass


def remote_tools(url: str, transport: str, headers: dict[str, str], seconds: int) -> list[str]:
    accept = {"Accept": "application/json, text/event-stream"}

    def keep_headers_home(request: httpx.Request) -> None:
        home, there = httpx.URL(url), request.url
        if headers and (there.scheme, there.netloc) != (home.scheme, home.netloc):
            raise Unhealthy(f"it redirects to {there.scheme}://{there.netloc.decode()}, which must not get its headers")

    try:
        hooks = {"request": [keep_headers_home]}
        with httpx.Client(
            headers=accept | headers, timeout=seconds, follow_redirects=True, event_hooks=hooks
        ) as client:
            if transport != "sse":
                return list_tools(lambda: _Channel(client, url))
            with client.stream("GET", url) as response:  # The older transport: opening its stream is all we check.
                _check(response)
                return []
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Unhealthy(f"it cannot be reached: {without_credentials(str(error)) or type(error).__name__}") from None


class _Channel:
    def __init__(self, client: httpx.Client, url: str) -> None:
        self._client, self._url = client, url
        self._session: dict[str, str] = {}

    def ask(self, method: str, params: Message, *, optional: bool = False) -> Message | None:
        headers = {"MCP-Protocol-Version": MODERN, "Mcp-Method": method} if "_meta" in params else self._session
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        with self._client.stream("POST", self._url, json=message, headers=headers) as response:
            if optional and not response.is_success:
                return None
            _check(response)
            reply = _reply(response)
        if method == "initialize" and reply and isinstance(reply.get("result"), dict):
            self._session = {"MCP-Protocol-Version": str(reply["result"].get("protocolVersion", LEGACY))}
            self._session |= {name: response.headers[name] for name in ("Mcp-Session-Id",) if name in response.headers}
        return reply

    def tell(self, method: str) -> None:
        self._client.post(self._url, json={"jsonrpc": "2.0", "method": method}, headers=self._session)


def _check(response: httpx.Response) -> None:
    if response.status_code in (401, 403):
        raise NeedsLogin
    if not response.is_success:
        raise Unhealthy(f"it answered {response.status_code} {response.reason_phrase}")


def _reply(response: httpx.Response) -> Message | None:
    is_stream = response.headers.get("Content-Type", "").startswith("text/event-stream")
    events: Any = (
        (line[5:] for line in response.iter_lines() if line.startswith("data:")) if is_stream else [response.read()]
    )
    for data in events:
        with suppress(ValueError):
            if isinstance(message := json.loads(data), dict) and "method" not in message:
                return message
    return None
