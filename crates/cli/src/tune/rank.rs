//! A rank of a job that times some trials. Rank 0 prints the seconds that each takes.

use std::time::Instant;

use super::workload::Trial;
use crate::fault::{Fault, Result, answer};
use crate::mpi::{Mpi, Pattern};

/// Components set themselves up only for a communicator that is in steady use.
const WARMING_CALLS: usize = 100;
const BATCHES: usize = 3;
const DOUBLES_IN_A_LINE: usize = 8;

/// `microseconds` is how long each batch should take.
pub fn run(microseconds: &str, trials: &[String]) -> Result<u8> {
    let trials: Option<Vec<_>> = trials.iter().map(|text| Trial::parse(text)).collect();
    let (microseconds, trials) =
        microseconds.parse::<u32>().ok().zip(trials).ok_or(Fault::usage("--as-rank is for `tutti tune` itself"))?;
    let mpi = Mpi::init()?;
    let span = trials.iter().map(|trial| trial.span(mpi.size as usize)).max().unwrap_or_default();
    let mut bench = Bench { mpi: &mpi, from: vec![1.0; span], to: vec![1.0; span], calls: 0 };
    (0..WARMING_CALLS).for_each(|_| bench.barrier());
    let times = trials.iter().map(|&trial| format!("{:e}\n", bench.time(trial, f64::from(microseconds) * 1e-6)));
    let (times, rank) = (times.collect::<String>(), mpi.rank);
    mpi.finalize();
    if rank == 0 { answer(times) } else { Ok(0) }
}

struct Bench<'a> {
    mpi: &'a Mpi,
    from: Vec<f64>,
    to: Vec<f64>,
    calls: usize,
}

impl Bench<'_> {
    /// The median over the batches.
    fn time(&mut self, trial: Trial, seconds: f64) -> f64 {
        // The first call touches memory for the first time.
        self.batch(trial, 1);
        let mut calls = 1;
        let first = loop {
            match self.batch(trial, calls) {
                time if time * calls as f64 >= seconds / 2.0 => break time,
                time => calls = ((seconds / time) as usize).clamp(2 * calls, 16 * calls),
            }
        };
        let mut times: [f64; BATCHES] =
            std::array::from_fn(|at| if at == 0 { first } else { self.batch(trial, calls) });
        times.sort_by(f64::total_cmp);
        times[BATCHES / 2]
    }

    /// The slowest rank's time for a call.
    fn batch(&mut self, trial: Trial, calls: usize) -> f64 {
        let ranks = self.mpi.size as usize;
        let (patterns, count, span) = (trial.patterns(), trial.count(ranks), trial.span(ranks));
        let sent = if matches!(patterns[0], Pattern::Allgather | Pattern::Gather) { count } else { span };
        self.barrier();
        let start = Instant::now();
        for _ in 0..calls {
            // Programs send what they have just written, and a fixed root would run ahead of the others.
            self.from[..sent].iter_mut().step_by(DOUBLES_IN_A_LINE).for_each(|value| *value = 2.0);
            self.calls += 1;
            for &pattern in patterns {
                self.mpi.perform(pattern, &mut self.from, &mut self.to, count, (self.calls % ranks) as i32);
            }
        }
        self.mpi.largest(start.elapsed().as_secs_f64()) / calls as f64
    }

    fn barrier(&self) {
        self.mpi.perform(Pattern::Barrier, &mut [], &mut [], 0, 0);
    }
}
