//! Finding ranks that hold up a round because they wait, outside MPI, for something that another rank must do.
//!
//! Going on without a rank spoils exact repetition, so one that computes is waited for however long that takes.

use std::collections::HashMap;
use std::fs;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Shared;

const BETWEEN_LOOKS: Duration = Duration::from_millis(125);
/// Once a run cannot repeat anyway, there is less to lose.
const BETWEEN_HASTY_LOOKS: Duration = Duration::from_millis(15);
/// How many looks in a row must find a rank asleep, or busy with what may be polling.
const LOOKS_AT_SLEEPER: u32 = 2;
const LOOKS_AT_POLLER: u32 = 32;

/// Lasts while no rank is heard from.
#[derive(Default)]
pub(super) struct Lookout {
    looked_at: Option<Instant>,
    suspects: HashMap<u32, Suspect>,
}

#[derive(Default)]
struct Suspect {
    first: Usage,
    usage: Usage,
    clock: f64,
    looks_asleep: u32,
    looks_polling: u32,
}

/// Of a process and all its descendants, in ticks.
#[derive(Clone, Copy, Default, PartialEq)]
struct Usage {
    user: u64,
    system: u64,
    is_runnable: bool,
}

impl Lookout {
    pub fn interval(is_repeatable: bool) -> Duration {
        if is_repeatable { BETWEEN_LOOKS } else { BETWEEN_HASTY_LOOKS }
    }

    /// Whether all `running` ranks are held up. While one is at work, it may yet release the others.
    pub fn are_absent(&mut self, shared: &Shared, interval: Duration, running: impl Iterator<Item = u32>) -> bool {
        if self.looked_at.get_or_insert_with(Instant::now).elapsed() < interval {
            return false;
        }
        let are_absent = !is_launcher_busy()
            && running.map(|rank| self.look_at(shared, rank)).try_fold(true, |all, is_absent| Some(all & is_absent?))
                == Some(true);
        self.looked_at = Some(Instant::now());
        are_absent
    }

    /// Whether the rank has been held up for long enough. `None` if it is at work.
    fn look_at(&mut self, shared: &Shared, rank: u32) -> Option<bool> {
        let slot = shared.hall.slot(rank);
        let pid = [&shared.pids[rank as usize], &slot.pid].map(|pid| pid.load(Relaxed)).into_iter().find(|&it| it != 0);
        let (mut usage, clock) = (Usage::default(), slot.time());
        pid.inspect(|&pid| usage.add_tree(pid));
        let suspect = self.suspects.entry(rank).or_insert(Suspect { first: usage, usage, clock, ..Suspect::default() });
        let before = std::mem::replace(&mut suspect.usage, usage);
        let is_asleep = pid.is_some() && !usage.is_runnable && usage == before;
        // A loop around a window's memory, a file, or a sleep or a clock that has not reached the scheduler.
        let may_be_polling = pid.is_none()
            || slot.may_spin.load(Relaxed)
            || 3 * usage.system.saturating_sub(suspect.first.system) > usage.user.saturating_sub(suspect.first.user)
            || !usage.is_runnable
            || clock != std::mem::replace(&mut suspect.clock, clock) && slot.hook.load(Relaxed) == 0;
        suspect.looks_asleep = if is_asleep { suspect.looks_asleep + 1 } else { 0 };
        suspect.looks_polling =
            if may_be_polling { suspect.looks_polling + 1 } else { suspect.looks_polling.saturating_sub(1) };
        may_be_polling.then_some(suspect.looks_asleep > LOOKS_AT_SLEEPER || suspect.looks_polling > LOOKS_AT_POLLER)
    }
}

/// Ranks wait for the launcher's other threads to greet them, and to take their output.
fn is_launcher_busy() -> bool {
    let is_runnable = |thread: &fs::DirEntry| {
        let mut usage = Usage::default();
        usage.add_thread(&fs::read_to_string(thread.path().join("stat")).unwrap_or_default());
        usage.is_runnable
    };
    fs::read_dir("/proc/self/task").into_iter().flatten().flatten().filter(is_runnable).count() > 1
}

impl Usage {
    fn add_tree(&mut self, pid: u32) {
        for thread in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let read = |name| fs::read_to_string(thread.path().join(name)).unwrap_or_default();
            self.add_thread(&read("stat"));
            read("children").split_whitespace().flat_map(str::parse).for_each(|child| self.add_tree(child));
        }
    }

    fn add_thread(&mut self, stat: &str) {
        let fields: Vec<&str> = stat.rsplit(')').next().unwrap_or_default().split_whitespace().collect();
        let ticks = |place: usize| fields.get(place).and_then(|field| field.parse::<u64>().ok()).unwrap_or(0);
        // A rank that waits for a disk does not wait for another rank.
        self.is_runnable |= matches!(fields.first(), Some(&("R" | "D")));
        (self.user, self.system) = (self.user + ticks(11), self.system + ticks(12));
    }
}
