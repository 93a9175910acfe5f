//! Two ends in one process, with UCX's tcp transport on loopback. Without UCX the tests are skipped.

use std::process::Command;
use std::sync::Once;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;
use std::{env, fs, ptr, slice};

use super::*;

const LONG: Duration = Duration::from_secs(30);

fn skip(remedy: &str) {
    let may_skip = env::var_os("TUTTITEST_NO_SKIPS").is_none() && !env::var("CI").is_ok_and(|ci| ci == "true");
    assert!(may_skip, "skipping is not allowed; {remedy}");
    eprintln!("skipped; to run it: {remedy}");
}

fn open(rank: u32) -> Option<(Ucx, Receiver<()>)> {
    static ENVIRONMENT: Once = Once::new();
    // SAFETY: every test that lets C read the environment waits here first.
    ENVIRONMENT.call_once(|| unsafe {
        env::set_var("UCX_TLS", "tcp");
        env::set_var("UCX_NET_DEVICES", "lo");
        drop(loading::api());
    });
    let (ring, bell) = channel();
    match Ucx::open(rank, 1, move || _ = ring.send(())) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => skip("apt install libucx0"),
        opened => return Some((opened.unwrap(), bell)),
    }
    None
}

/// Plays TCP.
fn greet(from: &mut Ucx, rank: u32, to: &mut Ucx) -> Route {
    // SAFETY: the greeting is passed on as it is.
    from.route(1 - rank, |word, payload| unsafe { to.greeted(rank, word, payload) }.is_ok())
}

/// Ranks 0 and 1, and the bell of 1.
fn pair() -> Option<(Ucx, Ucx, Receiver<()>)> {
    let ((mut first, _), (mut second, bell)) = (open(0)?, open(1)?);
    let routes = [(); 2].map(|()| (greet(&mut first, 0, &mut second), greet(&mut second, 1, &mut first)));
    assert_eq!(routes, [(Route::Tcp, Route::Tcp), (Route::Ucx, Route::Ucx)]);
    Some((first, second, bell))
}

fn poll_until<T>(ucx: &mut Ucx, mut look: impl FnMut(&mut Ucx) -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look(ucx) {
            return found;
        }
        assert!(start.elapsed() < LONG, "nothing happens");
        ucx.poll();
        std::thread::yield_now();
    }
}

fn await_token(ucx: &mut Ucx, token: u64) {
    assert!(matches!(poll_until(ucx, Ucx::next_arrival), Arrival::Token(arrived) if arrived == token));
}

fn pattern(number: u64) -> Vec<u8> {
    (0..[0, 65536, 1, 9000, 32][number as usize % 5]).map(|index| (index % 251 + number) as u8).collect()
}

fn try_send(ucx: &mut Ucx, number: u64) -> bool {
    let (header, bytes) = (Header { kind: 7, words: [number, !number] }, pattern(number));
    // SAFETY: it fills the room.
    unsafe { ucx.try_send(1, header, bytes.len(), |room| room.copy_from(bytes.as_ptr(), bytes.len())) }
}

fn receive(ucx: &mut Ucx, number: u64) {
    let Arrival::Packet(packet) = poll_until(ucx, Ucx::next_arrival) else { panic!("no bulk was sent") };
    assert_eq!((packet.from, packet.header), (0, Header { kind: 7, words: [number, !number] }));
    // SAFETY: it is the current packet.
    assert!(unsafe { slice::from_raw_parts(packet.payload, packet.len) } == pattern(number));
}

#[test]
fn an_idle_receiver_gets_a_bounded_amount_in_order_and_keeps_it_when_the_sender_ends() {
    let Some((mut sender, mut receiver, _)) = pair() else { return };
    let first_refused = (0..1000).find(|&number| !try_send(&mut sender, number)).unwrap();
    (0..first_refused).for_each(|number| receive(&mut receiver, number));
    poll_until(&mut sender, |sender| try_send(sender, first_refused).then_some(()));
    poll_until(&mut sender, |sender| sender.is_flushed().then_some(()));
    drop(sender);
    receive(&mut receiver, first_refused);
}

#[test]
fn a_packet_wakes_a_sleeper() {
    let Some((mut sender, mut receiver, bell)) = pair() else { return };
    for number in 0..5 {
        receiver.prepare_to_sleep();
        bell.try_iter().count();
        assert!(try_send(&mut sender, number));
        bell.recv_timeout(LONG).unwrap();
        receive(&mut receiver, number);
    }
}

