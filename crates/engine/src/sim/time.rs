//! What a simulated program's computation, polls, sleeps and readings of the clock cost.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use tutti_sys::clock;
use tutti_transport::sim::{Delay, Mailbox, Notice};

use crate::Engine;

/// Less computation is not worth a hand-over, even if it may have to share a core.
const SHORTEST_CONTENDED_SECONDS: f64 = 1e-6;

static MAILBOX: OnceLock<&'static Mailbox> = OnceLock::new();

#[derive(Clone, Copy, PartialEq)]
enum Doing {
    /// The program's own code, since the thread had used this much CPU time.
    Computing(f64),
    Call,
    NonblockingCall,
    BufferedSend,
    WaitForAll,
    /// A test or probe that has paid its wait.
    Poll {
        delay: Delay,
        has_missed: bool,
    },
    /// A blocking probe, since this time.
    Probe(f64),
}

thread_local! {
    static DOING: Cell<Doing> = const { Cell::new(Doing::Computing(0.0)) };
}

pub(super) fn attach(mailbox: &'static Mailbox) {
    let _ = MAILBOX.set(mailbox);
    mailbox.advance(mailbox.hall().rules().init_seconds);
    DOING.set(Doing::Call);
}

pub(super) fn is_in_nonblocking_call() -> bool {
    DOING.get() == Doing::NonblockingCall
}

pub(super) fn is_in_buffered_send() -> bool {
    DOING.get() == Doing::BufferedSend
}

/// `MPI_Waitall` pays the overhead of each message as it comes, so it cannot sleep until the one that it awaits first.
pub(super) fn pays_for_each_arrival(mailbox: &Mailbox) -> bool {
    let [start, end] = mailbox.costs().overheads[super::RECEIVE];
    start < end && DOING.get() == Doing::WaitForAll
}

pub(super) fn is_in_paid_poll() -> bool {
    matches!(DOING.get(), Doing::Poll { .. })
}

/// Notes a miss, and returns whether the call has already waited for it.
pub(super) fn miss_paid_poll() -> bool {
    let Doing::Poll { delay, .. } = DOING.get() else { return false };
    DOING.set(Doing::Poll { delay, has_missed: true });
    true
}

/// The rank's time, for any thread and free of charge.
pub fn simulated_time() -> f64 {
    MAILBOX.get().map_or(0.0, |mailbox| mailbox.time())
}

/// Reads the clock as the program does, after a sleep of `seconds`. `with_engine` runs its argument under the lock and
/// returns true, unless the lock cannot be had.
pub fn simulated_wait(seconds: f64, with_engine: impl FnOnce(&dyn Fn(&Engine)) -> bool) -> f64 {
    let Some(mailbox) = MAILBOX.get() else { return 0.0 };
    let read_cost = if seconds > 0.0 { 0.0 } else { f64::from_bits(mailbox.slot().read_cost.load(Relaxed)) };
    if !matches!(DOING.get(), Doing::Computing(_)) {
        return mailbox.advance(seconds + read_cost) + seconds;
    }
    let flops = end_burst(mailbox);
    let wait = |engine: &Engine| {
        engine.execute_flops(flops);
        if seconds > 0.0 {
            engine.pause(Delay::SECONDS, seconds);
        }
    };
    if seconds <= 0.0 && is_uncontended(mailbox, flops) || !with_engine(&wait) {
        mailbox.charge(flops / mailbox.costs().flops_per_second);
        mailbox.advance(seconds);
    }
    begin_burst(mailbox);
    mailbox.advance(read_cost)
}

fn is_uncontended(mailbox: &Mailbox, flops: f64) -> bool {
    mailbox.costs().is_contended == 0 || flops / mailbox.costs().flops_per_second < SHORTEST_CONTENDED_SECONDS
}

fn begin_burst(mailbox: &Mailbox) {
    let is_measured = mailbox.hall().rules().flops_per_cpu_second > 0.0;
    DOING.set(Doing::Computing(if is_measured { clock::thread_cpu() } else { 0.0 }));
}

