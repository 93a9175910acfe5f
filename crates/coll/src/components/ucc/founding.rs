//! Making a UCC team. The members vote at every step, so either all get a team or none does.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;

use tutti_engine::{Channel, Failure};
use tutti_sys::{clock, fault};

use super::Ucc;
use super::context::{Context, UccTeam};
use super::ffi::{self, Handle, Status, UccFailure};
use crate::Meeting;

/// UCC's messages have 15 bits for the number of a team.
const MOST_IDS: u64 = (1 << 15) - 1;
const ATTEMPTS_AT_AN_ID: u64 = 16;
/// How long UCC may work on a team before it is given up.
const PATIENCE_SECONDS: f64 = 120.0;

type Gathering<'a> = Meeting<'a, &'a Channel>;
type Outcome<T> = Result<Option<T>, Box<Failure>>;

/// Keeps other teams from taking a number. UCC's own choice is unsafe when several teams are made at once.
struct Claim<'a>(&'a Ucc, u16);

/// An allgather that UCC has asked for. Its callbacks only take note, so they never enter the engine.
#[derive(Default)]
struct Exchange {
    wanted: Cell<Option<(Handle, Handle, usize)>>,
    status: Cell<Status>,
}

impl Ucc {
    pub(super) async fn found(&self, channel: Rc<Channel>, is_blocking: bool) -> Outcome<UccTeam> {
        let meeting: Gathering<'_> =
            if is_blocking { Meeting::blocking(self.engine, &channel) } else { Meeting::new(self.engine, &channel) };
        let context = self.context().filter(|_| self.excuse(fault::step("creating a UCC team").map_err(Into::into)));
        let Some(claim) = self.claim_id(&meeting, &channel, context.is_some()).await? else { return Ok(None) };
        let Some(context) = context else { return Ok(None) };
        let team = self.create(&meeting, channel.clone(), context, claim.1).await?;
        if team.is_some() {
            std::mem::forget(claim);
        }
        Ok(team)
    }

    /// Finds a number that no member uses.
    async fn claim_id(&self, meeting: &Gathering<'_>, channel: &Channel, is_able: bool) -> Outcome<Claim<'_>> {
        for attempt in 0..ATTEMPTS_AT_AN_ID {
            let id = (channel.context().derive(attempt).0 % MOST_IDS + 1) as u16;
            let is_free = self.ids.borrow_mut().insert(id);
            let claim = is_free.then(|| Claim(self, id));
            let mut vote = [u8::from(is_able), u8::from(is_free)];
            meeting.allreduce(&mut vote, u8::min).await?;
            match vote {
                [0, _] => break,
                [_, 0] => {}
                _ => return Ok(claim),
            }
        }
        Ok(None)
    }

    async fn create(
        &self,
        meeting: &Gathering<'_>,
        channel: Rc<Channel>,
        context: Rc<Context>,
        id: u16,
    ) -> Outcome<UccTeam> {
        let (api, exchange) = (context.api(), Exchange::default());
        let (params, mut contexts, mut raw) = (exchange.params(&channel, id), [context.raw], ptr::null_mut());
        let mut status = ffi::ERR_NO_MESSAGE;
        if !context.is_abandoned() {
            // SAFETY: UCC uses `exchange` only within `ucc_team_create_test`, which is called nowhere but here.
            status = unsafe { (api.ucc_team_create_post)(contexts.as_mut_ptr(), 1, &params, &mut raw) };
            status = if status == ffi::OK { ffi::INPROGRESS } else { status };
        }
        // UCC cannot destroy a team that is not complete, so such a one is left behind.
        let (mut team, mut deadline) = (None, None);
        loop {
            if status == ffi::INPROGRESS {
                context.progress();
                status = match deadline {
                    _ if context.is_abandoned() => ffi::ERR_NO_MESSAGE,
                    Some(deadline) if clock::now() > deadline => ffi::ERR_TIMED_OUT,
                    // SAFETY: the team has been posted, and has neither failed nor been completed.
                    _ => unsafe { (api.ucc_team_create_test)(raw) },
                };
                team = (status == ffi::OK).then(|| UccTeam {
                    raw,
                    id,
                    calls: Cell::new(0),
                    channel: channel.clone(),
                    context: context.clone(),
                });
            }
            let has_failed = !self.excuse(api.check("creating a UCC team", status));
            let len = exchange.wanted.get().map_or(0, |(_, _, len)| len);
            let is_busy = status == ffi::INPROGRESS && len == 0;
            let mut vote = [usize::from(has_failed), usize::from(is_busy), len, !len];
            meeting.allreduce(&mut vote, usize::max).await?;
            match vote {
                [0, 1, ..] => _ = deadline.get_or_insert(clock::now() + PATIENCE_SECONDS),
                [0, 0, 0, _] => return Ok(team),
                [0, 0, longest, shortest] if longest == !shortest => {
                    exchange.perform(meeting).await?;
                    deadline = None;
                }
                _ => return Ok(None),
            }
        }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.ids.borrow_mut().remove(&self.1);
    }
}

impl Exchange {
    fn params(&self, channel: &Channel, id: u16) -> ffi::TeamParams {
        ffi::TeamParams {
            mask: ffi::TEAM_PARAM_FIELD_EP
                | ffi::TEAM_PARAM_FIELD_EP_RANGE
                | ffi::TEAM_PARAM_FIELD_OOB
                | ffi::TEAM_PARAM_FIELD_ID,
            ep: channel.rank() as u64,
            ep_range: ffi::COLLECTIVE_EP_RANGE_CONTIG,
            oob: ffi::Oob {
                allgather: Some(Self::ask),
                req_test: Some(Self::test),
                req_free: Some(Self::free),
                coll_info: ptr::from_ref(self).cast_mut().cast(),
                n_oob_eps: channel.local().len() as u32,
                oob_ep: channel.rank() as u32,
            },
            id: id.into(),
            ..Default::default()
        }
    }

    async fn perform(&self, meeting: &Gathering<'_>) -> Result<(), Box<Failure>> {
        if let Some((mine, all, len)) = self.wanted.take() {
            // SAFETY: UCC keeps `len` bytes at `mine`, and as many for each member at `all`, until it sees the status.
            unsafe {
                let gathered = meeting.allgather(std::slice::from_raw_parts(mine.cast::<u8>(), len)).await?;
                ptr::copy_nonoverlapping(gathered.as_ptr(), all.cast(), gathered.len());
            }
            self.status.set(ffi::OK);
        }
        Ok(())
    }

    unsafe extern "C" fn ask(mine: Handle, all: Handle, len: usize, this: Handle, request: *mut Handle) -> Status {
        // SAFETY: `this` is the `coll_info` given in `params`, and UCC passes room for a request.
        let exchange = unsafe {
            request.write(this);
            &*this.cast::<Self>()
        };
        if exchange.wanted.get().is_some() {
            return ffi::ERR_NOT_SUPPORTED;
        }
        exchange.wanted.set((len > 0).then_some((mine, all, len)));
        exchange.status.set(if len > 0 { ffi::INPROGRESS } else { ffi::OK });
        ffi::OK
    }

    unsafe extern "C" fn test(request: Handle) -> Status {
        // SAFETY: the request is the one that `ask` gave.
        unsafe { &*request.cast::<Self>() }.status.get()
    }

    extern "C" fn free(_: Handle) -> Status {
        ffi::OK
    }
}

impl From<UccFailure> for Box<Failure> {
    fn from(cause: UccFailure) -> Self {
        Box::new(Failure::Task(Box::new(cause)))
    }
}
