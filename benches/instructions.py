#!/usr/bin/env python3
"""Counts the instructions of small calls on 2 ranks with callgrind, and fails if any is over its budget.

    instructions.py --tutti PREFIX [--rust PROGRAM] [--update]

PREFIX must be a release install. A row's count is the lowest of its samples: waiting only adds instructions, so the
count does not depend on the machine's load. The budgets are in instructions.txt, and are those of x86-64.
PROGRAM is a release build of instructions.rs, which makes the same calls in Rust and has the same budgets.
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
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUDGETS = HERE / "instructions.txt"
ROOM = 1.1
# A peer that slept would have to be woken, which is another path.
PARAMETERS = {"TUTTI_TUNING_FILE": "none", "TUTTI_WAIT_SPIN_MICROSECONDS": "60000000", "TUTTI_JOB_TIMEOUT": "300"}

Counts = dict[str, int]


def run(command: list[str], scratch: str) -> str:
    done = subprocess.run(command, env=os.environ | PARAMETERS, cwd=scratch, check=False, stdout=subprocess.PIPE)
    if done.returncode != 0:
        sys.exit(f"instructions.py: {command[0]} failed")
    return done.stdout.decode()


def run_counted(prefix: Path, program: Path, flags: list[str], scratch: str) -> tuple[str, str]:
    """What the program prints, and rank 0's dumps."""
    callgrind = ["valgrind", "-q", "--tool=callgrind", "--collect-atstart=no", "--combine-dumps=yes", *flags]
    ranks = ["-n", "1", *callgrind, "--callgrind-out-file=dumps", str(program), ":", "-n", "1", str(program)]
    printed = run([str(prefix / "bin/mpiexec"), "--oversubscribe", *ranks], scratch)
    return printed, Path(scratch, "dumps").read_text()


def totals(dumps: str, trigger: str) -> list[tuple[str, str]]:
    """The rest of each such trigger's line, and its dump's count."""
    return re.findall(rf"^desc: Trigger: {trigger}(\S+)$.*?^totals: (\d+)", dumps, re.MULTILINE | re.DOTALL)


def measure_c(prefix: Path) -> Counts:
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "instructions")
        run([str(prefix / "bin/mpicc"), "-O2", str(HERE / "instructions.c"), "-o", str(program)], scratch)
        return lowest(totals(run_counted(prefix, program, [], scratch)[1], "Client Request: "))


def measure_rust(prefix: Path, program: Path) -> Counts:
    flags = ["--toggle-collect=counted_call", "--dump-after=counted_call"]
    with tempfile.TemporaryDirectory() as scratch:
        rows, dumps = run_counted(prefix, program, flags, scratch)
    return lowest(zip(rows.split(), (total for _, total in totals(dumps, "--dump-after=")), strict=True))


def lowest(samples: Iterable[tuple[str, str]]) -> Counts:
    """Each row's lowest count, less the cost of counting."""
    counts: Counts = {}
    for row, total in samples:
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
    parser.add_argument("--rust", type=Path, metavar="PROGRAM", help="also count this build of instructions.rs")
    parser.add_argument("--update", action="store_true", help="set each budget to a tenth above the count")
    args = parser.parse_args()
    if not (args.tutti / "bin/mpiexec").exists():
        parser.error(f"{args.tutti} has no bin/mpiexec")
    if args.rust and not args.rust.is_file():
        parser.error(f"{args.rust} is no file; build it with: cargo build --release --example instructions")
    if not shutil.which("valgrind"):
        parser.error("valgrind is not installed")
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("it needs 2 CPUs, since ranks that share one take other paths")
    has_budgets = platform.machine() == "x86_64"
    if args.update and not has_budgets:
        parser.error("the budgets are those of x86-64")

    columns = {"C": measure_c(args.tutti.resolve())}
    if args.rust:
        columns["Rust"] = measure_rust(args.tutti.resolve(), args.rust.resolve())
    if args.update:
        write_budgets(columns["C"])
    budgets = read_budgets() if has_budgets else {}
    rows = columns["C"] | budgets
    failed = {
        row
        for row in rows
        for counts in columns.values()
        if has_budgets and not 0 < counts.get(row, 0) <= budgets.get(row, 0)
    }
    columns["budget"] = budgets
    print(f"{'row':24}" + "".join(f"{name:>8}" for name in columns))
    for row in rows:
        cells = "".join(f"{counts.get(row, '-'):>8}" for counts in columns.values())
        print(f"{row:24}{cells}{'  FAILED' if row in failed else ''}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
