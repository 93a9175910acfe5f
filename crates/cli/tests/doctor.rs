//! `tutti doctor` as the lone command, without libraries. The end-to-end tests have the installed one.

mod common;

/// `doctor` finds no command but ours and those in `bin`, and `rows` prints the first line of the rows that it names.
const PRELUDE: &str = r#"
mkdir bin
doctor() { PATH=$HOME/prefix/bin:$HOME/bin tutti doctor "$@" > report; echo "status $?"; }
rows() { for label; do sed -n "s/^  $label  *//p" report | head -n 1; done; }
library() { name=$1; shift; cc -xc - -shared -fPIC -o "$name" "-Wl,-soname,$name" "$@"; }
"#;

#[track_caller]
fn expect(script: &str, lines: &[&str]) {
    common::expect(&[PRELUDE, script].concat(), &lines.join("\n"));
}

#[test]
fn two_ranks_run_without_libraries_or_a_compiler() {
    let script = "doctor; rows 'On one node' 'Over loopback' | cut -d';' -f1; head -n 1 report; tail -n 1 report";
    let first = format!("Tutti {} at \"$HOME/prefix/bin/tutti\", without its libraries", env!("CARGO_PKG_VERSION"));
    let passed = "messages and a reduction were right";
    expect(script, &["status 0", passed, passed, &first, "No problems."]);
}

#[test]
fn a_job_that_fails_is_a_problem() {
    let script = "TUTTI_FAULT_STEP=1 TUTTI_FAULT_RANK=1 doctor; rows 'On one node'; tail -n 1 report";
    expect(script, &["status 1", "PROBLEM: the job failed", "2 problems."]);
}

#[test]
fn the_path_follows_parameters_and_tuning() {
    let script = r#"
        mkdir -p .config/tutti; echo 'coll = ^acoll' > .config/tutti/params.conf
        printf 'version = 1\nmachine = any\nshm_eager_limit = 3KiB\n' > tuned
        export TUTTI_TUNING_FILE=tuned OMPI_MCA_coll_han_priority=90 TUTTI_SHM_SINGLE_COPY=0
        export TUTTI_PML=ob1 TUTTI_TCP_IF_INCLUDE=127.0.0.1
        doctor; rows 'Within a node' 'Between nodes' Collectives 'Parameter files' 'Tuning file'
        grep -o 'coll = .*' report
    "#;
    let lines = [
        "status 0",
        "shared memory; messages above 3 KiB are streamed, since shm_single_copy is off",
        "TCP at 127.0.0.1; not UCX, since the parameter pml rules it out",
        "offered in turn to han, xhc, tuned",
        "$HOME/.config/tutti/params.conf",
        "tuned",
        "coll = ^acoll (file $HOME/.config/tutti/params.conf:1)",
    ];
    expect(script, &lines);
}

#[test]
fn a_bad_parameter_is_a_problem_and_the_machine_is_still_described() {
    let script = "TUTTI_PML=fast doctor; rows Parameters | grep -c '^PROBLEM: .*TUTTI_PML'; grep -c '^  Cores' report";
    expect(script, &["status 1", "1", "1"]);
}

#[test]
fn slurm_is_asked_for_its_version_and_its_allocation_counts() {
    let script = r#"
        printf '#!/bin/sh\ncase $1 in --version) echo slurm 9.9;; --mpi=list) printf "\tnone\n\tpmi2\n";; *) exit 1;; esac' > bin/srun
        chmod +x bin/srun
        export SLURM_JOB_ID=1 SLURM_JOB_NODELIST='n[1-2]' SLURM_TASKS_PER_NODE='3(x2)'
        doctor; rows Slurm 'Under mpiexec' 'Other hosts' 'Started directly'
        SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 doctor; rows 'Started directly' | cut -d, -f1
    "#;
    let lines = [
        "status 0",
        "slurm 9.9; srun starts jobs with --mpi=pmi2",
        "6 ranks by default, on the Slurm allocation's 2 hosts",
        "are reached with srun",
        "a program is a job of one rank",
        "status 1",
        "PROBLEM: this process is one of 4 ranks (SLURM_STEP_NUM_TASKS)",
    ];
    expect(script, &lines);
}

#[test]
fn a_library_that_crashes_is_a_problem_only_if_jobs_ask_for_it() {
    let script = r#"
        ulimit -c 0; export LD_LIBRARY_PATH=$HOME
        echo '__attribute__((constructor)) void f(void) { __builtin_abort(); }' | library libucp.so.0
        echo 'void exit(int); __attribute__((constructor)) void f(void) { exit(0); }' | library libucc.so.1
        TUTTI_PML=tcp doctor; rows UCX UCC
        TUTTI_PML=ucx TUTTI_COLL_UCC_ENABLE=1 doctor; rows 'Between nodes' Collectives
    "#;
    let lines = [
        "status 0",
        "unavailable: the process that tried it was killed by SIGABRT",
        "unavailable: the process that tried it gave no answer",
        "status 1",
        "PROBLEM: pml asks for UCX, but it is unavailable",
        "PROBLEM: coll_ucc_enable asks for UCC, but it is unavailable",
    ];
    expect(script, &lines);
}

