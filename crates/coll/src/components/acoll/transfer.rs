//! Blocks that are long, or differ in length. Each rank chooses the way of its own, and its takers follow.

use tutti_datatype::Buffer;

use super::Way;
use super::offer::Offer;
use super::stream::{ALL_TAKEN, Inflow, NONE_TAKEN, Outflow, REFUSED, TAKEN, flow};
use super::trade::{Side, Trade, check_own};
use crate::board::Round;

/// What is left to do once a rank has heard all of its sources.
struct Intake {
    inflows: Vec<Inflow>,
    /// The costliest way that a block has taken.
    way: Way,
    /// The first source whose block was too long, with its length and the room for it.
    excess: Option<(usize, usize, usize)>,
}

/// Gives the costliest way that a block of this rank's has taken.
#[inline]
pub async fn run(round: &Round<'_>, trade: &Trade<'_>, is_own_first: bool) -> Option<Way> {
    let offer = if matches!(trade.outgoing, Side::Nobody) { None } else { Some(Offer::make(round, trade).await?) };
    let way = offer.map_or(Way::Packed, |offer| offer.way);
    let streamed = offer.filter(|_| way == Way::Streamed);
    let mut outflow = streamed.map(|offer| Outflow::start(round, trade, offer));
    round.post();

    let copy_own = || trade.own.iter().for_each(|(from, to)| from.copy_to(to));
    let is_own_first = match way {
        Way::Packed => true,
        Way::Exposed => is_own_first && !matches!(trade.incoming, Side::Nobody),
        Way::Streamed => false,
    };
    if is_own_first {
        copy_own();
    }
    let Intake { inflows, way: incoming_way, excess } = take(round, trade).await?;
    // Also where it expects nothing, so that a rank with other counts is not left waiting.
    round.raise(TAKEN, if inflows.is_empty() { ALL_TAKEN } else { NONE_TAKEN });
    if let Some(offer) = offer.filter(|_| way == Way::Exposed) {
        if !is_own_first {
            copy_own();
        }
        outflow = await_takers(round, trade, offer).await?;
    }
    let way = if outflow.is_some() { Way::Streamed } else { way.max(incoming_way) };
    if way == Way::Streamed {
        Box::pin(flow(round, trade, outflow, &inflows)).await?;
    }
    if streamed.is_some() {
        copy_own();
    }

    if let Some((source, sent, capacity)) = excess {
        round.absolve();
        round.call().fail_by_length(source, sent, capacity);
    }
    trade.own.as_ref().map_or(Some(()), |(from, to)| check_own(round, from.len(), to.len(), trade.is_even))?;
    Some(way)
}

/// Takes the blocks that need no stream.
#[inline]
async fn take(round: &Round<'_>, trade: &Trade<'_>) -> Option<Intake> {
    let mut intake = Intake { inflows: Vec::new(), way: Way::Packed, excess: None };
    for (source, block) in trade.incoming.partners(round) {
        let (offer, index) = (Offer::hear(round, trade, source).await?, trade.index(round, source, round.rank()));
        if offer.len(index) > block.len() {
            intake.excess.get_or_insert((source, offer.len(index), block.len()));
        }
        let block = block.truncated(offer.len(index));
        match offer.way {
            _ if block.is_empty() => continue,
            // SAFETY: the source has packed at least as many bytes there.
            Way::Packed => unsafe { block.unpack(0, offer.packed(index), block.len()) },
            // A source that has failed meanwhile has not kept its block.
            Way::Exposed if fetch(round, source, offer.address(index), &block) => drop(round.hear(source).await?),
            Way::Exposed | Way::Streamed => {
                if offer.way == Way::Exposed {
                    round.raise(REFUSED, 1);
                }
                intake.inflows.push(Inflow { source, offer, block });
                intake.way = Way::Streamed;
                continue;
            }
        }
        intake.way = intake.way.max(offer.way);
        round.plan().count(round.call(), source, block.len());
    }
    Some(intake)
}

/// Returns whether the kernel has filled `block`.
fn fetch(round: &Round<'_>, source: usize, address: usize, block: &Buffer) -> bool {
    let (engine, peer) = (round.call().engine(), round.call().peer(source));
    // SAFETY: the block is a run of that many bytes.
    block.contiguous().is_some_and(|start| unsafe { engine.copy_from_peer(peer, address, start, block.len()) })
}

/// Waits until all have tried to copy the exposed blocks, and gives the stream for those that could not.
async fn await_takers(round: &Round<'_>, trade: &Trade<'_>, offer: Offer) -> Option<Option<Outflow>> {
    let mut refused = Vec::new();
    for (taker, _) in trade.outgoing.partners(round) {
        round.reach(taker, TAKEN, NONE_TAKEN).await?;
        if round.count(taker, TAKEN) != ALL_TAKEN && round.count(taker, REFUSED) == 1 {
            refused.push(taker);
        }
    }
    Some((!refused.is_empty()).then(|| Outflow::new(offer, refused)))
}
