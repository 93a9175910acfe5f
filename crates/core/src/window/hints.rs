//! The info hints that windows understand. Others, and values that make no sense, are ignored.

use super::{Flavor, Window};
use crate::comm::Comm;
use crate::environment::memory_kinds;
use crate::info::Info;

const NONCONTIGUOUS: &str = "alloc_shared_noncontig";
const ALIGNMENT: &str = "mpi_minimum_memory_alignment";
const SINGLE_WORDS: &str = "acc_single_intrinsic";
const ORDERINGS: &str = "rar,raw,war,waw";

/// A hint's key, its default if it has one, and whether a value is valid.
type Hint = (&'static str, Option<&'static str>, fn(&str) -> bool);

const HINTS: [Hint; 10] = [
    (memory_kinds::ASSERTED_KEY, None, memory_kinds::are_supported),
    ("no_locks", Some("false"), is_flag),
    ("accumulate_ordering", Some(ORDERINGS), is_ordering),
    ("accumulate_ops", Some("same_op_no_op"), |value| matches!(value, "same_op" | "same_op_no_op")),
    ("mpi_accumulate_granularity", Some("0"), |value| value.parse::<u64>().is_ok()),
    ("same_size", Some("false"), is_flag),
    ("same_disp_unit", Some("false"), is_flag),
    (NONCONTIGUOUS, None, is_flag),
    (SINGLE_WORDS, None, is_flag),
    (ALIGNMENT, None, |value| value.parse().is_ok_and(usize::is_power_of_two)),
];

impl Window {
    pub fn hints(&self) -> Info {
        self.hints.borrow().clone()
    }

    pub fn set_hints(&self, given: &Info) {
        self.hints.borrow_mut().merge(&understood(given));
    }
}

pub(super) fn at_creation(comm: &Comm, flavor: Flavor, given: &Info) -> Info {
    let mut hints: Info = HINTS.iter().filter_map(|&(key, default, _)| Some((key, default?))).collect();
    if flavor == Flavor::Shared {
        hints.set(NONCONTIGUOUS, "false");
    }
    hints.set(memory_kinds::SUPPORTED_KEY, comm.memory_kinds());
    hints.merge(&understood(given));
    hints
}

pub(super) fn allows_gaps(hints: &Info) -> bool {
    hints.flag(NONCONTIGUOUS) == Some(true)
}

/// Open MPI's hint that each accumulate is on one element, which a network can update by itself.
pub(super) fn has_single_words(hints: &Info) -> bool {
    hints.flag(SINGLE_WORDS) == Some(true)
}

pub(super) fn orders_accumulates(hints: &Info) -> bool {
    hints.get("accumulate_ordering") != Some("none")
}

pub(super) fn alignment(hints: &Info) -> usize {
    hints.get(ALIGNMENT).and_then(|value| value.parse().ok()).unwrap_or(1)
}

fn understood(given: &Info) -> Info {
    let valid = |&(key, _, is_valid): &Hint| {
        let value = given.get(key)?.to_ascii_lowercase().replace(char::is_whitespace, "");
        is_valid(&value).then_some((key, value))
    };
    HINTS.iter().filter_map(valid).collect()
}

fn is_flag(value: &str) -> bool {
    matches!(value, "true" | "false")
}

fn is_ordering(value: &str) -> bool {
    value == "none" || value.split(',').all(|given| ORDERINGS.split(',').any(|known| known == given))
}
