"""Reading the text files that people write."""

import os
import stat

from capstore.schemas.errors import BadInput

MANIFEST_LIMIT = 1 << 20
PROJECT_FILE_LIMIT = 64 << 20


def check_size(size: int, limit: int, where: str) -> None:
    if size > limit:
        raise BadInput(f"{where} is larger than the limit of {limit >> 20} MiB", hint="make it smaller", code="limit")


def decode(data: bytes, where: str) -> str:
    """UTF-8 text with its byte order mark and line ends kept, so that it can be written back unchanged."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{where}:{line}: this is not UTF-8 text", hint="save the file as UTF-8") from None


def not_unicode(text: str, position: int | None = None) -> BadInput:
    """The error for bytes of an argument or a name that are no UTF-8, and for half a surrogate pair in JSON."""
    if position is None:
        position = _first_surrogate(text)
    around = text[max(0, position - 20) : position + 20]
    return BadInput(f"{around!a} is not valid Unicode", hint="correct that argument, name or key", code="not-unicode")


def _first_surrogate(text: str) -> int:
    for place, letter in enumerate(text):
        if "\ud800" <= letter <= "\udfff":
            return place
    return 0


def read_text(path: str, limit: int = PROJECT_FILE_LIMIT) -> str | None:
    """A file's text, or None if there is no such file."""
    try:
        data = read_bytes(path, limit)
    except FileNotFoundError:
        return None
    return decode(data, path)


def read_bytes(path: str, limit: int) -> bytes:
    """A regular file's bytes. A pipe or a device is refused, since reading one may never end."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode) and os.path.realpath(path) != os.devnull:
        raise BadInput(f"{path} is not a regular file", hint="put a file in its place, or remove it")
    check_size(status.st_size, limit, path)
    with open(path, "rb") as file:
        return file.read(limit)


def split_bom(text: str) -> tuple[str, str]:
    if text.startswith("\ufeff"):
        return "\ufeff", text[1:]
    return "", text


def line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def count(number: int, noun: str, plural: str = "") -> str:
    if number == 1:
        return f"{number} {noun}"
    return f"{number} {plural or noun + 's'}"


def syntax_hint(text: str) -> str:
    """What to do about a syntax error. A parser's message does not show the causes that one cannot see."""
    if "\r" in text.replace("\r\n", ""):
        return "its lines end in a bare CR; save it with LF or CRLF"
    if text.lstrip("\ufeff \r\n").startswith("```"):
        return "it was pasted with its Markdown fence; delete the lines of backticks"
    if "\n=======" in text and "<<<<<<< " in text:
        return "it has the markers of a merge conflict; resolve that"
    if "\xa0" in text:
        return "correct that line; the file has no-break spaces, which look like plain ones"
    return "correct that line"


def fitted(description: str, longest: int | None) -> str:
    """A description, cut to a host's limit. Hosts count UTF-16 units, as JavaScript does."""
    if longest is None or len(description.encode("utf-16-le")) <= 2 * longest:
        return description
    return description.encode("utf-16-le")[: 2 * longest - 2].decode("utf-16-le", errors="ignore") + "…"
