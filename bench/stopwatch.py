"""Runs and times one command per line of input. A child's peak memory starts at its parent's, so this stays small."""

import json
import os
import subprocess
import sys
import time

for line in sys.stdin:
    command, folder, variables, output = json.loads(line)
    with open(output, "wb") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        print(json.dumps([process.returncode, time.perf_counter() - started, usage.ru_maxrss]), flush=True)
