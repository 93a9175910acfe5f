//! Matching and both protocols, with several engines in one thread.

use std::cell::Cell;
use std::rc::Rc;

use proptest::prelude::*;
use tutti_datatype::Buffer;
use tutti_engine::{
    ANY_SOURCE, ANY_TAG, Context, Engine, Envelope, Failure, Group, Mode, Outcome, Peer, Request, Roster, testing,
};
use tutti_params::Params;

const LARGE: usize = 700_001;

fn envelope(source: i32, tag: i32) -> Envelope {
    Envelope { context: Context::WORLD, source, tag }
}

fn buffer(bytes: &mut [u8]) -> Buffer {
    // SAFETY: each test keeps its vectors until their requests have ended.
    unsafe { Buffer::bytes(bytes.as_mut_ptr(), bytes.len()) }
}

fn pattern(len: usize, seed: usize) -> Vec<u8> {
    (0..len).map(|index| ((index + seed) % 251) as u8).collect()
}

fn settle(engines: &[&Engine]) {
    for _ in 0..300 {
        engines.iter().for_each(|engine| engine.progress());
    }
}

fn meet(here: &Engine, there: &Engine) -> Group {
    there.expect_strangers().unwrap();
    here.recognise(&there.introduce(&Group::new(vec![there.me()]))).unwrap()
}

fn finished(engine: &Engine, request: Request) -> Outcome {
    assert!(engine.is_complete(request));
    engine.take(request)
}

#[test]
fn every_size_arrives_whole_by_every_protocol() {
    let engines = testing::world(2);
    for shm_eager_limit in [0, 32 << 10] {
        let params = Params { shm_eager_limit, ..Params::default() };
        engines.iter().for_each(|engine| engine.configure(&params));
        for len in [0, 1, 32, 33, 4096, 32 << 10, (32 << 10) + 1, LARGE] {
            for (to, mode, is_late) in
                [(1, Mode::Standard, false), (1, Mode::Synchronous, true), (0, Mode::Standard, true)]
            {
                let (mut sent, mut room) = (pattern(len, len), vec![0; len + 1]);
                let send = engines[0].send(Peer(to as u32), envelope(0, 5), &buffer(&mut sent), mode);
                if is_late {
                    settle(&engines);
                    assert!(mode == Mode::Standard || !engines[0].is_complete(send.unwrap()));
                    assert_eq!(engines[to].probe(envelope(ANY_SOURCE, ANY_TAG)).unwrap().len, len);
                }
                let receive = engines[to].receive(Some(Peer(0)), envelope(0, 5), &buffer(&mut room));
                settle(&engines);
                assert!(send.is_none_or(|send| finished(engines[0], send).failure.is_none()));
                assert_eq!(finished(engines[to], receive).len, len);
                assert!(room[..len] == sent && room[len] == 0);
            }
        }
    }
}

#[test]
fn truncation_fails_only_the_receive_and_stays_inside_its_buffer() {
    let engines = testing::world(2);
    for (len, capacity) in [(8, 4), (LARGE, 0), (LARGE, 100_000)] {
        let (mut sent, mut room) = (pattern(len, 1), vec![0; len]);
        let receive = engines[1].receive(None, envelope(ANY_SOURCE, 1), &buffer(&mut room[..capacity]));
        let send = engines[0].send(Peer(1), envelope(0, 1), &buffer(&mut sent), Mode::Standard);
        settle(&engines);
        assert!(send.is_none_or(|send| finished(engines[0], send).failure.is_none()));
        assert!(
            matches!(*finished(engines[1], receive).failure.unwrap(), Failure::Truncated { sent, .. } if sent == len)
        );
        assert!(room[..capacity] == sent[..capacity] && room[capacity..].iter().all(|&byte| byte == 0));
    }
}

#[test]
fn the_last_message_can_be_received_first_when_the_receiver_is_congested() {
    let engines = testing::world(2);
    engines[1].configure(&Params { unexpected_payload_limit: 10_000, ..Params::default() });
    let (mut sent, mut room) = (pattern(1000, 0), vec![0; 1000]);
    let send = |tag| engines[0].send(Peer(1), envelope(0, tag), &buffer(&mut sent), Mode::Standard);
    let sends: Vec<_> = (0..1000).map(send).inspect(|_| engines[1].progress()).flatten().collect();
    settle(&engines);
    assert!(sends.iter().filter(|&&send| !engines[0].is_complete(send)).count() > 900);
    for tag in (0..1000).rev() {
        let receive = engines[1].receive(Some(Peer(0)), envelope(0, tag), &buffer(&mut room));
        assert_eq!(testing::run(&engines, vec![engines[0].spawn(async { Outcome::DONE }), receive])[1].tag, tag);
    }
    settle(&engines);
    assert!(sends.iter().all(|&send| engines[0].is_complete(send)));
}

