//! The ranks in one collective call on a file: how they talk, and how they come to one result.

use std::rc::Rc;

use tutti_coll::Meeting;
use tutti_datatype::Buffer;
use tutti_engine::{Channel, Engine, Envelope, Lane, Mode, Request};

use crate::error::{Class, Error, Result};

const NOBODY: usize = usize::MAX;

pub(super) struct Party {
    pub meeting: Meeting<'static, Rc<Channel>>,
    engine: &'static Engine,
    channel: Rc<Channel>,
    /// Keeps the transfers of calls that run at once apart.
    tag: i32,
    is_blocking: bool,
}

impl Party {
    /// Takes the call's place in the channel's order. Its futures end in one poll, on the caller's thread.
    pub fn blocking(engine: &'static Engine, channel: &Rc<Channel>) -> Self {
        let (tag, meeting) = (channel.tags_taken(Lane::Collective), Meeting::blocking(engine, channel.clone()));
        Self { meeting, engine, channel: channel.clone(), tag, is_blocking: true }
    }

    /// The same for a task of the engine.
    pub fn nonblocking(engine: &'static Engine, channel: &Rc<Channel>) -> Self {
        let (tag, meeting) = (channel.tags_taken(Lane::Collective), Meeting::new(engine, channel.clone()));
        Self { meeting, engine, channel: channel.clone(), tag, is_blocking: false }
    }

    pub fn rank(&self) -> usize {
        self.channel.rank()
    }

    pub fn size(&self) -> usize {
        self.channel.local().len()
    }

    /// Succeeds on all ranks or on none.
    pub fn agree<T>(&self, mine: Result<T>) -> Result<T> {
        self.engine.block_on(self.conclude(mine))
    }

    /// As [`Party::agree`], and fails unless all ranks have passed the same `value` as the argument `name`.
    pub fn agree_on<T>(&self, name: &str, value: i64, mine: Result<T>) -> Result<T> {
        let (kept, [least, not_most]) = self.engine.block_on(self.least(mine, [value as usize, !value as usize]))?;
        if least == !not_most {
            return Ok(kept);
        }
        let cause = format!(
            "All ranks must pass the same {name}, but some pass {} and some {}.",
            least as i64, !not_most as i64
        );
        Err(Error::new(Class::NotSame, cause))
    }

    /// Runs `work` on rank 0, and gives all ranks its result.
    pub fn on_first(&self, work: impl FnOnce() -> Result<usize>) -> Result<usize> {
        let mine = if self.rank() == 0 { work() } else { Ok(usize::MAX) };
        let value = *mine.as_ref().unwrap_or(&0);
        Ok(self.engine.block_on(self.least(mine, [value, 0]))?.1[0])
    }

    pub async fn conclude<T>(&self, mine: Result<T>) -> Result<T> {
        Ok(self.least(mine, [0; 2]).await?.0)
    }

    /// Also gives the least of each word. Ranks that have failed keep their errors, and the others get the first's.
    async fn least<T>(&self, mine: Result<T>, [one, other]: [usize; 2]) -> Result<(T, [usize; 2])> {
        let mut words = [if mine.is_err() { self.rank() } else { NOBODY }, one, other];
        self.meeting.allreduce(&mut words, usize::min).await?;
        let [culprit, one, other] = words;
        if culprit == NOBODY {
            return Ok((mine?, [one, other]));
        }
        let report = match &mine {
            Err(error) if culprit == self.rank() => [&error.code().to_le_bytes(), error.cause().as_bytes()].concat(),
            _ => Vec::new(),
        };
        let reports = self.meeting.allgatherv(&report).await;
        mine?;
        let report = reports?.swap_remove(culprit);
        let (code, cause) = report.split_first_chunk().expect("a report starts with its code");
        let cause = format!("The call has failed on rank {culprit}.\n{}", String::from_utf8_lossy(cause));
        Err(Error::from_code(i32::from_le_bytes(*code), cause))
    }

    pub fn send(&self, to: usize, buffer: &Buffer) -> Option<Request> {
        self.engine.send(self.channel.local().peer(to), self.envelope(self.rank()), buffer, Mode::Standard)
    }

    pub fn receive(&self, from: usize, buffer: &Buffer) -> Request {
        self.engine.receive(Some(self.channel.local().peer(from)), self.envelope(from), buffer)
    }

    /// Gives the bytes received.
    pub async fn complete(&self, transfer: Request) -> Result<usize> {
        let outcome =
            if self.is_blocking { self.engine.wait(transfer) } else { self.engine.completion(transfer).await };
        outcome.failure.map_or(Ok(outcome.len), |failure| Err(failure.into()))
    }

    /// Goes on after a failure, so that no transfer outlives its buffer.
    pub async fn complete_all(&self, transfers: Vec<Request>) -> Result<()> {
        let mut outcome = Ok(());
        for transfer in transfers {
            outcome = outcome.and(self.complete(transfer).await.map(drop));
        }
        outcome
    }

    fn envelope(&self, source: usize) -> Envelope {
        Envelope { context: self.channel.context(), source: source as i32, tag: self.tag }
    }
}
