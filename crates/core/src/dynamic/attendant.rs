//! A thread that answers on sockets while the program is far from MPI.

use std::io::{self, PipeWriter, Write};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use tutti_sys::socket::{Poller, is_readable};
use tutti_sys::thread::spawn_without_signals;

const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);
/// The other tokens are contexts, whose lowest bits are zero.
const STOP: u64 = 1;

/// Dropping it ends the thread.
pub(super) struct Attendant {
    pub poller: Arc<Poller>,
    stop: PipeWriter,
    thread: Option<JoinHandle<()>>,
}

impl Attendant {
    /// `answer` gets the token of each socket that is ready.
    pub fn start(name: &str, answer: impl Fn(u64) -> io::Result<()> + Send + 'static) -> io::Result<Self> {
        let ((stopped, stop), poller) = (io::pipe()?, Arc::new(Poller::new()?));
        poller.add(&stopped, STOP)?;
        let theirs = poller.clone();
        let thread = spawn_without_signals(name, move || {
            while !is_readable(&stopped) {
                // With no descriptor to spare, the asker stays queued, and must not make this thread spin.
                if theirs.wait(None).filter(|&token| token != STOP).try_for_each(&answer).is_err() {
                    std::thread::sleep(PAUSE_AFTER_FAILURE);
                }
            }
        })?;
        Ok(Self { poller, stop, thread: Some(thread) })
    }
}

impl Drop for Attendant {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take().filter(|_| self.stop.write_all(&[0]).is_ok()) {
            // A panic there has already been reported.
            let _ = thread.join();
        }
    }
}
