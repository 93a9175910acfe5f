//! A thread that turns events on sockets into rings of the doorbell, and finishes writes while the program computes.

use std::io::{self, PipeWriter, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use tutti_sys::socket::{Interest, Poller};
use tutti_sys::thread::spawn_without_signals;

use super::writer::Socket;
use crate::shm::Bellpull;

const STOP: u64 = 0;
const ACTIVITY: u64 = 1;

pub struct Watcher {
    shared: Arc<Shared>,
    stop: PipeWriter,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    poller: Poller,
    stalled: Mutex<Vec<Arc<Socket>>>,
    has_news: AtomicBool,
}

impl Watcher {
    pub fn start(bell: Bellpull) -> io::Result<Self> {
        let (stopped, stop) = io::pipe()?;
        let shared = Arc::new(Shared { poller: Poller::new()?, stalled: Mutex::default(), has_news: true.into() });
        shared.poller.add(&stopped, STOP)?;
        let theirs = shared.clone();
        let thread = spawn_without_signals("tutti-sockets", move || {
            let _open = stopped;
            while theirs.poller.wait(None).all(|token| token != STOP) {
                theirs.flush();
                theirs.has_news.store(true, Release);
                bell.ring();
            }
        })?;
        Ok(Self { shared, stop, thread: Some(thread) })
    }

    /// Rings once, as soon as one of the poller's sockets has input.
    pub fn watch(&self, inputs: &Poller) {
        // Without it, a sleeper still looks ten times a second.
        let _ = self.shared.poller.add_once(inputs, Interest::Input, ACTIVITY);
    }

    pub fn finish_writing(&self, socket: &Arc<Socket>) {
        let mut stalled = self.shared.stalled();
        if !stalled.iter().any(|other| Arc::ptr_eq(other, socket)) {
            stalled.push(socket.clone());
            self.shared.await_room(socket);
        }
    }

    pub fn is_flushed(&self) -> bool {
        self.shared.flush()
    }

    pub fn take_news(&self) -> bool {
        self.shared.has_news.load(Acquire) && self.shared.has_news.swap(false, Acquire)
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take().filter(|_| self.stop.write_all(&[0]).is_ok()) {
            // A panic there has already been reported.
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn flush(&self) -> bool {
        let mut stalled = self.stalled();
        stalled.retain(|socket| !socket.flush());
        stalled.iter().for_each(|socket| self.await_room(socket));
        stalled.is_empty()
    }

    fn await_room(&self, socket: &Socket) {
        // Without it, the next send or drain finishes the write.
        let _ = self.poller.add_once(&socket.fd, Interest::Room, ACTIVITY);
    }

    fn stalled(&self) -> MutexGuard<'_, Vec<Arc<Socket>>> {
        self.stalled.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
