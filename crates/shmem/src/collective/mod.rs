//! Collectives on teams and active sets. They run on `coll`, except for the smallest on one node, which use a board.
//!
//! `pSync` and `pWrk` are not needed, and so are left as they were given.

pub(crate) mod board;
mod movement;
mod reduction;

use tutti_coll::{Barrier, Collective, OtherCall, ShortMessage};
use tutti_core::error::{Error, Result};
use tutti_engine::{Engine, Failure};

use self::board::Board;
pub use self::movement::{alltoall, alltoalls, broadcast, collect, fcollect};
pub(crate) use self::reduction::Datatypes;
pub use self::reduction::{reduce, scan};
use crate::Ctx;
use crate::call::{Call, invalid, run};
use crate::team::{REFUSED, Team, TeamHandle, Teams};
use crate::world::World;

const SAME_ARGUMENTS: &str = "Its PEs must make the same collective calls in the same order, with matching arguments.";

/// The PEs that take part.
#[derive(Clone, Copy)]
pub enum Among {
    Team(TeamHandle),
    ActiveSet { start: i32, log_stride: i32, size: i32 },
}

/// One call on one team, under the process's lock.
struct Gathering<'a> {
    engine: &'a Engine,
    teams: &'a Teams,
    team: &'a Team,
}

pub fn barrier_all(call: Call) {
    run(call, |world| {
        world.quiet(Ctx::DEFAULT)?;
        meet(world, Among::Team(TeamHandle::WORLD))
    });
}

pub fn sync_all(call: Call) {
    sync(call, Among::Team(TeamHandle::WORLD));
}

/// Completes what this PE has started on the default context, and waits for the others.
pub fn barrier(call: Call, among: Among) -> i32 {
    run(call, |world| {
        world.quiet(Ctx::DEFAULT)?;
        meet(world, among)
    })
}

pub fn sync(call: Call, among: Among) -> i32 {
    run(call, |world| meet(world, among))
}

#[inline(always)]
fn meet(world: &'static World, among: Among) -> Result<i32> {
    match Board::of(world, among) {
        Some(board) => board.sync(world).map(|()| 0),
        None => gather(world, among, |gathering| gathering.run(&Barrier)),
    }
}

/// Gives the C call's result.
#[inline(never)]
fn gather(world: &'static World, among: Among, work: impl FnOnce(&Gathering<'_>) -> Result<()>) -> Result<i32> {
    Teams::with(world, |process, teams| {
        let team = match among {
            Among::Team(handle) => teams.get(handle)?,
            Among::ActiveSet { start, log_stride, size } => Some(teams.active_sets.get(start, log_stride, size)?),
        };
        let Some(team) = &team else { return Ok(REFUSED) };
        work(&Gathering { engine: process.engine(), teams, team }).map(|()| 0)
    })
}

impl Gathering<'_> {
    #[inline]
    fn run(&self, collective: &impl Collective) -> Result<()> {
        self.team.run(self.engine, collective).map_err(|failure| self.explain(failure))
    }

    #[cold]
    fn explain(&self, failure: Box<Failure>) -> Error {
        let misfit = match &*failure {
            &Failure::Truncated { source, sent, capacity, .. } => Some((source, sent, capacity)),
            Failure::Task(cause) => (cause.downcast_ref().map(|it: &ShortMessage| (it.source, it.sent, it.expected)))
                .or_else(|| cause.downcast_ref().map(|it: &OtherCall| (it.rank, 0, 0))),
            _ => None,
        };
        let (source, difference) = match (misfit, &*failure) {
            (Some((source, 0, _)), _) => (source, "has failed, or is in another call".into()),
            (Some((source, sent, expected)), _) => {
                (source, format!("sent {sent} bytes where this PE expects {expected}"))
            }
            (_, &Failure::SplitElement { source, .. }) => (source, "has another type than this PE".into()),
            _ => return failure.into(),
        };
        invalid(format!("PE {source} of {} {difference}.\n{SAME_ARGUMENTS}", self.team.name))
    }
}

/// A source may also be a constant of the program.
#[inline(always)]
fn check_source(world: &World, address: *const u8, len: usize) -> Result<()> {
    if len == 0 { Ok(()) } else { world.locate_source(address, len, world.me).map(drop) }
}

/// A call's source, which is a copy if the result would overwrite it while it is still being sent.
struct Source {
    address: *mut u8,
    _copy: Vec<u8>,
}

impl Source {
    /// # Safety
    /// `source` holds `len` bytes.
    #[inline]
    unsafe fn clear_of(dest: *mut u8, dest_len: usize, source: *const u8, len: usize) -> Self {
        if len == 0 || source.addr() >= dest.addr() + dest_len || dest.addr() >= source.addr() + len {
            return Self { address: source.cast_mut(), _copy: Vec::new() };
        }
        // SAFETY: the caller's promise.
        let mut copy = unsafe { std::slice::from_raw_parts(source, len) }.to_vec();
        Self { address: copy.as_mut_ptr(), _copy: copy }
    }
}
