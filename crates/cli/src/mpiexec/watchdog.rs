//! The process that the user started. It passes signals to the job's supervisor, and outlives it.
//!
//! Both adopt orphans, so whichever survives the other can find every process of the job. Ranks stay in the user's
//! process group, which lets them use the terminal as any command does.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use libc::{SIGALRM, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
use tutti_sys::process::{self, Pid, Reaped, Signals};
use tutti_sys::socket::{Connection, Poller, is_readable};

use crate::fault::{Fault, Result, say};

/// How long ranks that have lost `mpiexec` get to finalize.
pub const ORPHAN_GRACE: Duration = Duration::from_secs(1);
/// How often to look again for processes that were forked while we were killing their parents.
pub const KILL_INTERVAL: Duration = Duration::from_millis(50);
/// After this long, what is left cannot be killed: it is stuck in the kernel, or is another user's.
pub const KILL_PATIENCE: Duration = Duration::from_secs(10);

pub const ENDING_SIGNALS: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
const OTHER_SIGNALS: [i32; 6] = [SIGCHLD, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT];

/// The watchdog, as its child sees it.
pub struct Watchdog(Option<Connection>);

pub enum Word {
    /// The watchdog has got it, and passes it on.
    Signal(i32),
    /// It comes once.
    Died,
}

impl Watchdog {
    /// Has `poller` say `token` when there is a word to take.
    pub fn watch(&self, poller: &Poller, token: u64) -> io::Result<()> {
        self.0.iter().try_for_each(|link| poller.add(link, token))
    }

    /// Does not wait.
    pub fn take(&mut self) -> Option<Word> {
        if let Ok(Some((message, _))) = self.0.as_ref().filter(|link| is_readable(link))?.receive() {
            return Some(Word::Signal(message[0].into()));
        }
        self.0 = None;
        Some(Word::Died)
    }

    pub fn has_died(&self) -> bool {
        self.0.is_none()
    }
}

/// Runs `supervise` in a child and returns its status. `role` is what messages call the child.
pub fn guard(name: &str, role: &str, supervise: impl FnOnce(Watchdog, Signals) -> Result<u8>) -> Result<u8> {
    let cannot_start = |error| Fault::cannot("start the job", &error);
    // `nohup` asks for SIGHUP to stay ignored.
    let wanted = ENDING_SIGNALS.into_iter().filter(|&signal| signal != SIGHUP || !process::is_ignored(SIGHUP));
    let signals = Signals::catch(&wanted.chain(OTHER_SIGNALS).collect::<Vec<_>>()).map_err(cannot_start)?;
    let (link, far_end) = Connection::pair().map_err(cannot_start)?;
    process::adopt_orphans().map_err(cannot_start)?;
    // A shell that runs us by `exec` leaves us its children.
    let bystanders = if matches!(process::reap(), Reaped::NoChildren) { Vec::new() } else { process::descendants() };
    #[allow(unsafe_code)]
    // SAFETY: no thread has been started yet.
    let Some(supervisor) = (unsafe { process::fork() }).map_err(cannot_start)? else {
        drop(link);
        // `killall -9 mpiexec` must leave one of us.
        process::set_name(c"tutti-job");
        process::adopt_orphans().map_err(cannot_start)?;
        // Dying by a signal is what makes the watchdog clean up.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            report(panic);
            std::process::abort();
        }));
        return supervise(Watchdog(Some(far_end)), signals);
    };
    drop(far_end);
    let poller = Poller::new().and_then(|poller| poller.add(&signals, 0).map(|()| poller)).map_err(cannot_start)?;
    let status = wait_for(supervisor, &link, &signals, &poller);
    if let Some(signal) = status.signal() {
        say(name, &format!("{role} was killed by {}; ending the ranks", process::signal_name(signal)));
        end_orphans(&bystanders, &signals, &poller);
    }
    Ok(status_byte(status))
}

/// A status as a shell reports it.
pub fn status_byte(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()) as u8
}

fn wait_for(supervisor: Pid, link: &Connection, signals: &Signals, poller: &Poller) -> ExitStatus {
    loop {
        poller.wait(None).for_each(drop);
        while let Some(signal) = signals.take() {
            if signal.number != SIGCHLD && !signal.is_typed {
                // If the supervisor is gone, we are about to reap it.
                let _: io::Result<()> = link.send(&[signal.number as u8], &[]);
            }
            if signal.number == SIGTSTP {
                process::send_signal(process::id(), SIGSTOP);
            }
        }
        while let Reaped::Child(pid, status) = process::reap() {
            if pid == supervisor {
                return status;
            }
        }
    }
}

fn end_orphans(bystanders: &[Pid], signals: &Signals, poller: &Poller) {
    let kill_at = Instant::now() + ORPHAN_GRACE;
    while Instant::now() < kill_at + KILL_PATIENCE {
        while signals.take().is_some() {}
        while let Reaped::Child(..) = process::reap() {}
        let mut orphans = process::descendants();
        orphans.retain(|pid| !bystanders.contains(pid));
        if orphans.is_empty() {
            return;
        }
        if kill_at <= Instant::now() {
            orphans.into_iter().for_each(|pid| _ = process::send_signal(pid, SIGKILL));
        }
        poller.wait(Some(Instant::now() + KILL_INTERVAL)).for_each(drop);
    }
}
