//! The receiving side: it reads each label, and has the data go straight to its place.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use tutti_datatype::Buffer;
use tutti_engine::{ANY_TAG, Engine, Envelope, Failure, Outcome, Request};

use super::{Label, Partitions, Partner, Side};
use crate::comm::Comm;
use crate::errhandler::Owner;
use crate::error::{Class, Error, Result};
use crate::handle::{CommHandle, RequestHandle};
use crate::p2p::Source;
use crate::process::Process;
use crate::request::{Operation, Stage};

const CALL: &str = "MPI_Precv_init";

struct PartitionedReceive(Rc<Receiver>);

struct Receiver {
    engine: &'static Engine,
    comm: Rc<Comm>,
    data: Partitions,
    /// `None` for `MPI_PROC_NULL`.
    partner: Option<Partner>,
    /// The bytes that each partition still lacks. An empty one lacks 1 until its sender has marked it.
    missing: RefCell<Vec<usize>>,
}

/// One start of the request. However it ends, it leaves no receive behind.
struct Round {
    receiver: Rc<Receiver>,
    partner: Partner,
    /// A task for each message whose data is under way.
    pieces: VecDeque<Request>,
}

impl Process {
    pub fn plan_partitioned_receive(
        &self,
        data: Partitions,
        rank: i32,
        tag: i32,
        comm: CommHandle,
    ) -> Result<RequestHandle> {
        const NO_WILDCARD: &str = "which a partitioned receive cannot take";
        let (comm, missing) = (self.comm(comm)?, data.table(0)?);
        let partner = match Source::new(&comm, rank, tag)? {
            None => None,
            Some(Source { peer: None, .. }) => {
                return Err(Error::new(Class::Rank, format!("The source is MPI_ANY_SOURCE, {NO_WILDCARD}.")));
            }
            Some(_) if tag == ANY_TAG => {
                return Err(Error::new(Class::Tag, format!("The tag is MPI_ANY_TAG, {NO_WILDCARD}.")));
            }
            Some(Source { peer: Some(peer), envelope }) => {
                Some(Partner::next(&comm, Side::Receive, rank, peer, envelope))
            }
        };
        let receiver = Receiver { engine: self.engine(), comm, data, partner, missing };
        self.register_operation(Rc::new(PartitionedReceive(Rc::new(receiver))), Stage::Inactive)
    }

    /// Also true once the request has failed, so that a program which polls goes on to the call that says why.
    pub fn has_arrived(&self, request: RequestHandle, partition: i32) -> Result<bool> {
        if request.is_null() {
            return Ok(true);
        }
        let (receive, stage) = self.partitioned::<PartitionedReceive>(request, CALL)?;
        let index = receive.0.data.index(partition).map_err(|error| error.raised_on(receive.owner()))?;
        let Stage::Running(round) = stage else { return Ok(true) };
        Ok(self.poll(|| receive.0.missing.borrow()[index] == 0 || self.engine().is_complete(round)))
    }
}

impl Operation for PartitionedReceive {
    fn origin(&self) -> String {
        CALL.into()
    }

    fn owner(&self) -> Owner {
        self.0.comm.clone()
    }

    fn start(&self, process: &Process) -> Result<Stage> {
        let Some(partner) = self.0.partner else { return Ok(Stage::FromNobody) };
        self.0.missing.borrow_mut().fill(self.0.data.bytes_each.max(1));
        let mut round = Round { receiver: self.0.clone(), partner, pieces: VecDeque::new() };
        Ok(Stage::Running(process.engine().spawn(async move { round.run().await.unwrap_or_else(Outcome::failed) })))
    }

    fn must_complete(&self) -> bool {
        true
    }
}

impl Round {
    async fn run(&mut self) -> Result<Outcome, Box<Failure>> {
        let (engine, Partner { peer, envelope }) = (self.receiver.engine, self.partner);
        let mut announced = 0;
        let sent = loop {
            let mut label = Label::default();
            // SAFETY: a task is not dropped while it awaits a transfer.
            let receive = engine.receive(Some(peer), envelope, &unsafe { label.buffer() });
            engine.completion(receive).await.failure.map_or(Ok(()), Err)?;
            let piece = engine.spawn(self.receiver.clone().take_piece(self.partner, label));
            if engine.take_success(piece).is_none() {
                self.pieces.push_back(piece);
            }
            announced += label.count;
            if announced >= label.partitions {
                break label.partitions * label.bytes_each;
            }
        };
        while let Some(piece) = self.pieces.pop_front() {
            engine.completion(piece).await.failure.map_or(Ok(()), Err)?;
        }
        let (Envelope { source, tag, .. }, capacity) = (envelope, self.receiver.data.whole.len());
        let failure = (sent > capacity).then(|| {
            let cause = format!(
                "Rank {source} sent {sent} bytes in partitions with tag {tag} on {}; the buffer holds {capacity}.\n\
                 The two sides may cut the data differently, but must agree on its size.",
                self.receiver.comm
            );
            Error::new(Class::Truncate, cause).into()
        });
        Ok(Outcome { source, tag, len: sent.min(capacity), cancelled: false, failure })
    }
}

impl Drop for Round {
    fn drop(&mut self) {
        self.pieces.drain(..).for_each(|piece| self.receiver.engine.abandon(piece));
    }
}

impl Receiver {
    /// Receives as much of the message that follows `label` as the buffer has room for.
    async fn take_piece(self: Rc<Self>, from: Partner, label: Label) -> Outcome {
        let place = |partition: usize| (partition * label.bytes_each).min(self.data.whole.len());
        let (start, end) = (place(label.first), place(label.first + label.count));
        let direct = self.data.part(start, end - start);
        let mut staging = Vec::<u8>::with_capacity(if direct.is_some() { 0 } else { end - start });
        // SAFETY: `staging` has that capacity, and a task is not dropped while it awaits a transfer.
        let target = direct.clone().unwrap_or_else(|| unsafe { Buffer::bytes(staging.as_mut_ptr(), end - start) });
        let outcome = self.engine.completion(self.engine.receive(Some(from.peer), from.envelope, &target)).await;
        // The round reports truncation, with the sizes of the whole.
        if let Some(failure) = outcome.failure.filter(|failure| !matches!(**failure, Failure::Truncated { .. })) {
            return Outcome::failed(failure);
        }
        if direct.is_none() {
            // SAFETY: the range lies within the buffer, and the message has filled `staging`.
            unsafe { self.data.whole.unpack(start, staging.as_ptr(), end - start) };
        }
        self.count_arrival(start, end);
        if self.data.bytes_each == 0 && label.partitions == self.data.count {
            self.missing.borrow_mut()[label.first..][..label.count].fill(0);
        }
        Outcome::DONE
    }

    fn count_arrival(&self, mut start: usize, end: usize) {
        let (mut missing, bytes_each) = (self.missing.borrow_mut(), self.data.bytes_each);
        while start < end {
            let len = (bytes_each - start % bytes_each).min(end - start);
            missing[start / bytes_each] -= len;
            start += len;
        }
    }
}
