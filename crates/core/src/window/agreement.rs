//! The collective steps of making a window.

use tutti_engine::{Channel, Engine, Group};

use crate::agreement;
use crate::comm::Comm;
use crate::error::Result;
use crate::process::Process;

pub(super) struct Members<'a> {
    engine: &'static Engine,
    channel: &'a Channel,
}

impl<'a> Members<'a> {
    pub(super) fn of(process: &Process, comm: &'a Comm) -> Result<Self> {
        comm.require_intra()?;
        Ok(Self { engine: process.engine(), channel: comm.channel() })
    }

    pub(super) fn rank(&self) -> usize {
        self.channel.rank()
    }

    pub(super) fn group(&self) -> &Group {
        self.channel.local()
    }

    /// Gathers every member's bytes.
    pub(super) fn exchange(&self, mine: &[u8]) -> Result<Vec<Vec<u8>>> {
        Ok(tutti_coll::allgatherv(self.engine, self.channel, mine)?)
    }

    pub(super) fn agree<const N: usize>(&self, mine: Result<[usize; N]>) -> Result<Vec<[usize; N]>> {
        agreement::gather(self.engine, self.channel, mine, |rank| format!("Rank {rank} could not make the window."))
    }
}
