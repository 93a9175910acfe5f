//! Running a `#[test]` on several ranks under plain `cargo test`.

mod job;
mod note;
mod rank;
mod stream;
mod verdict;

use std::cell::Cell;
use std::env;
use std::error::Error;
use std::process::Command;

use crate::Comm;

/// Set for the ranks, to the number of the call that they are to run.
const CALL_VARIABLE: &str = "TUTTITEST_CALL";

thread_local! {
    /// The harness gives each test a thread of its own.
    static CALLS_SO_FAR: Cell<u32> = const { Cell::new(0) };
}

/// Runs `body` on each of `ranks` processes, with a communicator of them all. It needs no launcher.
///
/// It works in a `#[test]`, in a doctest and in `main`, and may be called more than once in each.
///
/// ```
/// use tutti_mpi::{Op, testing::on_ranks};
///
/// for ranks in [1, 4] {
///     on_ranks(ranks, |world| {
///         let mut count = [1];
///         world.allreduce_in_place(&mut count, Op::SUM)?;
///         assert_eq!(count, [ranks]);
///         Ok(())
///     });
/// }
/// ```
///
/// Each rank is the test's own executable, started again for that one test. So the code before the call runs in every
/// rank too, where earlier calls do nothing. Code after it runs only in the test's process, which never runs `body`.
/// A rank exits without dropping what that earlier code has made, so make temporary files inside `body`.
///
/// What the ranks print becomes the test's output, with `[rank N]` before each line. `TUTTI_` variables reach the
/// ranks: `TUTTI_CHECK=true` checks them as `--check` does, and `TUTTI_JOB_TIMEOUT` limits their seconds.
///
/// # Panics
/// As soon as a rank panics, returns an error or dies, or all have deadlocked. The message names the rank and the
/// cause, and by then all ranks have been ended. It also panics on a thread that the test has started itself.
///
/// ```should_panic
/// tutti_mpi::testing::on_ranks(2, |world| {
///     assert_eq!(world.rank(), 0, "this fails on rank 1");
///     Ok(world.barrier()?)
/// });
/// ```
#[track_caller]
pub fn on_ranks(ranks: usize, body: impl FnOnce(&Comm<'_>) -> Result<(), Box<dyn Error>>) {
    let number = CALLS_SO_FAR.replace(CALLS_SO_FAR.get() + 1);
    match env::var(CALL_VARIABLE).ok().and_then(|wanted| wanted.parse::<u32>().ok()) {
        Some(wanted) if number < wanted => {}
        Some(wanted) if number == wanted => rank::run(Box::new(body)),
        Some(_) => panic!("a rank cannot call on_ranks again"),
        None => {
            if let Err(failure) = this_test(number).and_then(|command| job::run(command, ranks)) {
                panic!("{failure}");
            }
        }
    }
}

/// The harness names a test's thread after it. A doctest, like any program, runs on `main`.
fn this_test(number: u32) -> Result<Command, String> {
    let program = env::current_exe().map_err(|error| format!("cannot find the test's executable: {error}"))?;
    let mut command = Command::new(program);
    match std::thread::current().name() {
        Some("main") => command.args(env::args_os().skip(1)),
        Some(test) => command.args([test, "--exact", "--include-ignored", "--nocapture", "--test-threads=1"]),
        None => return Err("on_ranks must be called on the test's own thread".into()),
    };
    command.env(CALL_VARIABLE, number.to_string());
    Ok(command)
}
