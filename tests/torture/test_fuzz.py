import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("target", ["archive", "listing", "spelling", "front-matter", "json", "toml", "yaml"])
def test_a_parser_only_accepts_or_refuses(world, target):
    flags = [
        f"-max_total_time={os.environ.get('CAPSTORE_FUZZ_SECONDS', 20)}",
        "-seed=1",
        "-timeout=5",
        "-rss_limit_mb=1000",
    ]
    command = [sys.executable, Path(__file__).with_name("fuzz.py"), target, *flags]
    done = subprocess.run(
        command,
        cwd=world.project,
        env=world.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    assert done.returncode == 0, [done.stdout[-1500:], *(path.read_bytes() for path in world.project.glob("*/*-*"))]
    print(f"\n{target}: {re.search(r'Done (.+) runs', done.stdout)[1]} inputs")
