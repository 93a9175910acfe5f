#!/usr/bin/env python3
"""Says how much of an outside test suite an installed MPI passes.

    run.py --tutti PREFIX SUITE [AREA ...] [--only REGEX] [--failed] [--built-with PEER_PREFIX]
           [--nodes COUNT] [--simulate] [--mca NAME VALUE]...

Suites: mpich, mpi4py, shmem4py. A test's name ends in @RANKS. The exit status is 0 when
exactly the programs in known-failures.toml fail, 1 otherwise, and 2 when
the suite could not be fetched or the selection holds no test.
"""

import argparse
import json
import re
import shlex
import signal
import sys
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

sys.dont_write_bytecode = True

import mpich_suite
import python_suites
from harness import HERE, Request, Result, SetupError, Status, locked, must

SUITES = {"mpich": mpich_suite.run, "mpi4py": python_suites.run, "shmem4py": python_suites.run}
KNOWN_FAILURES = tomllib.loads((HERE / "known-failures.toml").read_text())


def is_known(request: Request, result: Result) -> bool:
    tables = [request.suite, *([] if request.has_integer_handles else [f"{request.suite}-with-pointer-handles"])]
    if request.built_with and not request.has_integer_handles:
        tables.append(f"{request.suite}-built-with-open-mpi")
    return any(re.sub(r"(\.\d+)?@\d+$", "", result.name) in KNOWN_FAILURES.get(table, {}) for table in tables)


def tally(results: list[Result]) -> str:
    counts = Counter(result.status for result in results)
    return ", ".join(f"{counts[status]} {status}" for status in Status)


def report_failure(request: Request, result: Result) -> None:
    only = f"^{re.escape(result.name)}$"
    peer = ["--built-with", str(request.built_with)] if request.built_with else []
    settings = [word for setting in request.parameters.items() for word in ("--mca", *setting)]
    flags = ["--tutti", str(request.prefix), *peer, *settings]
    rerun = shlex.join([sys.argv[0], *flags, request.suite, result.area, "--only", only])
    print(f"FAIL {result.name}: {result.detail} | log: {result.log} | rerun: {rerun}", flush=True)


def report_totals(results: list[Result]) -> None:
    for reason, count in Counter(r.detail for r in results if r.status is Status.SKIPPED).most_common():
        print(f"skipped {count}: {reason}")
    areas: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        areas[result.area].append(result)
    for area, members in sorted(areas.items()):
        print(f"{area}: {tally(members)}")
    print(tally(results))


def check_parameters(request: Request) -> None:
    """Jobs get them as variables, where a misspelt name would be ignored and the run would prove nothing."""
    for name, value in request.parameters.items():
        must(request.tool("mpiexec"), "--mca", name, value, "-n", 1, "true")
        if not re.search(rf"^{re.escape(name)}\s", must(request.tool("tutti"), "info"), re.MULTILINE):
            raise SetupError(f"--mca: {name} is not among the names that `tutti info` lists")


def judge(request: Request, only_failed: bool) -> list[Result]:
    """Runs the selection and keeps the list that --failed reads up to date."""
    memory = request.work / "failed.json"
    failed: dict[str, str] = json.loads(memory.read_text()) if memory.exists() else {}  # name to area
    if only_failed:
        request.names = frozenset(failed)
    results = []
    for result in SUITES[request.suite](request):
        results.append(result)
        if result.status is Status.FAILED and not is_known(request, result):
            report_failure(request, result)
    if not request.build_only:
        areas = {result.area for result in results}
        failed = {name: area for name, area in failed.items() if not (area in areas and request.wants(name))}
        failed |= {result.name: result.area for result in results if result.status is Status.FAILED}
        memory.write_text(json.dumps(failed))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("areas", nargs="*", metavar="AREA")
    parser.add_argument("--tutti", type=Path, required=True, metavar="PREFIX", help="where the MPI is installed")
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="tests whose name matches")
    parser.add_argument("--failed", action="store_true", help="tests that failed when last run on this prefix")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="give no test longer than this")
    parser.add_argument("--build-only", action="store_true", help="mpich: compile and link, but run nothing")
    parser.add_argument("--built-with", type=Path, metavar="PEER_PREFIX", help="mpich: use that MPI's wrappers")
    parser.add_argument("--nodes", type=int, metavar="COUNT", help="split each job over so many pretended nodes")
    parser.add_argument("--simulate", action="store_true", help="simulate each job, with two ranks on each host")
    parser.add_argument(
        "--mca", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="set a parameter for every job"
    )
    args = parser.parse_intermixed_args()
    if args.simulate:
        args.mca.append(("sim_cluster", f"hosts={args.nodes or 4},cores=2,bandwidth=100Gbps,latency=1us"))
        args.mca.insert(0, ("sim_cfg", "smpi/iprobe:1e-6 smpi/grow-injected-times:no"))
    elif args.nodes is not None:
        args.mca.append(("pretend_nodes", str(args.nodes)))
    if (args.build_only or args.built_with) and args.suite != "mpich":
        parser.error("--build-only and --built-with are for the mpich suite")
    if args.built_with and not (args.built_with / "bin/mpicc").exists():
        parser.error(f"--built-with: there is no {args.built_with}/bin/mpicc")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))

    request = Request(args.tutti.resolve(), args.suite, args.areas, args.only, args.timeout, args.build_only)
    request.built_with = args.built_with and args.built_with.resolve()
    request.parameters = dict(args.mca)
    try:
        check_parameters(request)
        with locked(request.work):
            results = judge(request, args.failed)
    except SetupError as error:
        print(error, file=sys.stderr)
        return 2
    report_totals(results)
    if args.build_only:
        print("built only: no test was run")
    judged = [result for result in results if result.status is not Status.SKIPPED]
    surprises = [result for result in judged if (result.status is Status.FAILED) != is_known(request, result)]
    for result in surprises:
        print(f"unexpected: {result.name} {result.status}")
    return int(bool(surprises)) if judged else 2


if __name__ == "__main__":
    sys.exit(main())