#[test]
fn a_bulk_lands_in_its_place_unless_that_was_recalled() {
    let Some((mut sender, mut receiver, _)) = pair() else { return };
    let data: Vec<u8> = (0..3_000_001).map(|index| (index % 251) as u8).collect();
    let mut place = vec![0; data.len()];
    for is_recalled in [true, false] {
        // SAFETY: both stay until their tokens are back.
        unsafe {
            assert!(receiver.expect_bulk(0, 5, place.as_mut_ptr(), place.len()));
            is_recalled.then(|| receiver.recall(5));
            assert!(sender.send_bulk(1, 6, 5, data.as_ptr(), data.len()));
        }
        await_token(&mut sender, 6);
        poll_until(&mut sender, |sender| sender.is_flushed().then_some(()));
        assert!(!is_recalled || place.iter().all(|&byte| byte == 0));
    }
    await_token(&mut receiver, 5);
    assert!(place == data);
}

#[test]
fn a_peer_that_has_ended_is_reported_and_not_waited_for() {
    let Some((mut sender, mut receiver, _)) = pair() else { return };
    assert!(try_send(&mut sender, 0));
    receive(&mut receiver, 0);
    drop(receiver);
    let data = vec![0; 1 << 20];
    // SAFETY: the data stays until it is recalled.
    unsafe { sender.send_bulk(1, 6, 5, data.as_ptr(), data.len()) };
    sender.recall(6);
    poll_until(&mut sender, |sender| sender.is_flushed().then_some(()));
    assert!(try_send(&mut sender, 1) && !sender.is_busy());
    poll_until(&mut sender, |sender| sender.loss_of(1));
}

#[test]
fn accesses_reach_a_target_that_does_not_poll() {
    let Some((mut origin, target, _)) = pair() else { return };
    let cells = [0, 0].map(AtomicU64::new);
    // SAFETY: the cells outlive the regions, and each access is awaited.
    let (region, _exposed) = unsafe {
        let regions =
            (origin.register(ptr::null_mut(), 0).unwrap(), target.register(cells[0].as_ptr().cast(), 16).unwrap());
        regions.0.meet(1, regions.1.key().to_vec());
        regions
    };
    let has_atomics = origin.has_atomics;
    let mut perform = |cell: usize, access| {
        for access in [access, Access::Flush] {
            // SAFETY: as above.
            assert!(unsafe { origin.access(&region, 1, cells[cell].as_ptr() as usize, access, 9) });
            await_token(&mut origin, 9);
        }
    };
    let (mut word, mut half) = (0xf0_0000_00f0u64, 0u32);
    perform(0, Access::Put { from: (&raw const word).cast(), len: 8 });
    assert_eq!(cells[0].swap(12, SeqCst), word);
    perform(0, Access::Get { to: (&raw mut word).cast(), len: 8 });
    assert_eq!(word, 12);
    if !has_atomics {
        let add = Access::Atomic { kind: Atomic::Add, width: 8, operand: 1, result: ptr::null_mut() };
        // SAFETY: as above.
        return assert!(!unsafe { origin.access(&region, 1, cells[0].as_ptr() as usize, add, 9) });
    }
    let (miss, hit) = (Atomic::CompareSwap { expected: 1 }, Atomic::CompareSwap { expected: 7 });
    let steps = [(Atomic::Add, 3, 15), (Atomic::And, 6, 6), (Atomic::Or, 10, 14), (Atomic::Xor, 5, 11)];
    for (kind, operand, new) in steps.into_iter().chain([(Atomic::Swap, 7, 7), (miss, 2, 7), (hit, 2, 2)]) {
        let old = cells[0].load(SeqCst);
        perform(0, Access::Atomic { kind, width: 8, operand, result: (&raw mut word).cast() });
        assert_eq!((word, cells[0].load(SeqCst)), (old, new));
    }
    cells[1].store(u64::MAX, SeqCst);
    for result in [ptr::null_mut(), (&raw mut half).cast()] {
        perform(1, Access::Atomic { kind: Atomic::Add, width: 4, operand: 2, result });
    }
    assert_eq!((half, cells[1].load(SeqCst).count_ones()), (1, 34));
}

/// `CPATH` chooses other headers than the system's.
#[test]
fn the_declarations_agree_with_the_headers() {
    let folder = tempfile::tempdir().unwrap();
    let compile = |checks: &str| {
        let source = folder.path().join("layout.c");
        fs::write(&source, format!("#include <ucp/api/ucp.h>\n#include <ucs/debug/log_def.h>\n{checks}")).unwrap();
        Command::new("cc").arg("-fsyntax-only").arg(source).output().unwrap()
    };
    if !compile("").status.success() {
        return skip("apt install libucx-dev");
    }
    let constants = ffi::CONSTANTS.iter().map(|(name, value)| format!("{name} == {value}"));
    let fields = ffi::FIELDS.iter().map(|(of, field, offset, size)| {
        format!("offsetof({of}, {field}) == {offset} && sizeof((({of} *)0)->{field}) == {size}")
    });
    let claims = constants.chain(fields).chain([format!("sizeof(ucs_status_t) == {}", size_of::<ffi::Status>())]);
    let output = compile(&String::from_iter(claims.map(|claim| format!("_Static_assert({claim}, \"{claim}\");\n"))));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
