"""The two programs that an image has on its PATH: `capstore-start [COMMAND...]`, and `capstore` as it is there.

A mounted project's configs call capstore for a checkout that this store does not know. The image's profile answers
those calls, so that nothing is written to the project. Hosts wait for this, so it imports little.
"""

import os
import sys
from itertools import takewhile

from capstore.cli.main import main
from capstore.profiles.launch.exec import become
from capstore.profiles.project.locate import enclosing_project, global_root, linked_number, token_at
from capstore.schemas.places import IMAGE_STORE
from capstore.store.leases import roots_folder

_ANSWERED_BY_THE_IMAGE = ("mcp-run", "run", "env", "list", "info", "why")
_ONLY_READING = (*_ANSWERED_BY_THE_IMAGE, "hook-run", "generations", "profiles", "verify")


def serve(arguments: list[str]) -> None:
    if not linked_number(global_root(IMAGE_STORE)):
        _activate()
    command, *rest = arguments or [""]
    is_global = "--global" in takewhile(lambda word: word != "--", rest)
    if command == "gc" or (is_global and command not in _ONLY_READING):
        _refuse_change()
    if not is_global and not _is_in_own_checkout():
        if command in ("hook-run", "auto-sync") or (command == "env" and "--agent" in rest):
            return  # The user's own config has the same entry, or the image needs none.
        if command in _ANSWERED_BY_THE_IMAGE:
            arguments = [command, "--global", *rest]
        if command in ("status", "doctor"):
            print(
                "note: what follows is about the checkout alone; hosts here use the image's set, which `list` shows",
                file=sys.stderr,
            )
    sys.argv[1:] = arguments
    main()


def start(command: list[str]) -> None:
    _activate()
    if command:
        try:
            become(command, dict(os.environ))
        except OSError as error:
            print(f"capstore-start: {command[0]}: {error.strerror}", file=sys.stderr)
            sys.exit(127)


def _activate() -> None:
    from capstore.cli.terminal import Terminal  # noqa: PLC0415 - servers and hooks find it done
    from capstore.profiles.images.start import start_image  # noqa: PLC0415
    from capstore.schemas.errors import CapstoreError, describe_os_error  # noqa: PLC0415

    terminal = Terminal()
    hint = f"start the container as one user, with a writable HOME and {IMAGE_STORE}"
    try:
        start_image(terminal)
    except CapstoreError as error:
        if error.code == "in-the-way":
            error.hint = "the image's capabilities go there, so mount less of a home folder"
        sys.exit(terminal.fail(error))
    except OSError as error:
        sys.exit(terminal.fail(CapstoreError(describe_os_error(error), hint=hint, code="system")))
    terminal.flush()


def _refuse_change() -> None:
    from capstore.cli.terminal import Terminal  # noqa: PLC0415 - hosts never come here
    from capstore.schemas.errors import BadInput  # noqa: PLC0415

    hint = "change the project, and run `capstore image` again"
    sys.exit(Terminal().fail(BadInput("what an image has brought stays as it is", hint=hint, code="usage")))


def _is_in_own_checkout() -> bool:
    """Whether the user has synced the project around this folder, in this container."""
    root = enclosing_project(os.getcwd())
    try:
        token = root and token_at(root)
    except PermissionError:  # It was synced outside, by a user whom the container maps to another.
        return False
    return bool(root and token and os.path.isdir(roots_folder(IMAGE_STORE, token, root)))


if __name__ == "__main__":
    {"capstore": serve, "start": start}[sys.argv[1]](sys.argv[2:])
