//! The meetings of all PEs in start-up, in teardown and on the heap. They have a channel of their own.

use tutti_core::agreement;
use tutti_core::error::{Error, Result};
use tutti_engine::{Channel, Context, Engine, Group};

pub(crate) struct Members {
    engine: &'static Engine,
    channel: Channel,
}

impl Members {
    pub(super) fn new(engine: &'static Engine, key: Context, size: u32) -> Self {
        Self { engine, channel: Channel::intra(key, Group::range(size), engine.me().0 as usize) }
    }

    pub fn barrier(&self) -> Result<()> {
        Ok(tutti_coll::barrier(self.engine, &self.channel)?)
    }

    /// A barrier that also gives the first PE whose words differ from this one's.
    pub fn find_dissenter(&self, mine: [usize; 3]) -> Result<Option<(usize, [usize; 3])>> {
        // A bit that is set both in some PE's word and in some PE's complement is disputed.
        let mut seen = [mine, mine.map(|word| !word)];
        tutti_coll::allreduce(self.engine, &self.channel, seen.as_flattened_mut(), |left, right| left | right)?;
        if seen[0].iter().zip(seen[1]).all(|(ones, zeros)| ones & zeros == 0) {
            return Ok(None);
        }
        let all = tutti_coll::allgather(self.engine, &self.channel, &mine)?;
        Ok(all.as_chunks().0.iter().copied().enumerate().find(|&(_, theirs)| theirs != mine))
    }

    pub(super) fn exchange(&self, mine: &[u8]) -> Result<Vec<Vec<u8>>> {
        Ok(tutti_coll::allgatherv(self.engine, &self.channel, mine)?)
    }

    /// Gathers the words of all PEs' outcomes. It succeeds on all or on none.
    pub(super) fn agree<T, const N: usize>(&self, mine: Result<(T, [usize; N])>) -> Result<(T, Vec<[usize; N]>)> {
        let words = mine.as_ref().map(|(_, words)| *words).map_err(Error::clone);
        let all = agreement::gather(self.engine, &self.channel, words, |pe| format!("PE {pe} could not start."))?;
        Ok((mine?.0, all))
    }
}
