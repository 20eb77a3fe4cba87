"""Running git and the other programs that fetch for us."""

import errno
import os
import re
import subprocess
from collections.abc import Sequence

from capstore.schemas.errors import FetchFailed
from capstore.schemas.source import without_credentials

# Set while a git hook runs, these would aim our git at the user's repository.
_REPOSITORY_VARIABLES = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_SHALLOW_FILE", "GIT_PREFIX",
)  # fmt: skip
# How git, npm and uv say it. What a server says about its own disk starts with `remote:`.
_FULL_DISK = re.compile(
    rb"(?im)^(?!remote:).*(no space left on device|ENOSPC|out of diskspace|(disk|disc) quota exceeded|EDQUOT).*"
)


def environment() -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    if not os.isatty(0):
        variables |= {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
    # A relative entry would let the folder that a program starts in supply that program.
    variables["PATH"] = os.pathsep.join(folder for folder in os.get_exec_path() if folder.startswith("/"))
    return variables | {"LC_ALL": "C", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_NO_LAZY_FETCH": "1"}


def run(
    command: Sequence[str],
    *,
    cwd: str | None = None,
    holding: Sequence[int] = (),
    extra: dict[str, str] | None = None,
    given: bytes = b"",
) -> subprocess.CompletedProcess[bytes]:
    """Run to the end. The child shares the locks in `holding`, so they outlast us if we are killed and it is not."""
    try:
        result = subprocess.run(
            command,
            cwd=cwd,
            env=environment() | (extra or {}),
            input=given,
            capture_output=True,
            pass_fds=holding,
            start_new_session=not os.isatty(0),  # ssh asks on the controlling terminal, so leave it none.
        )
    except FileNotFoundError:
        raise FetchFailed(f"`{command[0]}` is not installed", hint=f"install {command[0]} and put it on PATH") from None
    if result.returncode and (full := _FULL_DISK.search(result.stderr)):
        said = without_credentials(full[0].decode(errors="replace")).strip()
        raise OSError(errno.ENOSPC, f"the disk is full; {os.path.basename(command[0])} says: {said}")
    return result


def last_words(result: subprocess.CompletedProcess[bytes], most: int = 8) -> list[str]:
    lines = without_credentials(result.stderr.decode(errors="replace")).splitlines()
    return [line.strip() for line in lines if line.strip()][-most:]


def git_in(folder: str, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """Ask git about a work tree, without running its monitor or believing a repository that was committed into it."""
    settings = "-c", "core.fsmonitor=false", "-c", "safe.bareRepository=explicit"
    return run(["git", *settings, *arguments], cwd=folder, given=given)


def git_listing(folder: str, *arguments: str) -> list[str]:
    """What `git ls-files` names. The user's global ignore file is not read."""
    listed = git_in(folder, "-c", "core.excludesFile=/dev/null", "ls-files", "-z", *arguments)
    return os.fsdecode(listed.stdout).split("\0")[:-1]


def git_blob(folder: str, commit: str, path: str) -> bytes | None:
    shown = git_in(folder, "cat-file", "blob", f"{commit}:./{path}")
    if shown.returncode:
        return None
    return shown.stdout
