//! `acoll`: the collectives that move blocks, straight through shared memory.
//!
//! In all of them some ranks offer blocks and others take them. Only an allgather needs one block in several places, so
//! only there do leaders relay for the groups of a hierarchy. Elsewhere a block crosses each level once anyway.

mod offer;
mod reduction;
mod relay;
mod short;
mod stream;
mod trade;
mod transfer;

use std::cell::Cell;

use tutti_params::Params;

use self::trade::Trade;
use super::operation::Operation;
use crate::Call;
use crate::board::{Round, STAGE_BYTES};

/// A call claims no more, so that the next need not wait for its readers.
const MOST_CLAIMED: usize = STAGE_BYTES / 2;
/// How many chunks of a long block are in the stage at a time.
const SLOTS: usize = 2;
/// A pair with cores of its own moves longer blocks sooner as messages.
const LONGEST_FOR_A_PAIR: usize = 8 << 10;

pub struct Acoll {
    /// Whether the user has raised its priority, so that it also serves the calls for which messages are faster.
    is_forced: bool,
    /// Changes with each call. What one call touches last is then what the next finds in the cache.
    copies_own_block_first: Cell<bool>,
}

/// How blocks travel.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
enum Way {
    /// Whole, through the note or the stage.
    Packed,
    /// The kernel copies them from the user's memory.
    Exposed,
    /// Chunk by chunk through the stage.
    Streamed,
}

impl Acoll {
    pub fn new(params: &Params) -> Self {
        let is_forced = params.coll_acoll_priority > Params::default().coll_acoll_priority;
        Self { is_forced, copies_own_block_first: Cell::new(false) }
    }

    #[inline]
    pub fn takes(&self, call: &Call<'_>, operation: &Operation<'_>) -> bool {
        let is_even = match operation {
            Operation::Allgather { receive, .. } | Operation::Alltoall { receive, .. } => receive.even_len().is_some(),
            Operation::Gather(rooted) | Operation::Scatter(rooted) => rooted.is_even,
            Operation::ReduceScatter { .. } => true,
            _ => return false,
        };
        is_even || !self.competes_with_messages(call)
    }

    /// Returns whether it has served the call. Says first if this and all shorter calls of its kind have short blocks.
    #[inline]
    pub async fn run(&self, round: &Round<'_>, operation: &Operation<'_>, on_short: impl Fn()) -> bool {
        let algorithm = match *operation {
            _ if self.competes_with_messages(round.call()) && is_faster_as_messages(operation) => None,
            Operation::ReduceScatter { ref reduction, shares } => reduction::scatter(round, reduction, shares).await,
            Operation::Allgather { send, receive } if relay::suits(round, receive) => {
                Box::pin(relay::allgather(round, send, receive)).await
            }
            _ => match short::block_len(round, operation) {
                Some(len) => {
                    on_short();
                    short::run(round, operation, len).await.map(|()| Way::Packed.name())
                }
                None => self.trade(round, operation).await.map(Way::name),
            },
        };
        algorithm.inspect(|name| round.observe(operation, "acoll", name)).is_some() || round.call().has_failed()
    }

    /// Between two ranks that both run, a message is also one copy in and one out, with nothing to look up.
    #[inline]
    fn competes_with_messages(&self, call: &Call<'_>) -> bool {
        call.size() == 2 && !self.is_forced && !call.is_crowded()
    }

    async fn trade(&self, round: &Round<'_>, operation: &Operation<'_>) -> Option<Way> {
        round.has_stage().then_some(())?;
        let trade = Trade::of(round, operation)?;
        let is_own_first = self.copies_own_block_first.replace(!self.copies_own_block_first.get());
        transfer::run(round, &trade, is_own_first).await
    }
}

impl Way {
    fn name(self) -> &'static str {
        match self {
            Self::Packed => "cico",
            Self::Exposed => "single_copy",
            Self::Streamed => "pipeline",
        }
    }
}

/// For an even call on two ranks.
#[inline]
fn is_faster_as_messages(operation: &Operation<'_>) -> bool {
    let len = operation.bytes(2).unwrap_or(0);
    let is_of_both = matches!(operation, Operation::ReduceScatter { .. } | Operation::Allgather { .. });
    len / if is_of_both { 2 } else { 1 } > LONGEST_FOR_A_PAIR
}

/// The bytes of each of `blocks` that pass through the stage at a time. The same on all ranks.
fn chunk_len(round: &Round<'_>, blocks: usize) -> usize {
    let setting = round.plan().acoll();
    let wishes = (0..setting.hierarchy.depth()).map(|level| setting.chunk_size(level));
    wishes.fold(MOST_CLAIMED / SLOTS / blocks, usize::min).max(1)
}

/// Whether blocks are copied in and out in one piece.
#[inline(always)]
fn are_short(round: &Round<'_>, longest: usize, total: usize) -> bool {
    longest <= round.plan().acoll().cico_max && total <= MOST_CLAIMED
}

/// Posts a digest of the lengths from which this rank lays out the stage. `None` unless all ranks have the same.
async fn agree(round: &Round<'_>, lengths: impl Iterator<Item = usize>) -> Option<()> {
    let digest = lengths.fold(0u64, |sum, len| (sum.rotate_left(23) ^ len as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    // SAFETY: the note is this member's, free, and aligned.
    unsafe { round.note().cast::<u64>().write(digest) };
    round.hear_all().await?;
    // SAFETY: all have posted, and leave their notes alone.
    round.call().others().all(|rank| unsafe { round.posted(rank).note.cast::<u64>().read() } == digest).then_some(())
}
