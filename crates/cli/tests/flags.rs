//! What `mpiexec` makes of its command line.

mod common;

use common::expect;

#[test]
fn programs_get_consecutive_ranks_and_their_own_settings() {
    expect(
        r#"mkdir sub; show='echo $PMI_RANK/$OMPI_COMM_WORLD_SIZE $A $B $C $(pwd)'
           mpirun -x A=a -genv B b -np 2 -env C=c sh -c "$show" : -env B 'o=w n' -wdir sub -n 1 sh -c "$show" | sort"#,
        "0/3 a b c $HOME\n1/3 a b c $HOME\n2/3 a o=w n $HOME/sub",
    );
}

#[test]
fn arguments_arrive_byte_for_byte() {
    expect(r#"tutti run -n1 printf '<%s>' '' '$x *' -n "$(printf '\377')" | tr '\377' F"#, "<><$x *><-n><F>");
}

#[test]
fn the_environment_can_be_cut_down() {
    expect(
        r#"export A=a B=b; for flags in -genvall -genvnone '-genvlist B' '-envnone -x A'; do
           mpiexec -n 1 $flags sh -c 'echo "$A.$B"'; done"#,
        "a.b\n.\n.b\na.",
    );
}

#[test]
fn the_peers_everyday_flags_are_accepted() {
    expect(
        r"printf '\357\273\277# hosts\r\nlocalhost slots=2\r\n\r\nLOCALHOST:1\r\n' > hosts
          mpiexec --oversubscribe --allow-run-as-root --mca btl self,sm --map-by :OVERSUBSCRIBE -host localhost:2 echo a
          mpiexec --hostfile hosts --bind-to=none echo b; mpiexec -ppn 1 -- echo c",
        "a\na\nb\nb\nb\nc",
    );
}

#[test]
fn a_config_file_holds_one_program_a_line() {
    expect(
        r#"printf '%s\r\n' '# job' '-genv A a' '' '-n 2 \' '  printenv A # first' '-n 1 echo "b  c" x#y' > job
           mpiexec -l -configfile job | sort"#,
        "[0] a\n[1] a\n[2] b  c x#y",
    );
}

#[test]
fn programs_are_found_in_the_working_directory_and_may_be_plain_scripts() {
    expect(
        "mkdir sub; echo 'echo hi $1' > job; chmod +x job; mpiexec -n 1 job a; mpiexec -n 1 -wdir sub ./job b",
        "hi a\nhi b",
    );
}

#[test]
fn a_mistake_gets_one_line() {
    for (arguments, line, status) in [
        ("-n 2 absent", "cannot run \"absent\": not found in PATH or the working directory", 127),
        ("-n 1 echo started : ./absent", "cannot run \"./absent\": no such file", 127),
        ("./.functions", "cannot run \"./.functions\": it is not executable", 126),
        ("--bindto core true", "unknown flag \"--bindto\": did you mean --bind-to?", 2),
        ("-n 0 true", "-n takes a whole number above 0, not \"0\"", 2),
        ("-genv A", "-genv lacks a value: it takes NAME VALUE", 2),
        ("-l=3 true", "-l takes no value, but was given \"3\"", 2),
        ("true : -n 2", "no program to run; the usual form is `mpiexec -n 4 ./program` (see --help)", 2),
        ("-wdir absent true", "cannot use \"absent\" as the working directory: No such file or directory", 1),
        ("-H -v true", "-H: \"-v\" is not a host name or address", 2),
        ("-n 2 --stdin 2 true", "--stdin names rank 2, but the job has 2", 2),
        ("--mca bind_too core true", "unknown parameter \"bind_too\" (command line): did you mean bind_to?", 2),
    ] {
        expect(&format!("mpiexec {arguments}; echo $?"), &format!("mpiexec: {line}\n{status}"));
    }
}

#[test]
fn limits_on_open_files_are_checked_first_and_kept_for_the_ranks() {
    expect(
        "ulimit -n 100; mpiexec -n 50 echo started",
        "mpiexec: 50 ranks need 232 open files, but the limit is 100 (ulimit -Hn)",
    );
    expect("ulimit -Sn 100; mpiexec -n 200 sh -c 'ulimit -n' | uniq -c | xargs", "200 100");
}

#[test]
fn parameters_reach_the_ranks_with_their_source() {
    expect(
        "mkdir sub; echo 'job_timeout = 100' > p.conf; export TUTTI_SHM_EAGER_LIMIT=2k
         mpiexec -n 1 -wdir sub --mca btl_sm_eager_limit 1k --param-file p.conf tutti info |
         grep -e ^job_timeout -e ^shm_eager_limit | tr -s ' '",
        "job_timeout 100 file $HOME/p.conf:1\nshm_eager_limit 1KiB command line",
    );
}

#[test]
fn the_reported_bindings_are_the_real_ones() {
    expect(
        r#"mpiexec -n 3 --bind-to hwthread --report-bindings sh -c \
             'echo mpiexec: rank $PMI_RANK is bound to CPUs $(sed -n s/^Cpus_allowed_list:.//p /proc/self/status)' \
             2>&1 | sort | uniq -c | awk '{ print $1, $4 }'"#,
        "2 0\n2 1\n2 2",
    );
}
