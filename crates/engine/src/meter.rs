//! Tells a tool what this process sends. Without a tool, a message costs one branch that is never taken.

use crate::{Context, Engine, Peer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traffic {
    PointToPoint,
    /// The messages of which collectives are made, those of the library's own included.
    Collective,
    OneSided,
}

/// The widest boundary between two ranks of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crossing {
    Nothing,
    L3,
    Numa,
    Socket,
}

/// What waits to be matched.
#[derive(Clone, Copy, Debug)]
pub struct QueueDepths {
    pub posted: usize,
    pub unexpected: usize,
    pub unexpected_payload: usize,
}

/// Its methods run under the lock, and must not use the engine.
pub trait Meter {
    /// A send or a one-sided access has started.
    fn count_message(&self, traffic: Traffic, to: Peer, bytes: usize);
    fn count_algorithm(&self, operation: &str, algorithm: &str, ranks: usize, bytes: usize);
    /// A collective has read what another rank put into shared memory.
    fn count_node_transfer(&self, _crossing: Crossing, _bytes: usize) {}
}

impl Engine {
    pub fn set_meter(&self, meter: Option<&'static dyn Meter>) {
        self.meter.set(meter);
    }

    pub fn queue_depths(&self) -> QueueDepths {
        let state = self.state();
        QueueDepths {
            posted: state.posted.len(),
            unexpected: state.unexpected.len(),
            unexpected_payload: state.unexpected.payload(),
        }
    }

    #[inline(always)]
    pub fn meter(&self) -> Option<&'static dyn Meter> {
        self.meter.get()
    }

    #[inline(always)]
    pub(crate) fn count_send(&self, to: Peer, context: Context, bytes: usize) {
        if self.meter().is_some() {
            self.tell_meter(to, context, bytes);
        }
    }

    #[cold]
    #[inline(never)]
    fn tell_meter(&self, to: Peer, context: Context, bytes: usize) {
        let traffic = if context == context.without_lane() { Traffic::PointToPoint } else { Traffic::Collective };
        self.meter().inspect(|meter| meter.count_message(traffic, to, bytes));
    }
}
