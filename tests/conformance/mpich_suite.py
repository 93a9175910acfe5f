"""MPICH's test suite: which tests there are, and whether each one passed."""

import re
import signal
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import mpich_source
from harness import Job, Request, Result, Status, launch, listed
from mpich_build import WORLD, Builder, binding

FOLDERS = [
    "attr",
    "coll",
    "comm",
    "datatype",
    "errhan",
    "errors",
    "group",
    "info",
    "init",
    "io",
    "mpi_t",
    "part",
    "pt2pt",
    "rma",
    "spawn",
    "threads",
    "topo",
    "f77",
    "f90",
    "f08",
]
LEFT_OUT = {"cxx", "faults", "perf"}
# This folder has no test list, and its programs are judged by their exit status.
BASIC = {"simple": 2, "self": 1, "sendrecv": 2, "srtest": 2, "wtime": 1, "patterns": 2}
DEFAULT_SECONDS = 180
WORLD_SECONDS = 60
MOST_GIGABYTES = 7

# The random-datatype tests keep these element counts, each with one base type and a number of draws.
MIXED = "MPI_INT:4+MPI_DOUBLE:8"
DRAWS = {1: (MIXED, 32), 17: ("MPI_INT", 32), 512: (MIXED, 8), 262144: ("MPI_INT", 2)}
DRAW_BYTES = 128 << 20

CRASHES = (signal.SIGILL, signal.SIGBUS, signal.SIGFPE, signal.SIGSEGV)
CRASH_STATUSES = {126, 127, *(-crash for crash in CRASHES), *(128 + crash for crash in CRASHES)}


@dataclass
class Test:
    program: str
    ranks: int
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)

    @property
    def area(self) -> str:
        return binding(self.program) or ("session" if "session" in self.program else self.program.split("/")[0])

    @property
    def reason_to_skip(self) -> str | None:
        if "xfail" in self.options:
            return "MPICH itself is expected to fail"
        if self.options.get("strict", "").lower() == "false" and not listed("mpich", "standard", self.program):
            return "marked as going beyond the standard"
        if float(self.options.get("mem", 0)) > MOST_GIGABYTES:
            return f"needs more than {MOST_GIGABYTES} GB"
        return listed("mpich", "excluded", self.program)


def listed_tests(root: Path, folder: str) -> Iterator[Test]:
    testlist = next(path for name in ("testlist.in", "testlist") if (path := root / folder / name).exists())
    text = re.sub(r"@(\w+)dir@", r"\1", testlist.read_text())
    text = text.replace("@ALLOCMEMF@", "allocmemf 1").replace("@ALLOCMEMFC@", "allocmemf90 1")
    for line in re.sub(r"@\w+@|#.*", "", text).splitlines():
        if not (words := line.split()) or words[0] in LEFT_OUT:
            continue
        if (root / folder / words[0]).is_dir():
            yield from listed_tests(root, f"{folder}/{words[0]}")
            continue
        test = Test(f"{folder}/{words[0]}", int(words[1]) if words[1:] else 2)
        for key, _, value in (word.partition("=") for word in words[2:]):
            if key == "arg":
                test.args.append(value)
            elif key != "env":
                test.options[key] = value
            elif not value.startswith("MPIR_CVAR_"):
                test.env.update([value.partition("=")[::2]])
        yield test


def drawn_tests(root: Path) -> Iterator[Test]:
    for line in (root / "maint/dtp-test-config.txt").read_text().splitlines():
        if line.split("/")[0] not in FOLDERS:
            continue
        program, _, counts, options, ranks, *_ = line.split(":")
        for count in (count for count in map(int, counts.split()) if count in DRAWS):
            base, draws = DRAWS[count]
            sizes = [f"-count={count}"]
            if program.startswith(("pt2pt/", "part/")):
                sizes = [f"-sendcnt={count}", f"-recvcnt={count * 2 if count == 17 else count}"]
            seed = zlib.crc32(f"{program} {count}".encode()) % 10000
            args = [f"-type={base}", *sizes, f"-seed={seed}", f"-testsize={draws}"]
            limit = dict(re.findall(r"(timeLimit)=(\d+)", options))
            yield Test(program, int(ranks), args, {"MPITEST_MAXBUFFER": str(DRAW_BYTES)}, limit)


