//! How an operation ended.

use std::any::Any;

use tutti_datatype::Buffer;

use crate::{ANY_SOURCE, ANY_TAG, Envelope, Peer};

#[derive(Debug)]
pub struct Outcome {
    pub source: i32,
    pub tag: i32,
    /// The bytes received.
    pub len: usize,
    pub cancelled: bool,
    pub failure: Option<Box<Failure>>,
}

#[derive(Debug)]
pub enum Failure {
    Truncated {
        source: i32,
        tag: i32,
        sent: usize,
        capacity: usize,
    },
    /// The message ends inside an element of the receive's datatype.
    SplitElement {
        source: i32,
        tag: i32,
        sent: usize,
    },
    PeerLost {
        peer: Peer,
    },
    /// A rank on another node has ended or, if there is a cause, cannot be reached.
    FarRankLost {
        rank: u32,
        host: String,
        cause: Option<String>,
    },
    /// A process of another job has ended or, if there is a cause, cannot be reached.
    StrangerLost {
        rank: u32,
        cause: Option<String>,
    },
    LauncherLost,
    /// A peer does not expose these bytes, each an address and a length. Without them, it has withdrawn the region.
    Refused {
        peer: Peer,
        range: Option<(usize, usize)>,
    },
    /// One side gave the operation up.
    Abandoned,
    /// A task's own error, which only the layer that spawned it understands.
    Task(Box<dyn Any>),
}

impl Outcome {
    /// Success, with no message.
    pub const DONE: Self = Self { source: ANY_SOURCE, tag: ANY_TAG, len: 0, cancelled: false, failure: None };

    pub fn failed(failure: Box<Failure>) -> Self {
        Self { failure: Some(failure), ..Self::DONE }
    }

    /// Of a message of `sent` bytes that met `buffer`.
    #[inline(always)]
    pub(crate) fn received(envelope: Envelope, sent: usize, buffer: &Buffer) -> Self {
        let capacity = buffer.len();
        let Envelope { source, tag, .. } = envelope;
        let failure = (!buffer.fits(sent)).then(|| misfit(source, tag, sent, capacity));
        Self { source, tag, len: sent.min(capacity), cancelled: false, failure }
    }
}

#[cold]
#[inline(never)]
fn misfit(source: i32, tag: i32, sent: usize, capacity: usize) -> Box<Failure> {
    Box::new(if sent > capacity {
        Failure::Truncated { source, tag, sent, capacity }
    } else {
        Failure::SplitElement { source, tag, sent }
    })
}
