//! How jobs end, and that nothing outlives them.

mod common;

use common::expect_across_nodes_too as expect;

/// A rank that ignores SIGTERM and has a child in another session. Both write their pids to a file.
const STUBBORN: &str = r#"sh -c 'trap "" TERM; setsid sleep 300 & echo $$ $! > pids$PMI_RANK; wait'"#;

#[test]
fn the_first_failure_sets_the_status_and_ends_everything() {
    for (failure, line) in [("exit 7", "exited with status 7\n7"), ("kill -KILL $$", "was killed by SIGKILL\n137")] {
        expect(
            &format!(
                "mpiexec -n 1 {STUBBORN} : -n 1 sh -c '. ~/.functions; await pids0; {failure}'; echo $?; list_survivors pids0"
            ),
            &format!("mpiexec: rank 1 (pid N) {line}"),
        );
    }
}

#[test]
fn a_timeout_names_the_ranks_that_still_run() {
    let line = "mpiexec: timeout: the job was ended after 1 s, with ranks 0-1 still running\n124";
    expect("mpiexec --timeout 1 -n 2 sleep 300; echo $?", line);
    expect("MPIEXEC_TIMEOUT=1 mpiexec -n 2 sleep 300; echo $?", line);
}

#[test]
fn signals_are_forwarded() {
    expect(
        r#"mpiexec --mca kill_delay_milliseconds 100000 -n 2 sh -c 'trap "echo > usr$PMI_RANK" USR1; trap "exit 9" TERM
             echo > up$PMI_RANK; while :; do sleep 1 & wait; done' 2> /dev/null &
           await up0 up1; kill -USR1 $!; await usr0 usr1; kill -TERM $!; wait $!; echo $?"#,
        "9",
    );
}

#[test]
fn ranks_that_ignore_the_signal_are_killed() {
    expect(
        &format!("mpiexec -n 2 {STUBBORN} & await pids0 pids1; kill $!; wait $!; echo $?; list_survivors pids*"),
        "mpiexec: killed the ranks that still ran after SIGTERM\n143",
    );
}

#[test]
fn killing_mpiexec_ends_every_process() {
    expect(
        &format!("mpiexec -n 2 {STUBBORN} 2> err & await pids0 pids1; kill -KILL $!; await_end pids*; echo gone"),
        "gone",
    );
}

#[test]
fn killing_the_supervisor_ends_every_process() {
    expect(
        &format!(
            "mpiexec sh -c '. ~/.functions; await pids1; kill -KILL $PPID' : {STUBBORN}; echo $?; list_survivors pids1"
        ),
        "mpiexec: the job's supervisor was killed by SIGKILL; ending the ranks\n137",
    );
}

#[test]
fn what_a_successful_job_leaves_running_is_ended() {
    expect("mpiexec -n 1 sh -c 'sleep 300 & echo $! > pid'; echo $?; list_survivors pid", "0");
}
