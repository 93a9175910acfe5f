"""Checks that data crosses between the hosts, by which library, and how fast."""

import math
import os
import re
import statistics
import struct
from collections import defaultdict
from pathlib import Path

from lab import BENCHES, HERE, HOSTS, Lab, Launcher, Words, call, hydra, own, peer, prrte, require, srun

SIZES = 6  # message sizes that mpi_probe goes through

Counts = list[tuple[str, int, int]]


def launched_by(launcher: Launcher, lab: Lab) -> str:
    program, launch = lab.probe(), launcher(lab)
    lab.verify([*launch, program, "world"], "world")
    lab.verify([*launch, program, "sessions"], "world is fine, but sessions", crossing=0)
    return ""


def shmem(lab: Lab) -> str:
    program = lab.probe("shmem")
    for name, launch in {"oshrun": own(lab, "oshrun"), "hydra": hydra(lab), "prrte": prrte(lab)}.items():
        lab.verify([*launch, program], name)
    return ""


def spied(lab: Lab, launch: Words) -> Counts:
    """Runs the probe with UCX and UCC on offer. Returns each process's host, UCX count and UCC count."""
    offered, counts = lab.folder / "lib", lab.folder / "counts"
    offered.mkdir()
    counts.mkdir()
    for entry in (peer("ompi") / "lib").iterdir():  # all but the peer's own runtime
        if not re.match("lib(mpi|oshmem|open-|pmix|prrte)", entry.name):
            (offered / entry.name).symlink_to(entry)
    spy = lab.build(HERE / "spy.c", Path("gcc"), "-shared", "-fPIC")
    settings = ["env", f"LD_LIBRARY_PATH={offered}", f"LD_AUDIT={spy}", f"SPY_DIR={counts}"]
    lab.verify([*launch, *settings, lab.probe(), "world"], "world")
    pairs = {path: struct.unpack("2Q", path.read_bytes()) for path in sorted(counts.iterdir())}
    return [(path.stem, transfers, collectives) for path, (transfers, collectives) in pairs.items()]


def used_ucx(counts: Counts) -> str:
    sends = [count for _, count, _ in counts]
    require(sum(count >= 2 * SIZES for count in sends) == 4, f"too few UCX transfers: {sends}")
    return f"UCX transfers by process: {sends}"


def used_ucc(counts: Counts) -> str:
    posts = [(host, count) for host, _, count in counts]
    require({host for host, count in posts if count >= SIZES} == set(HOSTS), f"too few UCC collectives: {posts}")
    return f"UCC collectives by process: {[count for _, count in posts]}"


def ucx(lab: Lab) -> str:
    return used_ucx(spied(lab, [*own(lab), "--mca", "pml", "ucx"]))


def ucc(lab: Lab) -> str:
    return used_ucc(spied(lab, [*own(lab), "--mca", "coll_ucc_enable", "1"]))


def slurm_ucx_ucc(lab: Lab) -> str:
    counts = spied(lab, [*srun(lab, "pmix"), "env", "OMPI_MCA_pml=ucx", "OMPI_MCA_coll_ucc_enable=1"])
    return f"{used_ucx(counts)}; {used_ucc(counts)}"


def prebuilt(lab: Lab) -> str:
    """Each peer's program runs under a launcher that its own library cannot talk to."""
    with_tutti = ["sh", "-c", call(lab.prefix / "bin/tutti", "env") + 'exec "$@"', "sh"]
    for name, launch in {"mpich": srun(lab, "pmix"), "ompi": srun(lab, "pmi2")}.items():
        program = lab.build(HERE / "mpi_probe.c", peer(name) / "bin/mpicc")
        lab.verify([*with_tutti, *launch, program, "world"], name)
    return ""


def speed(lab: Lab) -> str:
    """Prints median microseconds. The hosts share the cores, so each rank is given its own."""
    cores = sorted(os.sched_getaffinity(0))
    pin = lab.folder / "pin"
    pin.write_text(f'[ "$(uname -n)" = n1 ] && core={cores[0]} || core={cores[-1]}\nexec taskset -c $core "$@"\n')
    lab.net("sshd")
    mpis: dict[str, tuple[Path, Words]] = {
        "mpich": (peer("mpich"), hydra(lab, 1)),
        "openmpi": (peer("ompi"), prrte(lab, 1)),
        "tutti": (lab.prefix, [lab.prefix / "bin/mpiexec", "--host", "n1:1,n2:1", "-n", "2"]),
    }
    source = BENCHES / "yardstick.c"
    programs = {
        name: lab.build(source, prefix / "bin/mpicc", "-O3", "-w", f"-Wl,-rpath,{prefix}/lib")
        for name, (prefix, _) in mpis.items()
    }
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(3):
        for name, (_prefix, launch) in mpis.items():
            output = lab.finish([*launch, "sh", pin, programs[name], "pair", "p2p"], name)
            for row, value in re.findall(r"^(p2p/\S+)\t(\S+)$", output, re.MULTILINE):
                samples[row][name].append(float(value))
    require(samples and all(len(row) == len(mpis) for row in samples.values()), "rows are missing")
    ratios = {}
    print(f"  {'row':24}" + "".join(f"{name:>12}" for name in [*mpis, "ratio"]))
    for row, by_name in samples.items():
        *peers, tutti = (statistics.median(by_name[name]) for name in mpis)
        ratios[row] = tutti / min(peers)
        print(f"  {row:24}" + "".join(f"{value:12.2f}" for value in [*peers, tutti, ratios[row]]))
    mean, worst = math.prod(ratios.values()) ** (1 / len(ratios)), max(ratios, key=ratios.__getitem__)
    return f"geometric mean {mean:.2f} of the fastest peer's time; worst {worst} {ratios[worst]:.2f}"
