//! The info hints that files understand. Others, and values that make no sense, are ignored.

use super::Direction;
use crate::info::Info;

/// A local file is only a copy away, so the buffer should stay in the cache. Others want few, large requests.
const LOCAL_BUFFER: usize = 1 << 20;
const REMOTE_BUFFER: usize = 16 << 20;
const LARGEST_BUFFER: usize = 1 << 30;
const DEFAULT_AGGREGATORS: usize = 32;

/// Programs and libraries already set these under ROMIO's names. Each pair is indexed by [`Direction`].
const TWO_PHASE: [&str; 2] = ["romio_cb_read", "romio_cb_write"];
const BATCHING: [&str; 2] = ["romio_ds_read", "romio_ds_write"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Choice {
    Automatic,
    Enable,
    Disable,
}

#[derive(Clone, Copy)]
pub(super) struct Hints {
    /// The bytes of the file that one aggregator holds at a time.
    pub buffer_size: usize,
    pub aggregators: usize,
    ranks: usize,
    is_buffering: bool,
    two_phase: [Choice; 2],
    batching: [Choice; 2],
}

impl Hints {
    /// `nodes` is `None` on one node.
    pub fn new(ranks: usize, nodes: Option<usize>, is_local: bool) -> Self {
        Self {
            buffer_size: if is_local { LOCAL_BUFFER } else { REMOTE_BUFFER },
            aggregators: nodes.unwrap_or(ranks.min(DEFAULT_AGGREGATORS)),
            ranks,
            is_buffering: true,
            two_phase: [Choice::Automatic; 2],
            batching: [Choice::Automatic; 2],
        }
    }

    pub fn with(self, given: &Info) -> Self {
        let number = |key| given.get(key)?.trim().parse::<usize>().ok().filter(|&value| value > 0);
        let choices = |keys: [&str; 2], old: [Choice; 2]| {
            [0, 1].map(|index| given.get(keys[index]).and_then(Choice::parse).unwrap_or(old[index]))
        };
        Self {
            buffer_size: number("cb_buffer_size").unwrap_or(self.buffer_size).min(LARGEST_BUFFER),
            aggregators: number("cb_nodes").unwrap_or(self.aggregators).min(self.ranks),
            is_buffering: given.flag("collective_buffering").unwrap_or(self.is_buffering),
            two_phase: choices(TWO_PHASE, self.two_phase),
            batching: choices(BATCHING, self.batching),
            ..self
        }
    }

    pub fn two_phase(&self, direction: Direction) -> Choice {
        if self.is_buffering { self.two_phase[direction as usize] } else { Choice::Disable }
    }

    pub fn may_batch(&self, direction: Direction) -> bool {
        self.batching[direction as usize] != Choice::Disable
    }

    pub fn to_info(self) -> Info {
        let choices = TWO_PHASE.iter().chain(&BATCHING).zip(self.two_phase.iter().chain(&self.batching));
        let mut info: Info = choices.map(|(key, choice)| (key, choice.name())).collect();
        info.set("collective_buffering", self.is_buffering.to_string());
        info.set("cb_buffer_size", self.buffer_size.to_string());
        info.set("cb_nodes", self.aggregators.to_string());
        info
    }
}

/// For a new file, before the umask.
pub(super) fn permissions(given: &Info) -> u32 {
    let octal = given.get("file_perm").and_then(|value| u32::from_str_radix(value.trim(), 8).ok());
    octal.filter(|&bits| bits <= 0o777).unwrap_or(0o666)
}

impl Choice {
    fn parse(text: &str) -> Option<Self> {
        let is_meant = |choice: &Self| text.trim().eq_ignore_ascii_case(choice.name());
        [Self::Automatic, Self::Enable, Self::Disable].into_iter().find(is_meant)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Automatic => "automatic",
            Self::Enable => "enable",
            Self::Disable => "disable",
        }
    }
}
