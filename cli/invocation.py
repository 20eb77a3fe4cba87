"""What all commands share: their flags, and the store, project and options that those select."""

import os
import re
from functools import cached_property

from capstore.cli.terminal import Terminal
from capstore.profiles.project.project import Options, Project, find_project
from capstore.schemas.errors import BadInput
from capstore.store.objects import Store

FLAGS = {
    "json": (["--json"], "Print one JSON document, also for an error."),
    "offline": (["--offline"], "Fail rather than fetch."),
    "quiet": (["-q", "--quiet"], "Print only data, warnings and errors."),
    "verbose": (["-v", "--verbose"], "Print each step."),
    "user": (["-g", "--global"], "Work on your own set, which hosts see in every folder."),
    "personal": (["--local"], "Work on your personal layer, which is kept out of git."),
    "dry_run": (["-n", "--dry-run"], "Print the plan, and change nothing."),
    "backup": (["--backup"], "Move files of yours that are in the way to a backup, which rollback restores."),
    "no_health": (["--no-health"], "Skip the health checks."),
    "trust": (["--trust"], "Approve all that the project wants to run or read."),
}
_ADVISED = (
    r"(?<![^`])capstore "
    r"(add|catalog add|doctor|generations|hold|info|lock|patch|recover|remove|repair|status|switch|sync|trust|update"
    r"|why)\b"
    r"(?![^`]*--global)"
)
ALWAYS = ("json", "offline", "quiet", "verbose")
READS = ("user",)
CHANGES = ("user", "dry_run", "backup", "trust", "no_health")


class Invocation:
    def __init__(self, terminal: Terminal, arguments: list[str]) -> None:
        self.terminal = terminal
        self.arguments = arguments
        self.flags: set[str] = set()
        self.offered: set[str] = set()
        """The common flags that this command takes."""

    def record(self, flag: str, given: bool) -> None:
        """Note a common flag that the command takes."""
        self.offered.add(flag)
        if flag == "dry_run":
            self.terminal.stamp[flag] = given
        if given:
            self.flags.add(flag)
            if flag == "user":
                self.terminal.in_scope = self.in_scope
            if flag in ("quiet", "verbose"):
                setattr(self.terminal, flag, True)

    @cached_property
    def store(self) -> Store:
        return Store(events=self.terminal)

    def project(self, *, create: bool = False) -> Project:
        if self.flags >= {"user", "personal"}:
            raise BadInput("give --global or --local, not both", hint="leave one out", code="usage")
        return find_project(self.store, user="user" in self.flags, create=create)

    def project_if_any(self) -> Project | None:
        try:
            return self.project()
        except BadInput as error:
            if error.code != "no-project":
                raise
            return None

    @property
    def own_words(self) -> list[str]:
        """The words before `--`."""
        if "--" not in self.arguments:
            return self.arguments
        return self.arguments[: self.arguments.index("--")]

    @property
    def passed_on(self) -> tuple[str, ...]:
        """The words after `--`."""
        return tuple(self.arguments[len(self.own_words) + 1 :])

    @property
    def dry_run(self) -> bool:
        return "dry_run" in self.flags

    @property
    def options(self) -> Options:
        flags = self.flags
        return Options(
            command=self._command_line(),
            dry_run=self.dry_run,
            offline="offline" in flags,
            backup="backup" in flags,
            trust="trust" in flags,
            health="no_health" not in flags,
            personal="personal" in flags,
        )

    def in_scope(self, advice: str) -> str:
        """Advice whose commands work on the same project as this one."""
        if "user" in self.flags:
            return re.sub(_ADVISED, r"\g<0> --global", advice)
        if "personal" in self.flags:
            return re.sub(r"(?<![^`])capstore (add|hold|remove|update)\b(?! --local)", r"\g<0> --local", advice)
        return advice

    def worded(self, done: str, would_do: str) -> str:
        """The wording that is true, since a dry run does nothing."""
        if self.dry_run:
            return would_do
        return done

    def _command_line(self) -> str:
        """The command line for the history.

        It lacks whatever could be a secret: URLs' logins and queries, values, and a server's arguments.
        """
        words = self.own_words
        words = [word for before, word in zip(["", *words], words, strict=False) if before != "--header"]
        noise = {name for flag in ("json", "quiet", "verbose") for name in FLAGS[flag][0]}
        shown = [re.sub(r"(?<=://)[^/]*@|\?[^#]*|=.*", "", word) for word in words if word not in noise]
        return os.fsencode(" ".join(shown)).decode(errors="replace")
