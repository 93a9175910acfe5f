//! Records made with a clock that the tests own.

use tutti_profile::timeline::FEWEST_SPANS;
use tutti_profile::{Amount, Identity, MOST_SPANS, MOST_THREADS, RECORD_BYTES, Record, Recorder, Subject};

fn record_bytes(ranks: u32, program: impl FnOnce(&mut Recorder<'_>)) -> Vec<u8> {
    let mut memory = vec![0u64; RECORD_BYTES / 8];
    let identity = Identity { rank: 0, ranks, host: "host", program: b"program" };
    // SAFETY: the memory is aligned and long enough, and outlives the recorder.
    program(&mut unsafe { Recorder::new(memory.as_mut_ptr().cast(), &identity, 0) });
    memory.into_iter().flat_map(u64::to_ne_bytes).collect()
}

fn record(job_end: u64, program: impl FnOnce(&mut Recorder<'_>)) -> Record {
    Record::read(&*record_bytes(1000, program), job_end).unwrap().unwrap()
}

fn totals(record: &Record) -> Vec<(u64, u64)> {
    record.summary.calls.rows().iter().map(|row| (row.count, row.time)).collect()
}

#[test]
fn nested_and_concurrent_calls_count_no_time_twice() {
    let record = record(100, |recorder| {
        recorder.enter(1, "outer", None, 10);
        recorder.enter(1, "inner", None, 20);
        recorder.leave(1, 25);
        recorder.enter(2, "stuck", None, 30);
        recorder.leave(1, 40);
    });
    assert_eq!(totals(&record), [(1, 25), (1, 5), (1, 70)]);
    assert_eq!(record.summary.time_in_mpi, 90);
    assert_eq!(record.spans.iter().map(|span| span.is_unfinished()).collect::<Vec<_>>(), [false, false, false, true]);
}

#[test]
fn merging_keeps_totals_long_calls_and_the_leading_call() {
    const ROUNDS: u64 = 3 * MOST_SPANS as u64;
    const LONG: u64 = 1 << 40;
    let mut record = record(0, |recorder| {
        recorder.enter(1, "long", None, 0);
        recorder.leave(1, LONG);
        for start in (0..ROUNDS).map(|round| LONG + round * 100) {
            for (call, from, to) in [("minor", 0, 30), ("major", 40, 60), ("major", 70, 90)] {
                recorder.enter(1, call, None, start + from);
                recorder.leave(1, start + to);
            }
        }
    });
    record.coarsen(0);
    assert!(record.spans.len() <= FEWEST_SPANS);
    assert_eq!(totals(&record), [(1, LONG), (ROUNDS, 30 * ROUNDS), (2 * ROUNDS, 40 * ROUNDS)]);
    assert_eq!(record.spans.iter().map(|span| span.busy).sum::<u64>(), LONG + 70 * ROUNDS);
    assert_eq!((record.spans[0].count, record.spans[0].end), (1, LONG));
    assert!(record.spans[1].is_mixed() && record.spans[1].call == 2);
    assert!(record.spans.iter().rev().take(16).all(|span| span.count == 1));
}

#[test]
fn full_tables_lose_no_counts() {
    let record = record(0, |recorder| {
        for thread in 0..300 {
            let subject = Subject { kind: "communicator", name: thread.to_string().into(), ranks: 2 };
            recorder.enter(thread, "call", Some(&subject), 0);
        }
        (0..300).for_each(|thread| recorder.leave(thread, 1));
        recorder.enter(300, "call", None, 1);
        recorder.leave(300, 2);
        [(996, 0), (999, u64::MAX)].into_iter().for_each(|(to, bytes)| recorder.count_message(0, to, bytes));
    });
    let summary = &record.summary;
    assert_eq!(
        (totals(&record), summary.untimed_calls),
        (vec![(301, MOST_THREADS as u64 + 1)], 300 - MOST_THREADS as u64)
    );
    assert_eq!(summary.subjects.rows().last().map(|row| (row.count, row.name.text())), Some((45, "".into())));
    assert_eq!(summary.peers[0][249], Amount { messages: 2, bytes: u64::MAX });
}

#[test]
fn a_scribbled_record_is_still_in_order() {
    let (mut bytes, mut state) = (record_bytes(2, |_| {}), 1u64);
    for byte in &mut bytes[8..] {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        *byte = if state >> 62 == 0 { (state >> 40) as u8 } else { 0 };
    }
    let mut record = Record::read(&*bytes, 5).unwrap().unwrap();
    record.coarsen(0);
    assert!(record.spans.len() <= FEWEST_SPANS + MOST_THREADS);
    assert!(record.spans.iter().all(|span| span.start <= span.end && usize::from(span.lane) < MOST_THREADS));
}
