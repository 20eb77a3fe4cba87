"""Each stated limit, under a cap on memory and time."""

import io
import resource
import subprocess
import tarfile
import zipfile

import pytest

from support.world import PROGRAM, skill, write

BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


def sparse(path, size):
    write(path.parent, {"SKILL.md": skill("a")})
    with path.open("ab") as file:
        file.truncate(size)
    return path.parent


def many_files(folder):
    with tarfile.open(folder / "many.tar.gz", "w:gz", compresslevel=1) as tar:
        for number in range(500_001):
            tar.addfile(tarfile.TarInfo(str(number)), io.BytesIO())
            tar.members.clear()
    return folder / "many.tar.gz"


def zip_bomb(folder):
    with (
        zipfile.ZipFile(folder / "bomb.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb,
        bomb.open("x", "w", force_zip64=True) as file,
    ):
        for _ in range(4097):
            file.write(bytes(1 << 20))
    return folder / "bomb.zip"


CASES = {
    "a SKILL.md of 2 MiB": lambda top: sparse(top / "a/SKILL.md", 2 << 20),
    "a capability.yaml of 1 GiB": lambda top: sparse(top / "a/capability.yaml", 1 << 30),
    "aliases in a manifest": lambda top: write(top / "a", {"capability.yaml": "kind: tool\n" + BOMB}),
    "aliases in front matter": lambda top: write(top / "a", {"SKILL.md": f"---\n{BOMB}---\n"}),
    "deep YAML": lambda top: write(top / "a", {"capability.yaml": "kind: " + "[" * 100_000}),
    "a manifest of 65 MiB": lambda top: sparse(top / "project/capstore.toml", 65 << 20),
    "a folder of 5 GiB": lambda top: sparse(top / "a/data", 5 << 30),
    "65 levels": lambda top: write(top / "a", {"SKILL.md": skill("a"), "d/" * 64 + "f": ""}),
    "500,001 files": many_files,
    "a zip of 4 GiB": zip_bomb,
}


@pytest.mark.parametrize("case", CASES)
def test_past_a_limit_is_refused_at_once_and_named(world, case):
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (600 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30 if "files" in case else 3,) * 2)

    done = subprocess.run(
        [PROGRAM, "add", CASES[case](world.top)],
        cwd=world.project,
        env=world.env,
        preexec_fn=capped,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "limit of" in done.stderr) == (2, True), done.stderr[-500:]
