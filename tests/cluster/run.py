#!/usr/bin/env python3
"""Checks jobs that span hosts: 2 hosts with 2 ranks each, on a fresh testnet for each check. Needs root.

Checks (default: all): CHECK_NAMES
"""

import argparse
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import failures
import hosts
import starts
import traffic
from lab import FOREIGN, HERE, Failed, Lab, call, own, own_with_agent

CHECKS: dict[str, Callable[[Lab], str]] = {
    "ssh": partial(traffic.launched_by, own),
    "agent": partial(traffic.launched_by, own_with_agent),
    **{name: partial(traffic.launched_by, launcher) for name, launcher in FOREIGN.items()},
    "placement": hosts.placement,
    "meetings": hosts.meetings,
    "layouts": starts.layouts,
    "stranded": starts.stranded,
    "prebuilt": traffic.prebuilt,
    "ucx": traffic.ucx,
    "ucc": traffic.ucc,
    "slurm-ucx-ucc": traffic.slurm_ucx_ucc,
    "shmem": traffic.shmem,
    **{f"{name}-endings": partial(failures.endings, launcher) for name, launcher in FOREIGN.items()},
    **{f"{name}-faults": partial(failures.faults, launcher) for name, launcher in FOREIGN.items()},
    "killed-rank": failures.killed_rank,
    "cut-host": failures.cut_host,
    "lost-launcher": failures.lost_launcher,
    "speed": traffic.speed,
}


def passes(name: str, prefix: Path, verbose: bool) -> bool:
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="cluster-") as scratch:
        lab = Lab(prefix, Path(scratch), verbose)
        try:
            lab.net("up", "2")
            passed, detail = True, CHECKS[name](lab)
        except (Failed, OSError) as error:
            passed, detail = False, str(error)
        finally:
            call("setsid", "-w", HERE / "testnet", "down", env=lab.env)  # out of reach of a second Ctrl-C
    print(f"{'pass' if passed else 'FAIL'} {name:20}{time.monotonic() - start:5.1f} s  {detail}".rstrip(), flush=True)
    return passed


def main() -> int:
    about = str(__doc__).replace("CHECK_NAMES", " ".join(CHECKS))
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checks", nargs="*", metavar="CHECK")
    parser.add_argument("--tutti", type=Path, required=True, metavar="PREFIX", help="where Tutti is installed")
    parser.add_argument("--verbose", action="store_true", help="show each job's command and output")
    args = parser.parse_args()
    if unknown := set(args.checks) - set(CHECKS):
        parser.error(f"unknown check: {', '.join(sorted(unknown))}")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    results = [passes(name, args.tutti.resolve(), args.verbose) for name in args.checks or CHECKS]
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
