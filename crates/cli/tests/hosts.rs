//! Which hosts `mpiexec` uses, and which ranks it gives to each.

mod common;

use common::expect;

/// Prints the map on one line. No host is reached: the agent is missing, which is found just after the map is made.
const MAP: &str = r#"map() {
    mpiexec -launcher-exec ./absent --display-map "$@" true 2>&1 | grep -v 'cannot reach' |
        sed 's/^mpiexec: //; s/ (\([0-9]*\) slots*) has ranks* /:\1=/' | paste -sd' '
}"#;

#[track_caller]
fn expect_maps(setup: &str, cases: &[(&str, &str)]) {
    let script: String = cases.iter().map(|(flags, _)| format!("map {flags}\n")).collect();
    let maps: Vec<_> = cases.iter().map(|(_, map)| *map).collect();
    expect(&format!("{MAP}\n{setup}\n{script}"), &maps.join("\n"));
}

#[test]
fn ranks_fill_the_slots_of_one_host_after_another() {
    expect_maps(
        "",
        &[
            ("--host a:2,b", "a:2=0-1 b:1=2"),
            ("-H a,b,A -H b:2", "a:2=0-1 b:3=2-4"),
            ("-H a:4,b:4 -n 3", "a:4=0-2"),
            ("-hosts a:2,b -n 7", "a:2=0-1,3-4,6 b:1=2,5"),
            ("-hosts a:2,b -n 7 --oversubscribe", "a:2=0-4 b:1=5-6"),
            ("-hosts a,b -n 4 --map-by :OVERSUBSCRIBE", "a:1=0-1 b:1=2-3"),
            ("-H a:3,b --map-by node", "a:3=0,2-3 b:1=1"),
            ("-H a:2,b:2 --map-by node --rank-by slot", "a:2=0-1 b:2=2-3"),
            ("-H a:2,b:2 --rank-by node", "a:2=0,2 b:2=1,3"),
            ("-H a,b --rank-by host", "--rank-by takes node, or slot or another part, not \"host\""),
            ("-hosts a,b -ppn 2", "a:1=0-1 b:1=2-3"),
            ("-H a:8,b:8 --map-by ppr:2:node -n 3", "a:8=0-1 b:8=2"),
            ("-H a:8,b:8 --pernode", "a:8=0 b:8=1"),
            ("-H 'n[08-09]:2,[fd00::2]:1'", "n08:2=0-1 n09:2=2-3 fd00::2:1=4"),
            ("-H localhost,127.0.0.1,a", "localhost:2=0-1 a:1=2"),
            ("-H localhost:2,a:2 --nolocal", "a:2=0-1"),
            ("-H localhost --map-by slot:NOLOCAL", "--nolocal leaves no host to run on"),
            ("-H a,b -n 3 --nooversubscribe", "3 ranks are asked for, but --nooversubscribe leaves room for 2"),
            ("-H a,b -n 2000000000", "2000000000 ranks are asked for, but a job can have 16777216"),
        ],
    );
}

#[test]
fn each_program_has_its_own_hosts_or_the_free_slots() {
    expect_maps(
        "printf 'a:2\\nb:2\\nc:2\\n' > hosts",
        &[
            ("-H b -n 2 true : -H a -n 1", "b:1=0-1 a:1=2"),
            ("-hosts a:2,b:2 -n 3 true : -n 2", "a:2=0-1,4 b:2=2-3"),
            ("-f hosts -H c -n 2 true : -n 3", "c:2=0-1 a:2=2-3 b:2=4"),
        ],
    );
}

#[test]
fn host_files_of_both_peers_are_read() {
    expect_maps(
        r"printf '\357\273\277# Open MPI\r\nme@a slots=2 max_slots=2\r\n\r\nb slots=1 max-slots=3 # old\r\n' > ompi
          printf 'a:2 binding=core\nb user=me\nb\n' > hydra; printf 'a\nb slots=two\n' > wrong; echo '# none' > empty",
        &[
            ("--hostfile ompi", "a:2=0-1 b:1=2"),
            ("--hostfile ompi -n 5", "a:2=0-1 b:1=2-4"),
            ("--hostfile ompi -n 6", "6 ranks are asked for, but max_slots leaves room for 5"),
            ("--hostfile ompi -H a", "a:2=0-1"),
            ("--hostfile ompi -H c", "host \"c\" is not in the host file"),
            ("-f hydra", "a:2=0-1 b:2=2-3"),
            ("--mca orte_default_hostfile hydra", "a:2=0-1 b:2=2-3"),
            ("-machinefile wrong", "wrong:2: the slots of b must be a whole number above 0, not \"two\""),
            ("-f empty", "the host file \"empty\" names no host"),
            ("-f absent", "cannot read the host file \"absent\": No such file or directory"),
        ],
    );
    expect_maps(
        "echo a:2 > hosts; export HYDRA_HOST_FILE=hosts HYDRA_LAUNCHER=pbs",
        &[("", "a:2=0-1"), ("-hosts b", "b:1=0")],
    );
}

#[test]
fn flags_select_within_a_slurm_allocation() {
    expect_maps(
        "export SLURM_JOB_ID=7 SLURM_JOB_NODELIST='n[1-2],gpu' SLURM_TASKS_PER_NODE='2(x2),1'",
        &[
            ("", "n1:2=0-1 n2:2=2-3 gpu:1=4"),
            ("-n 3 --map-by node", "n1:2=0 n2:2=1 gpu:1=2"),
            ("-H gpu,n2.example.org", "gpu:1=0 n2:2=1-2"),
            ("-H n2:1", "n2:1=0"),
            ("-H n3", "host \"n3\" is not in the Slurm allocation"),
        ],
    );
}

#[test]
fn a_missing_agent_is_found_before_anything_starts() {
    expect(
        "mpiexec --mca plm_ssh_agent './absent -x' -H localhost,a echo started; mpiexec -launcher slurm true",
        "mpiexec: cannot reach a: cannot run \"./absent\": no such file; plm_rsh_agent names the program that reaches \
         other hosts\nmpiexec: the launcher is slurm, but there is no allocation: use salloc or sbatch",
    );
}

#[test]
fn only_the_ranks_on_this_machine_count_against_its_open_files() {
    expect_maps(
        "ulimit -n 100",
        &[
            ("-H localhost:2,a:500", "localhost:2=0-1 a:500=2-501"),
            (
                "-H localhost:20,a,b",
                "20 ranks here and 2 other hosts need 120 open files, but the limit is 100 (ulimit -Hn)",
            ),
        ],
    );
}

#[test]
fn ranks_know_their_place_on_their_node() {
    expect(
        "mpiexec -launcher fork -hosts a:2,b --map-by node \
           sh -c 'echo $PMI_RANK $MPI_LOCALRANKID/$MPI_LOCALNRANKS $OMPI_COMM_WORLD_LOCAL_RANK/$OMPI_COMM_WORLD_LOCAL_SIZE' | sort",
        "0 0/2 0/2\n1 0/1 0/1\n2 1/2 1/2",
    );
}
