//! How processes that share no count of calls agree on a new context.
//!
//! They meet on a context that is a hash of the call's tag and of who takes part, and a leader sends a fresh one there.
//! The same spot may serve again and again, since messages from one sender stay in order. Nothing is kept between
//! meetings, so it does not matter how often each process has opened and closed MPI.

use tutti_engine::{Channel, Context, Engine};

use super::Comm;
use crate::error::{Class, Error, Result};
use crate::group::Members;

/// `MPI_MAX_STRINGTAG_LEN`.
const MAX_STRING_TAG: usize = 1024;

/// Keep these spots apart from the contexts that are derived with counts.
const NUMBERED: u64 = u64::from_be_bytes(*b"numbered");
const NAMED: u64 = u64::from_be_bytes(*b"by name ");

/// The spot for an integer tag on a communicator. It does not disturb messages that have the same tag.
pub(super) fn numbered(comm: &Comm, tag: i32) -> Result<Context> {
    if tag < 0 {
        return Err(Error::new(
            Class::Tag,
            format!("The argument tag is {tag}. It must not be negative or a wildcard."),
        ));
    }
    Ok(comm.channel().context().derive(NUMBERED).derive(tag as u64))
}

/// The spot for a string tag.
pub(super) fn named(tag: &[u8]) -> Result<Context> {
    if tag.len() > MAX_STRING_TAG {
        let cause = format!("The argument stringtag has {} characters; it may have {MAX_STRING_TAG}.", tag.len());
        return Err(Error::new(Class::Arg, cause));
    }
    Ok(tag.iter().fold(Context::WORLD.derive(NAMED), |context, &byte| context.derive(byte.into())))
}

/// A channel for one meeting of `members` at `spot`.
pub(super) fn meeting_channel(engine: &Engine, spot: Context, members: Members, rank: usize) -> Channel {
    let spot = spot.derive(NAMED);
    Channel::intra(members.peers().fold(spot, |context, peer| context.derive(engine.address(peer))), members, rank)
}

/// A channel for `members` whose context has never been used.
pub(super) fn new_channel(engine: &Engine, spot: Context, members: Members, rank: usize) -> Result<Channel> {
    let mut context = [if rank == 0 { engine.fresh_context().0 } else { 0 }];
    tutti_coll::bcast(engine, &meeting_channel(engine, spot, members.clone(), rank), &mut context, 0)?;
    Ok(Channel::intra(Context(context[0]), members, rank))
}