def all_tests(root: Path) -> dict[str, Test]:
    """Tests by name. Lines that differed only in MPICH's own settings have become one test."""
    found = [Test(f"basic/{name}", ranks, options={"resultTest": "status"}) for name, ranks in BASIC.items()]
    found += [test for folder in FOLDERS for test in listed_tests(root, folder)]
    found += drawn_tests(root)
    distinct = {repr((test.program, test.ranks, test.args, test.env)): test for test in found}
    seen: Counter[tuple[str, int]] = Counter()
    named = {}
    for test in sorted(distinct.values(), key=lambda test: test.area):
        seen[test.program, test.ranks] += 1
        variant = seen[test.program, test.ranks]
        named[f"{test.program}{f'.{variant}' if variant > 1 else ''}@{test.ranks}"] = test
    return named


def fault(test: Test, job: Job) -> str | None:
    expectation = test.options.get("resultTest")
    if job.status is None or expectation == "status":
        return job.trouble
    if expectation:  # the job has to end in failure, but not by crashing
        return f"exit status {job.status}, not a reported failure" if job.status in {0, *CRASH_STATUSES} else None
    lines = [line.strip() for line in job.output.splitlines() if line.strip()]
    stray = [line for line in lines if line.lower() not in ("no errors", "test passed")]
    if job.trouble or stray:
        return ": ".join(filter(None, [job.trouble, *(line[:100] for line in stray[:1])]))
    return None if "no errors" in map(str.lower, lines) else "ended without a verdict"


class Runner:
    def __init__(self, request: Request, root: Path, programs: list[str]) -> None:
        self.request = request
        builder = Builder(request, root)
        self.bin = builder.bin
        self.unbuilt = builder.build([WORLD, *programs])
        self.worlds: dict[int, bool] = {}

    def start(self, test: Test, seconds: float, log: Path) -> Job:
        program = self.bin / test.program
        command = [self.request.tool("mpiexec"), "-n", test.ranks, f"./{program.name}", *test.args]
        return launch(command, program.parent, self.request.environment(test.env), seconds, log)

    def makes_world(self, ranks: int, log: Path) -> bool:
        if WORLD in self.unbuilt:
            log.write_text(self.unbuilt[WORLD][1])
            return False
        if ranks not in self.worlds:
            job = self.start(Test(WORLD, ranks), self.request.limit(WORLD_SECONDS), log)
            seen = sorted((int(rank), int(size)) for rank, size in re.findall(r"rank (\d+) of (\d+)", job.output))
            is_replaced = not self.request.built_with or "library Tutti" in job.output
            self.worlds[ranks] = is_replaced and not job.trouble and seen == [(rank, ranks) for rank in range(ranks)]
        return self.worlds[ranks]

    def check(self, name: str, test: Test) -> tuple[str | None, Path]:
        """What went wrong, if anything, and where the log is."""
        log = self.request.log(name)
        if test.program in self.unbuilt:
            summary, output = self.unbuilt[test.program]
            log.write_text(output)
            return summary, log
        if self.request.build_only:
            return None, log
        world_log = self.request.log(f"{WORLD}@{test.ranks}")
        if not self.makes_world(test.ranks, world_log):
            return f"mpiexec -n {test.ranks} does not make a world of that size on the MPI under test", world_log
        seconds = self.request.limit(float(test.options.get("timeLimit", DEFAULT_SECONDS)))
        if test.program == "init/timeout":  # here it is the launcher that has to end the job
            test.env["MPIEXEC_TIMEOUT"] = str(max(1, int(seconds / 2)))
        return fault(test, self.start(test, seconds, log)), log


def run(request: Request) -> Iterator[Result]:
    root = mpich_source.tree()
    tests = all_tests(root)
    areas = request.choose_areas(test.area for test in tests.values())
    chosen = {name: test for name, test in tests.items() if test.area in areas and request.wants(name)}
    runner = Runner(request, root, sorted({test.program for test in chosen.values() if not test.reason_to_skip}))
    for name, test in chosen.items():
        if reason := test.reason_to_skip:
            yield Result(test.area, name, Status.SKIPPED, reason)
        else:
            trouble, log = runner.check(name, test)
            yield Result(test.area, name, Status.FAILED if trouble else Status.PASSED, trouble or "", log)
