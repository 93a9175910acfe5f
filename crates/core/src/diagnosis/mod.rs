//! A rank's part in finding deadlocks.
//!
//! When every thread that could call MPI has stalled, the rank claims a standstill, and takes that back as soon as
//! one moves. When all ranks have claimed one, `mpiexec` asks a question. Each stalled thread looks for work once
//! more, and the rank answers with its claim and a picture of its waits. `tutti inspect` asks the same question.

mod alone;
mod describe;
pub(crate) mod teams;

use std::cell::{Cell, RefCell};

use tutti_boot::Launcher;
use tutti_boot::picture::{Picture, Standstill, Wait};
use tutti_boot::protocol::Message;
use tutti_engine::{Awaited, Engine, Observer};
use tutti_sys::thread::program_threads;

pub(crate) use self::alone::ask_tutti;
use crate::process::{self, Process};
use crate::request::{Entry, Stage};
use crate::runtime::ThreadLevel;

struct Witness {
    process: &'static Process,
    launcher: &'static Launcher,
    stalls: RefCell<Vec<Stall>>,
    /// Counts the stalls that have begun.
    epoch: Cell<u64>,
    claim: RefCell<Option<Standstill>>,
}

struct Stall {
    number: u64,
    awaited: Awaited,
    /// The last question after which it has looked for work, and what it said. Only its own thread can say that.
    answer: Option<(u32, Wait)>,
}

pub(crate) fn start(process: &Process, engine: &Engine, launcher: &'static Launcher) {
    let (stalls, epoch, claim) = Default::default();
    let witness = Witness { process: process.forever(), launcher, stalls, epoch, claim };
    engine.observe(Box::leak(Box::new(witness)), launcher.question());
}

impl Observer for Witness {
    fn stall_begins(&self, awaited: Awaited) -> u64 {
        self.epoch.update(|epoch| epoch + 1);
        self.stalls.borrow_mut().push(Stall { number: self.epoch.get(), awaited, answer: None });
        self.epoch.get()
    }

    fn stall_goes_on(&self, number: u64, question: u32) {
        self.set_claim(self.standstill());
        // Another thread may have answered a later question while this one was looking.
        if question.wrapping_sub(self.process.engine().last_answered()).cast_signed() <= 0 {
            return;
        }
        let has_answered = |stall: &Stall| stall.answer.as_ref().is_some_and(|answer| answer.0 == question);
        let mut stalls = self.stalls.borrow_mut();
        if let Some(stall) = stalls.iter_mut().find(|stall| stall.number == number && !has_answered(stall)) {
            stall.answer = Some((question, describe::this_threads_wait(self.process, Some(&stall.awaited))));
        }
        if stalls.iter().all(has_answered) {
            let waits = stalls.iter_mut().filter_map(|stall| Some(stall.answer.take()?.1)).collect();
            drop(stalls);
            self.answer(question, waits);
        }
    }

    fn stall_ends(&self, number: u64) {
        self.stalls.borrow_mut().retain(|stall| stall.number != number);
        self.set_claim(None);
    }

    fn answer_in_passing(&self, question: u32, awaited: Option<Awaited>) {
        self.set_claim(None);
        // A stalled thread answers within one nap, and knows more.
        if self.stalls.borrow().is_empty() {
            self.answer(question, vec![describe::this_threads_wait(self.process, awaited.as_ref())]);
        }
    }
}

impl Witness {
    fn standstill(&self) -> Option<Standstill> {
        let (process, stalls) = (self.process, self.stalls.borrow());
        // The program may complete a generalized request from a signal handler, or a thread that the kernel starts.
        let is_promised = |handle| process.requests.with(handle, Entry::stage).is_ok_and(|at| at == Stage::Promised);
        let is_stuck = process.runtime().is_ok_and(|runtime| runtime.params.deadlock_detection)
            && !stalls.iter().any(|stall| matches!(stall.awaited, Awaited::Outside(_)))
            && self.possible_callers() == Some(stalls.len())
            && (self.claim.borrow().is_some() || !process.requests.handles().into_iter().any(is_promised));
        let (sent, received) = process.engine().packets_with_flight_time();
        is_stuck.then_some(Standstill { epoch: self.epoch.get(), sent, received })
    }

    /// How many threads may call MPI, if that can be known.
    fn possible_callers(&self) -> Option<usize> {
        let level = self.process.thread_level();
        // A program that calls from a second thread is believed, whatever level it has asked for.
        let is_main_alone = matches!(level, Ok(ThreadLevel::Single | ThreadLevel::Funneled))
            && self.process.sessions.handles().is_empty()
            && !self.process.has_guest()
            && !process::lock().is_shared();
        if is_main_alone { Some(1) } else { program_threads() }
    }

    fn set_claim(&self, claim: Option<Standstill>) {
        if self.claim.replace(claim.clone()) == claim {
            return;
        }
        if !self.launcher.is_singleton() {
            self.launcher.tell(Message::Standstill(claim));
        } else if claim.is_some() {
            self.launcher.ask_itself();
        }
    }

    fn answer(&self, question: u32, waits: Vec<Wait>) {
        let engine = self.process.engine();
        engine.mark_answered(question);
        let picture = Picture {
            other_threads: self.possible_callers().unwrap_or(0).saturating_sub(waits.len()) as u32,
            waits,
            collectives_begun: describe::collectives_begun(self.process),
            synchronises_sends: crate::check::synchronises(self.process),
            // The advice would name a parameter that a simulation does not use.
            eager_limit: if engine.is_simulated() { u64::MAX } else { engine.eager_limit() as u64 },
        };
        let standstill = self.claim.borrow().clone();
        if self.launcher.is_singleton() && standstill.is_some() {
            alone::report_deadlock(picture);
        }
        self.launcher.tell(Message::Answer { question, standstill, picture });
    }
}