#[test]
fn a_library_that_hangs_ends_its_probe_and_the_jobs_at_the_limit() {
    let script = r#"
        echo 'int pause(void); __attribute__((constructor)) void f(void) { for (;;) pause(); }' | library libucc.so.1
        LD_LIBRARY_PATH=$HOME TUTTI_COLL_UCC_ENABLE=1 doctor --timeout 1; rows UCC; rows 'On one node' | cut -d: -f1
    "#;
    expect(script, &["status 1", "unavailable: the process that tried it did not end within 1 s", "PROBLEM"]);
}

#[test]
fn an_abi_is_found_by_path_behind_a_library_and_behind_a_script() {
    let script = r#"
        link="-Wl,--no-as-needed,-rpath,$HOME"
        echo 'void PMPI_Init(void) {}' | library libmpi.so.40
        echo 'int solver;' | library libsolver.so "$link" -xnone ./libmpi.so.40
        echo 'int creat(const char *, int); int main(void) { return creat("ran", 0); }' |
            cc -xc - -o bin/app "$link" -L. -lsolver
        printf '#!/usr/bin/env app\n' > script; chmod -x libsolver.so
        doctor app; rows Needs; grep -c 'would not load Tutti, since this tutti lacks its libraries' report
        doctor libsolver.so; rows Needs
        doctor script; rows Script Needs
        doctor libmpi.so.40; rows Provides; ls ran
    "#;
    let indirect = "Open MPI's ABI: libmpi.so.40, through $HOME/libsolver.so";
    let lines = [
        "status 1",
        indirect,
        "1",
        "status 1\nOpen MPI's ABI: libmpi.so.40",
        "status 1\nwhat follows is about its interpreter, $HOME/bin/app",
        indirect,
        "status 0\nOpen MPI's ABI",
        "ls: cannot access 'ran': No such file or directory",
    ];
    expect(script, &lines);
}

#[test]
fn binaries_without_a_known_abi_are_told_apart() {
    let script = r#"
        echo 'void PMPI_Init(void) {}' > mpi.c; echo 'int main(void) {}' > main.c
        library libmpi.so.20 < mpi.c
        cc main.c -o plain; cc main.c -static -o static; cc main.c mpi.c -static -o own
        cc main.c -o old "-Wl,--no-as-needed,-rpath,$HOME" libmpi.so.20
        for file in plain static own old tutti; do doctor $file; rows Needs | sed 's/\. If.*//'; done
        rm libmpi.so.20; doctor old; grep -o 'the library .*' report
    "#;
    let lines = [
        "status 0\nno MPI when it starts",
        "status 0\nno MPI; it is static",
        "status 1\nPROBLEM: another MPI is linked into it, and cannot be replaced",
        "status 1\nPROBLEM: $HOME/libmpi.so.20, whose ABI Tutti does not provide",
        "status 0\nno MPI library; Tutti is linked into it",
        "status 1\nthe library libmpi.so.20",
    ];
    expect(script, &lines);
}

#[test]
fn files_that_cannot_run_are_named_with_the_cause() {
    let script = r#"
        echo 'int main(void) {}' > main.c; cc main.c -o whole; cc -c main.c; head -c 2000 whole > cut
        cp whole sparc; printf '\053' | dd of=sparc bs=1 seek=18 conv=notrunc status=none
        printf '#!/bin/sh\r\n' > dos; mkfifo pipe
        for file in cut main.c main.o sparc; do doctor $file; rows File | cut -d: -f1-2 | cut -d, -f1; done
        doctor dos; rows Script
        for file in absent ./absent bin pipe; do doctor $file; done
    "#;
    let lines = [
        "status 1\nPROBLEM: it is damaged",
        "status 1\nPROBLEM: it is neither an ELF file nor a script that starts with #!",
        "status 1\nPROBLEM: it is an ELF file",
        "status 1\nPROBLEM: it is for Sparc64",
        "status 1\nPROBLEM: its interpreter \"/bin/sh\\r\" is not found",
        "tutti: cannot examine \"absent\": not found in PATH or the working directory\nstatus 2",
        "tutti: cannot examine \"./absent\": No such file or directory\nstatus 2",
        "tutti: cannot examine \"bin\": it is not a plain file\nstatus 2",
        "tutti: cannot examine \"pipe\": it is not a plain file\nstatus 2",
    ];
    expect(script, &lines);
}
