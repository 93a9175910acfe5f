//! Ranks and tags, checked and put in the engine's terms.

use tutti_engine::{ANY_SOURCE, ANY_TAG, Envelope, Peer};

use super::PROC_NULL;
use crate::comm::Comm;
use crate::error::{Class, Error, Result};

#[derive(Clone, Copy)]
pub(crate) struct Destination {
    pub peer: Peer,
    pub envelope: Envelope,
}

#[derive(Clone, Copy)]
pub(crate) struct Source {
    /// `None` for `MPI_ANY_SOURCE`.
    pub peer: Option<Peer>,
    pub envelope: Envelope,
}

impl Destination {
    /// `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn new(comm: &Comm, rank: i32, tag: i32) -> Result<Option<Self>> {
        if tag < 0 {
            return Err(bad_tag(tag, "it must not be negative"));
        }
        let channel = comm.channel();
        if (rank as usize) < comm.remote_size() {
            let envelope = Envelope { context: channel.context(), source: channel.rank() as i32, tag };
            return Ok(Some(Self { peer: channel.remote().peer(rank as usize), envelope }));
        }
        if rank == PROC_NULL { Ok(None) } else { Err(bad_rank(comm, "destination", rank)) }
    }
}

impl Source {
    /// `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn new(comm: &Comm, rank: i32, tag: i32) -> Result<Option<Self>> {
        if tag < 0 && tag != ANY_TAG {
            return Err(bad_tag(tag, "it must be MPI_ANY_TAG or not negative"));
        }
        let channel = comm.channel();
        let peer = match rank {
            _ if (rank as usize) < comm.remote_size() => Some(channel.remote().peer(rank as usize)),
            ANY_SOURCE => None,
            PROC_NULL => return Ok(None),
            _ => return Err(bad_rank(comm, "source", rank)),
        };
        Ok(Some(Self { peer, envelope: Envelope { context: channel.context(), source: rank, tag } }))
    }
}

#[cold]
#[inline(never)]
fn bad_tag(tag: i32, rule: &str) -> Error {
    let cause = match tag {
        ANY_TAG => "The tag is MPI_ANY_TAG, which only a receive can take.".to_owned(),
        _ => format!("The tag is {tag}; {rule}."),
    };
    Error::new(Class::Tag, cause)
}

#[cold]
#[inline(never)]
fn bad_rank(comm: &Comm, role: &str, rank: i32) -> Error {
    let shown = if rank == ANY_SOURCE { format!("{rank} (MPI_ANY_SOURCE)") } else { rank.to_string() };
    let (side, last) = (if comm.is_inter() { "the remote group of " } else { "" }, comm.remote_size() - 1);
    Error::new(Class::Rank, format!("The {role} is {shown}; {side}{comm} has ranks 0 to {last}."))
}
