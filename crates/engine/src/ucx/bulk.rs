//! Lending a request's memory to UCX. A receiver offers its buffer in the grant, and a sender may take that up.

use crate::Request;
use crate::engine::State;
use crate::requests::Stage;

/// Copying less than this is quicker than UCX's rendezvous.
const SMALLEST_BULK: usize = 16 << 10;

impl State {
    /// Returns whether the data of the offer that `receive` has matched may come as a bulk.
    pub(crate) fn expect_bulk(&mut self, receive: Request) -> bool {
        let entry = &self.requests[receive.index()];
        let (Some(ucx), Some(from), Some(place)) = (self.far.ucx(), entry.peer, entry.buffer.contiguous()) else {
            return false;
        };
        let len = entry.outcome.len;
        // SAFETY: the length is within the buffer, which is recalled if the request ends in any other way.
        len >= SMALLEST_BULK && unsafe { ucx.expect_bulk(from.0, receive.token(), place, len) }
    }

    /// Returns false if the data must be streamed after all.
    pub(crate) fn send_bulk(&mut self, send: Request, receive: u64, len: usize) -> bool {
        let entry = &self.requests[send.index()];
        let (Some(ucx), Some(to), Some(data)) = (self.far.ucx(), entry.peer, entry.buffer.contiguous()) else {
            return false;
        };
        // SAFETY: as above.
        unsafe { ucx.send_bulk(to.0, send.token(), receive, data, len) }
    }

    pub(crate) fn on_returned(&mut self, request: Request) {
        if self.is_moving(request) {
            self.complete(request.index());
        }
    }

    /// Makes sure that UCX leaves the request's memory alone from now on.
    pub(crate) fn recall(&mut self, request: Request) {
        if self.is_moving(request)
            && let Some(ucx) = self.far.ucx()
        {
            ucx.recall(request.token());
        }
    }

    fn is_moving(&self, request: Request) -> bool {
        matches!(self.requests.stage_of(request), Stage::Streaming | Stage::Receiving)
    }
}
