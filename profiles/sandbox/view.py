"""From a box's access to files, to the paths that it has on this machine."""

import os
import sys
from collections.abc import Iterator

from capstore.profiles.sandbox.box import Box, View
from capstore.profiles.sandbox.read_only import guarded_paths
from capstore.schemas.places import base_python, is_within
from capstore.store.facts import find_program
from capstore.store.objects import Store

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix/store", "/run/systemd/resolve")


def view_of(box: Box, store: Store, workspace: str, own: str, program: str) -> View | None:
    """None if the box leaves files alone. `own` is the capability's folder."""
    if box.filesystem is None:
        return None
    home = os.path.realpath(os.path.expanduser("~"))
    access = box.filesystem.workspace
    if is_within(home, workspace):  # It would give all of the home folder away.
        access = "none"
    guarded = []
    if access == "write":
        guarded = guarded_paths(workspace, store.home, may_write_git=box.may_write_git)
    granted = [os.path.normpath(os.path.join(workspace, os.path.expanduser(path))) for path in box.filesystem.read]
    readable = [*_runtimes(program, home), store.objects, store.prefixes, store.bytecode, *granted]
    if own:
        readable.append(own)
    folder = workspace
    if access != "none" and is_within(os.getcwd(), workspace):
        folder = os.getcwd()
    return View(home, workspace, access, guarded, list(dict.fromkeys(readable)), folder)


def _runtimes(program: str, home: str) -> Iterator[str]:
    """The paths to let in for interpreters: only their own prefixes, since they often lie under the home folder."""
    found = [sys.executable, base_python(), find_program("python3"), find_program("node")]
    if "/" not in program:
        found.append(find_program(program))
    for named in filter(None, found):
        for path in (named, os.path.realpath(named)):
            if any(is_within(path, folder) for folder in SYSTEM):
                continue
            prefix = os.path.dirname(os.path.dirname(path))
            if is_within(f"{home}/.local", prefix) or prefix == "/tmp":
                yield path
            else:
                yield prefix
