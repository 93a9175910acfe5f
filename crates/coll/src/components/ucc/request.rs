//! One collective inside UCC.

use std::ptr;
use std::rc::Rc;

use tutti_engine::{Awaited, Failure};
use tutti_sys::{clock, fault};

use super::arguments::Plan;
use super::context::UccTeam;
use super::ffi::{self, UccFailure};
use crate::Call;

const SECONDS_PER_LOSS_CHECK: f64 = 0.1;

/// A call that UCC has not declined. It may have failed already.
pub struct Running<'a>(Result<Posted<'a>, UccFailure>);

struct Posted<'a> {
    raw: *mut ffi::Request,
    plan: Plan<'a>,
    team: Rc<UccTeam>,
}

impl<'a> Running<'a> {
    pub(super) fn start(team: Rc<UccTeam>, mut plan: Plan<'a>) -> Option<Self> {
        if team.context.is_abandoned() {
            return Some(Self(Err(after_abandonment())));
        }
        let (context, mut raw) = (team.context.clone(), ptr::null_mut());
        let api = context.api();
        // SAFETY: UCC copies the arguments, and what they point to stays in place for as long as the plan lives.
        let status = unsafe { (api.ucc_collective_init)(&mut plan.arguments, &mut raw, team.raw) };
        if matches!(status, ffi::ERR_NOT_SUPPORTED | ffi::ERR_NOT_IMPLEMENTED) {
            return None;
        }
        Some(Self(api.check("ucc_collective_init", status).and_then(|()| {
            plan.load();
            let posted = Posted { raw, plan, team };
            // SAFETY: the request has just been made.
            api.check("ucc_collective_post", unsafe { (api.ucc_collective_post)(raw) }).map(|()| posted)
        })))
    }

    pub async fn finish(self, call: &Call<'_>) {
        let result = match self.0 {
            Ok(posted) => posted.finish(call).await,
            Err(cause) => Err(cause.into()),
        };
        result.unwrap_or_else(|failure| call.fail(failure));
    }
}

impl Posted<'_> {
    async fn finish(self, call: &Call<'_>) -> Result<(), Box<Failure>> {
        let (engine, context, members) = (call.engine(), &self.team.context, self.team.channel.local());
        let (_vigil, mut lost, mut check_at) = (engine.keep_vigil(), None, clock::now() + SECONDS_PER_LOSS_CHECK);
        let is_over = || {
            if self.is_running() {
                context.progress();
            }
            // No member ends in good order before all have left the team.
            if self.is_running() && clock::now() > check_at {
                check_at = clock::now() + SECONDS_PER_LOSS_CHECK;
                lost = members.peers().find(|&peer| engine.is_lost(peer));
            }
            !self.is_running() || lost.is_some() || context.is_abandoned()
        };
        if call.is_blocking() {
            engine.wait_on(|| Awaited::Outside("a collective inside UCC"), is_over)?;
        } else {
            engine.until(is_over).await;
        }
        if self.is_running() {
            return Err(lost.map_or_else(|| after_abandonment().into(), |peer| Box::new(engine.loss_of(peer))));
        }
        context.api().check("the collective", self.status())?;
        self.plan.store();
        Ok(fault::step("completing a UCC collective").map_err(UccFailure::from)?)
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

fn after_abandonment() -> UccFailure {
    UccFailure("another of its collectives was given up in mid-flight, after which it cannot go on".into())
}
