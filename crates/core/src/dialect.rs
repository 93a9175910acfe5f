//! The program's ABI, for the few constants that reach it as plain data, where no entry point can convert them.

use std::sync::OnceLock;

/// Each function turns a value of the standard ABI into the program's.
pub struct Dialect {
    /// Of MPI, as the ABI's header states it.
    pub version: (i32, i32),
    pub abi_version: (i32, i32),
    pub rank: fn(i32) -> i32,
    pub error_code: fn(i32) -> i32,
    /// The error classes that only this ABI has, by the program's numbers. No call returns them.
    pub own_classes: &'static [(i32, &'static str)],
    pub order: fn(i32) -> i32,
    pub distribution: fn(i32) -> i32,
    /// `MPI_DISTRIBUTE_DFLT_DARG`. It is not converted, since the standard ABI's is a valid block size in the others.
    pub default_darg: i32,
    pub window_flavor: fn(i32) -> i32,
    pub unified_model: i32,
    /// `MPI_MAX_PORT_NAME`, less the terminator.
    pub max_port_name: usize,
    /// `MPI_MAX_INFO_KEY`, less the terminator.
    pub max_info_key: usize,
}

static ADOPTED: OnceLock<Dialect> = OnceLock::new();

impl Dialect {
    const STANDARD: Self = Self {
        version: crate::environment::VERSION,
        abi_version: crate::environment::ABI_VERSION,
        rank: |value| value,
        error_code: |value| value,
        own_classes: &[],
        order: |value| value,
        distribution: |value| value,
        default_darg: 19,
        window_flavor: |value| value,
        unified_model: 321,
        max_port_name: 1023,
        max_info_key: 255,
    };

    /// An ABI's library calls this once, when it is loaded.
    pub fn adopt(self) {
        ADOPTED.get_or_init(|| self);
    }

    pub fn current() -> &'static Self {
        ADOPTED.get().unwrap_or(&Self::STANDARD)
    }
}