/// Gives the flops of this thread's computation since its last call.
fn end_burst(mailbox: &Mailbox) -> f64 {
    let rules = mailbox.hall().rules();
    match DOING.replace(Doing::Call) {
        Doing::Computing(since) if rules.flops_per_cpu_second > 0.0 => {
            let seconds = clock::thread_cpu() - since;
            if seconds < rules.cpu_threshold { 0.0 } else { seconds * rules.flops_per_cpu_second }
        }
        _ => 0.0,
    }
}

impl Engine {
    /// Lets the time pass that the rank's host needs for `flops`. Outside a simulation it does nothing.
    pub fn execute_flops(&self, flops: f64) {
        let Some(mailbox) = self.mailbox.filter(|_| flops > 0.0 && flops.is_finite()) else { return };
        if is_uncontended(mailbox, flops) {
            // Orders that wait for more company would otherwise leave after the computation.
            self.state().flush();
            mailbox.charge(flops / mailbox.costs().flops_per_second);
        } else {
            self.pause(Delay::FLOPS, flops);
        }
    }

    /// Makes `hook` the way in which the program's own clocks and sleeps reach [`simulated_wait`].
    pub fn publish_clock(&self, hook: extern "C" fn(f64) -> f64) {
        self.mailbox.inspect(|mailbox| mailbox.slot().hook.store(hook as usize as u64, Relaxed));
    }

    /// In a simulation, charges this thread's computation since its last call.
    pub fn end_computation(&self) {
        self.mailbox.inspect(|mailbox| self.execute_flops(end_burst(mailbox)));
    }

    /// Follows that, and charges the wait with which a test or probe starts.
    pub fn begin_call(&self, call: &str) {
        let Some(mailbox) = self.mailbox else { return };
        let rules = mailbox.hall().rules();
        let poll = |delay, seconds| {
            if seconds <= 0.0 {
                return Doing::Call;
            }
            self.pause_to_poll(delay, seconds);
            Doing::Poll { delay, has_missed: false }
        };
        DOING.set(match call.strip_prefix("MPI_").unwrap_or_default() {
            "Test" | "Testany" | "Testall" | "Testsome" => poll(Delay::TEST, rules.test_seconds),
            "Iprobe" | "Improbe" => poll(Delay::PROBE, rules.probe_seconds),
            "Bsend" | "Bsend_c" => Doing::BufferedSend,
            "Waitall" => Doing::WaitForAll,
            "Probe" | "Mprobe" => Doing::Probe(mailbox.time()),
            name if ["I", "Start", "Sendrecv"].iter().any(|start| name.starts_with(start)) => Doing::NonblockingCall,
            _ => Doing::Call,
        });
    }

    pub fn end_call(&self) {
        let Some(mailbox) = self.mailbox else { return };
        match DOING.get() {
            Doing::Poll { delay, has_missed } => {
                self.state().sim().tell(Notice::Polled { delay, misses: has_missed.into() });
            }
            Doing::Probe(since) => {
                let (rules, waited) = (mailbox.hall().rules(), mailbox.time() - since);
                mailbox.advance((first_look_after(waited, rules.probe_seconds, rules.growth) - waited).max(0.0));
            }
            _ => {}
        }
        begin_burst(mailbox);
    }
}

/// A blocking probe costs what a loop of nonblocking ones does, whose waits are `step` times 1, 1 + `growth`, and so on.
fn first_look_after(waited: f64, step: f64, growth: f64) -> f64 {
    if step <= 0.0 {
        return waited;
    }
    let steps = waited / step;
    let looks = if growth > 0.0 { ((1.0 + 8.0 * steps).sqrt() - 1.0) / 2.0 } else { steps }.ceil().max(1.0);
    step * (looks + growth * looks * (looks - 1.0) / 2.0)
}

#[cfg(test)]
mod tests {
    use super::first_look_after;

    #[test]
    fn a_probe_ends_with_the_first_look_after_the_arrival() {
        assert_eq!(
            [0.0, 1.0, 1.5, 3.5, 6.0].map(|waited| first_look_after(waited, 1.0, 1.0)),
            [1.0, 1.0, 3.0, 6.0, 6.0]
        );
        assert_eq!(first_look_after(3.5, 1.0, 0.0), 4.0);
    }
}
