"""The scratch machine that benchmarks run on, and the stopwatch."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from capstore.store import disk

CHECKOUT = Path(__file__).resolve().parent.parent
TOOLS = CHECKOUT / ".tools"
UV = str(Path(sys.executable).with_name("uv"))
_REGISTRY_ACCESS = re.compile(
    r"(?i)SSL_CERT_\w+|NODE_EXTRA_CA_CERTS|(https?|no)_proxy|npm_config_registry|UV_\w*INDEX\w*"
)
Command = Sequence[str | Path]


@dataclass
class Row:
    work: str
    ours: float
    target: float
    peer: str = ""
    theirs: float | None = None
    unit: str = "s"

    @property
    def result(self) -> float:
        return self.ours / self.theirs if self.theirs else self.ours

    @property
    def is_met(self) -> bool:
        return self.result <= self.target

    def markdown(self) -> str:
        def amount(value: float) -> str:
            if self.unit == "s":
                return f"{value * 1000:,.{0 if abs(value) > 0.01 else 2}f} ms"
            return f"{value:,.0f} {self.unit}"

        def ratio(value: float) -> str:
            return f"{value:.{2 if value >= 0.01 else 4}f}x"

        peer = f"{self.peer}: {amount(self.theirs)}" if self.theirs else self.peer
        result, target = map(ratio if self.theirs else amount, (self.result, self.target))
        cells = self.work, amount(self.ours), peer, result, target, "met" if self.is_met else "MISSED"
        return f"| {' | '.join(cells)} |"


def wipe(*paths: Path) -> None:
    for path in paths:
        disk.remove(str(path))


def need_programs(packages: dict[str, str]) -> None:
    """Install Debian's package of each program that is missing. `packages` maps a program to its package."""
    if missing := [package for program, package in packages.items() if not shutil.which(program)]:
        subprocess.run(["apt-get", "install", "-y", "-qq", *missing], check=True, stdout=subprocess.DEVNULL)


def medians(*contenders: Callable[[], float], rounds: int) -> list[float]:
    """They take turns, so that all meet the same noise. One round before those that count warms the caches."""
    times = [[contender() for contender in contenders] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*times, strict=True)]


class Lab:
    def __init__(self, top: Path) -> None:
        self.top = top
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.stopwatch = subprocess.Popen(
            [sys.executable, "-S", Path(__file__).with_name("stopwatch.py")], text=True, **pipes
        )
        self.venv = top / "venv"
        shutil.copytree(CHECKOUT, top / "source", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
        subprocess.run([UV, "build", "-q", "--wheel", "-o", top / "dist", top / "source"], check=True)
        (wheel,) = (top / "dist").glob("*.whl")
        self._python_tools(self.venv, f"{wheel}[s3]", "-c", CHECKOUT / "requirements.txt")
        self.capstore = self.venv / "bin/capstore"

    def npm_peer(self, package: str) -> Path:
        """The program of an npm package. It and Node 22 are kept between runs."""
        program = TOOLS / "bench/node_modules/.bin" / package.partition("@")[0]
        if not program.exists():
            subprocess.run(["npm", "install", "--silent", "--prefix", TOOLS / "bench", "node@22", package], check=True)
        return program

    def pypi_peer(self, package: str, program: str) -> Path:
        if not (TOOLS / program / "bin" / program).exists():
            self._python_tools(TOOLS / program, package)
        return TOOLS / program / "bin" / program

    def machine(self, name: str) -> "Machine":
        return Machine(self, self.top / name)

    def repository(self, name: str, files: dict[str, str] | None = None) -> str:
        """Commit to a repository that machines reach as github.com/NAME."""
        folder = self.top / "github" / name
        for path, text in (files or {}).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        settings = "user.name=Bench", "user.email=bench@example.com", "gc.auto=0", "init.defaultBranch=main"
        git = ["git", "-C", str(folder), *(word for setting in settings for word in ("-c", setting))]
        for step in ("init -q", "add -A", "commit -q -m Change", "repack -adq"):
            subprocess.run([*git, *step.split()], check=True, env={"PATH": os.environ["PATH"], "HOME": str(self.top)})
        self._publish(folder)
        return name

    def real_skills(self) -> tuple[str, str]:
        """The name and commit of anthropics/skills: from the clone in $CAPSTORE_REAL_SKILLS, or else from GitHub."""
        folder = self.top / "github/anthropics/skills"
        source = "https://github.com/anthropics/skills"
        if place := os.environ.get("CAPSTORE_REAL_SKILLS"):
            source = Path(place).resolve().as_uri()
        if not folder.exists():  # Not shallow: apm's partial clone of such a one makes git 2.39 recurse without end.
            subprocess.run(["git", "clone", "-q", source, folder], check=True)
            self._publish(folder)
        commit = subprocess.check_output(["git", "-C", folder, "rev-parse", "--short=8", "HEAD"], text=True)
        return "anthropics/skills", commit.strip()

    @staticmethod
    def _publish(folder: Path) -> None:
        """Serve a repository as GitHub does: with filters, and also with `.git` after its name."""
        subprocess.run(["git", "-C", folder, "config", "uploadpack.allowFilter", "true"], check=True)
        if not (alias := folder.with_name(folder.name + ".git")).exists():
            alias.symlink_to(folder.name)

    @staticmethod
    def _python_tools(venv: Path, *arguments: str | Path) -> None:
        subprocess.run([UV, "venv", "-q", "--clear", "--python", sys.executable, venv], check=True)
        subprocess.run([UV, "pip", "install", "-q", "--compile-bytecode", "--python", venv, *arguments], check=True)


class Machine:
    """An empty home and project."""

    def __init__(self, lab: Lab, top: Path) -> None:
        wipe(top)
        self.lab = lab
        self.home, self.project = top / "home", top / "project"
        self.home.mkdir(parents=True)
        self.project.mkdir()
        (self.home / ".gitconfig").write_text(f'[url "file://{lab.top}/github/"]\n\tinsteadOf = https://github.com/\n')
        programs = [lab.venv / "bin", TOOLS / "bench/node_modules/.bin"]
        programs += [Path(path).parent for name in ("git", "npm") if (path := shutil.which(name))]
        self.env = {name: value for name, value in os.environ.items() if _REGISTRY_ACCESS.fullmatch(name)} | {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([*map(str, programs), "/usr/bin", "/bin"]),
            "DO_NOT_TRACK": "1",
            "DISABLE_TELEMETRY": "1",
        }
        self.peak_megabytes = 0.0
        self.output = ""
        self.run("git", "init", "-q")

    def run(self, *command: str | Path) -> float:
        """Seconds from start to exit. Nobody is charged for flushing what came before."""
        os.sync()
        log = self.home.with_name("output")
        order = [[str(word) for word in command], str(self.project), self.env, str(log)]
        print(json.dumps(order), file=self.lab.stopwatch.stdin, flush=True)
        status, seconds, peak = json.loads(self.lab.stopwatch.stdout.readline())
        self.output = log.read_text()
        if status:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{self.output}")
        self.peak_megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        return seconds

    def capstore(self, *arguments: str | Path) -> float:
        return self.run(self.lab.capstore, *arguments)

    def expect_skills(self, number: int) -> None:
        for folder in (".claude", ".agents"):
            if (found := len(list(self.project.glob(f"{folder}/skills/*/SKILL.md")))) != number:
                sys.exit(f"{self.project / folder} has {found} skills, not {number}")
