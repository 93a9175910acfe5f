//! Sends and receives that need no waiting and have no error. Each gives `None` if it has done nothing.

use tutti_datatype::Buffer;
use tutti_engine::{Envelope, Peer};

use super::Direction;
use crate::comm::Comm;
use crate::handle::{CommHandle, RequestHandle};
use crate::process::Process;
use crate::request::{Entry, Kind, Stage};
use crate::status::{Status, StatusOut};

impl Process {
    #[inline(always)]
    pub fn send_short(&self, buffer: &Buffer, rank: i32, tag: i32, comm: CommHandle) -> Option<()> {
        // SAFETY: the lock is held throughout.
        let comm = unsafe { self.comms.look(comm) }?;
        let (to, envelope) = route(comm, rank, tag)?;
        let envelope = Envelope { source: comm.channel().rank() as i32, ..envelope };
        self.engine.get()?.try_send_plain(to, envelope, buffer).then_some(())
    }

    #[inline(always)]
    pub fn receive_short(
        &self,
        buffer: &Buffer,
        rank: i32,
        tag: i32,
        comm: CommHandle,
        status: impl StatusOut,
    ) -> Option<()> {
        // SAFETY: the lock is held throughout.
        let (from, envelope) = route(unsafe { self.comms.look(comm) }?, rank, tag)?;
        let outcome = self.engine.get()?.receive_unposted(from, envelope, buffer)?;
        status.set(&Status::of(&outcome));
        Some(())
    }

    #[inline(always)]
    pub fn begin_receive_short(&self, buffer: &Buffer, rank: i32, tag: i32, comm: CommHandle) -> Option<RequestHandle> {
        // SAFETY: the lock is held throughout.
        let comm = unsafe { self.comms.look(comm) }?;
        let (from, envelope) = route(comm, rank, tag)?;
        let engine = self.engine.get()?;
        self.requests.refill(
            #[inline(always)]
            || {
                let stage = Stage::Running(engine.post_plainly(from, envelope, buffer)?);
                Some(Entry::new(Kind::Transfer(comm.clone(), Direction::Receive), stage))
            },
        )
    }
}

/// For a real rank and tag, the peer and the envelope of its messages.
#[inline(always)]
fn route(comm: &Comm, rank: i32, tag: i32) -> Option<(Peer, Envelope)> {
    let channel = comm.channel();
    let peer = channel.remote().get(rank as usize).filter(|_| tag >= 0)?;
    Some((peer, Envelope { context: channel.context(), source: rank, tag }))
}
