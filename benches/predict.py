#!/usr/bin/env python3
"""Calibrates this machine, and compares predicted with real times on 2 ranks.

    predict.py PREFIX [ROUNDS]

The programs are the heat example and, if `lmp` is installed, LAMMPS. Each reports its own time, by MPI_Wtime.
Real and simulated runs take turns, and a row shows the medians. It needs two idle cores.
"""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
SECONDS = re.compile(r"(?:ranks in|Loop time of) ([\d.e+-]+)")

Command = Sequence[str | Path]


def run(command: Command) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(f"{done.stdout}{' '.join(map(str, command))} ended with status {done.returncode}")
    return done.stdout


def seconds(command: Command) -> float:
    output = run(command)
    found = SECONDS.search(output)
    if not found:
        sys.exit(f"{output}{' '.join(map(str, command))} printed no time")
    return float(found[1])


def programs(heat: Path) -> dict[str, Command]:
    """From mostly messages to mostly computation."""
    rows: dict[str, Command] = {}
    for points, steps in [(32, 100_000), (256, 10_000), (1024, 500)]:
        rows[f"heat, {points} x {points}, {steps} steps"] = [heat, str(points), str(steps)]
    if not shutil.which("lmp"):
        print("LAMMPS is left out: lmp is not in PATH")
        return rows
    for cells, steps in [(6, 2000), (16, 200)]:
        size = ["-var", "cells", str(cells), "-var", "steps", str(steps)]
        rows[f"LAMMPS, {4 * cells**3} atoms, {steps} steps"] = [
            "lmp",
            "-log",
            "none",
            "-in",
            HERE / "crystal.lmp",
            *size,
        ]
    return rows


def main() -> None:
    if len(sys.argv) not in (2, 3) or not all(word.isdecimal() and int(word) for word in sys.argv[2:]):
        sys.exit(__doc__)
    tutti, rounds = Path(sys.argv[1]).resolve() / "bin/tutti", int(sys.argv[2]) if sys.argv[2:] else 5
    if not tutti.exists():
        sys.exit(f"{tutti} does not exist; give the prefix that Tutti is installed in")
    with tempfile.TemporaryDirectory() as scratch:
        heat, platform = Path(scratch, "heat"), Path(scratch, "platform.xml")
        run([tutti, "cc", "-O2", HERE.parent / "examples/heat.c", "-o", heat, "-lm"])
        print(run([tutti, "sim", "calibrate", "-o", platform]).partition("Wrote")[0])
        launchers: list[Command] = [[tutti, "run"], [tutti, "sim", "-platform", platform]]
        print(f"{'program':36}{'real, s':>10}{'predicted':>11}{'error':>9}")
        for name, program in programs(heat).items():
            times = [[seconds([*launcher, "-np", "2", *program]) for launcher in launchers] for _ in range(rounds)]
            real, predicted = map(statistics.median, zip(*times, strict=True))
            print(f"{name:36}{real:10.3f}{predicted:11.3f}{predicted / real - 1:+9.1%}", flush=True)


if __name__ == "__main__":
    main()
