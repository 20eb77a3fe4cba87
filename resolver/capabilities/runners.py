"""Command lines that fetch and run a package, such as those of `npx` and `uvx`."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from capstore.schemas.launch import Launch
from capstore.schemas.manifest import Request
from capstore.schemas.packages import package_in
from capstore.store.sources.spelling import package_request

_RUNNERS = {
    ("npx",): "npm",
    ("bunx",): "npm",
    ("pnpm", "dlx"): "npm",
    ("uvx",): "pypi",
    ("uv", "tool", "run"): "pypi",
    ("pipx", "run"): "pypi",
}
# Flags that change nothing once the package is pinned.
_HARMLESS = {
    "-y", "--yes", "-q", "--quiet", "--silent", "--isolated", "--refresh", "--", "--no-cache", "--no-progress",
    "--prefer-online", "--native-tls", "--system-certs",
}  # fmt: skip
_MEANINGS = {
    "npm": {"-p": "package", "--package": "package"},
    "pypi": {
        "--from": "package", "--spec": "package", "--with": "with", "-w": "with", "--python": "python", "-p": "python",
        "--refresh-package": "nothing",
    },
}  # fmt: skip
"""The flags that have a value."""
_REPOSITORY = {
    "npm": re.compile(r"(?:github:|git\+(?=https://))(?P<url>[^#\s]+)(?:#(?P<ref>[\w./-]+))?"),
    "pypi": re.compile(
        r"git\+(?P<url>(?:https|file)://[^@#\s]+)(?:@(?P<ref>[^#\s]+))?(?:#subdirectory=(?P<path>\S+))?"
    ),
}


class NotPinnable(Exception):
    """A runner's command line that has to stay as it is. It holds the word that is the cause."""


def from_command(words: Sequence[str]) -> Request:
    """An `npx` or `uvx` line as its package. Any other command, or one with flags that matter, stays as it is."""
    try:
        request = from_runner(words)
    except NotPinnable:
        request = None
    return request or Request(kind="mcp-server", command=words[0], args=tuple(words[1:]) or None)


def from_runner(words: Sequence[str]) -> Request | None:
    """What a runner's command line fetches. None for any other command."""
    start = (os.path.basename(words[0]), *words[1:3])
    for runner, ecosystem in _RUNNERS.items():
        if start[: len(runner)] == runner:
            return _request(ecosystem, list(words[len(runner) :]))
    return None


def package_of(launch: Launch) -> Request | None:
    """The package that a server's command line fetches, with the rest of that line."""
    if not launch.command:
        return None
    request = from_command([launch.command, *(launch.args or ())])
    if request.is_package:
        return request
    return None


def runner_in(launch: Launch) -> str | None:
    """The runner that a server's command line names anywhere, as in `sh -c "npx …"`."""
    line = " ".join([launch.command or "", *(launch.args or ())])
    found = re.search(rf"(?<![\w.-])({'|'.join(map(' '.join, _RUNNERS))}) ", line)
    return found[1] if found else None


def _request(ecosystem: str, words: list[str]) -> Request | None:
    values: dict[str, list[str]] = {"package": [], "with": [], "python": [], "nothing": []}
    while words and words[0].startswith("-"):
        flag, joined, value = words.pop(0).partition("=")
        if flag in _MEANINGS[ecosystem] and (joined or words):
            values[_MEANINGS[ecosystem][flag]].append(value if joined else words.pop(0))
        elif flag not in _HARMLESS:
            raise NotPinnable(flag)
    if not words:
        return None
    first, *more = values["package"] or words[:1]
    more += [one for value in values["with"] for one in re.split(r",(?=\s*[A-Za-z])(?![^\[]*\])", value)]
    if unknown := [one for one in more if not package_in(ecosystem, one)]:
        raise NotPinnable(unknown[0])
    return replace(
        _source(ecosystem, first),
        kind="mcp-server",
        command=words[0] if values["package"] else None,
        args=tuple(words[1:]) or None,
        with_=tuple(f"{ecosystem}:{one.strip()}" for one in more),
        runtimes={"python": _python(values["python"][-1])} if values["python"] else {},
    )


def _source(ecosystem: str, text: str) -> Request:
    if request := package_request(ecosystem, text):
        return request
    repository = _REPOSITORY[ecosystem].fullmatch(text)
    if repository is None:
        raise NotPinnable(text)
    url = repository["url"]
    if "://" not in url:
        url = f"https://github.com/{url}"
    return Request(git=url, ref=repository["ref"], path=repository.groupdict().get("path"))


def _python(value: str) -> str:
    """The version in one of uv's ways to ask for CPython."""
    version = re.fullmatch(r"(?:c?python@?)?([<>=!]*3(?:\.\d+)*(?:,[<>=!]+[\d.]+)*)", value)
    if version is None:
        raise NotPinnable(f"--python {value}")
    return version[1]
