//! Handing over to the scheduler, until a wait can end or a virtual time has come.

use std::time::Duration;

use tutti_transport::sim::{ANYTHING, Delay, Notice, State as Sleep};

use super::{Sim, token_of};
use crate::requests::Stage;
use crate::{Awaited, Engine, Failure, Request};

/// Thousands of ranks must not keep the machine busy by looking for a lost launcher.
const NAP_WHILE_BLOCKED: Duration = Duration::from_secs(2);
const NAP_WHILE_IDLE: Duration = Duration::from_millis(100);

/// A poll that the model does not price waits a share of the time for which the program has polled in vain.
const POLL_SHARE: f64 = 0.05;
const SHORTEST_POLL_SECONDS: f64 = 1e-7;
const LONGEST_POLL_SECONDS: f64 = 1e-2;
/// A program that makes progress this often without ever blocking is polling.
const ROUNDS_PER_POLL: u32 = 64;
const POLLS_PER_LOSS_CHECK: u32 = 64;

impl Sim {
    /// Gives the ticket to nap on. A thread shares that of another unless it needs other letters.
    fn block(&mut self, awaited: u64, is_streaming: bool) -> u32 {
        if let Some((ticket, wanted)) = self.blocked
            && (wanted == awaited || wanted == ANYTHING)
            && self.mailbox.state_since(ticket) != Sleep::Running
        {
            return ticket;
        }
        self.resume();
        if is_streaming {
            let (now, header) = (self.mailbox.hall().now(), crate::wire::Note::about(crate::wire::TAKEN, 0).header);
            // A packet wakes the rank in the next round, whatever its clock says.
            self.write(now, Notice::Packet { to: self.me.0, header }, 0, |_| {});
        }
        (self.streamed, self.rounds_since_block) = (0, 0);
        let ticket = self.mailbox.block(awaited);
        self.blocked = Some((ticket, awaited));
        ticket
    }
}

impl Engine {
    /// Stands in for a sleep on the doorbell, and returns once `is_done` has held.
    #[cold]
    pub(crate) fn wait_simulated(
        &self,
        is_done: &mut dyn FnMut() -> bool,
        awaited: &dyn Fn() -> Awaited,
    ) -> Result<(), Box<Failure>> {
        let (mut stall, mut sleep) = (None, Sleep::Running);
        loop {
            let question = self.latest_question();
            let loss = if sleep == Sleep::Idle { self.notice_losses() } else { self.notice_lost_launcher(sleep) };
            let has_letters = self.state().read_letters();
            let has_worked = self.step() || has_letters;
            if is_done() {
                return Ok(());
            }
            loss?;
            if has_worked {
                (stall, sleep) = (None, Sleep::Running);
                continue;
            }
            let Some(ticket) = self.block(self.only_request(awaited).map_or(ANYTHING, Request::token)) else {
                continue;
            };
            // A doorbell only ends a sleep that has begun.
            if self.state().sim().has_doorbells && is_done() {
                self.state().sim().resume();
                return Ok(());
            }
            let mailbox = self.state().sim().mailbox;
            if sleep == Sleep::Idle && mailbox.hall().is_quiet() && mailbox.state_since(ticket) == Sleep::Idle {
                stall = stall.or_else(|| self.begin_stall(awaited()));
                stall.iter().for_each(|stall| stall.goes_on(question));
            } else {
                stall = None;
                self.heed_questions(Some(awaited));
            }
            sleep = self.nap(ticket, sleep);
        }
    }

    fn notice_lost_launcher(&self, sleep: Sleep) -> Result<(), Box<Failure>> {
        if sleep == Sleep::Blocked && self.roster.is_launcher_lost() { self.notice_losses() } else { Ok(()) }
    }