#[test]
fn only_unmatched_operations_are_cancelled() {
    let engines = testing::world(2);
    let (mut sent, mut room) = (pattern(LARGE, 0), vec![0; LARGE]);
    let receive = engines[1].receive(None, envelope(ANY_SOURCE, 1), &buffer(&mut room));
    engines[1].cancel(receive);
    assert!(finished(engines[1], receive).cancelled);
    for is_matched in [false, true] {
        let receive = is_matched.then(|| engines[1].receive(None, envelope(0, 1), &buffer(&mut room)));
        let send = engines[0].send(Peer(1), envelope(0, 1), &buffer(&mut sent), Mode::Standard).unwrap();
        engines[0].cancel(send);
        settle(&engines);
        assert_eq!(finished(engines[0], send).cancelled, !is_matched);
        assert!(engines[1].probe(envelope(0, 1)).is_none());
        assert!(receive.is_none_or(|receive| finished(engines[1], receive).len == LARGE));
    }
}

#[test]
fn an_abandoned_task_leaves_no_receive_behind() {
    let engines = testing::world(2);
    let engine = engines[0];
    let task = engine.spawn(async move {
        let mut room = [0; 8];
        let receives = [1, 2].map(|tag| engine.receive(Some(Peer(1)), envelope(1, tag), &buffer(&mut room)));
        engine.completion(receives[0]).await;
        engine.completion(receives[1]).await
    });
    engine.abandon(task);
    for tag in [1, 2] {
        assert!(engines[1].try_send(Peer(0), envelope(1, tag), &Buffer::empty()));
        settle(&engines);
        assert!(engine.probe(envelope(1, tag)).is_some());
    }
}

#[test]
fn a_receiver_learns_that_its_sender_gave_up() {
    let engines = testing::world(2);
    engines[1].configure(&Params { shm_single_copy: false, ..Params::default() });
    let (mut sent, mut room) = (pattern(LARGE, 0), vec![0; LARGE]);
    let receive = engines[1].receive(None, envelope(0, 1), &buffer(&mut room));
    let send = engines[0].send(Peer(1), envelope(0, 1), &buffer(&mut sent), Mode::Standard).unwrap();
    engines[0].abandon(send);
    settle(&engines);
    assert!(matches!(*finished(engines[1], receive).failure.unwrap(), Failure::Abandoned));
}

#[test]
fn ranks_of_two_jobs_exchange_messages_of_every_size_in_order() {
    let engines = [testing::world(1)[0], testing::world(2)[1]];
    let others = [meet(engines[0], engines[1]).peer(0), meet(engines[1], engines[0]).peer(0)];
    let lens = [0, 8, 33, 64 << 10, (64 << 10) + 1, 5 * LARGE].repeat(10);
    let sides = [0, 1].map(|side| {
        let (engine, other, lens) = (engines[side], others[side], lens.clone());
        engine.spawn(async move {
            let mut sent = pattern(5 * LARGE, side);
            let expected = pattern(5 * LARGE, 1 - side);
            let send = |&len: &usize| engine.send(other, envelope(0, 1), &buffer(&mut sent[..len]), Mode::Standard);
            let sends: Vec<_> = lens.iter().filter_map(send).collect();
            for len in lens {
                let mut room = vec![0; len];
                assert_eq!(
                    engine.completion(engine.receive(Some(other), envelope(0, 1), &buffer(&mut room))).await.len,
                    len
                );
                assert!(room == expected[..len]);
            }
            for send in sends {
                assert!(engine.completion(send).await.failure.is_none());
            }
            Outcome::DONE
        })
    });
    while !(engines[0].is_complete(sides[0]) && engines[1].is_complete(sides[1])) {
        settle(&engines);
    }
}

