//! The info hints that a communicator keeps. Unknown keys and values are dropped, and no child inherits any.

use super::Comm;
use crate::environment::MEMORY_KINDS;
use crate::info::Info;

pub(super) const RESOURCE_TYPE: &str = "mpi_hw_resource_type";
const ASSERTED_MEMORY_KINDS: &str = "mpi_assert_memory_alloc_kinds";
const ASSERTIONS: [&str; 5] = [
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
];

impl Comm {
    /// The hints in effect, defaults included.
    pub fn hints(&self) -> Info {
        let mut hints = Info::from_iter(ASSERTIONS.map(|key| (key, "false")));
        hints.set("mpi_memory_alloc_kinds", MEMORY_KINDS);
        hints.merge(&self.hints.borrow());
        hints
    }

    /// Hints that `given` does not mention stay as they are.
    pub fn set_hints(&self, given: &Info) {
        let mut hints = self.hints.borrow_mut();
        for key in ASSERTIONS {
            if let Some(value) = given.flag(key) {
                hints.set(key, value.to_string());
            }
        }
        if let Some(kinds) = given.get(ASSERTED_MEMORY_KINDS).filter(|kinds| are_supported(kinds)) {
            hints.set(ASSERTED_MEMORY_KINDS, kinds);
        }
    }
}

/// `kinds` is a list such as "system,mpi:alloc_mem", in which restrictors follow a colon.
fn are_supported(kinds: &str) -> bool {
    let mut names = kinds.split(',').map(|kind| kind.split_once(':').map_or(kind, |parts| parts.0).trim());
    names.all(|name| MEMORY_KINDS.split(',').any(|supported| supported == name))
}