    /// The one request whose completion can end the wait, if no task could move meanwhile.
    fn only_request(&self, awaited: &dyn Fn() -> Awaited) -> Option<Request> {
        let Awaited::Requests(requests) = awaited() else { return None };
        let state = &mut *self.state();
        if super::time::pays_for_each_arrival(state.sim().mailbox) {
            return None;
        }
        if state.sim().may_have_tasks {
            let has_tasks = state.requests.in_flight().any(|(_, entry)| entry.stage == Stage::Task);
            state.sim().may_have_tasks = has_tasks;
        }
        requests.first().copied().filter(|_| requests.len() == 1 && !state.sim().may_have_tasks)
    }

    /// `None` if letters have come meanwhile, for another thread's sleep.
    pub(super) fn block(&self, awaited: u64) -> Option<u32> {
        let state = &mut *self.state();
        let awaited = if self.sleepers.get() == 0 { awaited } else { ANYTHING };
        if state.sim().blocked.is_some_and(|(_, wanted)| wanted != awaited && wanted != ANYTHING) {
            state.sim().resume();
        }
        if state.read_letters() {
            return None;
        }
        let is_streaming = !state.outbox.stalled.is_empty();
        Some(state.sim().block(awaited, is_streaming))
    }

    /// `before` is what the last nap gave.
    fn nap(&self, ticket: u32, before: Sleep) -> Sleep {
        let mailbox = self.state().sim().mailbox;
        let (state, longest) =
            if before == Sleep::Idle { (Sleep::Idle, NAP_WHILE_IDLE) } else { (Sleep::Blocked, NAP_WHILE_BLOCKED) };
        self.sleepers.update(|sleepers| sleepers + 1);
        // SAFETY: callers of the engine hold the lock, and a nap touches only the rank's slot.
        unsafe { self.lock.unlocked(|| mailbox.nap(ticket, state, longest)) };
        self.sleepers.update(|sleepers| sleepers - 1);
        mailbox.state_since(ticket)
    }

    /// Lets virtual time pass, and serves peers meanwhile. Returns whether nothing was on its way at the end.
    pub(super) fn pause(&self, delay: Delay, amount: f64) -> bool {
        let token = {
            let state = &mut *self.state();
            state.flush();
            let sim = state.sim();
            sim.alarms_set = sim.alarms_set.wrapping_add(1) & i32::MAX as u32;
            let token = token_of(sim.alarms_set);
            sim.alarms.insert(token, None);
            sim.tell(Notice::Alarm { token, delay, amount });
            token
        };
        let mut sleep = Sleep::Running;
        loop {
            self.state().read_letters();
            let rung = self.state().sim().alarms[&token];
            if rung.is_some() || sleep == Sleep::Blocked && self.roster.is_launcher_lost() {
                self.state().sim().alarms.remove(&token);
                return rung.unwrap_or(true);
            }
            sleep = self.block(token).map_or(Sleep::Running, |ticket| self.nap(ticket, sleep));
        }
    }

    /// A pause before or after a look that may be one of many.
    pub(super) fn pause_to_poll(&self, delay: Delay, seconds: f64) {
        let is_calm = self.pause(delay, seconds);
        self.failed_polls.update(|polls| polls.saturating_add(1));
        if is_calm && self.failed_polls.get() >= POLLS_PER_LOSS_CHECK {
            self.failed_polls.set(0);
            // The requests carry the failure.
            let _ = self.notice_losses();
        }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn poll_failed_simulated(&self) {
        if !super::time::miss_paid_poll() {
            let mut state = self.state();
            let (sim, now) = (state.sim(), super::simulated_time());
            let waited = now - *sim.polling_since.get_or_insert(now);
            drop(state);
            self.pause_to_poll(
                Delay::SECONDS,
                (waited * POLL_SHARE).clamp(SHORTEST_POLL_SECONDS, LONGEST_POLL_SECONDS),
            );
        }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn progress_simulated(&self) {
        self.state().sim().rounds_since_block += 1;
        if self.state().sim().rounds_since_block > ROUNDS_PER_POLL && !super::time::is_in_paid_poll() {
            self.poll_failed_simulated();
        }
    }
}