#[test]
fn a_process_of_another_job_that_has_ended_fails_the_receive() {
    let (engine, other) = (testing::world(1)[0], testing::world(8)[7]);
    let nobody = meet(engine, other).peer(0);
    other.hang_up();
    let failure = engine.receive_blocking(Some(nobody), envelope(0, 1), &Buffer::empty()).failure.unwrap();
    assert!(matches!(*failure, Failure::StrangerLost { rank: 7, cause: None }));
}

#[test]
fn a_receiver_fetches_the_data_of_a_sender_that_makes_no_progress() {
    let engines = testing::world(2);
    let (mut sent, mut room) = (pattern(LARGE, 3), vec![0; LARGE]);
    // SAFETY: both vectors have a first byte.
    let probe =
        unsafe { tutti_sys::cross_memory::read(std::process::id(), sent.as_ptr().addr(), room.as_mut_ptr(), 1) };
    let send = engines[0].send(Peer(1), envelope(0, 1), &buffer(&mut sent), Mode::Standard).unwrap();
    let receive = engines[1].receive(Some(Peer(0)), envelope(0, 1), &buffer(&mut room));
    engines[1].progress();
    (0..1 << 15).for_each(|_| engines[1].poll_failed());
    assert_eq!(engines[1].is_complete(receive), probe.is_ok());
    settle(&engines);
    assert!(finished(engines[0], send).failure.is_none() && finished(engines[1], receive).len == LARGE && room == sent);
}

struct SecondRank(Rc<Cell<bool>>);

impl Roster for SecondRank {
    fn has_ended(&self, rank: u32) -> bool {
        rank == 1 && self.0.get()
    }

    fn ended_count(&self) -> u32 {
        self.0.get().into()
    }

    fn is_launcher_lost(&self) -> bool {
        false
    }
}

#[test]
fn a_peer_that_ended_delivers_what_it_sent_and_fails_the_rest() {
    let has_ended = Rc::new(Cell::new(false));
    let engines = testing::world_with(2, || Box::new(SecondRank(has_ended.clone())));
    assert!(engines[1].try_send(Peer(0), envelope(1, 1), &Buffer::empty()));
    has_ended.set(true);
    let receive = |tag| engines[0].receive_blocking(Some(Peer(1)), envelope(1, tag), &Buffer::empty()).failure;
    assert!(matches!(*receive(2).unwrap(), Failure::PeerLost { peer: Peer(1) }));
    assert!(receive(1).is_none());
    assert!(engines[0].send_blocking(Peer(1), envelope(0, 1), &Buffer::empty(), Mode::Synchronous).is_err());
    assert!(engines[0].await_arrival(Some(Peer(1)), envelope(1, 1)).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    /// The model is the standard's: two lists, each searched from its oldest entry.
    #[test]
    fn matching_agrees_with_two_plain_lists(steps in prop::collection::vec((any::<bool>(), -1..2i32, -1..3i32), 1..200)) {
        let engines = testing::world(3);
        let takes = |(source, tag): (i32, i32), sent: (i32, i32)| {
            [ANY_SOURCE, sent.0].contains(&source) && [ANY_TAG, sent.1].contains(&tag)
        };
        let (mut posted, mut unexpected) = (Vec::new(), Vec::new());
        let mut room = [0; 200];
        // A message's length is its step, which tells messages apart.
        for (step, (is_send, source, tag)) in steps.into_iter().enumerate() {
            let matched = if is_send {
                let sent = (source.max(0), tag.max(0) * 4096);
                let from = engines[sent.0 as usize];
                prop_assert!(from.try_send(Peer(2), envelope(sent.0, sent.1), &buffer(&mut vec![0; step])));
                engines[2].progress();
                let place = posted.iter().position(|&(wanted, _)| takes(wanted, sent));
                place.map(|place| (posted.remove(place).1, step)).or_else(|| { unexpected.push((sent, step)); None })
            } else {
                let wanted = (source, if tag < 0 { ANY_TAG } else { tag * 4096 });
                let receive = engines[2].receive(None, envelope(wanted.0, wanted.1), &buffer(&mut room));
                let place = unexpected.iter().position(|&(sent, _)| takes(wanted, sent));
                place.map(|place| (receive, unexpected.remove(place).1)).or_else(|| { posted.push((wanted, receive)); None })
            };
            if let Some((receive, len)) = matched {
                prop_assert_eq!(finished(engines[2], receive).len, len);
            }
            prop_assert!(posted.iter().all(|&(_, receive)| !engines[2].is_complete(receive)));
        }
    }
}
