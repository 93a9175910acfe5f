#!/usr/bin/env python3
"""Times the yardstick on each of Tutti's ABIs, built with that ABI's own header and library.

    abis.py PREFIX [ROUNDS]

The ABIs take turns. A row's time is its lower quartile over the rounds, since disturbances only ever add time.
Exits 1 if an ABI's geometric mean is more than 5% above the standard ABI's.
"""

import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.dont_write_bytecode = True

from compare import HERE, Mpi, parse

ALLOWED = 1.05


def main() -> int:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    tutti, rounds = Mpi("tutti", Path(sys.argv[1]).resolve()), int(sys.argv[2]) if sys.argv[2:] else 15
    peers = Path(subprocess.check_output([HERE / "peers"], text=True).strip())
    builders = [tutti, Mpi("mpich", peers / "mpich"), Mpi("ompi", peers / "ompi")]
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        programs = {builder.name: builder.build("yardstick", Path(scratch)) for builder in builders}
        for _ in range(rounds):
            for name, program in programs.items():
                for row, time in parse(tutti.run(2, program, "pair")[0]).items():
                    samples[row][name].append(time)

    ratios: dict[str, list[float]] = {"mpich": [], "ompi": []}
    print(f"{'row':32}{'standard, us':>13}" + "".join(f"{name:>13}" for name in ratios))
    for row, by_name in samples.items():
        quartile = {name: sorted(times)[len(times) // 4] for name, times in by_name.items()}
        for name, so_far in ratios.items():
            so_far.append(quartile[name] / quartile["tutti"])
        print(f"{row:32}{quartile['tutti']:13.3f}" + "".join(f"{so_far[-1]:13.2f}" for so_far in ratios.values()))
    means = [statistics.geometric_mean(so_far) for so_far in ratios.values()]
    print(f"{'geometric mean':45}" + "".join(f"{mean:13.2f}" for mean in means))
    return int(max(means) > ALLOWED)


if __name__ == "__main__":
    sys.exit(main())
