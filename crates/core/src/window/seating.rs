//! Which members of a window are on one node, and so share a board.

use super::Flavor;
use super::offer::Offer;
use crate::error::{Class, Error, Result};

/// Who shares this process's board.
pub(super) struct Seating {
    /// Their ranks, in order.
    pub(super) neighbours: Vec<usize>,
    /// By rank. Those of other members are past the last.
    pub(super) seats: Vec<usize>,
    pub(super) forces_messages: bool,
    /// Whether the window synchronises by messages. All members agree on it.
    pub(super) is_spread: bool,
}

impl Seating {
    /// Fails on all members or on none.
    pub(super) fn new(offers: &[Offer], rank: usize) -> Result<Self> {
        let first = offers[0];
        if let Some(rank) = offers.iter().position(|offer| offer.flavor != first.flavor) {
            return Err(Error::new(Class::RmaFlavor, format!("Ranks 0 and {rank} ask for different kinds of window.")));
        }
        let stranger = offers.iter().position(|offer| offer.site != first.site);
        if let Some(rank) = stranger.filter(|_| first.flavor == Flavor::Shared) {
            let cause = format!(
                "Ranks 0 and {rank} are on different nodes, so they cannot share memory.\n\
                 Split the communicator with MPI_Comm_split_type and MPI_COMM_TYPE_SHARED, or use MPI_Win_allocate."
            );
            return Err(Error::new(Class::RmaShared, cause));
        }
        let forces_messages = offers.iter().any(|offer| offer.wants_messages);
        let is_near = |&other: &usize| other == rank || !forces_messages && offers[other].site == offers[rank].site;
        let neighbours: Vec<usize> = (0..offers.len()).filter(is_near).collect();
        let mut seats = vec![usize::MAX; offers.len()];
        neighbours.iter().enumerate().for_each(|(seat, &rank)| seats[rank] = seat);
        Ok(Self { neighbours, seats, forces_messages, is_spread: forces_messages || stranger.is_some() })
    }

    /// The neighbours' entries of a list by rank.
    pub(super) fn pick<T: Copy>(&self, by_rank: &[T]) -> Vec<T> {
        self.neighbours.iter().map(|&rank| by_rank[rank]).collect()
    }
}
