#!/usr/bin/env python3
"""Runs Intel's IMB-MPI1 on 2 ranks of Tutti and of its peers in turn, at every size from 0 B to 64 MiB.

    sweep.py --tutti PREFIX [OPTIONS] [BENCHMARK ...] > sweep.txt

Benchmarks: PingPong Sendrecv Allreduce Bcast Reduce Allgather Alltoall (the default), Gather and Scatter.
A row is BENCHMARK/BYTES. Times are microseconds, of the slower rank, and the least over the rounds, because the
host of a virtual machine moves its cores closer together and further apart every few seconds. `ratio` is
Tutti's time over the fastest peer's. Then come the sizes at which Tutti is slow, and its cliffs: steps between two
sizes at which its time grows much faster than the size, or falls. The settings are those of compare.py.
Nothing else should be using the cores.
"""

import argparse
import itertools
import math
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.dont_write_bytecode = True

from compare import HERE, Mpi, Rows, Samples, contenders, report

BENCHMARKS = ["PingPong", "Sendrecv", "Allreduce", "Bcast", "Reduce", "Allgather", "Alltoall"]
FURTHER_BENCHMARKS = ["Gather", "Scatter"]
LARGEST = 64 << 20
SLOW = 1.2
# By how much a step's time may outgrow its size, or fall.
CLIFF = 1.3
# IMB repeats a size this often, or until it has moved so many MiB.
REPETITIONS, VOLUME = 2000, 256


