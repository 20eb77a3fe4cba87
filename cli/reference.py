"""The command reference. `python -m capstore.cli.reference` prints it."""

import inspect
from collections.abc import Iterator

import click

from capstore.cli.app import AREAS, capstore
from capstore.cli.invocation import FLAGS
from capstore.schemas import errors

_START = """# Commands

Data goes to stdout; progress, warnings and hints go to stderr. Nothing prompts without a terminal. With `--json`,
stdout is one document, and a failure is `{"error": {"code", "message", "details", "hint", "exit_code"}}`.

For completion, put `eval "$(_CAPSTORE_COMPLETE=bash_source capstore)"` in your shell's start-up file; zsh takes
`zsh_source`, and fish `_CAPSTORE_COMPLETE=fish_source capstore | source`. `NO_COLOR` turns colour off.
"""


def reference() -> str:
    kinds = sorted(errors.CapstoreError.__subclasses__(), key=lambda kind: kind.exit_code)
    lines = [_START, "| Exit | Meaning |", "|---|---|", "| 0 | Done. |"]
    lines += [f"| {kind.exit_code} | {kind.__doc__} |" for kind in kinds]
    lines += ["", "| Shared flag | Meaning |", "|---|---|"]
    lines += [f"| `{', '.join(names)}` | {about} |" for names, about in FLAGS.values()]
    context = click.Context(capstore)
    for area, names in AREAS.items():
        lines += ["", f"## {area}"]
        for name in names:
            command = capstore.get_command(context, name)
            assert command
            inner = command.commands if isinstance(command, click.Group) else {"": command}
            lines += [line for word, one in inner.items() for line in _section(f"{name} {word}".strip(), one)]
    return "\n".join(lines) + "\n"


def _section(name: str, command: click.Command) -> Iterator[str]:
    context = click.Context(command)
    options = [param for param in command.params if isinstance(param, click.Option)]
    shared = [
        f"`{o.opts[-1]}`" for o in options if o.name in FLAGS and o.name not in ("json", "offline", "quiet", "verbose")
    ]
    yield from ("", f"### `{' '.join([name, *command.collect_usage_pieces(context)[1:]])}`", "")
    yield inspect.cleandoc(command.help or "") + (f" Also takes {', '.join(shared)}." if shared else "")
    if own := [
        record for option in options if option.name not in FLAGS and (record := option.get_help_record(context))
    ]:
        yield ""
        yield from (f"- `{spelling}`" + (f": {about}" if about else "") for spelling, about in own)
    yield from ("", "```sh", *(line.strip() for line in (command.epilog or "").splitlines()[2:]), "```")


if __name__ == "__main__":
    print(reference(), end="")
