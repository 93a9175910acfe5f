#!/usr/bin/env python3
"""Counts the instructions of small calls on 2 ranks with callgrind, and fails if any is over its budget.

    instructions.py --tutti PREFIX [--update]

PREFIX must be a release install. A row's count is the lowest of its samples: waiting only adds instructions, so the
count does not depend on the machine's load. The budgets are in instructions.txt, and are those of x86-64.
"""

import argparse
import math
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUDGETS = HERE / "instructions.txt"
ROOM = 1.1
# A peer that slept would have to be woken, which is another path.
PARAMETERS = {"TUTTI_TUNING_FILE": "none", "TUTTI_WAIT_SPIN_MICROSECONDS": "60000000", "TUTTI_JOB_TIMEOUT": "300"}

Counts = dict[str, int]


def measure(prefix: Path) -> Counts:
    with tempfile.TemporaryDirectory() as scratch:
        program, dumps = Path(scratch, "instructions"), Path(scratch, "dumps")
        callgrind = ["valgrind", "-q", "--tool=callgrind", "--collect-atstart=no", "--combine-dumps=yes"]
        ranks = [
            "-n",
            "1",
            *callgrind,
            f"--callgrind-out-file={dumps.name}",
            str(program),
            ":",
            "-n",
            "1",
            str(program),
        ]
        build = [str(prefix / "bin/mpicc"), "-O2", str(HERE / "instructions.c"), "-o", str(program)]
        for command in build, [str(prefix / "bin/mpiexec"), "--oversubscribe", *ranks]:
            if subprocess.run(command, env=os.environ | PARAMETERS, cwd=scratch, check=False).returncode != 0:
                sys.exit(f"instructions.py: {command[0]} failed")
        return lowest(dumps.read_text())


def lowest(dumps: str) -> Counts:
    """Each row's lowest count, less the cost of counting."""
    counts: Counts = {}
    for row, total in re.findall(
        r"^desc: Trigger: Client Request: (\S+)$.*?^totals: (\d+)", dumps, re.MULTILINE | re.DOTALL
    ):
        counts[row] = min(int(total), counts.get(row, int(total)))
    overhead = counts.pop("nothing")
    return {row: count - overhead for row, count in counts.items()}


def read_budgets() -> Counts:
    budgets: Counts = {}
    for number, line in enumerate(BUDGETS.read_text(encoding="utf-8-sig").splitlines(), 1):
        match line.split("#")[0].split():
            case []:
                pass
            case [row, budget] if budget.isdecimal():
                budgets[row] = int(budget)
            case _:
                sys.exit(f"instructions.py: {BUDGETS}:{number}: expected a row and a whole number, found {line!r}")
    return budgets


def write_budgets(counts: Counts) -> None:
    lines = (f"{row:24}{math.ceil(count * ROOM):6}\n" for row, count in counts.items())
    BUDGETS.write_text(
        "# The most instructions that each row may take. `instructions.py --update` writes this.\n" + "".join(lines)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tutti", type=Path, required=True, help="where Tutti is installed")
    parser.add_argument("--update", action="store_true", help="set each budget to a tenth above the count")
    args = parser.parse_args()
    if not (args.tutti / "bin/mpiexec").exists():
        parser.error(f"{args.tutti} has no bin/mpiexec")
    if not shutil.which("valgrind"):
        parser.error("valgrind is not installed")
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("it needs 2 CPUs, since ranks that share one take other paths")
    has_budgets = platform.machine() == "x86_64"
    if args.update and not has_budgets:
        parser.error("the budgets are those of x86-64")

    counts = measure(args.tutti.resolve())
    if args.update:
        write_budgets(counts)
    budgets = read_budgets() if has_budgets else {}
    rows = counts | budgets
    failed = [row for row in rows if has_budgets and not 0 < counts.get(row, 0) <= budgets.get(row, 0)]
    print(f"{'row':24}{'count':>8}{'budget':>8}")
    for row in rows:
        print(f"{row:24}{counts.get(row, '-'):>8}{budgets.get(row, '-'):>8}{'  FAILED' if row in failed else ''}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
