//! Waking ranks, and hearing from them.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use tutti_transport::sim::Notice;

use super::Scheduler;
use super::absence::Lookout;
use super::agenda::Event;
use super::seat::Status;

/// How long nothing must have been due before ranks start to look for a deadlock.
const PATIENCE: Duration = Duration::from_millis(50);

const ALARMS_PER_LOSS_CHECK: u32 = 1 << 12;

impl Scheduler<'_> {
    /// Waits until no rank runs. Returns whether the simulation goes on.
    pub(super) fn finish_round(&mut self) -> Result<bool, String> {
        let (shared, mut callers, mut lookout) = (self.shared.clone(), Vec::new(), Lookout::default());
        loop {
            let calls = shared.hall.take_callers(&mut callers);
            let is_silent = callers.is_empty();
            callers.drain(..).try_for_each(|rank| self.hear(rank))?;
            if shared.is_stopped.load(SeqCst) || self.seats.living == 0 {
                return Ok(false);
            }
            if self.seats.running == 0 {
                return Ok(true);
            }
            let interval = Lookout::interval(self.is_repeatable);
            let running = || self.seats.ranks().filter(|&rank| self.seats[rank].status == Status::Running);
            if !is_silent {
                lookout = Lookout::default();
            } else if lookout.are_absent(&shared, interval, running()) {
                self.is_repeatable = false;
                for rank in running().collect::<Vec<_>>() {
                    self.seats.set_status(rank, Status::Absent);
                    shared.hall.set_absent(rank, true);
                    shared.hall.call(rank, false);
                }
            }
            shared.hall.await_calls(calls, self.seats.running, PATIENCE.min(interval));
        }
    }

    fn hear(&mut self, rank: u32) -> Result<(), String> {
        let shared = self.shared.clone();
        let (has_ended, mut is_sound) = (shared.has_ended[rank as usize].load(SeqCst), true);
        let is_whole = shared.hall.read_notices(rank, |time, notice, payload| {
            is_sound &= notice.target().is_none_or(|to| self.seats.ranks().contains(&to)) && !time.is_nan();
            if is_sound {
                self.file(rank, time.max(self.now), notice, payload);
            }
        });
        if has_ended {
            self.seats.set_status(rank, Status::Ended);
        }
        if is_sound && is_whole { Ok(()) } else { Err(format!("rank {rank} has overwritten the simulator's memory")) }
    }

    fn file(&mut self, rank: u32, time: f64, notice: Notice, payload: &[u8]) {
        match notice {
            Notice::Block { ticket, awaited } => {
                if self.seats[rank].status == Status::Absent {
                    self.shared.hall.set_absent(rank, false);
                }
                self.seats.set_status(rank, Status::Blocked { ticket, awaited, clock: time });
                if time > self.now + self.precision {
                    self.agenda.add(time, rank, Event::CatchUp);
                }
            }
            Notice::Resume => {
                if matches!(self.seats[rank].status, Status::Blocked { .. }) {
                    self.seats.set_status(rank, Status::Running);
                }
            }
            Notice::Part => self.seats[rank].parts.extend_from_slice(payload),
            Notice::Parcel { to, header } => self.add_parcel(rank, to, time, header, payload),
            Notice::Send { to, .. } | Notice::Recall { to, .. } => {
                let mut data = std::mem::take(&mut self.seats[rank].parts);
                data.extend_from_slice(payload);
                let time = self.shuffled(rank, to, time);
                self.agenda.add(time, rank, Event::Notice(notice, data));
            }
            _ => self.agenda.add(time, rank, Event::Notice(notice, payload.to_vec())),
        }
    }

    /// Starts a round. Returns whether any rank is in it.
    pub(super) fn serve_ranks(&mut self) -> bool {
        let (hall, time) = (&self.shared.hall, self.now + self.precision);
        hall.set_quiet(false);
        while let Some(rank) = self.seats.next_due(time) {
            let seat = &mut self.seats[rank];
            let Status::Blocked { ticket, clock, .. } = seat.status else { continue };
            // A rank that is ahead may have posted receives that are still on the agenda.
            let offers = seat.held.iter().take_while(|_| clock <= time).map(|&held| self.messages.offer(held));
            let letters = seat.mail.iter().map(|(letter, payload)| (*letter, &payload[..]));
            let served = hall.serve(rank, ticket, letters.chain(offers.map(|offer| (offer, &[][..])))).unwrap_or(0);
            let of_mail = served.min(seat.mail.len());
            seat.mail.drain(..of_mail);
            seat.held.drain(..served - of_mail).for_each(|shown| self.messages.mark_shown(shown));
            self.seats.set_status(rank, Status::Running);
        }
        if self.in_flight() == 0 {
            self.seats.leaving.drain(..).for_each(|rank| hall.gone()[rank as usize].store(true, SeqCst));
            // A rank that polls keeps something due, and may be waiting for one that needs a lost peer.
            if self.calm_alarms >= ALARMS_PER_LOSS_CHECK && self.seats.living < self.seats.ranks().end {
                self.calm_alarms = 0;
                self.mark_idle();
            }
        }
        self.seats.running > 0
    }

    /// For when nothing is due. Returns once that may have changed.
    pub(super) fn idle(&mut self) {
        let (shared, mut has_news) = (self.shared.clone(), false);
        for rank in self.seats.ranks() {
            let seat = &mut self.seats[rank];
            if matches!(seat.status, Status::Blocked { .. }) && seat.has_news() {
                (seat.is_idle, has_news) = (true, true);
                self.seats.look_at(rank);
            }
        }
        let (hall, began, mut callers) = (&shared.hall, Instant::now(), Vec::new());
        while !has_news && !shared.is_stopped.load(SeqCst) {
            let calls = hall.take_callers(&mut callers);
            if !callers.is_empty() {
                return callers.into_iter().for_each(|rank| hall.call(rank, false));
            }
            if began.elapsed() >= PATIENCE && !hall.is_quiet() {
                hall.set_quiet(true);
                self.mark_idle();
            }
            hall.await_calls(calls, 1, if hall.is_quiet() { Duration::from_secs(1) } else { PATIENCE });
        }
    }

    /// Has blocked ranks look for lost peers. One that has news gets those first.
    fn mark_idle(&mut self) {
        for rank in self.seats.ranks() {
            let seat = &mut self.seats[rank];
            if let Status::Blocked { ticket, clock, .. } = seat.status
                && clock <= self.now + self.precision
                && !std::mem::replace(&mut seat.is_idle, true)
            {
                if seat.has_news() { self.seats.look_at(rank) } else { self.shared.hall.mark_idle(rank, ticket) }
            }
        }
    }
}
