"""Checks that ranks find out who they are under other launchers, or say why they cannot."""

import re
from pathlib import Path

from lab import Lab, Words, hydra, prrte, require, srun


def expect_layout(lab: Lab, command: Words, hosts: str, apps: str) -> None:
    """`hosts` and `apps` have a digit for each rank."""
    output = lab.finish(command, f"layout {hosts}")
    found = sorted(re.findall(r"^rank (\d) on n(\d) with (\d) in app (\d)$", output, re.MULTILINE))
    wanted = [(str(rank), host, str(hosts.count(host)), apps[rank]) for rank, host in enumerate(hosts)]
    require(found == wanted, f"layout {hosts} with apps {apps}: {found}")


def layouts(lab: Lab) -> str:
    show: Words = [lab.probe("ending"), "layout"]
    on_hosts = hydra(lab)[:-5]
    expect_layout(lab, [*on_hosts, "n1:1,n2:2", "-n", "2", *show, ":", "-n", "5", *show], "1221221", "0011111")
    expect_layout(lab, [*on_hosts, "n2", "-n", "3", *show], "222", "000")
    expect_layout(lab, [*prrte(lab)[:-2], "--map-by", "node", "-n", "4", *show], "1212", "0000")
    expect_layout(lab, [*prrte(lab)[:-2], "-n", "1", *show, ":", "-n", "2", *show], "112", "011")
    for protocol in ("pmi2", "pmix"):
        srun(lab, protocol)
        expect_layout(lab, ["srun", f"--mpi={protocol}", "-N2", "-n5", "-m", "cyclic", *show], "12121", "00000")
        expect_layout(lab, ["srun", f"--mpi={protocol}", "-N2", "-n2", *show], "12", "00")
        expect_layout(lab, ["srun", f"--mpi={protocol}", "-wn1", "-N1", "-n3", *show], "111", "000")
    return ""


def expect_refusal(lab: Lab, command: Words, words: str) -> None:
    code, output = lab.wait(command, words), lab.output()
    require(code and re.search(words, output, re.DOTALL) and "ok " not in output, f"{words}: exit {code}: {lab.gist()}")


def stranded(lab: Lab) -> str:
    """One of many ranks never runs alone, and a plain program does."""
    program: Words = [lab.probe("ending"), "nothing"]
    pmi, pmix = srun(lab, "pmi2"), srun(lab, "pmix")
    expect_refusal(lab, [*srun(lab, "none"), *program], "one of 4 ranks.*srun --mpi=pmix")
    expect_refusal(lab, [*pmi, "bash", "-c", 'exec {PMI_FD}>&- && exec "$@"', "bash", *program], "descriptor in PMI_FD")
    expect_refusal(lab, [*pmix, "env", "TUTTI_PMIX_LIBRARY=libm.so.6", *program], "pmix_library.*PMIx_Get_version")
    hide = f"mount --bind /dev/null {next(Path('/usr/lib').glob('*/libpmix.so.2'))}"
    without_pmix = ["unshare", "-m", "sh", "-c", f'{hide} && exec "$@"', "sh"]
    expect_refusal(lab, [*pmix, *without_pmix, *program], "cannot load libpmix.*Install it")
    one_is_missing = ["sh", "-c", '[ $SLURM_PROCID = 3 ] || TUTTI_JOIN_TIMEOUT=1 exec "$@"', "sh"]
    for launch in (pmi, pmix):
        expect_refusal(lab, [*launch, *one_is_missing, *program], r"waited 1 s \(join_timeout\)")

    require("ok 0 of 1" in lab.finish(["salloc", "-n4", *program], "salloc"), f"salloc: {lab.gist()}")
    twice = ["srun", "-n1", "--mpi=pmi2", "sh", "-c", '"$@" && "$@"', "sh", *program]
    require(lab.finish(twice, "one task").count("ok 0 of 1") == 2, f"one task: {lab.gist()}")
    nested = [*pmix, lab.prefix / "bin/mpiexec", "--host", "localhost:2", "-n", "2", *program]
    require(lab.finish(nested, "mpiexec in a step").count("ok 1 of 2") == 4, f"mpiexec in a step: {lab.gist()}")
    return ""
