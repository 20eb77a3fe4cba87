"""Downloads. httpx honours proxy and certificate variables, and drops credentials on a redirect to another origin."""

import netrc
from contextlib import suppress
from typing import IO

import httpx

from capstore.schemas.errors import FetchFailed
from capstore.schemas.settings import Limits
from capstore.schemas.source import without_credentials
from capstore.store.admission import check_limits


def download(url: str, file: IO[bytes], limits: Limits) -> None:
    shown = without_credentials(url)
    login = None
    if shown == url:
        with suppress(OSError, netrc.NetrcParseError):
            login = httpx.NetRCAuth()
    headers = {"Accept-Encoding": "identity"}
    try:
        with httpx.stream("GET", url, headers=headers, auth=login, follow_redirects=True, timeout=30) as response:
            if not response.is_success:
                raise _failed(shown, f"the server answered {response.status_code} {response.reason_phrase}")
            check_limits(limits, shown, bytes=int(response.headers.get("Content-Length", 0)))
            for (
                chunk
            ) in response.iter_raw():  # Raw: some servers call a .tar.gz "gzip-encoded", and its digest is of the .gz.
                file.write(chunk)
                check_limits(limits, shown, bytes=file.tell())
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise _failed(shown, without_credentials(str(error)) or type(error).__name__) from None


def _failed(url: str, cause: str) -> FetchFailed:
    return FetchFailed(f"could not download {url}", details=[cause], hint="check the address and your connection")
