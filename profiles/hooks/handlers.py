"""Running handlers' commands side by side. `subprocess` would take longer to import than most of them take to run."""

import _signal  # type: ignore[import-not-found]
import os
import select
import time

from capstore.profiles.launch.exec import fill_variables
from capstore.schemas.places import option_variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from capstore.profiles.hooks.quick_json import Json

    Result = tuple[int, str, str]
    """An exit status, and the text of the two outputs."""

TIMEOUT = 600
"""Seconds that a handler may take, unless it says otherwise."""
_PLACEHOLDERS = ("CLAUDE_PLUGIN_", "CLAUDE_PROJECT_DIR")
_CHUNK = 1 << 16
_GLANCE = 0.05
"""Seconds between two looks at a handler that may have ended, and left its outputs to a process of its own."""


def action_of(handler: "Json") -> str:
    """What it does, whatever its matcher. Of the handlers that a call matches, those that do the same run once."""
    return repr([handler.get(key) for key in ("event", "command", "args", "settings")])


def command_of(handler: "Json", variables: dict[str, str]) -> list[str]:
    values = {name: value for name, value in variables.items() if name.startswith(_PLACEHOLDERS)}
    if "args" in handler:
        words = [handler["command"], *handler["args"]]
        return [fill_variables(word, values | _user_settings_in(word, variables)) for word in words]
    # Claude fills these in even between single quotes. A value that a shell could read as code is left to the shell.
    harmless = {name: value for name, value in values.items() if all(one.isalnum() or one in "_./@+-" for one in value)}
    shell = "/bin/bash" if os.path.exists("/bin/bash") else "sh"
    return [shell, "-c", fill_variables(handler["command"], harmless)]


def _user_settings_in(word: str, variables: dict[str, str]) -> dict[str, str]:
    """The value of each `${user_config.KEY}`. Claude fills those into arguments, and never into a shell's line."""
    keys = [piece.partition("}")[0] for piece in word.split("${user_config.")[1:]]
    return {f"user_config.{key}": variables.get(option_variable(key), "") for key in keys}


class Process:
    """One running handler. It has a `result` once it has ended, or is no longer waited for."""

    def __init__(self, command: list[str], variables: dict[str, str], settings: "Json", given: bytes) -> None:
        self.result: Result | None = None
        self._seconds = settings.get("timeout") or TIMEOUT
        self._deadline = time.monotonic() + self._seconds
        self._is_detached = bool(settings.get("async") or settings.get("asyncRewake"))
        self._unsent = memoryview(given)
        (stdin, self._input), (self._out, stdout), (self._err, stderr) = os.pipe(), os.pipe(), os.pipe()
        actions: list[tuple[object, ...]] = [(os.POSIX_SPAWN_DUP2, stdin, 0)]
        for number, end in ((1, stdout), (2, stderr)):
            if self._is_detached:
                actions.append((os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_WRONLY, 0))
            else:
                actions.append((os.POSIX_SPAWN_DUP2, end, number))
        signals = (_signal.SIGPIPE, _signal.SIGXFSZ)  # Python ignores them, which a child would inherit.
        program = _on_path(command[0], variables)
        self._id = os.posix_spawn(program, command, variables, file_actions=actions, setpgroup=0, setsigdef=signals)
        for end in (stdin, stdout, stderr):
            os.close(end)
        os.set_blocking(self._input, False)
        self._texts = {self._out: bytearray(), self._err: bytearray()}
        self.readable, self.writable = [self._out, self._err], [self._input]

    def advance(self, ready: list[int]) -> None:
        """Use those of its pipes that are ready, and see whether it has a result."""
        if self.writable and self._input in ready:
            self._write()
        has_read = False
        for end in set(self.readable).intersection(ready):
            chunk = os.read(end, _CHUNK)
            self._texts[end] += chunk
            has_read = True
            if not chunk:
                self.readable.remove(end)
        goes_on_alone = self._is_detached or bytes(self._texts[self._out][:32]).replace(b" ", b"").startswith(
            b'{"async":true'
        )
        if goes_on_alone and not self.writable:
            self.result = 0, "", ""
        elif time.monotonic() > self._deadline:
            os.killpg(self._id, _signal.SIGKILL)
            self.result = 1, "", f"it did not end within {self._seconds} s"
        elif not goes_on_alone and not (has_read and self.readable):
            self._reap()

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._input, self._unsent[:_CHUNK]) :]
        except BrokenPipeError:
            self._unsent = self._unsent[:0]
        if not self._unsent:
            os.close(self.writable.pop())

    def _reap(self) -> None:
        ended, status = os.waitpid(self._id, os.WNOHANG)
        if not ended:
            return
        for end in self.readable:  # What it wrote last. A process that it has left behind may keep the pipe open.
            if select.select([end], [], [], 0)[0]:
                self._texts[end] += os.read(end, _CHUNK)
        out, err = (self._texts[end].decode(errors="replace") for end in (self._out, self._err))
        self.result = os.waitstatus_to_exitcode(status), out, err


def wait_for(processes: list[Process]) -> None:
    while running := [process for process in processes if process.result is None]:
        readable = [end for process in running for end in process.readable]
        writable = [end for process in running for end in process.writable]
        patience = _GLANCE
        if not all(process.readable for process in running):  # One has closed its outputs, and is about to end.
            patience = 0.001
        can_read, can_write, _ = select.select(readable, writable, [], patience)
        for process in running:
            process.advance(can_read + can_write)


def _on_path(program: str, variables: dict[str, str]) -> str:
    if "/" in program:
        return program
    for folder in variables["PATH"].split(os.pathsep):
        path = os.path.join(folder, program)
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise FileNotFoundError(0, "there is no such program", program)
