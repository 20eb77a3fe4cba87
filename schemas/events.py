"""How the library talks to whoever runs it. The defaults stay silent and answer no."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager


class Events:
    def warn(self, message: str) -> None:
        """Something deserves attention, and the work goes on."""

    def note(self, message: str) -> None:
        """Something worth knowing happened."""

    def detail(self, message: str) -> None:
        """A step, for those who asked to see each one."""

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[], None]]:
        """Frame `total` pieces of slow work. Call the result, from any thread, after each."""
        yield lambda: None

    def choose(self, options: Sequence[tuple[str, str]]) -> list[int] | None:
        """Pick among (name, description) pairs. None means that nobody can be asked."""
        return None

    def approve(self, requests: Sequence[str]) -> bool:
        """Whether the user allows all of these."""
        return False
