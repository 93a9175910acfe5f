//! Keeps a simulation's output in the same order on every run: round by round, and within a round by rank.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tutti_sys::socket::is_readable;

use super::Order;
use crate::mpiexec::mailbox::Postman;

/// A round that writes more is passed on as it comes.
const MOST_BYTES: usize = 16 << 20;

/// The scheduler's side.
pub struct Rounds {
    pub(super) orders: Postman<Order>,
    /// The relay's. It is readable while a pipe holds anything.
    pub(super) poller: OwnedFd,
    pub(super) is_holding: Arc<AtomicBool>,
}

impl Rounds {
    /// Call it while no rank runs. It costs one system call if nothing was written.
    pub fn end(&self) {
        // The relay raises the flag before it reads, so in this order nothing slips through.
        if is_readable(&self.poller) || self.is_holding.load(SeqCst) {
            let (done, wait) = mpsc::channel::<()>();
            self.orders.post(Order::EndRound(done));
            let _ = wait.recv();
        }
    }
}

/// The relay's side: what has been read in this round.
pub(super) struct Held {
    pub is_holding: Arc<AtomicBool>,
    /// By inlet. They are added in the order of the ranks.
    bytes: BTreeMap<usize, Vec<u8>>,
    len: usize,
    due: Option<Instant>,
    /// A round that takes longer must not hide what the ranks say.
    patience: Duration,
}

impl Held {
    pub fn new(patience: Duration) -> Self {
        Self { is_holding: Arc::default(), bytes: BTreeMap::new(), len: 0, due: None, patience }
    }

    pub fn add(&mut self, inlet: usize, bytes: &[u8]) {
        self.bytes.entry(inlet).or_default().extend(bytes);
        self.len += bytes.len();
        self.due.get_or_insert_with(|| Instant::now() + self.patience);
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.due
    }

    pub fn is_overdue(&self) -> bool {
        self.len > MOST_BYTES || self.due.is_some_and(|due| due <= Instant::now())
    }

    pub fn take(&mut self) -> BTreeMap<usize, Vec<u8>> {
        (self.len, self.due) = (0, None);
        self.is_holding.store(false, SeqCst);
        std::mem::take(&mut self.bytes)
    }
}
