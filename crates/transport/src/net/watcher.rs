//! A thread that makes connections and finishes writes while the program computes, and rings the doorbell for input.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tutti_sys::socket::{Interest, Poller, Timer};
use tutti_sys::thread::spawn_without_signals;

use super::exchange::Exchange;
use super::link::Link;
use super::{Identity, locked};
use crate::shm::Bellpull;

const TIMER: u64 = 0;
const INPUT: u64 = 1;
const ROOM: u64 = 2;
pub const LISTENERS: u64 = 3;
pub const FIRST_DIAL: u64 = 4;
pub const FIRST_VISITOR: u64 = 1 << 40;

/// What is unsent is left to the program's thread for this long, since waking the watcher would take its core.
const DELAY: Duration = Duration::from_micros(250);
/// No event says that data has been acknowledged.
const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(1);

/// It ends when it is dropped. What it was doing stays in `Shared` for the next.
pub struct Watcher {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

/// Locks are taken in the order `exchange`, `chores`, a link's.
pub struct Shared {
    poller: Poller,
    timer: Timer,
    bell: Bellpull,
    exchange: Mutex<Exchange>,
    chores: Mutex<Chores>,
    has_unsent: AtomicBool,
    /// There is input, or a link has changed.
    has_news: AtomicBool,
}

#[derive(Default)]
struct Chores {
    unsent: Vec<Arc<Link>>,
    /// A sleeper waits until these have delivered everything.
    undelivered: Vec<Arc<Link>>,
    /// For the program's thread.
    changed: Vec<Arc<Link>>,
    is_timer_set: bool,
    must_stop: bool,
}

impl Watcher {
    pub fn start(shared: &Arc<Shared>) -> io::Result<Self> {
        locked(&shared.chores).must_stop = false;
        let theirs = shared.clone();
        let thread = spawn_without_signals("tutti-sockets", move || while theirs.serve() {})?;
        Ok(Self { shared: shared.clone(), thread: Some(thread) })
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let mut chores = locked(&self.shared.chores);
        chores.must_stop = true;
        self.shared.timer.set(Duration::from_nanos(1));
        drop(chores);
        // A panic there has already been reported.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Shared {
    pub fn new(me: Identity, bell: Bellpull) -> io::Result<Self> {
        let (poller, timer, exchange) = (Poller::new()?, Timer::new()?, Mutex::new(Exchange::new(me)));
        poller.add(&timer, TIMER)?;
        let (chores, has_unsent, has_news) = Default::default();
        Ok(Self { poller, timer, bell, exchange, chores, has_unsent, has_news })
    }

    /// Whichever thread changes a link, its early packets go out and the program hears of it.
    pub fn with_exchange<R>(&self, work: impl FnOnce(&mut Exchange, &Poller) -> R) -> R {
        let exchange = &mut *locked(&self.exchange);
        let result = work(exchange, &self.poller);
        if !exchange.changed.is_empty() {
            exchange.changed.iter().filter(|link| !link.flush()).for_each(|link| self.finish_writing(link));
            locked(&self.chores).changed.append(&mut exchange.changed);
            self.announce();
        }
        result
    }

    /// Makes the watcher see an alarm that another thread has set.
    pub fn remind(&self) {
        self.set_timer(&mut locked(&self.chores));
    }

    pub fn finish_writing(&self, link: &Arc<Link>) {
        let chores = &mut *locked(&self.chores);
        if !link.is_listed.swap(true, Relaxed) {
            chores.unsent.push(link.clone());
            self.has_unsent.store(true, Relaxed);
        }
        self.set_timer(chores);
    }

    /// Writes what has been set aside, as far as there is room.
    #[inline]
    pub fn flush(&self) {
        if self.has_unsent.load(Relaxed) {
            self.flush_with(&mut locked(&self.chores), Link::flush);
        }
    }

    /// Rings once, as soon as one of the poller's sockets has input.
    pub fn watch_input(&self, inputs: &Poller) {
        // Without it, a sleeper still looks ten times a second.
        let _ = self.poller.add_once(inputs, Interest::Input, INPUT);
    }

    pub fn watch_room(&self, link: &Link) {
        // The same holds here.
        let _ = link.socket().map(|socket| self.poller.add_once(&socket, Interest::Room, ROOM));
    }

    pub fn watch_delivery(&self, links: Vec<Arc<Link>>) {
        let chores = &mut *locked(&self.chores);
        chores.undelivered = links;
        self.set_timer(chores);
    }

    #[inline]
    pub fn take_news(&self) -> bool {
        self.has_news.load(Acquire) && self.has_news.swap(false, Acquire)
    }

    pub fn take_changed(&self) -> Vec<Arc<Link>> {
        std::mem::take(&mut locked(&self.chores).changed)
    }

    /// Waits for events and handles them. Returns whether to go on.
    fn serve(&self) -> bool {
        let next_look = (!locked(&self.chores).undelivered.is_empty()).then(|| Instant::now() + PAUSE_BETWEEN_LOOKS);
        let alarm = locked(&self.exchange).alarm().into_iter().chain(next_look).min();
        let mut must_stop = false;
        for token in self.poller.wait(alarm) {
            match token {
                INPUT => self.announce(),
                TIMER | ROOM => must_stop |= self.write_late(token),
                _ => self.with_exchange(|exchange, poller| exchange.handle(token, poller)),
            }
        }
        self.with_exchange(Exchange::heed_alarms);
        let undelivered = &mut locked(&self.chores).undelivered;
        if !undelivered.is_empty() && undelivered.iter().all(|link| link.is_delivered()) {
            undelivered.clear();
            self.bell.ring();
        }
        !must_stop
    }

    /// Returns whether the thread must stop.
    fn write_late(&self, token: u64) -> bool {
        let chores = &mut *locked(&self.chores);
        if token == TIMER {
            self.timer.set(Duration::ZERO);
            chores.is_timer_set = false;
        }
        let unsent = chores.unsent.len();
        self.flush_with(chores, Link::flush_late);
        chores.unsent.iter().for_each(|link| self.watch_room(link));
        if token == ROOM || chores.unsent.len() < unsent {
            self.bell.ring();
        }
        chores.must_stop
    }

    fn flush_with(&self, chores: &mut Chores, flush: fn(&Link) -> bool) {
        chores.unsent.extract_if(.., |link| flush(link)).for_each(|link| link.is_listed.store(false, Relaxed));
        self.has_unsent.store(!chores.unsent.is_empty(), Relaxed);
    }

    fn set_timer(&self, chores: &mut Chores) {
        if !std::mem::replace(&mut chores.is_timer_set, true) {
            self.timer.set(DELAY);
        }
    }

    fn announce(&self) {
        self.has_news.store(true, Release);
        self.bell.ring();
    }
}
