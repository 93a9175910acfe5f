//! One collective inside UCC.

use std::ptr;
use std::rc::Rc;

use tutti_datatype::Buffer;
use tutti_engine::{Awaited, Engine, Envelope, Failure, Lane, Mode};
use tutti_sys::{clock, fault};

use super::arguments::Plan;
use super::context::UccTeam;
use super::ffi::{self, UccFailure};
use crate::Call;

const SECONDS_PER_CHECK: f64 = 0.1;
/// A call that has failed on another rank may still end here, and giving it up is costly. So it gets this many checks.
const CHECKS_OF_GRACE: u32 = 20;

/// A call that UCC has not declined. It may have failed already.
pub struct Running<'a> {
    posted: Result<Posted<'a>, UccFailure>,
    team: Rc<UccTeam>,
    /// Of the message with which a rank tells the others that the call has failed. UCC would let them wait for ever.
    notice: Envelope,
}

struct Posted<'a> {
    raw: *mut ffi::Request,
    plan: Plan<'a>,
    team: Rc<UccTeam>,
}

impl<'a> Running<'a> {
    pub(super) fn start(team: Rc<UccTeam>, plan: Plan<'a>) -> Option<Self> {
        let (channel, tag) = (&team.channel, team.calls.replace(team.calls.get().wrapping_add(1) & i32::MAX));
        let notice = Envelope { context: channel.context().lane(Lane::Persistent), source: channel.rank() as i32, tag };
        Some(Self { posted: Posted::new(team.clone(), plan).transpose()?, team, notice })
    }

    pub async fn finish(self, call: &Call<'_>) {
        let (Self { posted, team, notice }, engine) = (self, call.engine());
        let result = match posted {
            Ok(posted) => posted.finish(call, notice).await,
            Err(cause) => Err(cause.into()),
        };
        if let Err(failure) = result {
            call.fail(failure);
            if sender_of(engine, notice).is_none() {
                let others = team.channel.local().peers().filter(|&peer| peer != engine.me());
                let sends = others.filter_map(|peer| engine.send(peer, notice, &Buffer::empty(), Mode::Standard));
                sends.for_each(|send| engine.detach(send));
            }
        }
    }
}

impl<'a> Posted<'a> {
    fn new(team: Rc<UccTeam>, mut plan: Plan<'a>) -> Result<Option<Self>, UccFailure> {
        if team.context.is_abandoned() {
            return Err(after_abandonment());
        }
        let (context, mut raw) = (team.context.clone(), ptr::null_mut());
        let api = context.api();
        // SAFETY: UCC copies the arguments, and what they point to stays in place for as long as the plan lives.
        let status = unsafe { (api.ucc_collective_init)(&mut plan.arguments, &mut raw, team.raw) };
        if matches!(status, ffi::ERR_NOT_SUPPORTED | ffi::ERR_NOT_IMPLEMENTED) {
            return Ok(None);
        }
        api.check("ucc_collective_init", status)?;
        plan.load();
        let posted = Self { raw, plan, team };
        // SAFETY: the request has just been made.
        api.check("ucc_collective_post", unsafe { (api.ucc_collective_post)(raw) }).map(|()| Some(posted))
    }

    async fn finish(self, call: &Call<'_>, notice: Envelope) -> Result<(), Box<Failure>> {
        let (engine, context) = (call.engine(), &self.team.context);
        let (_vigil, mut check_at) = (engine.keep_vigil(), clock::now() + SECONDS_PER_CHECK);
        let (mut obstacle, mut grace) = (None, CHECKS_OF_GRACE);
        let is_over = || {
            if self.is_running() {
                context.progress();
            }
            if self.is_running() && obstacle.is_none() && clock::now() > check_at {
                check_at = clock::now() + SECONDS_PER_CHECK;
                obstacle = self.obstacle(engine, notice, &mut grace);
            }
            !self.is_running() || obstacle.is_some() || context.is_abandoned()
        };
        if call.is_blocking() {
            engine.wait_on(|| Awaited::Outside("a collective inside UCC"), is_over)?;
        } else {
            engine.until(is_over).await;
        }
        if self.is_running() {
            return Err(obstacle.unwrap_or_else(|| after_abandonment().into()));
        }
        context.api().check("the collective", self.status())?;
        self.plan.store();
        Ok(fault::step("completing a UCC collective").map_err(UccFailure::from)?)
    }

    /// Why the request will not end. No member exits in good order before all have left the team.
    fn obstacle(&self, engine: &Engine, notice: Envelope, grace: &mut u32) -> Option<Box<Failure>> {
        if let Some(peer) = self.team.channel.local().peers().find(|&peer| engine.is_lost(peer)) {
            return Some(Box::new(engine.loss_of(peer)));
        }
        let rank = sender_of(engine, notice)?;
        *grace -= 1;
        (*grace == 0).then(|| UccFailure(format!("the collective has failed on rank {rank} of MPI_COMM_WORLD")).into())
    }

    fn status(&self) -> ffi::Status {
        // SAFETY: the request lives until `self` is dropped.
        unsafe { (&raw const (*self.raw).status).read_volatile() }
    }

    fn is_running(&self) -> bool {
        self.status() == ffi::INPROGRESS
    }
}

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        let context = &self.team.context;
        if self.is_running() {
            context.abandon();
        } else if !context.is_abandoned() {
            // SAFETY: the request is not in progress, and is not used again.
            unsafe { (context.api().ucc_collective_finalize)(self.raw) };
        }
    }
}

/// The job's rank that has sent a notice about the same call, if any has.
fn sender_of(engine: &Engine, notice: Envelope) -> Option<u32> {
    let found = engine.find_unreceived(|_, sent| (sent.context, sent.tag) == (notice.context, notice.tag));
    found.map(|(peer, _)| peer.0)
}

fn after_abandonment() -> UccFailure {
    UccFailure("another collective was given up in mid-flight, after which UCC cannot go on".into())
}
