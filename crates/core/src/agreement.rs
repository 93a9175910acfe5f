//! Making a step that fails on one member fail on all, so that none waits for the others in the next.

use tutti_engine::{Channel, Engine};

use crate::error::{Error, Result, SUCCESS};

/// Gathers every member's words. If some have failed, each of them keeps its error, and the others get the first's,
/// after the `headline` for its rank.
pub fn gather<const N: usize>(
    engine: &Engine,
    channel: &Channel,
    mine: Result<[usize; N]>,
    headline: impl FnOnce(usize) -> String,
) -> Result<Vec<[usize; N]>> {
    let (code, words) = mine.as_ref().map_or_else(|error| (error.code(), [0; N]), |&words| (SUCCESS, words));
    let all = tutti_coll::allgather(engine, channel, &[&[code as usize], &words[..]].concat())?;
    let reports = || all.chunks_exact(1 + N);
    let Some((rank, report)) = reports().enumerate().find(|(_, report)| report[0] != SUCCESS as usize) else {
        return Ok(reports().map(|report| std::array::from_fn(|index| report[1 + index])).collect());
    };
    let causes = tutti_coll::allgatherv(engine, channel, mine.as_ref().err().map_or("", Error::cause).as_bytes())?;
    mine?;
    Err(Error::from_code(report[0] as i32, format!("{}\n{}", headline(rank), String::from_utf8_lossy(&causes[rank]))))
}
