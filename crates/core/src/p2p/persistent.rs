//! Sends and receives that are set up once and started many times.

use std::rc::Rc;

use tutti_datatype::Buffer;

use super::SendMode;
use super::route::{Destination, Source};
use crate::comm::Comm;
use crate::error::Result;
use crate::handle::{CommHandle, RequestHandle};
use crate::process::Process;
use crate::request::{Kind, Stage};

pub(crate) struct Plan {
    pub comm: Rc<Comm>,
    buffer: Buffer,
    action: Action,
}

enum Action {
    Send(Option<Destination>, SendMode),
    Receive(Option<Source>),
}

impl Process {
    pub fn plan_send(
        &self,
        buffer: Buffer,
        rank: i32,
        tag: i32,
        comm: CommHandle,
        mode: SendMode,
    ) -> Result<RequestHandle> {
        self.plan(buffer, comm, Action::Send(self.destination(comm, rank, tag)?, mode))
    }

    pub fn plan_receive(&self, buffer: Buffer, rank: i32, tag: i32, comm: CommHandle) -> Result<RequestHandle> {
        self.plan(buffer, comm, Action::Receive(self.source(comm, rank, tag)?))
    }

    fn plan(&self, buffer: Buffer, comm: CommHandle, action: Action) -> Result<RequestHandle> {
        let plan = Plan { comm: self.comm(comm)?, buffer, action };
        self.register_request(Kind::PersistentTransfer(Rc::new(plan)), Stage::Inactive)
    }
}

impl Plan {
    #[inline(always)]
    pub fn start(&self, process: &Process) -> Result<Stage> {
        match self.action {
            Action::Send(to, mode) => match process.post_send(&self.comm, to, &self.buffer, mode) {
                Ok(request) => Ok(request.into()),
                Err(error) => Err(error.raised_on(self.comm.clone())),
            },
            Action::Receive(from) => Ok(process.post_receive(from, &self.buffer)),
        }
    }

    pub fn call(&self) -> &'static str {
        match self.action {
            Action::Send(_, SendMode::Standard) => "MPI_Send_init",
            Action::Send(_, SendMode::Synchronous) => "MPI_Ssend_init",
            Action::Send(_, SendMode::Ready) => "MPI_Rsend_init",
            Action::Send(_, SendMode::Buffered) => "MPI_Bsend_init",
            Action::Receive(_) => "MPI_Recv_init",
        }
    }
}
