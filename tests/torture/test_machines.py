"""Real kills, crowds, full and odd disks, and the order of real system calls."""

import os
import random
import re
import signal
import subprocess
import time
from collections import Counter

import pytest

from support.world import PROGRAM, contents, skills, write

KILLS = int(os.environ.get("CAPSTORE_KILLS", 1000))


@pytest.fixture
def source(world):
    world.project = write(world.top / "a project, with ü and 語", {".mcp.json": "// Mine.\n{}\n"})
    url = world.repository("source", skills(*"abcdef"))
    world.run("add", url, "--only", "a,b,c", "--host", "claude,cursor")
    world.run("add", url, "--only", "c,d,e", "--profile", "other")
    world.run("add", "--mcp", "server", "--no-health", "--profile", "other", "--", "cat")
    return url


def hear_ctrl_c():
    """What a shell starts in the background ignores it, and hands that on."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize(("number", "wanted"), [(signal.SIGKILL, KILLS), (signal.SIGINT, KILLS // 10)])
def test_signals_at_random_moments(world, source, number, wanted):
    """Each is sent some moments after the command has first touched the project or store, so few fall into imports."""
    dice, counts = random.Random(number), Counter()
    commands = [["switch", "other"], ["switch", "default"], ["switch", "other"], ["add", source, "--only", "f"]]
    while counts["signalled"] < wanted:
        command, old, files = dice.choice(commands), world.seen(), contents(world.project)
        if world.run(*command, "--dry-run", "--no-health", "--json").json["changed"] is False:
            continue
        watched = [world.project / ".capstore", world.store / "objects"]
        stamps = [path.stat().st_mtime_ns for path in watched]
        assert counts["finished first"] < 10 * wanted, f"the signals do not land: {counts}"
        process = world.start(*command, "--no-health", preexec_fn=hear_ctrl_c)
        while process.poll() is None and stamps == [path.stat().st_mtime_ns for path in watched]:
            time.sleep(0.0003)
        time.sleep(dice.expovariate(1 / 0.012))
        process.send_signal(number)
        said = process.communicate()[1]
        assert "Traceback" not in said, said
        counts["signalled" if process.returncode else "finished first"] += 1
        seen = world.seen()
        counts[world.run("recover", "--json").json["journal"]] += 1
        if seen == old:
            assert contents(world.project) == files
        world.run(*command, "--no-health")
        assert seen in (old, world.seen())
        world.run("status")
        if "f" in world.seen():
            world.run("remove", "f", "--no-health")
            world.run("gc", "--keep", "0")
            world.run("verify")
    print(f"\n{signal.Signals(number).name}: {dict(counts)}")


def test_sixteen_processes_on_one_store(world):
    url = world.repository("source", skills(*(f"s{number}" for number in range(16))))
    script = 'for n in 1 2 3; do capstore add "$0" --only "s$1,s$n" --host claude &&'
    script += " capstore rollback && capstore gc --keep 0 || exit; done"
    projects = [write(world.top / f"project-{number}", {}) for number in range(16)]
    crowd = [
        subprocess.Popen(
            ["sh", "-c", f'{script}; capstore add "$0" --only "s$1" --host claude', url, str(number)],
            cwd=project,
            env=world.env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        for number, project in enumerate(projects)
    ]
    said = [process.communicate()[1] for process in crowd]
    assert [process.returncode for process in crowd] == [0] * 16, said
    assert [list(world.seen(project / ".claude/skills")) for project in projects] == [[f"s{n}"] for n in range(16)]
    world.run("verify")
    print("\n16 processes ran 160 commands on one store")


def mounted(world, mounts, script, *arguments):
    """Run a script with some mounts changed."""
    command = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--unshare-user",
        "--uid",
        "0",
        "--cap-add",
        "ALL",
        *map(str, mounts),
        "sh",
        "-c",
        script,
        *arguments,
    ]
    done = subprocess.run(command, cwd=world.project, env=world.env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("full", ["store", "project"])
def test_a_disk_that_fills_at_each_point(world, full):
    url = world.repository("source", skills("a", "b") | {"skills/b/data": os.urandom(60_000)})
    script = """capstore add "$0" --only a --host claude,cursor -q || exit
    for free in $(seq 0 4 300); do
        cat /dev/zero > "$1/filler" 2>/dev/null; truncate -s -${free}K "$1/filler"
        capstore add "$0" --only b -q; echo "exit $?"
        rm "$1/filler"; capstore recover -q && capstore status -q && capstore verify -q || exit
        if [ -e .claude/skills/b ]; then capstore remove b -q && capstore rollback --to 1 -q; break; fi
    done; test -e .cursor/skills/a/SKILL.md"""
    place = world.home if full == "store" else world.project
    said = mounted(world, ["--size", 2 << 20, "--tmpfs", place, "--chdir", world.project], script, url, str(place))
    codes = Counter(re.findall(r"exit (\d+)", said))
    assert sum(codes.values()) > 3
    assert "No space left" in said
    print(f"\nfull {full}, exit codes: {dict(codes)}")


def test_a_read_only_store(world, source):
    script = "capstore list && capstore status && capstore verify && capstore sync &&"
    script += ' ! capstore add "$0" --only f && ! capstore switch other --no-health && capstore status'
    assert "Read-only" in mounted(world, ["--ro-bind", world.store, world.store], script, source)


def test_a_store_on_another_file_system_that_has_no_xattrs(world):
    url = world.repository("source", skills("a"))
    write(world.project, {".claude/skills/a/SKILL.md": "mine"})
    script = 'mount -t ramfs none "$HOME" && capstore add "$0" --host claude,cursor --backup'
    script += " && capstore verify && capstore info a && capstore rollback"
    assert "verified" not in mounted(world, [], script, url)
    assert world.seen() == {"a": "mine"}


def test_data_is_flushed_before_the_rename_that_publishes_it(world):
    url = world.repository("source", skills("a", "b"))
    calls = "trace=write,fsync,syncfs,rename,renameat,renameat2"
    commands = [
        ["add", url, "--all", "--host", "claude,cursor"],
        ["add", "--mcp", "s", "--no-health", "--", "cat"],
        ["cache", "push", world.top / "cache"],
        ["rollback"],
    ]
    renames = 0
    for command in commands:
        trace = world.top / "trace"
        subprocess.run(
            ["strace", "-f", "-y", "-qq", "-o", trace, "-e", calls, PROGRAM, *command],
            cwd=world.project,
            env=world.env,
            check=True,
            capture_output=True,
        )
        dirty = set()
        for line in trace.read_text().splitlines():
            if written := re.search(r" write\(\d+<(/[^>]*)>", line):
                dirty.add(written[1])
            elif flushed := re.search(r" fsync\(\d+<([^>]*)>", line):
                dirty.discard(flushed[1])
            elif " syncfs(" in line:
                dirty.clear()
            elif (
                (names := re.findall(r'"(/[^"]*)"', line))
                and " rename" in line
                and not re.search("/mirrors/|__pycache__", line)
            ):
                renames += 1
                assert not [path for path in dirty if f"{path}/".startswith(f"{names[0]}/")], line
                if names[1].endswith("/.capstore/current"):
                    assert not [
                        path for path in dirty if path.startswith((str(world.project), f"{world.store}/objects"))
                    ], line
    assert renames > 20
    print(f"\n{renames} traced renames, each after its flush")
