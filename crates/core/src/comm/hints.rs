//! The info hints that a communicator keeps. Unknown keys and values are dropped, and no child inherits any.

use tutti_sys::process::stdio;

use super::Comm;
use crate::dialect::Dialect;
use crate::environment::memory_kinds;
use crate::info::Info;

pub(super) const RESOURCE_TYPE: &str = "mpi_hw_resource_type";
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
        // A program that lists the keys could not look up one that its buffer has cut short.
        let readable = ASSERTIONS.into_iter().filter(|key| key.len() <= Dialect::current().max_info_key);
        let mut hints = Info::from_iter(readable.map(|key| (key, "false")));
        hints.set(memory_kinds::SUPPORTED_KEY, self.memory_kinds());
        hints.merge(&self.hints.borrow());
        hints
    }

    /// The memory allocation kinds of its session, or of the world model. Its windows and files report them too.
    pub fn memory_kinds(&self) -> String {
        let of_session = self.session.as_ref().and_then(|session| session.info.get(memory_kinds::SUPPORTED_KEY));
        memory_kinds::granted(of_session.unwrap_or(&self.runtime.params.memory_alloc_kinds))
    }

    /// Hints that `given` does not mention stay as they are.
    pub fn set_hints(&self, given: &Info) {
        let mut hints = self.hints.borrow_mut();
        for key in ASSERTIONS {
            if let Some(value) = given.flag(key) {
                hints.set(key, value.to_string());
            }
        }
        if let Some(kinds) = given.get(memory_kinds::ASSERTED_KEY).filter(|kinds| memory_kinds::are_supported(kinds)) {
            hints.set(memory_kinds::ASSERTED_KEY, kinds);
        }
        for (key, value) in given.iter() {
            match self.team.set_hint(&String::from_utf8_lossy(key), &String::from_utf8_lossy(value)) {
                Ok(true) => hints.set(key, value),
                Err(cause) if self.rank() == 0 => stdio::write_error(&format!("tutti: warning: ignoring {cause}\n")),
                Ok(false) | Err(_) => {}
            }
        }
    }
}
