"""Compiling a contract, and the gateway's cost."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from bench.cache import many_skills
from bench.lab import CHECKOUT, Lab, Machine, Row, medians

_CALL = json.dumps({"id": 1, "method": "tools/call", "params": {"name": "echo", "arguments": {"value": "x" * 1000}}})


def measure(lab: Lab) -> Iterator[Row]:
    files = many_skills(1000)
    for n in range(1000):
        manifest = {
            "kind": "skill",
            "provides": [f"service.s{n % 150}", f"service.s{n * 7 % 150}"],
            "permissions": ["git:read", "process:spawn", "filesystem.read:workspace"][: n % 4],
            "dependencies": [f"skill-{n // 2}"] * (n % 5 == 1),
            "activation": {"task_shapes": ["review" if n % 41 == 0 else "feature"]},
        }
        files[f"skills/skill-{n}/capability.json"] = json.dumps(manifest)
    machine = lab.machine("contracts")
    machine.capstore("add", lab.repository("acme/routed", files), "--all", "--host", "codex")
    task = ("--shape", "review", "--need", "service.s3", "--need", "service.s77")
    yield Row(
        "compile a contract among 1,000 capabilities",
        *medians(lambda: machine.capstore("contract", "compile", *task), rounds=9),
        0.3,
    )

    machine = lab.machine("gateway")
    (machine.project / "capstore.toml").write_text('activation.probe.phases = ["executing"]\n')
    machine.capstore("add", CHECKOUT / "tests/fixtures/probe", "--host", "codex")
    machine.capstore("contract", "compile", "--phase", "executing")
    (machine.project / "contract.json").write_text(machine.output)
    through = round_trip(
        machine, "capstore", "run", "--contract", "contract.json", "--", "capstore", "mcp-run", "probe"
    )
    yield Row("what the gateway adds to a call", through - round_trip(machine, "capstore", "mcp-run", "probe"), 0.002)


def round_trip(machine: Machine, *command: str) -> float:
    times = []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=machine.project, env=machine.env, text=True, **pipes) as server:
        for _ in range(2000):
            started = time.perf_counter()
            print(_CALL, file=server.stdin, flush=True)
            if "xxx" not in server.stdout.readline():
                sys.exit(f"{command} did not answer")
            times.append(time.perf_counter() - started)
    return statistics.median(times)
