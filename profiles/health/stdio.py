"""Running a health command, or a server for the length of a handshake."""

import json
import os
import select
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress

from capstore.profiles.health.handshake import LONGEST_MESSAGE, Died, Message, Offer, Unhealthy, list_tools

_TAIL = 16_000
_DISCOVER_PATIENCE = 5


class Probe(ExitStack):
    """One command line. Whatever it starts is ended on exit."""

    def __init__(self, command: list[str], variables: dict[str, str], folder: str, seconds: int) -> None:
        super().__init__()
        self._command, self._variables, self._folder, self._seconds = command, variables, folder, seconds
        self._deadline = time.monotonic() + seconds
        self._log = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 - this is the context manager
        self._pending = b""
        self._asked = 0

    def succeeds(self) -> None:
        self._start(subprocess.DEVNULL, self._log.fileno())
        try:
            status = self._process.wait(self._seconds)
        except subprocess.TimeoutExpired:
            raise Unhealthy(f"it did not finish within {self._seconds} s") from None
        if status:
            raise Unhealthy(_ending(status))

    def tools(self) -> Offer:
        return list_tools(lambda: self._start(subprocess.PIPE, subprocess.PIPE))

    def last_words(self) -> list[str]:
        size = os.fstat(self._log.fileno()).st_size
        tail = os.pread(self._log.fileno(), _TAIL, max(0, size - _TAIL)).decode(errors="replace")
        return [line for line in tail.splitlines() if line.strip()]

    def ask(self, method: str, params: Message, *, optional: bool = False) -> Message | None:
        self._asked += 1
        self._send({"id": self._asked, "method": method, "params": params})
        deadline = self._deadline
        if optional:
            patience = min(_DISCOVER_PATIENCE, self._seconds / 2)
            deadline = min(deadline, time.monotonic() + patience)
        while (line := self._line(deadline)) is not None:
            with suppress(ValueError, RecursionError):  # Hosts pass over stray output too.
                reply = json.loads(line)
                if isinstance(reply, dict) and reply.get("id") == self._asked and "method" not in reply:
                    return reply
        if optional:
            return None
        raise Unhealthy(f"it did not answer `{method}` within {self._seconds} s")

    def tell(self, method: str) -> None:
        self._send({"method": method})

    def _start(self, stdin: int, stdout: int) -> "Probe":
        self._log.truncate(0)
        self._log.seek(0)
        self._pending = b""
        try:
            self._process = subprocess.Popen(
                self._command,
                env=self._variables,
                cwd=self._folder,
                stdin=stdin,
                stdout=stdout,
                stderr=self._log,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            raise Unhealthy(f"`{self._command[0]}` cannot be started: {error.strerror}") from None
        self.enter_context(self._process)
        self.callback(_end_group, self._process.pid)
        return self

    def _send(self, message: Message) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # Reading will find that it has gone.
            self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def _line(self, deadline: float) -> bytes | None:
        assert self._process.stdout
        while b"\n" not in self._pending:
            left = deadline - time.monotonic()
            if left <= 0 or not select.select([self._process.stdout], [], [], left)[0]:
                return None
            chunk = os.read(self._process.stdout.fileno(), 1 << 20)
            if not chunk:
                with suppress(subprocess.TimeoutExpired):
                    raise Died(_ending(self._process.wait(1)))
                raise Died("it closed its output")
            self._pending += chunk
            if len(self._pending) > LONGEST_MESSAGE:
                raise Unhealthy(f"it sent a line of over {LONGEST_MESSAGE >> 20} MiB")
        line, _, self._pending = self._pending.partition(b"\n")
        return line


def _ending(status: int) -> str:
    if status < 0:
        return f"it was ended by signal {-status}"
    return f"it exited with status {status}"


def _end_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
