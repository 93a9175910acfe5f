"""Checks that a job which goes wrong ends, says why, and leaves nothing."""

import os
import re
import signal
import time
from collections.abc import Callable
from itertools import count

from lab import FOREIGN, HOSTS, Failed, Lab, Launcher, Words, own, require, send, status, within

# For each mode of ending_probe, what the job must say, and its status. For a signal, launchers choose the status.
ENDINGS = {
    "abort": ("last words", 42),
    "fatal": (r"rank 3 \(n2, pid \d+\): MPI_Send failed with MPI_ERR_RANK", 1),
    "exit": (r"rank 3 \(n2, pid \d+\) exited with status 0 without calling MPI_Finalize", 1),
    "kill": ("last words", None),
    "crash": (r"rank 3 \(n2, pid \d+\) was killed by SIGSEGV.*\n +at +crash_here \(ending_probe.c", None),
}
STEPS_OF_A_START = {
    "writing to the launcher's store",
    "waiting for the other ranks",
    "reading the launcher's store",
    "opening ports",
    "accepting a connection",
    "starting a thread",
}


def ends_cleanly(lab: Lab, seconds: int, harm: Callable[[dict[int, int]], object]) -> str:
    job = lab.start([*own(lab), lab.probe(), "spin", lab.folder])
    harm(lab.ready(job))
    start = time.monotonic()
    require(within(seconds, lambda: job.poll() is not None), f"still running after {seconds} s")
    took = time.monotonic() - start
    require(job.returncode, "the job exited 0")
    if not within(seconds - took, lambda: not lab.leftovers()):
        raise Failed(f"ended after {took:.1f} s but left {' '.join(lab.leftovers())[:200]}")
    return f"exit {job.returncode} after {took:.1f} s"


def killed_rank(lab: Lab) -> str:
    return ends_cleanly(lab, 5, lambda ranks: send(ranks[3], signal.SIGKILL))


def cut_host(lab: Lab) -> str:
    return ends_cleanly(lab, 60, lambda _: lab.net("exec", "switch", "ip", "link", "set", "n2", "down"))


def endings(launcher: Launcher, lab: Lab) -> str:
    launch = [*launcher(lab), lab.probe("ending")]
    for mode, (words, expected) in ENDINGS.items():
        code = lab.wait([*launch, mode], mode)
        require(code == expected if expected else code, f"{mode}: exit {code}: {lab.gist()}")
        require(re.search(words, lab.output()), f"{mode}: it said: {lab.gist()}")
        is_over = within(5, lambda: not any("ending_probe" in leftover for leftover in lab.leftovers()))
        require(is_over, f"{mode}: ranks outlived the job")
    for mode in ("leave", "children"):
        ranks = sorted(re.findall(r"^ok (\d) of 4$", lab.finish([*launch, mode], mode), re.MULTILINE))
        require(ranks == list("0123"), f"{mode}: {lab.gist()}")
    return ""


def faults(launcher: Launcher, lab: Lab) -> str:
    """Fails each step in turn, on a node's lowest rank and on another. The job must pass, or fail and name the step."""
    launch, program, names, runs = launcher(lab), lab.probe("ending"), set(), 0
    for victim in (0, 3):
        for step in count(1):
            what, runs = f"step {step} of rank {victim}", runs + 1
            settings = [f"TUTTI_FAULT_STEP={step}", f"TUTTI_FAULT_RANK={victim}", "TUTTI_JOIN_TIMEOUT=5"]
            code, output = lab.wait([*launch, "env", *settings, program, "nothing"], what), lab.output()
            is_clean = re.search(r"failed with MPI_ERR_\w+\n.*made to fail by fault_step", output)
            has_passed = code == 0 and len(re.findall(r"^ok \d of 4$", output, re.MULTILINE)) == 4
            require(has_passed or code and is_clean and "SIGSEGV" not in output, f"{what}: exit {code}: {lab.gist()}")
            if not (found := re.search(r"injecting a fault at step \d+: (.*)", output)):
                break
            names.add(found[1])
    require(STEPS_OF_A_START <= names, f"never reached: {STEPS_OF_A_START - names}")
    return f"{runs} runs"


def orphan(lab: Lab, name: str, command: Words) -> dict[int, int]:
    """Kills all of the launcher while the ranks stand just before they finalize. Returns their exit codes by pid."""
    for kind in ("ready", "errors", "finalizing", "ended"):
        for path in lab.folder.glob(f"*.{kind}"):
            path.unlink()
    ranks = set(lab.ready(lab.start([*command, lab.folder])).values())
    require(within(10, lambda: all(status(pid, "State") == "T" for pid in ranks)), f"{name}: the ranks did not stop")
    spared = ranks | {int(status(pid, "PPid")) for pid in ranks}
    servers = {pid for host in HOSTS for pid in lab.processes(host)} - spared
    for number in (signal.SIGSTOP, signal.SIGKILL):  # stopped first, so that none tidies up after another
        for pid in servers:
            send(pid, number)
    within(5, lambda: all(status(pid, "State") in ("", "Z") for pid in servers))
    for pid in ranks:
        send(pid, signal.SIGCONT)
    require(within(30, lambda: len(lab.notes("ended")) == 4), f"{name}: ranks still running after 30 s")
    return {pid: os.waitstatus_to_exitcode(ending) for pid, ending in lab.notes("ended").items()}


def ends_with_one_warning(lab: Lab, name: str, command: Words, warning: str) -> None:
    for pid, code in orphan(lab, name, command).items():
        said = (lab.folder / f"{pid}.errors").read_text()
        is_one_warning = said.count("tutti:") == 1 and re.search(f"warning: .*\n.*{warning}", said)
        require(code == 0 and is_one_warning, f"{name}: exit {code}: {' '.join(said.split())[:300]}")


def lost_launcher(lab: Lab) -> str:
    program, pmix = lab.probe("ending"), "PMIx says (PMIX_ERR_)?(UNREACH|LOST.CONNECTION)"
    shmem = lab.probe("shmem")
    codes = list(orphan(lab, "shmem", [*FOREIGN["prrte"](lab), shmem]).values())
    require(codes == [0] * 4, f"the PEs did not get through shmem_finalize: {codes}")
    # Slurm comes last, since its daemons die too.
    for name, warning in {"hydra": "PMI connection has closed", "prrte": pmix, "slurm-pmix": pmix}.items():
        ends_with_one_warning(lab, name, [*FOREIGN[name](lab), program, "orphan"], warning)
    return ""
