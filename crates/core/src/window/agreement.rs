//! The collective steps of making a window.

use tutti_engine::{Channel, Engine, Group};

use crate::comm::Comm;
use crate::error::{Error, Result, SUCCESS};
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

    /// Gathers every member's words. If some have failed, each of them keeps its error and the others get the first's.
    pub(super) fn agree<const N: usize>(&self, mine: Result<[usize; N]>) -> Result<Vec<[usize; N]>> {
        let (code, words) = mine.as_ref().map_or_else(|error| (error.code(), [0; N]), |&words| (SUCCESS, words));
        let all = tutti_coll::allgather(self.engine, self.channel, &[&[code as usize], &words[..]].concat())?;
        let reports = || all.chunks_exact(1 + N);
        let Some((rank, report)) = reports().enumerate().find(|(_, report)| report[0] != SUCCESS as usize) else {
            return Ok(reports().map(|report| std::array::from_fn(|index| report[1 + index])).collect());
        };
        let cause = mine.as_ref().err().map_or("", Error::cause);
        let causes = tutti_coll::allgatherv(self.engine, self.channel, cause.as_bytes())?;
        mine?;
        let cause = String::from_utf8_lossy(&causes[rank]);
        Err(Error::from_code(report[0] as i32, format!("Rank {rank} could not make the window.\n{cause}")))
    }
}
