//! A rank of the trial job. It uses the installed library, as a program would, or else the code in this command.

use tutti_core::handle::CommHandle;
use tutti_core::process::{self, Process};
use tutti_core::runtime::ThreadLevel;

use crate::fault::{Fault, Result, answer};
use crate::mpi::Mpi;
use crate::substitution;

pub const PASSED: &str = "this rank has passed";
/// Within a cache line, sent at once, and sent only to a posted receive.
const LENGTHS: [usize; 3] = [8, 4 << 10, 2 << 20];

/// A job of two ranks.
trait Pair {
    fn rank(&self) -> u8;

    /// Gives the other rank's data.
    fn swap(&self, data: &[u8]) -> Result<Vec<u8>>;

    fn larger(&self, own: u8) -> Result<u8>;
}

pub fn run() -> Result<u8> {
    if substitution::is_installed() && substitution::installed("libmpi_abi.so.1").is_ok() {
        let mpi = Mpi::init()?;
        require_two(mpi.size as usize)?;
        exercise(&mpi)?;
        mpi.finalize();
    } else {
        let process = process::enter();
        process.init(ThreadLevel::Single).map_err(failed)?;
        require_two(process.comm(CommHandle::WORLD).map_err(failed)?.size())?;
        exercise(&*process)?;
        process.finalize().map_err(failed)?;
    }
    answer(format!("{PASSED}\n"))
}

fn require_two(ranks: usize) -> Result<()> {
    if ranks == 2 { Ok(()) } else { Err(failed(format_args!("the job should have 2 ranks, but has {ranks}"))) }
}

fn exercise(pair: &impl Pair) -> Result<()> {
    let (rank, other) = (pair.rank(), 1 - pair.rank());
    for length in LENGTHS {
        if pair.swap(&message_of(rank, length))? != message_of(other, length) {
            return Err(failed(format_args!("a message of {length} bytes from rank {other} has arrived changed")));
        }
    }
    match (pair.larger(rank)?, pair.larger(other)?) {
        (1, 1) => Ok(()),
        found => Err(failed(format_args!("two reductions should give (1, 1), but give {found:?}"))),
    }
}

/// Its period is a prime, so a page in the wrong place shows.
fn message_of(rank: u8, length: usize) -> Vec<u8> {
    let period: Vec<u8> = (0..251).map(|at| at + 1 + rank).collect();
    let mut message = period.repeat(length.div_ceil(period.len()));
    message.truncate(length);
    message
}

fn failed(cause: impl std::fmt::Display) -> Fault {
    Fault::failure(cause.to_string())
}

impl Pair for Mpi {
    fn rank(&self) -> u8 {
        self.rank as u8
    }

    fn swap(&self, data: &[u8]) -> Result<Vec<u8>> {
        let mut theirs = vec![0; data.len()];
        self.while_sending(data, 0, |_| self.receive(&mut theirs, 0));
        Ok(theirs)
    }

    fn larger(&self, own: u8) -> Result<u8> {
        Ok(self.largest(own.into()) as u8)
    }
}

impl Pair for Process {
    fn rank(&self) -> u8 {
        self.engine().me().0 as u8
    }

    fn swap(&self, data: &[u8]) -> Result<Vec<u8>> {
        let world = self.comm(CommHandle::WORLD).map_err(failed)?;
        let both = tutti_coll::allgather(self.engine(), world.channel(), data).map_err(failure)?;
        Ok(both[(1 - world.rank()) * data.len()..][..data.len()].into())
    }

    fn larger(&self, own: u8) -> Result<u8> {
        let (world, mut value) = (self.comm(CommHandle::WORLD).map_err(failed)?, [own]);
        tutti_coll::allreduce(self.engine(), world.channel(), &mut value, u8::max).map_err(failure)?;
        Ok(value[0])
    }
}

fn failure(cause: Box<tutti_engine::Failure>) -> Fault {
    failed(tutti_core::error::Error::from(cause))
}
