//! The real queue and doorbell under loom, which tries the interleavings and reorderings that the memory model allows.
//!
//! A full fence on both sides stands for `membarrier`. A lost wake-up shows as a deadlock, since naps have no timeout.

#[allow(dead_code)]
#[path = "../src/shm/consumer.rs"]
mod consumer;
#[allow(dead_code)]
#[path = "../src/shm/doorbell.rs"]
mod doorbell;
#[allow(dead_code)]
#[path = "../src/shm/producer.rs"]
mod producer;
#[allow(dead_code)]
#[path = "../src/shm/queue.rs"]
mod queue;

mod sync {
    pub use loom::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

    /// So that three packets wrap around.
    pub const SLOTS: u32 = 2;

    pub mod futex {
        use std::sync::atomic::Ordering::Relaxed;
        use std::time::Duration;

        use loom::sync::{Condvar, Mutex};

        use super::AtomicU32;

        loom::lazy_static! {
            static ref KERNEL: (Mutex<()>, Condvar) = Default::default();
        }

        pub fn wait(word: &AtomicU32, expected: u32, _: Duration) {
            let held = KERNEL.0.lock().unwrap();
            if word.load(Relaxed) == expected {
                drop(KERNEL.1.wait(held));
            }
        }

        pub fn wake_all(_: &AtomicU32) {
            let _held = KERNEL.0.lock().unwrap();
            KERNEL.1.notify_all();
        }
    }
}

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use consumer::Consumer;
use doorbell::Doorbell;
use loom::cell::UnsafeCell;
use loom::sync::atomic::fence;
use loom::thread;
use producer::Producer;
use queue::{Head, Pairing, Queue, SMALLEST_RING};
use tutti_transport::{Header, INLINE_PAYLOAD, MAX_PAYLOAD, Packet};

#[derive(Default)]
struct Shared {
    head: Box<Head>,
    /// Stand-ins for the payloads of the slots and the shuttle. Loom fails an access that races with another.
    payloads: [(OnceCell<usize>, UnsafeCell<u64>); 3],
    receiver_bell: Doorbell,
    sender_bell: Doorbell,
}

impl Shared {
    fn producer(&self, is_alone: bool) -> Producer {
        // SAFETY: each thread keeps `self`, and a lone producer is made once.
        unsafe { Producer::new(self.queue(), is_alone) }
    }

    fn consumer(&self) -> Consumer {
        // SAFETY: each test makes one, and keeps `self`.
        unsafe { Consumer::new(self.queue()) }
    }

    fn queue(&self) -> Queue {
        Queue { head: &raw const *self.head, ring_bytes: SMALLEST_RING }
    }

    fn payload_at(&self, address: *const u8) -> &UnsafeCell<u64> {
        &self.payloads.iter().find(|(owner, _)| *owner.get_or_init(|| address.addr()) == address.addr()).unwrap().1
    }

    fn push(&self, producer: &mut Producer, value: u64) -> bool {
        // SAFETY: loom checks the access.
        let fill = |room: *mut u8| self.payload_at(room).with_mut(|payload| unsafe { *payload = value });
        producer.push(0, Header { kind: 0, words: [value, 0] }, 8, false, fill)
    }

    fn pop(&self, consumer: &mut Consumer) -> Option<u64> {
        let packet = consumer.peek()?;
        // SAFETY: loom checks the access.
        let value = self.payload_at(packet.payload).with(|payload| unsafe { *payload });
        assert_eq!(value, packet.header.words[0]);
        consumer.pop();
        Some(value)
    }
}

fn check(preemptions: usize, test: fn(Rc<Shared>)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(move || test(Rc::default()));
}

fn spawn(shared: &Rc<Shared>, work: impl FnOnce(&Shared) + 'static) -> thread::JoinHandle<()> {
    let shared = shared.clone();
    thread::spawn(move || work(&shared))
}

/// The steps of a wait: look, arm, ask for room if it is a sender, fence, look again, sleep.
fn sleep_until<T>(bell: &Doorbell, before_fence: impl Fn(), mut look: impl FnMut() -> Option<T>) -> T {
    loop {
        if let Some(found) = look() {
            return found;
        }
        let nap = bell.arm();
        before_fence();
        fence(SeqCst);
        if let Some(found) = look() {
            return found;
        }
        nap.take(Duration::MAX);
    }
}

fn send(shared: &Shared, producer: &mut Producer, value: u64) {
    let stalled = shared.producer(false);
    sleep_until(&shared.sender_bell, || stalled.mark_stalled(), || shared.push(producer, value).then_some(()));
    fence(SeqCst);
    shared.receiver_bell.ring();
}

fn receive(shared: &Shared, consumer: &mut Consumer) -> u64 {
    let value = sleep_until(&shared.receiver_bell, || (), || shared.pop(consumer));
    fence(SeqCst);
    if consumer.take_stalled() {
        shared.sender_bell.ring();
    }
    value
}

#[test]
fn a_sender_and_a_receiver_that_both_sleep_lose_nothing() {
    check(3, |shared| {
        let sender = spawn(&shared, |shared| {
            let mut producer = shared.producer(true);
            (1..=3).for_each(|value| send(shared, &mut producer, value));
        });
        let mut consumer = shared.consumer();
        assert_eq!([(); 3].map(|()| receive(&shared, &mut consumer)), [1, 2, 3]);
        sender.join().unwrap();
    });
}

#[test]
fn a_packet_in_the_shuttle_keeps_its_place_in_the_queue() {
    check(3, |shared| {
        let pairing = Pairing::of(shared.queue(), shared.queue(), true)[0];
        let sender = spawn(&shared, move |shared| {
            let mut producer = shared.producer(true);
            send(shared, &mut producer, 1);
            // SAFETY: the consumer has the same pairing.
            unsafe { producer.pair(pairing) };
            (2..=3).for_each(|value| send(shared, &mut producer, value));
        });
        let mut consumer = shared.consumer();
        // SAFETY: it is the producer's.
        unsafe { consumer.pair(pairing, 0) };
        assert_eq!([(); 3].map(|()| receive(&shared, &mut consumer)), [1, 2, 3]);
        sender.join().unwrap();
    });
}

#[test]
fn competing_senders_keep_their_own_order() {
    check(2, |shared| {
        let senders = [&[1, 2][..], &[10]].map(|values| {
            spawn(&shared, |shared| values.iter().for_each(|&value| send(shared, &mut shared.producer(false), value)))
        });
        let mut consumer = shared.consumer();
        let received = [(); 3].map(|()| receive(&shared, &mut consumer));
        assert!(matches!(received, [1, 2, 10] | [1, 10, 2] | [10, 1, 2]));
        senders.into_iter().for_each(|sender| sender.join().unwrap());
    });
}

#[test]
fn one_ring_wakes_every_thread_that_armed_the_bell() {
    check(3, |shared| {
        let is_done = Rc::new(sync::AtomicBool::new(false));
        let sleepers = [is_done.clone(), is_done.clone()].map(|is_done| {
            let look = move || is_done.load(std::sync::atomic::Ordering::Relaxed).then_some(());
            spawn(&shared, |shared| sleep_until(&shared.receiver_bell, || (), look))
        });
        is_done.store(true, std::sync::atomic::Ordering::Relaxed);
        fence(SeqCst);
        shared.receiver_bell.ring();
        sleepers.into_iter().for_each(|sleeper| sleeper.join().unwrap());
    });
}
