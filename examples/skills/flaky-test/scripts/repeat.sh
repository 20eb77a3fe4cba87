#!/bin/sh
# Usage: repeat.sh RUNS COMMAND...
runs=$1
shift
failures=0
for _ in $(seq "$runs"); do
    "$@" >/dev/null 2>&1 || failures=$((failures + 1))
done
echo "$failures of $runs runs failed"
