//! Heat spreading along a rod whose ends are held at zero.
//!
//! Each rank owns a stretch, and trades its ends with its neighbours while it updates the middle. The rod starts as a
//! sine wave, which every step scales by a known factor, so the exact answer is known at every point.

use std::f64::consts::PI;

use tutti_mpi::{Comm, Op, Result, Session};

const POINTS_PER_RANK: usize = 1000;
const STEPS: i32 = 100;
/// Diffusivity * dt / dx^2, which is stable up to 0.5.
const RATE: f64 = 0.4;

fn main() -> Result<()> {
    let session = Session::open()?;
    let world = session.world()?;
    let angle = PI / (POINTS_PER_RANK * world.size() + 1) as f64;
    let wave = |index: usize| (angle * (POINTS_PER_RANK * world.rank() + index + 1) as f64).sin();

    let (mut rod, start): (Vec<_>, _) = ((0..POINTS_PER_RANK).map(wave).collect(), tutti_mpi::wtime());
    for _ in 0..STEPS {
        rod = step(&world, &rod)?;
    }
    let seconds = tutti_mpi::wtime() - start;

    let decay = (1.0 - 2.0 * RATE * (1.0 - angle.cos())).powi(STEPS);
    let mut error =
        [rod.iter().enumerate().map(|(index, heat)| (heat - decay * wave(index)).abs()).fold(0.0, f64::max)];
    world.allreduce_in_place(&mut error, Op::MAX)?;
    assert!(error[0] < 1e-12, "the result is off by {}", error[0]);
    if world.rank() == 0 {
        let host = tutti_mpi::processor_name();
        println!("{} ranks agree with the exact solution after {seconds:.6} s; rank 0 is on {host}", world.size());
    }
    Ok(())
}

fn step(world: &Comm, rod: &[f64]) -> Result<Vec<f64>> {
    let update = |left: f64, own: f64, right: f64| own + RATE * (left - 2.0 * own + right);
    let (last, mut next) = (rod.len() - 1, vec![0.0; rod.len()]);
    let (mut before, mut after) = ([0.0], [0.0]);
    tutti_mpi::scope(|scope| {
        if world.rank() > 0 {
            world.irecv(scope, &mut before, world.rank() - 1, 0)?;
            world.isend(scope, &rod[..1], world.rank() - 1, 0)?;
        }
        if world.rank() + 1 < world.size() {
            world.irecv(scope, &mut after, world.rank() + 1, 0)?;
            world.isend(scope, &rod[last..], world.rank() + 1, 0)?;
        }
        for (heat, around) in next[1..].iter_mut().zip(rod.windows(3)) {
            *heat = update(around[0], around[1], around[2]);
        }
        Ok(())
    })?;
    next[0] = update(before[0], rod[0], rod[1]);
    next[last] = update(rod[last - 1], rod[last], after[0]);
    Ok(next)
}
