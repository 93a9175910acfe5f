"""Checks where our mpiexec puts ranks, and that jobs on different hosts can meet."""

import re
from collections import Counter

from lab import Lab, Words, require, srun
from starts import expect_layout


def with_agent(lab: Lab) -> Words:
    return [lab.prefix / "bin/mpiexec", "--mca", "plm_rsh_agent", lab.agent]


def placement(lab: Lab) -> str:
    show: Words = [lab.probe("ending"), "layout"]
    mpiexec = with_agent(lab)
    expect_layout(lab, [*mpiexec, "-hosts", "n1:1,n2:2", "-n", "2", *show, ":", "-n", "3", *show], "12212", "00111")
    expect_layout(lab, [*mpiexec, "-H", "n1:2,n2:2", "--map-by", "node", *show], "1212", "0000")
    expect_layout(lab, [*mpiexec, "-H", "n2", "-n", "2", *show, ":", "-H", "10.77.0.1", *show], "221", "001")

    only_there = "/run/tmp/only-on-n2"
    lab.net("exec", "n2", "cp", str(show[0]), only_there)
    expect_layout(lab, [*mpiexec, "-H", "n1,n2", "--nolocal", only_there, "layout"], "2", "0")

    srun(lab, "none")
    allocated: Words = ["salloc", "-N2", "--ntasks-per-node=2", lab.prefix / "bin/mpiexec"]
    expect_layout(lab, [*allocated, *show], "1122", "0000")
    expect_layout(lab, [*allocated, "-H", "n2", *show], "22", "00")
    return ""


def expect_meetings(lab: Lab, command: Words, wanted: dict[str, int]) -> None:
    found = Counter(re.findall(r"^\w+: \d of \d on n\d$", lab.finish(command, "meeting"), re.MULTILINE))
    require(found == Counter(wanted), f"wanted {wanted}, but the ranks said {dict(found)}")


def meetings(lab: Lab) -> str:
    probe, mpiexec = lab.probe("meeting"), with_agent(lab)
    family: Words = [*mpiexec, "-H", "n1,n2", "-n", "1", probe, "parent"]
    expect_meetings(lab, family, {"spawn: 2 of 4 on n1": 2, "spawn: 2 of 4 on n2": 2})

    both = '"$@" -H n1:2 "$0" server & "$@" -H n2,n1 "$0" client && wait $!'
    wanted = {"port: 3 of 4 on n1": 3, "port: 1 of 4 on n2": 1, "join: 1 of 2 on n1": 1, "join: 1 of 2 on n2": 1}
    expect_meetings(lab, ["sh", "-c", both, probe, *mpiexec], wanted)
    return ""
