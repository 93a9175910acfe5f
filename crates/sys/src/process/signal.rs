//! Sending signals, and receiving them as data.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::{io, mem, ptr};

use super::Pid;
use crate::call::owned;

/// Signals that are queued for reading instead of being delivered. A forked child reads its own.
#[derive(Debug)]
pub struct Signals(OwnedFd);

#[derive(Clone, Copy, Debug)]
pub struct Signal {
    pub number: i32,
    /// Typed at the terminal, which sends it to the whole process group.
    pub is_typed: bool,
}

impl Signals {
    /// Also undoes any inherited order to ignore them. Call it before starting threads.
    pub fn catch(signals: &[i32]) -> io::Result<Self> {
        // SAFETY: the set is plain data that outlives the calls, no handler is installed, and the descriptor is new.
        unsafe {
            let mut set: libc::sigset_t = mem::zeroed();
            for &signal in signals {
                libc::sigaddset(&mut set, signal);
            }
            libc::sigprocmask(libc::SIG_BLOCK, &set, ptr::null_mut());
            for &signal in signals {
                libc::signal(signal, libc::SIG_DFL);
            }
            owned(libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK)).map(Self)
        }
    }

    /// Takes a signal that has arrived, without waiting.
    pub fn take(&self) -> Option<Signal> {
        // SAFETY: `info` is plain data, writable for the length given.
        unsafe {
            let mut info: libc::signalfd_siginfo = mem::zeroed();
            let len = libc::read(self.0.as_raw_fd(), (&raw mut info).cast(), size_of_val(&info));
            let number = info.ssi_signo as i32;
            let has_key = matches!(number, libc::SIGINT | libc::SIGQUIT | libc::SIGTSTP);
            (len > 0).then_some(Signal { number, is_typed: has_key && info.ssi_code == libc::SI_KERNEL })
        }
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: with no new action, the call only fills `action`, which is plain data.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Returns whether the process exists and may be signalled.
pub fn send_signal(pid: Pid, signal: i32) -> bool {
    // SAFETY: the call takes no pointers. Ids that are not positive would name whole groups.
    pid > 0 && unsafe { libc::kill(pid, signal) } == 0
}

/// "SIGSEGV", or "signal 40" for one without a common name.
pub fn signal_name(signal: i32) -> String {
    macro_rules! name_among {
        ($($name:ident)*) => {
            match signal {
                $(libc::$name => stringify!($name).into(),)*
                _ => format!("signal {signal}"),
            }
        };
    }
    name_among!(SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE
        SIGALRM SIGTERM SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGSYS)
}
