//! What components need to know of a call, beyond what an algorithm does.

use tutti_engine::{Channel, Engine, Failure, Lane, Peer};

use super::{Call, ShortMessage};
use crate::components::Level;
use crate::{Team, Ticket};

impl<'a> Call<'a> {
    /// Another job may have other components, and has its own numbers for nodes.
    #[inline]
    pub(crate) fn suits_components(&self) -> bool {
        !self.inter && self.size() > 1 && self.engine.is_within_this_job(self.peers)
    }

    /// The same call among the members of `level`.
    pub(crate) fn on_level(&self, level: &'a Level) -> Self {
        let Level { channel, first_source, .. } = level;
        Self { channel, peers: channel.local(), level: Some(level), first_source: *first_source, ..*self }
    }

    pub(crate) fn level(&self) -> Option<&'a Level> {
        self.level
    }

    /// Tells a communicator's levels apart.
    pub(crate) fn first_source(&self) -> usize {
        self.first_source
    }

    /// This rank's rank in the communicator.
    pub(crate) fn outer_rank(&self) -> usize {
        self.outer_rank_of(self.rank()) as usize
    }

    pub(crate) fn outer_rank_of(&self, rank: usize) -> i32 {
        self.rank_behind(self.envelope(rank).source)
    }

    #[inline]
    pub(crate) fn peer(&self, rank: usize) -> Peer {
        self.peers.peer(rank)
    }

    #[inline(always)]
    pub(crate) fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// Records the failure of a message of `sent` bytes from `rank`, for which the arguments imply `expected`.
    #[cold]
    pub(crate) fn fail_by_length(&self, rank: usize, sent: usize, expected: usize) {
        self.fail(Box::new(if sent > expected {
            Failure::Truncated { source: self.envelope(rank).source, tag: self.ticket.tag, sent, capacity: expected }
        } else {
            Failure::Task(Box::new(ShortMessage { source: self.outer_rank_of(rank), sent, expected }))
        }));
    }

    /// The communicator's rank of an envelope's source.
    pub(super) fn rank_behind(&self, source: i32) -> i32 {
        let member = |level: &Level| level.ranks.get((source as usize).checked_sub(self.first_source)?).copied();
        self.level.and_then(member).map_or(source, |rank| rank as i32)
    }

    pub(crate) fn team(&self) -> &'a Team {
        self.team
    }

    pub(crate) fn engine(&self) -> &'a Engine {
        self.engine
    }

    pub(crate) fn channel(&self) -> &'a Channel {
        self.channel
    }

    pub(crate) fn is_blocking(&self) -> bool {
        self.blocking
    }

    pub(crate) fn is_on_nonblocking_lane(&self) -> bool {
        self.is_on(Lane::Nonblocking)
    }

    /// Names the calls that all ranks make in one order with this one: a lane, or the starts of a persistent request.
    pub(crate) fn series(&self) -> Ticket {
        let tag = if self.is_on(Lane::Persistent) { self.ticket.tag } else { 0 };
        Ticket { tag, ..self.ticket }
    }

    fn is_on(&self, lane: Lane) -> bool {
        self.ticket.is_on(lane)
    }
}
