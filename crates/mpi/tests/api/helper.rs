//! The test helper, and above all how it fails.

use std::error::Error;
use std::panic::catch_unwind;
use std::process::{self, Command};
use std::time::Duration;
use std::{env, fs, thread};

use tutti_mpi::testing::on_ranks;
use tutti_mpi::{ANY_SOURCE, Comm, Window};

use crate::support::set_for_ranks;

fn failure_of(ranks: usize, body: fn(&Comm) -> Result<(), Box<dyn Error>>) -> String {
    let outcome = catch_unwind(|| on_ranks(ranks, body));
    *outcome.unwrap_err().downcast().unwrap()
}

#[test]
fn the_manual_shows_the_test_that_runs() {
    assert!(include_str!("../../../../docs/rust.md").contains(include_str!("manual.rs")));
}

#[test]
fn each_call_runs_its_own_body_on_its_own_ranks() {
    for ranks in [1, 3] {
        on_ranks(ranks, |world| {
            assert_eq!(world.size(), ranks);
            Ok(())
        });
    }
}

#[test]
fn a_panic_names_its_rank_and_ends_the_others() {
    let failure = failure_of(3, |world| {
        let _window = Window::<u8>::allocate(world, 1)?;
        let mut ids = [0; 3];
        world.allgather(&[process::id()], &mut ids)?;
        assert!(world.rank() != 1, "two lines\n{} {}", ids[0], ids[2]);
        thread::sleep(Duration::MAX);
        Ok(())
    });
    let (start, sleepers) = failure.split_once(":\ntwo lines\n").expect(&failure);
    assert!(start.starts_with(concat!("rank 1 panicked at ", file!())), "{failure}");
    for id in sleepers.split(' ') {
        assert!(!fs::exists(format!("/proc/{id}")).unwrap(), "process {id} is left");
    }
}

#[test]
#[should_panic(expected = "rank 1 returned an error: no luck")]
fn an_error_fails_the_test() {
    on_ranks(2, |world| if world.rank() == 1 { Err("no luck".into()) } else { Ok(world.barrier()?) });
}

#[test]
#[should_panic(expected = "rank 0 ended with exit status: 0 before the test had passed")]
fn an_early_exit_is_no_success() {
    on_ranks(1, |_| process::exit(0));
}

#[test]
#[should_panic(expected = "rank 1 ended with exit status: 7")]
fn an_abort_fails_the_test() {
    on_ranks(2, |world| if world.rank() == 1 { tutti_mpi::abort(7) } else { Ok(world.barrier()?) });
}

#[test]
fn a_deadlock_names_each_call_and_line() {
    let failure = failure_of(3, |world| match world.rank() {
        0 => Ok(world.recv(&mut [0u8], ANY_SOURCE, 5).map(drop)?),
        1 => Ok(world.ssend(&[0u8], 0, 6)?),
        _ => Ok(()),
    });
    let (file, line) = (file!(), line!() - 4);
    let expected = [
        "deadlock: no rank can go on".into(),
        format!("  rank 0 waits in MPI_Recv at {file}:{line}, to receive from any rank with tag 5"),
        format!("  rank 1 waits in MPI_Ssend at {file}:{}, to send to rank 0 with tag 6", line + 1),
        "  rank 2 has ended".into(),
    ];
    assert_eq!(failure, expected.join("\n"));
}

#[test]
fn a_finding_of_the_check_names_the_call_and_line() {
    set_for_ranks("TUTTI_CHECK", "true");
    let failure = failure_of(2, |world| match world.rank() {
        0 => Ok(world.send(&[1i32], 1, 0)?),
        _ => Ok(world.recv(&mut [0f32], 0, 0).map(drop)?),
    });
    let finding = format!("MPI_Recv at {}:{} takes it as 1 x MPI_FLOAT", file!(), line!() - 2);
    assert!(failure.starts_with("rank 1 has mistakes") && failure.contains(&finding), "{failure}");
}

#[test]
#[should_panic(expected = "a test cannot have 0 ranks")]
fn no_ranks_are_refused() {
    on_ranks(0, |_| Ok(()));
}

#[test]
#[should_panic(expected = "a rank cannot call on_ranks again")]
fn nesting_is_refused() {
    on_ranks(1, |_| {
        on_ranks(1, |_| Ok(()));
        Ok(())
    });
}

#[test]
fn a_thread_that_is_no_test_is_refused() {
    let worker = thread::Builder::new().name("worker".into()).spawn(|| failure_of(1, |_| Ok(())));
    assert!(worker.unwrap().join().unwrap().contains("before it reached on_ranks"));
}

/// The tests of output and of timeouts run it again.
#[test]
fn prints_and_may_sleep() {
    on_ranks(2, |world| {
        assert_eq!(world.size(), 2);
        print!("out of {}", world.rank());
        eprintln!("error of {}", world.rank());
        if env::var_os("TUTTI_JOB_TIMEOUT").is_some() {
            thread::sleep(Duration::MAX);
        }
        Ok(())
    });
}

/// With no `PATH`. Gives whether it has passed, its output and its errors.
fn run_printing_test(flags: &[&str], variables: &[(&str, &str)]) -> (bool, String, String) {
    let mut command = Command::new(env::current_exe().unwrap());
    command.arg("helper::prints_and_may_sleep").args(flags);
    let output = command.env_clear().envs(variables.iter().copied()).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn the_output_of_ranks_is_captured_like_that_of_any_test() {
    let (has_passed, output, errors) = run_printing_test(&[], &[]);
    assert!(has_passed && !output.contains("[rank") && errors.is_empty(), "{output}{errors}");
    let (has_passed, output, errors) = run_printing_test(&["--nocapture"], &[]);
    assert!(has_passed && output.contains("[rank 1] out of 1\n") && errors.contains("[rank 0] error of 0\n"));
    assert_eq!(output.matches("running 1 test").count(), 1, "{output}");
}

#[test]
fn the_timeout_ends_ranks_that_are_outside_mpi() {
    let (has_passed, output, _) = run_printing_test(&[], &[("TUTTI_JOB_TIMEOUT", "1")]);
    assert!(!has_passed && output.contains("timeout: the ranks were ended after 1 s"), "{output}");
}
