"""Printing and asking. Data goes to stdout, and all else to stderr. Text from outside never acts on the terminal."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TextIO

from capstore.schemas.errors import CapstoreError
from capstore.schemas.events import Events

_COLOURS = {"red": 31, "green": 32, "yellow": 33, "cyan": 36, "bold": 1, "dim": 2}
_GAP = "  "
_ENOUGH = 30


def harmless(text: str) -> str:
    """The text with its control characters, direction marks and undecodable bytes spelled out."""
    if text.isprintable():
        return text
    return "".join(map(_spelled_out, text))


def _spelled_out(character: str) -> str:
    if character.isprintable() or character in "\n\t":
        return character
    return character.encode("unicode_escape").decode()


class Terminal(Events):
    def __init__(self) -> None:
        self.json = False
        self.quiet = False
        self.verbose = False
        self.stamp: dict[str, object] = {}
        """Keys that every JSON result of this command has."""
        self.write_failure: OSError | None = None
        """The first. It is reported at the end, since a change must not stop halfway for its output."""
        self.in_scope: Callable[[str], str] = str
        """Makes the commands that a warning or note advises work on the same project."""
        self._said: set[str] = set()
        self._has_bar = False
        """Jobs that run side by side under one bar draw none of their own."""

    @property
    def is_interactive(self) -> bool:
        return not self.json and os.isatty(0) and os.isatty(2)

    def document(self, data: Mapping[str, object]) -> bool:
        """Print the result as JSON if that was asked for. Returns whether it was."""
        if self.json:
            self._write(sys.stdout, json.dumps({**data, **self.stamp}) + "\n")
        return self.json

    def out(self, text: str, colour: str = "") -> None:
        self._write(sys.stdout, _painted(harmless(text), colour, sys.stdout) + "\n")

    def exact(self, text: str) -> None:
        """Print data that a shell will read back, such as a path. Only a terminal gets odd characters spelled out."""
        if sys.stdout.isatty():
            self.out(text)
            return
        self.flush()
        with self._noting_failure():
            sys.stdout.buffer.write(os.fsencode(text) + b"\n")

    def flush(self) -> None:
        for stream in (sys.stdout, sys.stderr):
            with self._noting_failure():
                stream.flush()

    def say(self, text: str, colour: str = "") -> None:
        """Print a report of what was done, unless -q was given."""
        if not self.quiet:
            self.out(text, colour)

    def table(
        self,
        rows: Iterable[Sequence[str]],
        heading: Sequence[str] = (),
        colours: Sequence[str] = (),
        spare: Sequence[int] = (),
    ) -> None:
        """Print aligned columns.

        A narrow terminal loses the `spare` ones, in order, and then the ends of lines. A pipe gets all.
        """
        body = [[harmless(" ".join(cell.split())) for cell in row] for row in rows]
        if heading:
            body, colours = [list(heading), *body], ["bold", *colours]
        widths = [max(map(len, column)) for column in zip(*body, strict=True)]
        room = _line_width()
        for column in spare:
            if sum(min(width, _ENOUGH) + len(_GAP) for width in widths if width) > room:
                widths[column] = 0
        lines = []
        for index, row in enumerate(body):
            line = _GAP.join(cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width).rstrip()
            if len(line) > room:
                line = line[: room - 1] + "…"
            if index < len(colours):
                line = _painted(line, colours[index], sys.stdout)
            lines.append(line + "\n")
        self._write(sys.stdout, "".join(lines))

    def fail(self, error: CapstoreError) -> int:
        self.stamp = {}
        facts = {"code": error.code, "message": error.message, "details": error.details, "hint": error.hint}
        if not self.document({"error": facts | {"exit_code": error.exit_code}}):
            self._aside(f"error[{error.code}]: ", str(error), "red")
            self.hint(error.hint)
        return error.exit_code

    def hint(self, message: str) -> None:
        if message:
            self._aside("hint: ", message, "cyan")

    def warn(self, message: str) -> None:
        message = self.in_scope(message)
        if message not in self._said:
            self._said.add(message)
            self._aside("warning: ", message, "yellow")

    def note(self, message: str) -> None:
        if not self.quiet and message not in self._said:
            self._said.add(message)
            self._aside("note: ", self.in_scope(message), "dim")

    def aside(self, message: str) -> None:
        self._aside("", message, "")

    def detail(self, message: str) -> None:
        if self.verbose:
            self._aside("", message, "")

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[], None]]:
        if not total or self.quiet or self._has_bar or not os.isatty(2):
            yield lambda: None
            return
        from capstore.cli.progress import bar  # noqa: PLC0415 - pipes and quick commands draw nothing

        self._has_bar = True
        try:
            with bar(label, total) as advance:
                yield advance
        finally:
            self._has_bar = False

    def choose(self, options: Sequence[tuple[str, str]]) -> list[int] | None:
        if not self.is_interactive:
            return None
        from capstore.cli.picker import pick  # noqa: PLC0415 - only for a person at a terminal

        return pick([(harmless(name), harmless(" ".join(about.split()))) for name, about in options])

    def approve(self, requests: Sequence[str]) -> bool:
        if not self.is_interactive:
            return False
        listed = "".join(f"  {harmless(' '.join(request.splitlines()))}\n" for request in requests)
        self._write(sys.stderr, f"This project wants to:\n{listed}Allow all of that? [y/N] ")
        sys.stderr.flush()
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def _aside(self, label: str, message: str, colour: str) -> None:
        self.flush()
        self._write(sys.stderr, _painted(label, colour, sys.stderr) + harmless(message) + "\n")

    def _write(self, stream: TextIO, text: str) -> None:
        with self._noting_failure():
            stream.write(text.encode(stream.encoding, "backslashreplace").decode(stream.encoding))

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.write_failure = self.write_failure or error


def open_closed_streams() -> None:
    """Open the null device for each standard stream that is closed.

    Otherwise the next file to be opened would take a stream's place. A closed stdout still refuses every write.
    """
    if sys.stdin is None:
        sys.stdin = open(os.devnull, encoding="utf-8")  # noqa: SIM115
    if sys.stdout is None:
        sys.stdout = open(os.open(os.devnull, os.O_RDONLY), "w", encoding="utf-8")  # noqa: SIM115
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115


def _line_width() -> int:
    """The terminal's width. A pipe, or a terminal that does not tell, has no limit."""
    if not os.isatty(1):
        return sys.maxsize
    return os.get_terminal_size(1).columns or sys.maxsize


def _painted(text: str, colour: str, stream: TextIO) -> str:
    if colour and stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        return f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m"
    return text
