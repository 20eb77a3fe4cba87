"""A review, for a terminal or as Markdown."""

import re
from collections.abc import Iterator

from capstore.cli.terminal import Terminal
from capstore.profiles.reports.differences import Difference

_SIGNS = {"added": "+", "removed": "-", "changed": "~"}
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_MOST_FLAGS = 20
_COMMENT_SIZE = 55_000
"""GitHub refuses a comment of over 65,536 characters."""


def show_differences(terminal: Terminal, differences: list[Difference]) -> None:
    for one in differences:
        terminal.out(f"{_SIGNS[one['action']]} {one['name']}  {_labels(one)}{_cost(one)}", "bold")
        for flag in one["flags"]:
            terminal.out(f"  ! {flag}", "yellow")
        for file in one["files"]:
            terminal.out(f"  {file['state']} {file['path']}")
            if not file["text"]:
                continue
            for line in file["text"].split("\n"):
                terminal.out(f"    {line}", _COLOURS.get(line[:1], ""))
    if growth := _growth(differences):
        terminal.out(growth)


def _growth(differences: list[Difference]) -> str:
    """The change in what every request holds, in a sentence. Empty if there is none to tell."""
    change = sum(one["tokens"] or 0 for one in differences)
    if not change:
        return ""
    unknown = sum(one["tokens"] is None for one in differences)
    if unknown:
        return f"Tokens in every request: about {change:+,}, without {unknown} whose cost is not known here."
    return f"Tokens in every request: about {change:+,}."


def markdown(differences: list[Difference]) -> Iterator[str]:
    """The lines of a pull request's comment.

    All that a source wrote stands in code spans and fences that it cannot close.
    """
    room = _COMMENT_SIZE
    unlisted = []
    for one in sorted(differences, key=lambda one: not one["flags"]):  # What is flagged gets its room first.
        item = _list_item(one)
        if len(item) >= room:
            unlisted.append(one)
        else:
            room -= len(item) + 1
            yield item
    if unlisted:
        flagged = sum(1 for one in unlisted if one["flags"])
        yield f"- **{len(unlisted)} more do not fit here, {flagged} of them with warnings.** `capstore diff` has all."

    if growth := _growth(differences):
        yield f"\n{growth}"
    hidden = 0
    for one in differences:
        for file in one["files"]:
            fence = _backticks_around(file["text"], at_least=3)
            title = _code(f"{one['name']}: {file['path']}")
            block = f"\n<details><summary>\n\n{title} {file['state']}\n\n</summary>\n\n"
            block += f"{fence}diff\n{file['text']}\n{fence}\n\n</details>"
            if len(block) > room:
                hidden += 1
            else:
                room -= len(block)
                yield block
    if hidden:
        yield f"\n**{hidden} more changed files do not fit here.** `capstore diff` shows them."


def _list_item(one: Difference) -> str:
    lines = [f"- **{one['action']}** {_code(one['name'])} {_code(_labels(one))}{_cost(one)}"]
    lines += [f"  - :warning: {_code(flag)}" for flag in one["flags"][:_MOST_FLAGS]]
    if len(one["flags"]) > _MOST_FLAGS:
        lines.append(f"  - and {len(one['flags']) - _MOST_FLAGS} more")
    return "\n".join(lines)


def _cost(one: Difference) -> str:
    if one["tokens"]:
        return f"  ({one['tokens']:+,} tokens)"
    return ""


def _labels(one: Difference) -> str:
    if one["old"] and one["old"] == one["new"]:
        return f"still {one['old']}"
    return " -> ".join(label for label in (one["old"], one["new"]) if label)


def _code(text: str) -> str:
    ticks = _backticks_around(text)
    return f"{ticks} {' '.join(text.split())} {ticks}"


def _backticks_around(text: str, at_least: int = 1) -> str:
    """More backticks than the text has in a row, so that it cannot close them."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest_run + 1)
