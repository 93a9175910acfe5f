//! `mpiexec` with processes that join the job. This program is its own rank: `rank STEP...` takes those steps.

mod common;

use std::process::{Command, ExitCode};
use std::time::Duration;

use libtest_mimic::{Arguments, Trial};
use tutti_boot::Launcher;
use tutti_sys::process::{self, Reaped};

/// Names, scripts, and what they print.
const CASES: &[(&str, &str, &str)] = &[
    ("alone_a_process_is_a_job_of_one", "rank show", "0/1 app 0"),
    (
        "ranks_know_their_place_even_behind_scripts",
        "mpiexec -n 2 rank show : -n 1 sh -c 'env rank show; :' | sort",
        "0/3 app 0\n1/3 app 0\n2/3 app 1",
    ),
    ("many_ranks_share_one_job", "mpiexec -n 200 rank job | uniq -c | awk '{ print $1 }'", "200"),
    ("a_program_that_a_rank_starts_is_not_that_rank", "mpiexec -n 2 rank enter nested leave", "0/1 app 0\n0/1 app 0"),
    (
        "programs_in_sequence_each_get_a_world",
        "mpiexec -n 3 sh -c 'rank enter job leave; rank enter job leave' | sort | uniq -c | awk '{ print $1 }'",
        "3\n3",
    ),
    (
        "an_abort_sets_the_status",
        "for code in 3 0 256; do mpiexec -n 1 rank enter await-end : sh -c \"rank enter abort=$code; sleep 300\"; echo $?; done",
        "mpiexec: rank 1 aborted the job with code 3\n3\nmpiexec: rank 1 aborted the job with code 0\n0\n\
         mpiexec: rank 1 aborted the job with code 256\n1",
    ),
    (
        "ending_inside_mpi_fails_the_job",
        "mpiexec -n 1 rank await-end : rank enter; echo $?; mpiexec -n 1 sh -c 'rank enter; sleep 300'; echo $?",
        "mpiexec: rank 1 (pid N) exited with status 0 without calling MPI_Finalize\n1\n\
         mpiexec: rank 0 (pid N) ended without calling MPI_Finalize\n1",
    ),
    ("a_forked_child_cannot_end_the_job", "mpiexec -n 2 rank enter fork leave; echo $?", "0"),
    (
        "what_c_printed_survives_a_crash",
        "mpiexec -n 1 rank puts crash",
        "from C\nmpiexec: rank 0 (pid N) was killed by SIGKILL",
    ),
    ("ranks_see_that_one_never_joined", "mpiexec -n 1 rank await-end : true", "rank 1 has ended"),
    (
        "failing_after_mpi_lets_the_others_finish",
        "mpiexec -n 1 rank await-end : rank enter leave exit=4; echo $?",
        "rank 1 has ended\nmpiexec: rank 1 (pid N) exited with status 4\n4",
    ),
    (
        "ranks_notice_that_mpiexec_is_gone",
        "mpiexec -n 1 rank show await-loss > out & await out; kill -KILL $!; until grep lost out; do sleep 0.02; done",
        "lost",
    ),
    (
        "a_rank_without_its_launcher_is_an_error",
        "mpiexec -n 1 env | grep ^TUTTI_LAUNCHER > variables; env $(cat variables) rank show; PMI_SIZE=2 rank show",
        "cannot reach the mpiexec that TUTTI_LAUNCHER_SOCKET names: Connection refused (os error 111)\n\
         this process is one of 2 ranks (PMI_SIZE), but has no PMI or PMIx connection to its launcher.\n\
         Start it with srun --mpi=pmix, srun --mpi=pmi2 or mpiexec, and let no script close the descriptor in PMI_FD",
    ),
];

fn main() -> ExitCode {
    if std::env::args().next().is_some_and(|name| name == "rank") {
        match Launcher::connect() {
            Ok(launcher) => std::env::args().skip(1).for_each(|step| take(&step, &launcher)),
            Err(error) => println!("{error}"),
        }
        return ExitCode::SUCCESS;
    }
    let trials = CASES.iter().map(|&(name, script, output)| {
        Trial::test(name, move || {
            common::expect_across_nodes_too(&format!("ln -s \"$THIS_TEST\" prefix/bin/rank\n{script}"), output);
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn take(step: &str, launcher: &Launcher) {
    match step.split_once('=').unwrap_or((step, "")) {
        ("show", _) => println!("{}/{} app {}", launcher.rank(), launcher.size(), launcher.app_number()),
        ("job", _) => println!("{}", launcher.job()),
        ("enter", _) => launcher.set_in_mpi(true),
        ("leave", _) => launcher.set_in_mpi(false),
        ("nested", _) => assert!(Command::new("rank").args(["enter", "show"]).status().unwrap().success()),
        // SAFETY: the string is valid.
        ("puts", _) => assert!(unsafe { libc::puts(c"from C".as_ptr()) } >= 0),
        ("crash", _) => assert!(process::send_signal(process::id(), libc::SIGKILL)),
        // SAFETY: a rank has one thread.
        ("fork", _) => match unsafe { process::fork() }.unwrap() {
            Some(_) => wait_until(|| matches!(process::reap(), Reaped::NoChildren)),
            None => launcher.abort(5),
        },
        ("abort", code) => launcher.abort(code.parse().unwrap()),
        ("exit", code) => std::process::exit(code.parse().unwrap()),
        ("await-end", _) => announce("rank 1 has ended", || launcher.ended_count() == 1 && launcher.has_ended(1)),
        ("await-loss", _) => announce("lost", || launcher.is_lost()),
        _ => panic!("unknown step {step}"),
    }
}

fn announce(event: &str, has_happened: impl Fn() -> bool) {
    wait_until(has_happened);
    println!("{event}");
}

fn wait_until(has_happened: impl Fn() -> bool) {
    while !has_happened() {
        std::thread::sleep(Duration::from_millis(5));
    }
}
