//! The `mpiexec` that a singleton starts for its children.
//!
//! The deputy ends them when the singleton dies. The singleton waits for them when it exits, and if one fails, it ends
//! with the status that `mpiexec` would have had.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use tutti_sys::process::{self, stdio};
use tutti_sys::socket::Connection;
use tutti_sys::thread::spawn_without_signals;

use crate::picture::Place;
use crate::protocol::Message;
use crate::spawn::{Reply, Request};

static DEPUTY: Mutex<Option<Deputy>> = Mutex::new(None);
/// The process that has started it, as opposed to a forked child.
static OWNER: AtomicI32 = AtomicI32::new(0);
static IS_IN_MPI: AtomicBool = AtomicBool::new(false);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Runs after the program's exit handlers and destructors, any of which may still finalize.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

struct Deputy {
    link: Arc<Connection>,
    /// Waits for the deputy's status.
    keeper: JoinHandle<()>,
    hang_up: fn(),
}

/// The `tutti` command that was installed with this library.
pub fn tutti_command() -> PathBuf {
    Path::new(&Place::of(tutti_command as *const () as usize).file).with_file_name("../bin/tutti")
}

pub(crate) fn spawn(request: &Request, hang_up: fn()) -> io::Result<Reply> {
    let mut slot = DEPUTY.lock().unwrap_or_else(PoisonError::into_inner);
    // A signal from the terminal ends an idle one.
    let deputy = slot.take().filter(|deputy| !deputy.link.is_closed()).map_or_else(|| Deputy::start(hang_up), Ok)?;
    request.send(&slot.insert(deputy).link)
}

pub(crate) fn set_in_mpi(is_in_mpi: bool) {
    IS_IN_MPI.store(is_in_mpi, SeqCst);
}

/// Returns once the children have been ended. It may be called from a signal handler.
pub(crate) fn abort(code: i32) {
    take_leave(&Message::Abort { code });
}

extern "C" fn at_exit() {
    IS_EXITING.store(true, SeqCst);
    // Children would wait for ever for a parent that has not finalized.
    take_leave(&if IS_IN_MPI.load(SeqCst) { Message::Abort { code: 1 } } else { Message::Leaving });
    crate::foreign::at_exit();
}

fn take_leave(last_words: &Message) {
    // If another thread holds the lock, the deputy still sees this process end.
    if OWNER.load(SeqCst) == process::id()
        && let Some(deputy) = DEPUTY.try_lock().ok().and_then(|mut slot| slot.take())
        && (last_words.send(&deputy.link, &[]).is_ok() || deputy.link.is_closed())
    {
        if *last_words == Message::Leaving {
            (deputy.hang_up)();
        }
        // A panic there has already been reported.
        let _ = deputy.keeper.join();
    }
}

impl Deputy {
    fn start(hang_up: fn()) -> io::Result<Self> {
        tutti_sys::fault::step("starting a launcher")?;
        let ((link, far_end), path) = (Connection::pair()?, tutti_command());
        let mut command = Command::new(&path);
        if crate::foreign::is_joined() {
            // This job's step holds the allocation, so `srun` would wait for its end.
            command.env_remove("SLURM_JOB_ID").env_remove("SLURM_JOBID");
        }
        let mut child = command
            .args(["deputy", &process::id().to_string()])
            .stdin(OwnedFd::from(far_end))
            .spawn()
            .map_err(|error| io::Error::other(format!("cannot run {path:?}: {error}")))?;
        let link = Arc::new(link);
        let theirs = link.clone();
        let keeper = spawn_without_signals("tutti-deputy", move || {
            // The program may reap the deputy itself, so the status comes as a message.
            let said = Message::receive(&theirs);
            let status = match (said, child.wait()) {
                (Ok((Message::Abort { code }, _)), _) => code,
                (_, status) => status.ok().and_then(|status| status.code()).unwrap_or(1),
            };
            if status != 0 {
                if IS_EXITING.load(SeqCst) {
                    stdio::flush_all();
                }
                stdio::flush_output();
                crate::foreign::end_job_if_joined(status as u8);
                process::exit_now(status);
            }
        })?;
        OWNER.store(process::id(), SeqCst);
        Ok(Self { link, keeper, hang_up })
    }
}
