//! The sending side: a partition leaves when it is marked ready.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use tutti_engine::{Engine, Mode, Outcome, Request};

use super::{Label, Partitions, Partner, Side};
use crate::comm::Comm;
use crate::errhandler::Owner;
use crate::error::{Class, Error, Result};
use crate::handle::{CommHandle, RequestHandle};
use crate::p2p::Destination;
use crate::process::Process;
use crate::request::{Operation, Stage};

const CALL: &str = "MPI_Psend_init";

struct PartitionedSend(Rc<Sender>);

struct Sender {
    engine: &'static Engine,
    comm: Rc<Comm>,
    data: Partitions,
    /// `None` for `MPI_PROC_NULL`.
    partner: Option<Partner>,
    is_ready: RefCell<Vec<bool>>,
    unready: Cell<usize>,
    /// Sends that did not complete at once, each with the label that it reads, if it does.
    in_flight: RefCell<VecDeque<(Request, Option<Box<Label>>)>>,
}

/// One start of the request. However it ends, it leaves no send behind.
struct Round(Rc<Sender>);

impl Process {
    pub fn plan_partitioned_send(
        &self,
        data: Partitions,
        rank: i32,
        tag: i32,
        comm: CommHandle,
    ) -> Result<RequestHandle> {
        let (comm, is_ready) = (self.comm(comm)?, data.table(false)?);
        let to = Destination::new(&comm, rank, tag)?;
        let partner = to.map(|to| Partner::next(&comm, Side::Send, rank, to.peer, to.envelope));
        let (unready, in_flight) = Default::default();
        let sender = Sender { engine: self.engine(), comm, data, partner, is_ready, unready, in_flight };
        self.register_operation(Rc::new(PartitionedSend(Rc::new(sender))), Stage::Inactive)
    }

    /// Marks the partitions `low..=high` ready, or none of them if the call fails.
    pub fn ready_range(&self, request: RequestHandle, low: i32, high: i32) -> Result<()> {
        self.with_sender(request, |sender| {
            let range = sender.data.index(low)?..sender.data.index(high)? + 1;
            if range.is_empty() {
                return Err(Error::new(Class::Arg, format!("partition_low is {low}, above partition_high, {high}.")));
            }
            range.clone().try_for_each(|index| sender.check_unready(index))?;
            sender.release(range);
            Ok(())
        })
    }

    /// The same for a list in any order.
    pub fn ready_list(&self, request: RequestHandle, partitions: &[i32]) -> Result<()> {
        self.with_sender(request, |sender| {
            let mut indices = partitions.iter().map(|&one| sender.data.index(one)).collect::<Result<Vec<_>>>()?;
            indices.sort_unstable();
            if let Some(pair) = indices.windows(2).find(|pair| pair[0] == pair[1]) {
                return Err(Error::new(Class::Arg, format!("array_of_partitions holds {} twice.", pair[0])));
            }
            indices.iter().try_for_each(|&index| sender.check_unready(index))?;
            for run in indices.chunk_by(|one, next| one + 1 == *next) {
                sender.release(run[0]..run[0] + run.len());
            }
            Ok(())
        })
    }

    fn with_sender(&self, request: RequestHandle, work: impl FnOnce(&Sender) -> Result<()>) -> Result<()> {
        let (send, stage) = self.partitioned::<PartitionedSend>(request, CALL)?;
        if stage == Stage::Inactive {
            return Err(self.requests.with(request, |entry| entry.refusal("is not active. Call MPI_Start first"))?);
        }
        work(&send.0).map_err(|error| error.raised_on(send.owner()))?;
        if !send.0.in_flight.borrow().is_empty() {
            self.engine().progress();
        }
        Ok(())
    }
}

impl Operation for PartitionedSend {
    fn origin(&self) -> String {
        CALL.into()
    }

    fn owner(&self) -> Owner {
        self.0.comm.clone()
    }

    fn start(&self, process: &Process) -> Result<Stage> {
        let sender = &self.0;
        sender.is_ready.borrow_mut().fill(false);
        sender.unready.set(sender.data.count);
        if sender.partner.is_none() {
            return Ok(Stage::Done);
        }
        if sender.data.count == 0 {
            // The receiver must hear that nothing will come.
            sender.release(0..0);
        }
        Ok(Stage::Running(process.engine().spawn(Round(sender.clone()).finish())))
    }

    fn must_complete(&self) -> bool {
        true
    }
}

impl Sender {
    fn check_unready(&self, index: usize) -> Result<()> {
        if self.is_ready.borrow()[index] {
            let cause = format!("Partition {index} has already been marked ready since MPI_Start.");
            return Err(Error::new(Class::Arg, cause));
        }
        Ok(())
    }

    fn release(&self, run: Range<usize>) {
        self.is_ready.borrow_mut()[run.clone()].fill(true);
        self.unready.update(|unready| unready - run.len());
        let Some(Partner { peer, envelope }) = self.partner else { return };
        let (engine, bytes_each, mut in_flight) = (self.engine, self.data.bytes_each, self.in_flight.borrow_mut());
        let mut label = Label { first: run.start, count: run.len(), partitions: self.data.count, bytes_each };
        // SAFETY: this send ends within the call.
        if !engine.try_send(peer, envelope, &unsafe { label.buffer() }) {
            let mut label = Box::new(label);
            // SAFETY: the box is kept until the send has ended.
            let send = engine.send(peer, envelope, &unsafe { label.buffer() }, Mode::Standard);
            in_flight.extend(send.map(|send| (send, Some(label))));
        }
        let data = self.data.part(run.start * bytes_each, run.len() * bytes_each);
        let send = engine.send(peer, envelope, &data.expect("a partition holds whole elements"), Mode::Standard);
        in_flight.extend(send.map(|send| (send, None)));
        if self.unready.get() == 0 {
            // Another thread may be asleep in `MPI_Wait`.
            engine.wake(engine.me());
        }
    }
}

impl Round {
    async fn finish(self) -> Outcome {
        let sender = &*self.0;
        sender.engine.until(|| sender.unready.get() == 0).await;
        let next = || sender.in_flight.borrow_mut().pop_front();
        while let Some((send, _label)) = next() {
            if let Some(failure) = sender.engine.completion(send).await.failure {
                return Outcome::failed(failure);
            }
        }
        Outcome::DONE
    }
}

impl Drop for Round {
    fn drop(&mut self) {
        self.0.in_flight.take().into_iter().for_each(|(send, _label)| self.0.engine.abandon(send));
    }
}
