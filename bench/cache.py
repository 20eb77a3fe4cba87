"""Bulk work beside Nix, and many small objects from a slow server."""

import random
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.lab import Lab, Machine, Row, medians, need_programs, wipe

TARGETS = {"store add": 1.0, "verify": 1.0, "push": 0.8, "pull": 1.0}
NIX_SETTINGS = (
    "experimental-features = nix-command\nsubstituters =\nbuild-users-group =\nsandbox = false\nrequire-sigs = false\n"
)
SLOW_SERVER = """
import asyncio, pathlib, sys
async def serve(reader, writer):
    while request := await reader.readline():
        while (await reader.readline()).strip():
            pass
        await asyncio.sleep(0.05)
        data = pathlib.Path(sys.argv[1] + request.split()[1].decode()).read_bytes()
        writer.write(b"HTTP/1.1 200 OK\\r\\nContent-Length: %d\\r\\n\\r\\n" % len(data) + data)
async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()
asyncio.run(main())
"""


def measure(lab: Lab) -> Iterator[Row]:
    yield from beside_nix(lab, 10_000, TARGETS, rounds=7)
    yield slow_server(lab)
    yield from memory(lab)


def many_skills(number: int) -> dict[str, str]:
    return {
        f"skills/skill-{n}/{name}": f"---\nname: skill-{n}\ndescription: Does task {n}.\n---\n"
        + f"Step {n} of {name}.\n" * 60
        for n in range(number)
        for name in ("SKILL.md", "references/notes.md")
    }


def tree(folder: Path, files: int) -> Path:
    """Text that compresses as source code does, about 9 kB a file."""
    dice = random.Random(1)
    words = ["".join(dice.choices("etaoinshrdlucmfwyp", k=dice.randint(2, 10))) for _ in range(3000)]
    lines = [" ".join(dice.choices(words, k=dice.randint(2, 12))) + "\n" for _ in range(20_000)]
    for number in range(files):
        path = folder / f"part-{number // 1000}/group-{number // 10}/file-{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(dice.choices(lines, k=int(dice.lognormvariate(4.6, 1.1)) + 1)))
    (folder / "capability.yaml").write_text("kind: resource\n")
    return folder


def clone(lab: Lab, author: Machine) -> Machine:
    machine = lab.machine("clone")
    for name in ("capstore.toml", "capstore.lock"):
        shutil.copy(author.project / name, machine.project)
    return machine


def beside_nix(lab: Lab, files: int, targets: dict[str, float], rounds: int) -> Iterator[Row]:
    need_programs({"nix-store": "nix-bin"})
    source, ours, theirs = tree(lab.top / "github/bulk/tree", files), lab.top / "our-cache", lab.top / "their-cache"
    author = lab.machine("author")
    author.env["NIX_CONFIG"] = NIX_SETTINGS
    author.run("nix-store", "--store", author.home / "nix", "--add", source)
    path = author.output.split()[-1]
    author.capstore("add", source, "--host", "codex")

    def nix(machine: Machine, line: str, *, flush: bool = False) -> float:
        machine.env["NIX_CONFIG"] = NIX_SETTINGS
        return machine.run("sh", "-c", f"{line} --store {machine.home}/nix" + f" && sync -f {machine.home}" * flush)

    def emptied(cache: Path) -> Machine:
        wipe(cache, author.home / ".cache/nix")
        return author

    contests = {
        "store add": (
            "nix-store --add",
            lambda: lab.machine("new").capstore("store", "add", source),
            lambda: nix(lab.machine("new"), f"nix-store --add {source}", flush=True),
        ),
        "verify": (
            "nix-store --verify",
            lambda: author.capstore("verify"),
            lambda: nix(author, "nix-store --verify --check-contents"),
        ),
        "push": (
            "nix copy --to",
            lambda: emptied(ours).capstore("cache", "push", ours),
            lambda: nix(emptied(theirs), f"nix copy --to 'file://{theirs}?compression=zstd' {path}"),
        ),
        "pull": (
            "nix copy --from",
            lambda: clone(lab, author).capstore("cache", "pull", ours, "--trust"),
            lambda: nix(clone(lab, author), f"nix copy --from file://{theirs} {path}", flush=True),
        ),
    }
    for work, (peer, *contenders) in contests.items():
        our_time, their_time = medians(*contenders, rounds=rounds)
        yield Row(f"{work}, {files:,} files", our_time, targets[work], f"`{peer}`", their_time)
    wipe(source, ours, theirs, author.home, lab.top / "new", lab.top / "clone")


def slow_server(lab: Lab) -> Row:
    author, cache = lab.machine("author"), lab.top / "small-cache"
    author.capstore("add", lab.repository("acme/small", many_skills(1000)), "--all", "--host", "codex")
    author.capstore("cache", "push", cache)
    with subprocess.Popen([sys.executable, "-c", SLOW_SERVER, cache], stdout=subprocess.PIPE, text=True) as server:
        url = f"http://127.0.0.1:{server.stdout.readline().strip()}"
        try:
            (seconds,) = medians(lambda: clone(lab, author).capstore("cache", "pull", url), rounds=3)
        finally:
            server.kill()
    return Row("pull 1,000 skills, each reply delayed by 50 ms", seconds, 4)


def memory(lab: Lab) -> Iterator[Row]:
    """Half of it does not compress at all, and half compresses to nearly nothing."""
    author, folder, cache = lab.machine("author"), lab.top / "large-source", lab.top / "large-cache"
    folder.mkdir()
    with (folder / "data.bin").open("wb") as file:
        for number in range(1000):
            file.write(random.randbytes(1_000_000) if number < 500 else bytes(1_000_000))
    author.capstore("add", folder, "--kind", "resource", "--host", "codex")
    author.capstore("cache", "push", cache)
    machine = clone(lab, author)
    machine.capstore("cache", "pull", cache, "--trust")
    for work, peak in (("push", author.peak_megabytes), ("pull", machine.peak_megabytes)):
        yield Row(f"peak memory, {work} of 1 GB", peak, 200, unit="MB")
    wipe(folder, cache, author.home, machine.home)
