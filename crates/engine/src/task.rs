//! Futures that upper layers hand to the engine, such as nonblocking collectives.
//!
//! A task's waker only names it. The engine's own leaves, such as `completion` and `until`, are all that a task may await.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use tutti_datatype::Buffer;
use tutti_sys::lock::this_thread;

use crate::engine::State;
use crate::requests::{NONE, Stage};
use crate::{Engine, Envelope, Failure, Outcome, Request};

pub(crate) type Task = Pin<Box<dyn Future<Output = Outcome>>>;

/// A task's `position` is the thread that polls it, and this bit if it was woken meanwhile, which a user's callback allows.
const WOKEN: u64 = 1;

static NAME_ONLY: RawWakerVTable = RawWakerVTable::new(|name| RawWaker::new(name, &NAME_ONLY), |_| {}, |_| {}, |_| {});

fn waker_of(task: u32) -> Waker {
    // SAFETY: no function of the table touches the data.
    unsafe { Waker::new(std::ptr::without_provenance(task as usize), &NAME_ONLY) }
}

pub(crate) fn task_of(context: &Context<'_>) -> u32 {
    context.waker().data().addr() as u32
}

/// Fails a task if a user's callback throws out of it.
struct Unwinding<'a>(&'a Engine, Request);

impl Drop for Unwinding<'_> {
    fn drop(&mut self) {
        let Self(engine, task) = *self;
        let mut state = engine.state();
        if state.requests.stage_of(task) == Stage::Task {
            state.fail(task.index(), Failure::Abandoned);
        }
        drop(state);
        engine.wake_sleepers();
    }
}

impl Engine {
    /// Polls `future` now, and again whenever what it awaits has happened.
    #[inline]
    pub fn spawn(&self, future: impl Future<Output = Outcome> + 'static) -> Request {
        self.start_task(Box::pin(future))
    }

    fn start_task(&self, future: Task) -> Request {
        self.state().far.sim.iter_mut().for_each(|sim| sim.may_have_tasks = true);
        let task = self.state().requests.add(Stage::Task, None, Envelope::default(), &Buffer::empty());
        self.poll_task(task, future);
        task
    }

    /// Awaits a request, and gives it back.
    #[inline]
    pub fn completion(&self, request: Request) -> impl Future<Output = Outcome> {
        poll_fn(move |context| {
            if let Some(outcome) = self.take_success(request) {
                return Poll::Ready(outcome);
            }
            let requests = &mut self.state().requests;
            if requests[request.index()].stage == Stage::Complete {
                return Poll::Ready(requests.remove(request.index()));
            }
            requests[request.index()].waiter = task_of(context);
            requests[task_of(context)].next = request.index();
            Poll::Pending
        })
    }

    /// Awaits a condition, which is checked in every round of progress.
    pub fn until(&self, mut holds: impl FnMut() -> bool) -> impl Future<Output = ()> {
        poll_fn(move |context| {
            if holds() {
                return Poll::Ready(());
            }
            let (state, task) = (&mut *self.state(), task_of(context));
            state.requests[task].next = NONE;
            state.keep_polling(task);
            Poll::Pending
        })
    }

    /// The request of the task that awaits this.
    pub fn this_task(&self) -> impl Future<Output = Request> {
        poll_fn(|context| Poll::Ready(self.state().requests.at(task_of(context))))
    }

    /// Awaits a condition that another task makes true before it calls `unpark`. That costs nothing meanwhile. Reports
    /// show the task as waiting for what another in the context of `envelope` does.
    pub fn parked_until(&self, envelope: Envelope, mut holds: impl FnMut() -> bool) -> impl Future<Output = ()> {
        poll_fn(move |context| {
            if holds() {
                return Poll::Ready(());
            }
            let entry = &mut self.state().requests[task_of(context)];
            (entry.next, entry.peer, entry.envelope) = (NONE, None, envelope);
            Poll::Pending
        })
    }