def size(text: str) -> int:
    match = re.fullmatch(r"(\d+) *(?:([km])i?)?b?", text.strip().lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 4096, 64KiB or 2M")
    length = int(match[1]) << {None: 0, "k": 10, "m": 20}[match[2]]
    if length > 1 << 30:
        raise argparse.ArgumentTypeError(f"{text} is more than 1 GiB")
    return length


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def sizes_between(smallest: int, largest: int, steps: int) -> list[int]:
    """Powers of two, and `steps` - 1 whole numbers of floats between each two."""
    between = {round(2 ** (step / steps)) * 4 for step in range(28 * steps + 1)}
    return sorted(length for length in {0, 1, 2} | between if smallest <= length <= largest)


def command(mpi: Mpi, imb: Path, folder: Path) -> list[object]:
    """What starts IMB on `mpi`. Tutti's mpiexec needs no help to replace the library."""
    build = ["gcc", "-O2", "-shared", "-fPIC"]
    clock, lib = folder / "clock.so", mpi.prefix / "lib"
    subprocess.run([*build, HERE / "imb_clock.c", "-o", clock], check=True)
    preload: list[Path] = [] if mpi.name == "tutti" else [lib / "libmpi.so.12"]
    if mpi.name.startswith("openmpi"):
        preload = [folder / "libmpi.so.12"]
        links = [f"-I{mpi.prefix}/include", f"-L{lib}", f"-Wl,-rpath,{lib},-soname,libmpi.so.12", "-lmpi"]
        subprocess.run([*build, "-fno-plt", HERE / "imb_open_mpi.c", "-o", preload[0], *links], check=True)
    return ["env", "LD_PRELOAD=" + ":".join(map(str, [clock, *preload])), imb]


def parse(output: str) -> Rows:
    rows: Rows = {}
    benchmark, column = "", 0
    for words in map(str.split, output.splitlines()):
        if words[:2] == ["#", "Benchmarking"]:
            benchmark = words[2]
        elif words[:1] == ["#bytes"]:
            column = words.index("t_max[usec]" if "t_max[usec]" in words else "t[usec]")
        elif len(words) > column > 0 and words[0].isdecimal() and re.fullmatch(r"[\d.]+", words[column]):
            rows[f"{benchmark}/{words[0]}"] = float(words[column]) / 1000  # see imb_clock.c
    return rows


def cliffs(samples: Samples) -> list[str]:
    def step(rows: tuple[str, str], name: str) -> float:
        before, after = (statistics.median(samples[row].get(name, [math.nan])) for row in rows)
        return after / before

    found = []
    for rows in itertools.pairwise(samples):
        (benchmark, smaller), (next_benchmark, larger) = (row.split("/") for row in rows)
        # A collective of no bytes need not communicate.
        if benchmark != next_benchmark or smaller == "0":
            continue
        ours = step(rows, "tutti")
        if ours > CLIFF * int(larger) / int(smaller) or ours < 1 / CLIFF:
            theirs = ", ".join(f"{name} {step(rows, name):.2f}" for name in samples[rows[0]] if name != "tutti")
            found.append(f"{benchmark} from {smaller} to {larger} bytes: time x {ours:.2f} ({theirs or 'no peer'})")
    return found


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmarks", nargs="*", metavar="BENCHMARK")
    parser.add_argument("--tutti", type=Path, required=True, help="where Tutti is installed")
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("--peers", help="some of mpich,openmpi-sm,openmpi-ucx,intel, or none")
    parser.add_argument("--min", type=size, default=0, help="the smallest size")
    parser.add_argument("--max", type=size, default=LARGEST, help="the largest size")
    parser.add_argument("--steps", type=positive, default=1, help="how many sizes to each doubling")
    parser.add_argument("--sizes", type=lambda text: sorted({*map(size, text.split(","))}), help="only these: 8,32K")
    parser.add_argument("--worst", type=float, default=math.inf, help="exit 1 if any row's ratio is above this")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    known = {name.lower(): name for name in BENCHMARKS + FURTHER_BENCHMARKS}
    if unknown := [name for name in args.benchmarks if name.lower() not in known]:
        parser.error(f"unknown benchmark: {', '.join(unknown)}")
    args.benchmarks = [*dict.fromkeys(known[name.lower()] for name in args.benchmarks)] or BENCHMARKS
    args.sizes = args.sizes or sizes_between(args.min, args.max, args.steps)
    if not args.sizes:
        parser.error("no size lies between --min and --max")
    if not (args.tutti / "bin/mpiexec").exists():
        parser.error(f"{args.tutti} has no bin/mpiexec")
    return args


def main() -> int:
    args = arguments()
    mpis = contenders(args.tutti, args.isolated)
    imb = next(mpi.prefix for mpi in mpis if mpi.name == "intel") / "bin/IMB-MPI1"
    if args.peers is not None:
        wanted = {*args.peers.split(","), "tutti"} - {"none", ""}
        if unknown := wanted - {mpi.name for mpi in mpis}:
            sys.exit(f"sweep.py: unknown peer: {', '.join(unknown)}")
        mpis = [mpi for mpi in mpis if mpi.name in wanted]

    samples: Samples = defaultdict(lambda: defaultdict(list))
    has_failed = False
    with tempfile.TemporaryDirectory() as scratch:
        lengths = Path(scratch, "lengths")
        lengths.write_text("".join(f"{length}\n" for length in args.sizes))
        flags = ["-msglen", lengths, "-iter", f"{REPETITIONS},{VOLUME}", "-iter_policy", "dynamic"]
        # Without -msglog, IMB cuts the lengths to 4 MiB.
        flags += [
            "-msglog",
            f"0:{max(1, (args.sizes[-1] - 1).bit_length())}",
            "-time",
            1_000_000,
            "-mem",
            8,
            *args.benchmarks,
        ]
        commands = [(mpi, command(mpi, imb, Path(scratch))) for mpi in mpis]
        for _, (mpi, start) in itertools.product(range(args.rounds), commands):
            rows = parse(mpi.run(2, *start, *flags)[0])
            has_failed |= not rows
            for row, time in rows.items():
                samples[row][mpi.name] = [min([time, *samples[row][mpi.name]])]

    ratios = report(samples, [mpi.name for mpi in mpis], has_limit=False)
    slow = [f"{row} {ratio:.2f}" for row, ratio in ratios.items() if ratio > SLOW]
    for title, lines in [(f"over {SLOW} of the fastest peer's time", slow), ("cliffs", cliffs(samples))]:
        print(f"\n{title}: {len(lines) or 'none'}", *lines, sep="\n  ")
    if ratios:
        worst, mean = max(ratios, key=ratios.__getitem__), statistics.geometric_mean(ratios.values())
        print(f"\ngeometric mean {mean:.2f} of the fastest peer's time; worst {worst} {ratios[worst]:.2f}")
    return int(has_failed or any(ratio > args.worst for ratio in ratios.values()))


if __name__ == "__main__":
    sys.exit(main())
