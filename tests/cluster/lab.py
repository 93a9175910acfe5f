"""A test cluster of two hosts, and the ways to start a job on it."""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
BENCHES = HERE.parents[1] / "benches"
HOSTS = ["n1", "n2"]
PLACES = [("0", "n1"), ("1", "n1"), ("2", "n2"), ("3", "n2")]
FOUR_RANKS = ["--host", "n1:2,n2:2", "-n", "4"]
PATIENCE = 90  # seconds for a healthy job on a busy machine

Words = Sequence[str | Path]


class Failed(Exception):
    pass


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Failed(complaint)


def within(seconds: float, holds: Callable[[], object]) -> bool:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def call(*command: str | Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, env=env, text=True, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    require(done.returncode == 0, f"{Path(command[0]).name}: {' '.join(done.stderr.split())[-200:]}")
    return done.stdout


def status(pid: int, field: str) -> str:
    with suppress(OSError):
        return str(re.findall(rf"^{field}:\s*(\S*)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[0])
    return ""


def send(pid: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, number)


@cache
def peer(name: str) -> Path:
    return Path(call(BENCHES / "peers", name).strip()) / name


@dataclass
class Lab:
    """One check's cluster and scratch folder. Jobs start on n1, one at a time."""

    prefix: Path
    folder: Path
    verbose: bool

    @property
    def agent(self) -> Path:
        return self.folder / "net/agent"

    @property
    def env(self) -> dict[str, str]:
        settings = {"OMPI_CC": "gcc", "MPICH_CC": "gcc", "TUTTI_TUNING_FILE": "none"}
        return os.environ | settings | {"TESTNET": str(self.folder / "net")}

    def net(self, *words: str) -> str:
        return call(HERE / "testnet", *words, env=self.env)

    def build(self, source: Path, compiler: Path, *flags: str) -> Path:
        program = Path(tempfile.mkdtemp(dir=self.folder)) / source.stem
        call(compiler, "-O2", *flags, source, "-o", program, env=self.env)
        return program

    def probe(self, kind: str = "mpi") -> Path:
        compiler = "oshcc" if kind == "shmem" else "mpicc"
        return self.build(HERE / f"{kind}_probe.c", self.prefix / "bin" / compiler, "-g")

    def start(self, command: Words) -> subprocess.Popen[bytes]:
        if self.verbose:
            print("+", shlex.join(map(str, command)), file=sys.stderr)
        with (self.folder / "output").open("w") as output:
            words = [HERE / "testnet", "exec", "n1", *command]
            return subprocess.Popen(words, env=self.env, cwd=self.folder, start_new_session=True,
                                    stdin=subprocess.DEVNULL, stdout=output, stderr=output)  # fmt: skip

    def output(self) -> str:
        text = (self.folder / "output").read_text(errors="replace")
        if self.verbose:
            print(text, end="", file=sys.stderr)
        return text

    def gist(self) -> str:
        lines = [line for line in self.output().splitlines() if re.search("[a-z]", line) and not line.startswith("ok ")]
        return " ".join(next((line for line in lines if "wrong:" in line), " ".join(lines)).split())[:160]

    def wait(self, command: Words, what: str) -> int:
        job = self.start(command)
        if not within(PATIENCE, lambda: job.poll() is not None):
            raise Failed(f"{what}: still running after {PATIENCE} s: {self.gist()}")
        return job.returncode

    def finish(self, command: Words, what: str) -> str:
        if code := self.wait(command, what):
            raise Failed(f"{what}: exit {code}: {self.gist()}")
        return self.output()

    def verify(self, command: Words, what: str, crossing: int = 8 << 20) -> None:
        """All four ranks must report from the right host, and the data must pass the switch."""
        counter = ("exec", "switch", "cat", "/sys/class/net/n2/statistics/rx_bytes")
        before = int(self.net(*counter))
        places = sorted(re.findall(r"^ok (\d+) (\S+)$", self.finish(command, what), re.MULTILINE))
        require(places == PLACES, f"{what}: ranks and hosts were {places}")
        require(int(self.net(*counter)) - before >= crossing, f"{what}: the data bypassed the network")

    def notes(self, kind: str) -> dict[int, int]:
        texts = {int(path.stem): path.read_text() for path in self.folder.glob(f"*.{kind}")}
        return {name: int(text) for name, text in texts.items() if text}

    def ready(self, job: subprocess.Popen[bytes]) -> dict[int, int]:
        """Waits until every rank is under way, and returns their pids by rank."""
        within(PATIENCE, lambda: len(self.notes("ready")) == 4 or job.poll() is not None)
        if job.poll() is not None or len(ranks := self.notes("ready")) != 4:
            raise Failed(f"the job did not get going: {self.gist()}")
        require(ranks[3] in self.processes("n2"), "rank 3 is not on n2")
        return ranks

    def processes(self, host: str) -> list[int]:
        return [pid for pid in map(int, self.net("pids", host).split()) if not status(pid, "Name").startswith("sshd")]

    def leftovers(self) -> list[str]:
        found = []
        for host in HOSTS:
            found += [f"{host}:{status(pid, 'Name')}" for pid in self.processes(host)]
            files = self.net("exec", host, "find", "/dev/shm", "/run/tmp", "-ignore_readdir_race", "!", "-type", "d")
            found += [f"{host}:{file}" for file in files.splitlines()]
        return found


def own(lab: Lab, name: str = "mpiexec") -> Words:
    if not (lab.folder / "net/ssh").exists():
        lab.net("sshd")
    return [lab.prefix / "bin" / name, *FOUR_RANKS]


def own_with_agent(lab: Lab) -> Words:
    (lab.folder / "hostfile").write_text("n1 slots=2\nn2 slots=2\n")
    settings = ["--mca", "plm_rsh_agent", str(lab.agent), "--mca", "coll_han_priority", "100"]
    return [lab.prefix / "bin/mpiexec", "--hostfile", "hostfile", *settings, "-n", "4"]


def hydra(lab: Lab, per_host: int = 2) -> Words:
    remote = ["-launcher", "ssh", "-launcher-exec", str(lab.agent), "-hosts", "n1,n2"]
    return [peer("mpich") / "bin/mpiexec", *remote, "-ppn", str(per_host), "-n", str(2 * per_host)]


def hydra_with_port(lab: Lab) -> Words:
    return [*hydra(lab), "-pmi-port"]


def prrte(lab: Lab, per_host: int = 2) -> Words:
    remote = ["--prtemca", "plm_ssh_agent", str(lab.agent), "--host", f"n1:{per_host},n2:{per_host}"]
    return [peer("ompi") / "bin/mpiexec", "--allow-run-as-root", "--bind-to", "none", *remote, "-n", str(2 * per_host)]


def srun(lab: Lab, protocol: str) -> Words:
    if not (lab.folder / "net/slurm").exists():
        lab.net("slurm")
    return ["srun", "-N2", "--ntasks-per-node=2", f"--mpi={protocol}"]


Launcher = Callable[[Lab], Words]

FOREIGN: dict[str, Launcher] = {
    "hydra": hydra,
    "hydra-port": hydra_with_port,
    "prrte": prrte,
    "slurm-pmi2": lambda lab: srun(lab, "pmi2"),
    "slurm-pmix": lambda lab: srun(lab, "pmix"),
}