    pub fn unpark(&self, task: Request) {
        self.state().ready.push_back(task);
        self.wake_sleepers();
    }

    /// Runs a future that borrows from the caller to its end.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        let (mut future, waker) = (pin!(future), waker_of(NONE));
        let mut output = None;
        while output.is_none() {
            // A lost launcher fails the future's requests, so it still gets to its end.
            let _ = self.wait_until(|| {
                if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                    output = Some(value);
                }
                output.is_some()
            });
        }
        output.expect("the loop has ended")
    }

    /// Polls the tasks that may have something to do, and returns whether any had.
    #[inline(never)]
    pub(crate) fn run_tasks(&self) -> bool {
        let (mut has_worked, flags_seen) = (false, self.state().flags_seen);
        let watchers = self.state().watching.len();
        for _ in 0..watchers {
            let Some(task) = self.state().watching.pop_front() else { break };
            self.resume(task);
            has_worked |= self.state().watching.back() != Some(&task);
        }
        has_worked |= self.state().flags_seen != flags_seen;
        loop {
            let Some(task) = self.state().ready.pop_front() else { return has_worked };
            self.resume(task);
            has_worked = true;
        }
    }

    fn resume(&self, task: Request) {
        let mut state = self.state();
        if state.requests.stage_of(task) != Stage::Task {
            return;
        }
        let entry = &mut state.requests[task.index()];
        match entry.task.take() {
            None => entry.position |= WOKEN,
            Some(future) => {
                drop(state);
                self.poll_task(task, future);
            }
        }
    }

    /// The state is not borrowed while the future runs or is dropped: both may use the engine.
    fn poll_task(&self, request: Request, mut future: Task) {
        let task = request.index();
        let waker = waker_of(task);
        let outcome = loop {
            self.state().requests[task].position = this_thread() as u64;
            let unwinding = Unwinding(self, request);
            let polled = future.as_mut().poll(&mut Context::from_waker(&waker));
            std::mem::forget(unwinding);
            if self.state().requests.stage_of(request) != Stage::Task {
                // A callback has given it up. Its transfers may still point into it.
                return std::mem::forget(future);
            }
            if let Poll::Ready(outcome) = polled {
                break outcome;
            }
            let entry = &mut self.state().requests[task];
            if entry.position & WOKEN == 0 {
                entry.task = Some(future);
                return;
            }
        };
        drop(future);
        let is_wanted = !self.state().requests[task].is_detached;
        let outcome = if is_wanted { outcome } else { Outcome::DONE };
        let mut state = self.state();
        state.requests[task].outcome = outcome;
        state.complete(task);
    }

    /// Fails whatever the task awaits until it ends, so that no transfer is left pointing into it.
    pub(crate) fn give_up_task(&self, task: Request) {
        loop {
            self.resume(task);
            let mut state = self.state();
            if state.requests.stage_of(task) != Stage::Task {
                return;
            }
            let entry = &mut state.requests[task.index()];
            if entry.task.is_none() && entry.position & !WOKEN == this_thread() as u64 {
                // The task's own callback has called `exit`, say, and will never return.
                return state.fail(task.index(), Failure::Abandoned);
            } else if entry.task.is_none() {
                // Another thread is polling it, inside a user's callback.
                drop(state);
                self.give_way();
            } else if entry.next == NONE {
                let future = entry.task.take();
                state.fail(task.index(), Failure::Abandoned);
                drop(state);
                return drop(future);
            } else {
                let awaited = entry.next;
                let awaited = state.requests.at(awaited);
                drop(state);
                self.give_up(awaited);
            }
        }
    }
}

impl State {
    /// Has `task` polled in the next round of progress.
    #[inline]
    pub(crate) fn keep_polling(&mut self, task: u32) {
        let request = self.requests.at(task);
        if task != NONE && !self.watching.contains(&request) {
            self.watching.push_back(request);
        }
    }
}
