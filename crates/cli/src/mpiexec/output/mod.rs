//! Passes the ranks' output on. It has a thread of its own, so a slow reader holds up only the ranks that write.

mod merger;
mod rounds;
mod sink;
mod worker;

use std::io::{self, PipeReader};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::mailbox::{Postman, mailbox};
pub use rounds::Rounds;
use worker::Worker;

/// A pipe can be enlarged to 1 MiB.
pub const READS_TO_EMPTY_A_PIPE: usize = 16;

const ORDER: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    Output,
    Errors,
}

/// Where one stream of one rank goes.
pub struct Outlet {
    pub destination: Destination,
    /// Put before each line.
    pub prefix: String,
}

/// A piece of a stream whose pipe is on another node.
pub struct Chunk {
    /// Names the stream.
    pub key: u64,
    pub outlet: Outlet,
    /// None means the end.
    pub bytes: Vec<u8>,
    /// Called once they have had their turn, with whether their reader is gone.
    pub receipt: Box<dyn FnOnce(bool) + Send>,
}

/// The supervisor's handle on the thread. After `finish`, its descriptor becomes readable when all is written.
pub struct Relay {
    orders: Postman<Order>,
    troubles: Arc<Troubles>,
}

enum Order {
    Add(Vec<(Outlet, PipeReader)>),
    Pass(Chunk),
    Status(String),
    /// The sender is dropped once the pipes are empty.
    EndRound(std::sync::mpsc::Sender<()>),
    Finish(String),
}

#[derive(Default)]
struct Troubles {
    lost_reader: AtomicBool,
    failed: AtomicBool,
}

impl Relay {
    /// `name` starts the relay's own messages. If it `is_simulated`, output waits for the end of its round.
    pub fn start(name: &str, is_simulated: bool) -> io::Result<(Self, Option<Rounds>)> {
        let (orders, inbox) = mailbox()?;
        let troubles = Arc::<Troubles>::default();
        let mut worker = Worker::new(name, Arc::clone(&troubles))?;
        let rounds = is_simulated.then(|| worker.keep_to_rounds(orders.clone())).transpose()?;
        worker.poller.add(&inbox, ORDER)?;
        std::thread::Builder::new().spawn(move || worker.run(&inbox))?;
        Ok((Self { orders, troubles }, rounds))
    }

    pub fn add(&self, pipes: Vec<(Outlet, PipeReader)>) {
        if !pipes.is_empty() {
            self.orders.post(Order::Add(pipes));
        }
    }

    pub fn pass(&self, chunk: Chunk) {
        self.orders.post(Order::Pass(chunk));
    }

    /// Shows a line on standard error, which must be a terminal, until other output takes its place.
    pub fn show_status(&self, line: String) {
        self.orders.post(Order::Status(line));
    }

    /// Asks for what is still in the pipes to be written, and then the lines of `last_words`.
    pub fn finish(&self, last_words: String) {
        self.orders.post(Order::Finish(last_words));
    }

    /// Whether a pipe that we write to has been closed.
    pub fn has_lost_reader(&self) -> bool {
        self.troubles.lost_reader.load(SeqCst)
    }

    /// Whether output was lost for another reason, such as a full disk.
    pub fn has_failed(&self) -> bool {
        self.troubles.failed.load(SeqCst)
    }
}

impl AsFd for Relay {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.orders.as_fd()
    }
}
