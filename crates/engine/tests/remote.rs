//! Remote memory, with one engine as both origin and target.

use std::cell::RefCell;
use std::rc::Rc;

use tutti_datatype::{Basic, Buffer, Datatype, Operation};
use tutti_engine::remote::{Access, Atomic, Completion, Exposure, LockKind, Native, Offload, Region, Update};
use tutti_engine::{Context, Engine, Failure, Outcome, Peer, Request, testing};

const KEY: Context = Context(8);
const ME: Peer = Peer(0);

struct Range(usize, usize);

impl Region for Range {
    fn covers(&self, address: usize, len: usize) -> bool {
        address >= self.0 && address.checked_add(len).is_some_and(|end| end <= self.0 + self.1)
    }
}

fn expose(words: &mut [u64]) -> (&'static Engine, Exposure, Access) {
    let engine = testing::world(1)[0];
    let exposure = engine.expose(KEY, Rc::new(Range(words.as_mut_ptr() as usize, size_of_val(words)))).unwrap();
    (engine, exposure, Access::new(engine, KEY))
}

fn bytes(words: &mut [u64]) -> Buffer {
    // SAFETY: each test keeps its words until its orders have completed.
    unsafe { Buffer::bytes(words.as_mut_ptr().cast(), size_of_val(words)) }
}

#[test]
fn a_signal_follows_its_put_and_wakes_a_wait_on_memory() {
    let (mut exposed, mut data, mut one) = (vec![0; 100_001], Vec::from_iter(0..100_000), [1]);
    let (engine, _exposure, access) = expose(&mut exposed);
    let (flag, rest) = exposed.split_at_mut(1);
    // SAFETY: the wait ends only after both orders, and reads the flag between rounds of progress.
    unsafe {
        access.put(ME, bytes(rest), &bytes(&mut data));
        access.update(ME, bytes(flag), Update::new(Operation::Sum, Basic::Uint64).unwrap(), &bytes(&mut one), None);
        engine.wait_until(|| flag.as_ptr().read_volatile() == 1).unwrap();
    }
    assert!(rest == data);
}

#[test]
fn irregular_data_is_cut_into_pieces_and_comes_back_whole() {
    let places = Vec::from_iter((0..9000).map(|index| index * 7 + index * index % 5));
    let blocks = places.iter().map(|&place| (1, place as isize));
    let datatype = Datatype::indexed(blocks, &Datatype::basic(Basic::Uint64)).unwrap();
    let (mut exposed, mut data, mut back) = (vec![0; 64_000], Vec::from_iter(1..=9000), vec![0; 9000]);
    let (_, _exposure, access) = expose(&mut exposed);
    // SAFETY: the type lies within the exposed words, and all stay until completion.
    unsafe {
        let there = Buffer::new(exposed.as_mut_ptr().cast(), 1, &datatype);
        access.put(ME, there.clone(), &bytes(&mut data));
        access.get(ME, there, &bytes(&mut back));
    }
    access.complete(ME, Completion::Local).unwrap();
    assert!(back == data && places.iter().map(|&place| exposed[place]).eq(data));
    assert_eq!(exposed.iter().filter(|&&word| word != 0).count(), places.len());
}

#[test]
fn a_range_outside_the_region_is_refused_and_changes_nothing() {
    for len in [2, 50_000] {
        let (mut memory, mut data) = (vec![0; len], vec![7; len]);
        let (_, exposure, access) = expose(&mut memory[..len - 1]);
        let whole = Some((memory.as_ptr() as usize, 8 * len));
        let refused = || match *access.complete(ME, Completion::Remote).unwrap_err() {
            Failure::Refused { peer: ME, range } => range,
            other => panic!("{other:?}"),
        };
        // SAFETY: both vectors stay until completion.
        unsafe {
            access.put(ME, bytes(&mut memory), &bytes(&mut data));
            assert_eq!(refused(), whole);
            access.get(ME, bytes(&mut memory), &bytes(&mut data));
            assert_eq!(refused(), whole);
            drop(exposure);
            access.put(ME, bytes(&mut memory[..1]), &bytes(&mut data[..1]));
            assert_eq!(refused(), None);
        }
        assert!(memory.iter().all(|&word| word == 0) && data.iter().all(|&word| word == 7));
    }
}

#[test]
fn a_writer_waits_for_readers_and_later_readers_for_the_writer() {
    let engines = testing::world(3);
    let _exposure = engines[0].expose(KEY, Rc::new(Range(0, 0))).unwrap();
    let [first, writer, last] = [0, 1, 2].map(|rank| Access::new(engines[rank], KEY));
    let verdict = |access: &Access, claim| {
        engines.iter().cycle().take(30).for_each(|engine| engine.progress());
        access.take_verdict(claim)
    };
    assert_eq!(verdict(&first, first.claim(ME, LockKind::Shared, true)), Some(true));
    let writing = writer.claim(ME, LockKind::Exclusive, true);
    assert_eq!(verdict(&writer, writing), None);
    assert_eq!(verdict(&last, last.claim(ME, LockKind::Shared, false)), Some(false));
    let reading = last.claim(ME, LockKind::Shared, true);
    first.unlock(ME).unwrap();
    assert_eq!((verdict(&writer, writing), verdict(&last, reading)), (Some(true), None));
    writer.unlock(ME).unwrap();
    assert_eq!(verdict(&last, reading), Some(true));
}

/// Notes what it is offered, and declines gets.
#[derive(Default)]
struct Network(RefCell<Vec<Native>>);

impl Offload for Network {
    fn key(&self) -> Vec<u8> {
        Vec::new()
    }

    fn meet(&self, _: Peer, _: Vec<u8>) {}

    unsafe fn start(&self, engine: &Engine, _: Peer, _: usize, what: Native) -> Option<Request> {
        self.0.borrow_mut().push(what);
        (!matches!(what, Native::Get { .. })).then(|| engine.spawn(async { Outcome::DONE }))
    }
}

#[test]
fn a_network_gets_runs_and_words_and_is_flushed_before_a_signal() {
    let (mut exposed, mut data, network) = ([5, 6], [1, 2], Rc::new(Network::default()));
    let (_, _exposure, mut access) = expose(&mut exposed);
    access.offload_to(network.clone(), true);
    let sum = Update::new(Operation::Sum, Basic::Uint64).unwrap();
    // SAFETY: both arrays stay until completion.
    unsafe {
        access.put(ME, bytes(&mut exposed), &bytes(&mut data));
        access.update(ME, bytes(&mut exposed[..1]), sum, &bytes(&mut data[1..]), None);
        access.get(ME, bytes(&mut exposed), &bytes(&mut data));
    }
    access.signal(ME, 0).unwrap();
    use Native::{Flush, Get, Put};
    assert!(matches!(
        network.0.borrow()[..],
        [Put { len: 16, .. }, Native::Atomic { kind: Atomic::Add, width: 8, operand: 2, .. }, Get { .. }, Flush]
    ));
    assert_eq!(data, [5, 6]);
}
