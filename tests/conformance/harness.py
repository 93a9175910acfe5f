"""What the suites share: the cache, the selection of tests, and running one job."""

import contextlib
import ctypes
import fcntl
import hashlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("TUTTI_SUITES") or Path.home() / ".cache/tutti-suites").resolve()
EXCLUSIONS = tomllib.loads((HERE / "exclusions.toml").read_text())

# The host is renamed so that tests which connect to their own host name stay on loopback.
LOOPBACK_ONLY = [
    *("unshare", "--net", "--uts", *(["--map-root-user"] if os.geteuid() else [])),
    *("sh", "-c", 'ip link set lo up && hostname localhost && exec "$@"', "sh"),
]
# Variables with which the caller could make a suite test less.
SUITE_SWITCHES = ("MPITEST_", "MTEST_", "DTP_", "MPI4PY_", "SHMEM4PY_", "PYTHON", "GITHUB_ACTIONS", "TF_BUILD")
PEER_COMPILERS = ("MPICH_CC=gcc", "MPICH_FC=gfortran", "OMPI_CC=gcc", "OMPI_FC=gfortran")
PR_SET_CHILD_SUBREAPER = 36


class SetupError(Exception):
    """The run could not start, through no fault of the MPI."""


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Result:
    area: str
    name: str
    status: Status
    detail: str = ""
    log: Path | None = None


@dataclass
class Request:
    prefix: Path
    suite: str
    areas: list[str]
    only: re.Pattern[str]
    timeout: float | None
    build_only: bool
    built_with: Path | None = None
    names: frozenset[str] | None = None
    parameters: dict[str, str] = field(default_factory=dict)  # Tutti's, for every job

    @property
    def work(self) -> Path:
        return CACHE / "runs" / digest(*(str(path) for path in (self.prefix, self.built_with) if path)) / self.suite

    def tool(self, name: str) -> Path:
        return self.prefix / "bin" / name

    def compiler(self, name: str) -> list[str]:
        """A wrapper's command. A peer's is told to use this machine's compilers, not those of its packager."""
        if self.built_with is None:
            return [str(self.tool(name))]
        return ["env", *PEER_COMPILERS, str(self.built_with / "bin" / name)]

    @cached_property
    def has_integer_handles(self) -> bool:
        return bool(self.built_with) and "typedef int MPI_Comm;" in expanded_header(self.compiler("mpicc"), "mpi.h")

    def log(self, name: str) -> Path:
        path = self.work / "logs" / f"{name}.log"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def choose_areas(self, known: Iterable[str]) -> list[str]:
        known = sorted(set(known))
        if unknown := set(self.areas) - set(known):
            raise SetupError(f"unknown area {', '.join(sorted(unknown))}; {self.suite} has: {' '.join(known)}")
        return [area for area in known if area in self.areas or not self.areas]

    def wants(self, name: str) -> bool:
        return bool(self.only.search(name)) and (self.names is None or name in self.names)

    def limit(self, seconds: float) -> float:
        return min(seconds, self.timeout or seconds)

    def environment(self, extra: Mapping[str, str]) -> dict[str, str]:
        kept = {key: value for key, value in os.environ.items() if not key.startswith(SUITE_SWITCHES)}
        kept["TUTTI_TUNING_FILE"] = "none"
        kept |= {f"TUTTI_{name.upper()}": value for name, value in self.parameters.items()}
        return {**kept, "PATH": f"{self.prefix}/bin:{os.environ['PATH']}", **extra}


def digest(*parts: str | bytes) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def listed(suite: str, table: str, text: str) -> str | None:
    """The reason that exclusions.toml gives for this text, if it gives one."""
    entries: dict[str, str] = EXCLUSIONS.get(suite, {}).get(table, {})
    return next((reason for pattern, reason in entries.items() if re.fullmatch(pattern, text)), None)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """A cache folder that `fill` has run to completion on."""
    folder = CACHE / name
    with locked(folder):
        if not (folder / ".complete").exists():
            fill(emptied(folder))
            (folder / ".complete").touch()
    return folder


def call(*command: object, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> tuple[bool, str]:
    """Runs a build tool. Returns whether it succeeded, and its output."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words, cwd=cwd, env=env, input="", capture_output=True, text=True, errors="replace", check=False
        )
    except OSError as error:
        return False, f"{error}\n"
    if done.returncode:
        return False, f"$ {shlex.join(words)}\n{done.stdout}{done.stderr}"
    return True, done.stdout


def must(*command: object, cwd: Path | None = None) -> str:
    succeeded, output = call(*command, cwd=cwd)
    if not succeeded:
        raise SetupError(output)
    return output


def expanded_header(compiler: Sequence[str], header: str) -> str:
    """The header as the compiler sees it, macros included."""
    return call(*compiler, "-E", "-P", "-dD", "-include", header, "-x", "c", os.devnull)[1]


@dataclass(frozen=True)
class Job:
    status: int | None  # None after a timeout
    output: str

    @property
    def trouble(self) -> str | None:
        if self.status is None:
            return "timed out"
        return f"exit status {self.status}" if self.status else None


def launch(command: Sequence[object], cwd: Path, env: Mapping[str, str], seconds: float, log: Path) -> Job:
    """Runs one job with loopback only. None of its processes outlives the call."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    words = [str(word) for word in command]
    settings = [f"{key}={value}" for key, value in env.items() if key != "PATH" and os.environ.get(key) != value]
    heading = f"$ cd {cwd} && {shlex.join(settings + words)}\n"
    log.write_text(heading)
    with log.open("a") as sink:
        process = subprocess.Popen(
            LOOPBACK_ONLY + words, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink, process_group=0
        )
    status = None
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = process.wait(seconds)
    finally:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(2)
        process.kill()
        process.wait()
        end_orphans()
    with log.open(errors="replace") as text:
        return Job(status, text.read(1 << 20).removeprefix(heading))


def end_orphans() -> None:
    """Ends what a job left behind: as their subreaper, this process is now their parent."""
    while orphans := [int(entry) for entry in os.listdir("/proc") if entry.isdigit() and is_child(int(entry))]:
        for pid in orphans:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def is_child(pid: int) -> bool:
    try:
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
