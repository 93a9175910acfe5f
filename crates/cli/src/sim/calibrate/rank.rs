//! The measurements. Every rank describes its host, and ranks 0 and 1 time messages.

use std::hint::black_box;
use std::time::{Duration, Instant};

use super::survey::{Calls, Node, SIZES, Timing};
use crate::fault::{Result, answer};
use crate::mpi::Mpi;

const DATA: i32 = 0;
const CONTROL: i32 = 1;
const BATCHES: usize = 15;
const BATCH_SECONDS: f64 = 2e-3;
const MOST_EAGER: usize = 1 << 22;

pub fn run() -> Result<u8> {
    let mpi = Mpi::init()?;
    let cores = tutti_sys::topology::usable_cpu_count() as u32;
    answer(format!("{}\n", Node { rank: mpi.rank as u32, cores, speed: speed(), name: mpi.host_name() }))?;
    if mpi.rank < 2 && mpi.size > 1 {
        Pair { mpi: &mpi, leads: mpi.rank == 0, buffer: vec![1; SIZES[SIZES.len() - 1] as usize] }.measure()?;
    }
    mpi.finalize();
    Ok(0)
}

/// Flop/s of one core on data in its cache. Only the ratios between hosts affect a prediction.
pub fn speed() -> f64 {
    let (mut sums, began, mut best) = ([1.0f64; 256], Instant::now(), f64::INFINITY);
    const SWEEPS: usize = 1000;
    while began.elapsed() < Duration::from_millis(100) {
        let start = Instant::now();
        for _ in 0..SWEEPS {
            black_box(&mut sums).iter_mut().for_each(|sum| *sum = *sum * 0.5 + 1.0);
        }
        best = best.min(start.elapsed().as_secs_f64());
    }
    (2 * SWEEPS * sums.len()) as f64 / best
}

struct Pair<'a> {
    mpi: &'a Mpi,
    leads: bool,
    buffer: Vec<u8>,
}

impl Pair<'_> {
    fn measure(&mut self) -> Result<()> {
        let calls = self.calls();
        self.report(calls)?;
        let mut sizes = [&SIZES[..], &[calls.eager_below.saturating_sub(1), calls.eager_below]].concat();
        sizes.sort_unstable();
        sizes.dedup();
        for bytes in sizes {
            let (mut timing, rounds) = self.ping_pong(bytes as usize);
            if bytes < calls.eager_below {
                let costs = self.overheads(bytes as usize, rounds.max(BATCHES));
                [timing.send, timing.isend, timing.receive] = costs.map(|cost| (cost - calls.wtime).max(0.0));
            }
            self.report(timing)?;
        }
        Ok(())
    }

    fn calls(&mut self) -> Calls {
        let (mut eager, mut waiting) = (0, MOST_EAGER);
        while eager < waiting {
            let bytes = (eager + waiting) / 2;
            if self.is_eager(bytes) { eager = bytes + 1 } else { waiting = bytes }
        }
        let mpi = self.mpi;
        let test = mpi.while_sending(&self.buffer[..MOST_EAGER], DATA, |sending| {
            let test = cost_of(|| sending.is_done());
            self.agree(0);
            let mut sink = vec![0; MOST_EAGER];
            mpi.receive(&mut sink, DATA);
            test
        });
        Calls { eager_below: eager as u64, test, iprobe: cost_of(|| mpi.iprobe(DATA)), wtime: cost_of(|| mpi.time()) }
    }

    /// Whether a send ends while later messages pass it, and its receive is not posted.
    fn is_eager(&mut self, bytes: usize) -> bool {
        if !self.leads {
            self.agree(0);
            let is_eager = self.agree(0) == 1;
            self.mpi.receive(&mut self.buffer[..bytes], DATA);
            return is_eager;
        }
        self.mpi.while_sending(&self.buffer[..bytes], DATA, |sending| {
            self.agree(0);
            self.agree(sending.is_done().into()) == 1
        })
    }

    /// Also gives the round trips that fill a batch.
    fn ping_pong(&mut self, bytes: usize) -> (Timing, usize) {
        let quickest = (0..3).map(|_| self.round_trips(bytes, 1)).fold(f64::INFINITY, f64::min);
        let rounds = self.agree(((BATCH_SECONDS / quickest) as usize).clamp(1, 5000));
        let batches = (0..BATCHES).map(|_| self.round_trips(bytes, rounds) / (2 * rounds) as f64);
        let [low, one_way, high] = quartiles(batches.collect());
        (Timing { bytes: bytes as u64, one_way, spread: high / low, ..Timing::default() }, rounds)
    }

    fn round_trips(&mut self, bytes: usize, rounds: usize) -> f64 {
        let (mpi, data) = (self.mpi, &mut self.buffer[..bytes]);
        let start = mpi.time();
        for turn in 0..2 * rounds {
            if (turn % 2 == 0) == self.leads { mpi.send(data, DATA) } else { mpi.receive(data, DATA) }
        }
        mpi.time() - start
    }

    /// The time in MPI_Send, in MPI_Isend, and in an MPI_Recv whose message is there.
    fn overheads(&mut self, bytes: usize, rounds: usize) -> [f64; 3] {
        let (mpi, data) = (self.mpi, &mut self.buffer[..bytes]);
        let mut samples = [const { Vec::new() }; 3];
        for turn in 0..4 * rounds {
            let sends = (turn % 2 == 0) == self.leads;
            if !sends {
                mpi.probe(DATA);
            }
            let start = mpi.time();
            let (call, end) = if !sends {
                mpi.receive(data, DATA);
                (2, mpi.time())
            } else if turn % 4 < 2 {
                mpi.send(data, DATA);
                (0, mpi.time())
            } else {
                (1, mpi.while_sending(data, DATA, |_| mpi.time()))
            };
            samples[call].push(end - start);
        }
        samples.map(|samples| quartiles(samples)[1])
    }

    /// One round trip, which gives both ranks the leader's number.
    fn agree(&self, number: usize) -> usize {
        let mut word = (number as u64).to_le_bytes();
        for sends in [self.leads, !self.leads] {
            if sends { self.mpi.send(&word, CONTROL) } else { self.mpi.receive(&mut word, CONTROL) }
        }
        u64::from_le_bytes(word) as usize
    }

    fn report(&self, line: impl std::fmt::Display) -> Result<()> {
        if self.leads { answer(format!("{line}\n")).map(drop) } else { Ok(()) }
    }
}

fn cost_of<T>(mut call: impl FnMut() -> T) -> f64 {
    const CALLS: u32 = 32;
    let batch = |_| {
        let start = Instant::now();
        (0..CALLS).for_each(|_| drop(black_box(call())));
        start.elapsed().as_secs_f64() / f64::from(CALLS)
    };
    quartiles((0..BATCHES).map(batch).collect())[1]
}

fn quartiles(mut samples: Vec<f64>) -> [f64; 3] {
    samples.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| samples[samples.len() * quarter / 4])
}
