//! The thread that reads and writes this process's windows for peers that cannot copy across processes.
//!
//! An origin fills its mailbox on the window's board, enters itself in the target's roll of requests, and rings the
//! target's bell, an empty datagram. The bell carries no request, so a stranger who rings it achieves nothing. The
//! thread never takes the process lock, and so works whatever the program's threads do.

use std::cell::Cell;
use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixDatagram;
use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use tutti_engine::Doorbell;
use tutti_sys::scatter::{self, Direction, Run};

use super::Window;
use super::board::{Board, Letter, Roll};
use super::handover::SocketName;
use crate::error::Result;

/// The running thread. It is joined when the last window that needs it lets go.
pub(super) struct Service {
    shared: Arc<Shared>,
    name: SocketName,
    ringer: UnixDatagram,
    thread: Option<JoinHandle<()>>,
}

/// A window's share in the service. Once it is dropped, the thread no longer touches the window's memory.
pub(super) struct Enrolment {
    service: Rc<Service>,
    board: Arc<Board>,
    /// Whether a thread of this process is using the rank's one mailbox.
    mailbox_taken: Cell<bool>,
}

struct Shared {
    bell: UnixDatagram,
    stopping: AtomicBool,
    clients: Mutex<Vec<Client>>,
}

struct Client {
    board: Arc<Board>,
    rank: usize,
    doorbells: Vec<Doorbell>,
}

impl Service {
    pub(super) fn start() -> io::Result<Self> {
        let name = SocketName::fresh();
        let bell = UnixDatagram::bind_addr(&name.address()?)?;
        let ringer = UnixDatagram::unbound()?;
        ringer.set_nonblocking(true)?;
        let shared = Arc::new(Shared { bell, stopping: AtomicBool::new(false), clients: Mutex::default() });
        let theirs = Arc::clone(&shared);
        let thread = tutti_sys::thread::spawn_without_signals("tutti-windows", move || theirs.run())?;
        Ok(Self { shared, name, ringer, thread: Some(thread) })
    }

    /// Serves the memory of `rank` on `board`. `doorbells` has one entry for each member.
    pub(super) fn enrol(self: Rc<Self>, board: &Arc<Board>, rank: usize, doorbells: Vec<Doorbell>) -> Enrolment {
        self.shared.clients().push(Client { board: Arc::clone(board), rank, doorbells });
        Enrolment { service: self, board: Arc::clone(board), mailbox_taken: Cell::new(false) }
    }

    fn ring(&self, bell: SocketName) -> io::Result<()> {
        self.ringer.send_to_addr(&[], &bell.address()?).map(drop)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.shared.stopping.store(true, SeqCst);
        if self.shared.bell.shutdown(Shutdown::Read).is_ok() {
            self.thread.take().map(JoinHandle::join);
        }
    }
}

impl Enrolment {
    pub(super) fn bell(&self) -> SocketName {
        self.service.name
    }
}

impl Drop for Enrolment {
    fn drop(&mut self) {
        self.service.shared.clients().retain(|client| !Arc::ptr_eq(&client.board, &self.board));
    }
}

impl Shared {
    fn run(&self) {
        while !self.stopping.load(SeqCst) {
            match self.bell.recv(&mut []) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return,
                _ => self.clients().iter().for_each(Client::serve),
            }
        }
    }

    fn clients(&self) -> MutexGuard<'_, Vec<Client>> {
        self.clients.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Client {
    fn serve(&self) {
        self.board.roll(self.rank, Roll::Requesting).drain(|origin| {
            let mailbox = self.board.mailbox(origin);
            // SAFETY: the letter is ours while it is pending, and the origin has checked its runs against the window.
            unsafe {
                let letter = &mut *mailbox.letter.get();
                scatter::copy_here(letter.direction, &letter.runs[..letter.run_count], letter.data.as_mut_ptr());
            }
            mailbox.pending.store(false, SeqCst);
            self.doorbells[origin].ring();
        });
    }
}

impl Window {
    /// Has the service thread of `rank` copy between its `runs` and `local`.
    ///
    /// # Safety
    /// The runs lie in the window, and `local` is valid for their total length.
    pub(super) unsafe fn copy_by_service(
        &self,
        (rank, bell): (usize, SocketName),
        direction: Direction,
        runs: &[Run],
        mut local: *mut u8,
    ) -> Result<()> {
        let enrolment = self.enrolment.borrow().clone().ok_or_else(|| self.handle.invalid())?;
        let mailbox = self.board.mailbox(self.rank);
        self.await_service(|| !enrolment.mailbox_taken.get() && !mailbox.pending.load(SeqCst))?;
        enrolment.mailbox_taken.set(true);
        let (mut runs, mut outcome) = (Remaining { runs, done_of_first: 0 }, Ok(()));
        while outcome.is_ok() && !runs.runs.is_empty() {
            let letter = mailbox.letter.get();
            // SAFETY: the letter is ours except during `deliver`; `local` is the caller's promise.
            unsafe {
                (*letter).direction = direction;
                let len = runs.move_into(&mut *letter);
                let data = (&raw mut (*letter).data).cast::<u8>();
                if direction == Direction::Write {
                    local.copy_to(data, len);
                }
                outcome = self.deliver(&enrolment.service, rank, bell);
                if direction == Direction::Read && outcome.is_ok() {
                    local.copy_from(data, len);
                }
                local = local.add(len);
            }
        }
        enrolment.mailbox_taken.set(false);
        self.wake(self.rank);
        outcome
    }

    fn deliver(&self, service: &Service, rank: usize, bell: SocketName) -> Result<()> {
        let mailbox = self.board.mailbox(self.rank);
        mailbox.pending.store(true, Relaxed);
        self.board.roll(rank, Roll::Requesting).insert(self.rank);
        let mut rung = Err(io::ErrorKind::WouldBlock.into());
        let is_full = |rung: &io::Result<()>| matches!(rung, Err(error) if error.kind() == io::ErrorKind::WouldBlock);
        self.await_service(|| {
            if is_full(&rung) {
                rung = service.ring(bell);
            }
            !mailbox.pending.load(SeqCst) || (rung.is_err() && !is_full(&rung))
        })?;
        match rung {
            // Nobody listens at that bell, so the letter will never be taken.
            Err(cause) if mailbox.pending.swap(false, SeqCst) => Err(self.unreachable(rank, &cause)),
            _ => Ok(()),
        }
    }
}

/// The part of a request that has not been sent yet.
struct Remaining<'a> {
    runs: &'a [Run],
    done_of_first: usize,
}

impl Remaining<'_> {
    /// Lists as many runs in the letter as it has room for, and returns their total length.
    fn move_into(&mut self, letter: &mut Letter) -> usize {
        let (mut count, mut total) = (0, 0);
        while let [first, rest @ ..] = self.runs
            && count < letter.runs.len()
            && total < letter.data.len()
        {
            let len = (first.len - self.done_of_first).min(letter.data.len() - total);
            letter.runs[count] = Run { address: first.address + self.done_of_first, len };
            (count, total) = (count + 1, total + len);
            self.done_of_first += len;
            if self.done_of_first == first.len {
                *self = Self { runs: rest, done_of_first: 0 };
            }
        }
        letter.run_count = count;
        total
    }
}
