use std::os::fd::AsFd;
use std::time::Duration;

use tutti_sys::memory::memfd;

use super::*;
use crate::MAX_PAYLOAD;

fn len_of(number: u64) -> usize {
    [0, 8, 32, 33, 1000, MAX_PAYLOAD, 64, 40_000][number as usize % 8]
}

fn send_numbered(shm: &mut Shm, to: u32, number: u64) -> bool {
    let len = len_of(number);
    // SAFETY: the transport offers `len` bytes.
    shm.try_send(to, Header { kind: 1, words: [number, 0] }, len, |at| unsafe { at.write_bytes(number as u8, len) })
}

/// Takes what has arrived, and checks it against each sender's count.
fn drain(shm: &mut Shm, next: &mut [u64]) -> bool {
    let (mut inlet, mut found) = (0, false);
    while inlet < shm.inlets() {
        while let Some(packet) = shm.peek(inlet) {
            let number = &mut next[packet.from as usize];
            assert_eq!((packet.header.words[0], packet.len), (*number, len_of(*number)));
            // SAFETY: the payload is readable until it is consumed.
            let payload = unsafe { std::slice::from_raw_parts(packet.payload, packet.len) };
            assert!(payload == vec![*number as u8; packet.len]);
            *number += 1;
            found = true;
            shm.consume(inlet);
        }
        inlet += 1;
    }
    found
}

#[test]
fn more_senders_than_dedicated_queues_keep_their_order() {
    const RANKS: u32 = 24;
    let fd = memfd(c"test", 0).unwrap();
    let mut ranks: Vec<_> = (0..RANKS).map(|rank| Shm::attach(fd.as_fd(), rank, 0..RANKS, false).unwrap()).collect();
    let (mut sent, mut received) = ([0; RANKS as usize], [0; RANKS as usize]);
    for round in 0..3000 {
        let sender = round % RANKS as usize;
        while sent[sender] < 300 && send_numbered(&mut ranks[sender], 0, sent[sender]) {
            sent[sender] += 1;
        }
        drain(&mut ranks[0], &mut received);
    }
    assert_eq!(received, [300; RANKS as usize]);
    assert_eq!(ranks[0].inlets(), 17);
}

#[test]
fn two_ranks_that_hand_memory_back_and_forth_keep_their_order() {
    let fd = memfd(c"test", 0).unwrap();
    let mut ranks = [0, 1].map(|rank| Shm::attach(fd.as_fd(), rank, 0..2, false).unwrap());
    let (mut sent, mut received, mut dice, mut were_held) = ([0; 2], [0; 2], 1u32, [[false; 2]; 2]);
    for _ in 0..20_000 {
        dice = dice.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let (rank, other) = ((dice >> 31) as usize, !dice >> 31);
        if dice >> 24 & 3 == 0 {
            drain(&mut ranks[rank], &mut received);
        } else if send_numbered(&mut ranks[rank], other, sent[rank]) {
            sent[rank] += 1;
        }
        were_held[rank][usize::from(ranks[rank].outlets[other].producer.holds_a_cell())] = true;
    }
    ranks.iter_mut().for_each(|shm| _ = drain(shm, &mut received));
    assert_eq!((received, were_held), (sent, [[true; 2]; 2]));
}

#[test]
fn sleeping_senders_and_receiver_wake_each_other() {
    const PACKETS: u64 = 2000;
    const FOREVER: Duration = Duration::from_secs(3600);
    for sleeps_often in [false, true] {
        let fd = memfd(c"test", 0).unwrap();
        let attach = |rank| Shm::attach(fd.as_fd(), rank, 0..3, sleeps_often).unwrap();
        std::thread::scope(|scope| {
            for rank in 1..3 {
                scope.spawn(move || {
                    let mut shm = attach(rank);
                    for number in 0..PACKETS {
                        while !send_numbered(&mut shm, 0, number) {
                            // SAFETY: `shm` outlives the nap.
                            let nap = unsafe { shm.prepare_to_sleep([0].into_iter()) };
                            if send_numbered(&mut shm, 0, number) {
                                break;
                            }
                            nap.take(FOREVER);
                        }
                    }
                });
            }
            let (mut shm, mut received) = (attach(0), [0; 3]);
            while received != [0, PACKETS, PACKETS] {
                // SAFETY: `shm` outlives the nap.
                let nap = unsafe { shm.prepare_to_sleep([].into_iter()) };
                if !drain(&mut shm, &mut received) {
                    nap.take(FOREVER);
                }
            }
        });
    }
}

#[test]
fn a_rank_attaches_only_once() {
    let fd = memfd(c"test", 0).unwrap();
    let _first = Shm::attach(fd.as_fd(), 1, 0..2, false).unwrap();
    assert_eq!(Shm::attach(fd.as_fd(), 1, 0..2, false).err().unwrap().kind(), io::ErrorKind::AlreadyExists);
}
