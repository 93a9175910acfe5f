//! What every ABI crate includes as its module `common`. It converts through the crate's module `c`, which has:
//!
//! - each `c::` type that `api/src/kind.rs` names, with those of [`callback`] and [`tools`] re-exported;
//! - `weights`, `is_dup_fn`, `ABI_VERSION`, `ALL_PVAR_HANDLES`, `SAFETY_LEVELS` and `SOURCE_ORDERED`.
//!
//! An ABI whose integers are not the standard ABI's gets their types by also including `coded.rs`.

pub mod callback;
mod real_time;
pub mod tools;

use tutti_capi::arguments::{CValue, abort_on_panic};
use tutti_core::dialect::Dialect;

use crate::c;

/// The numbers in the crate's `constants.txt`.
#[allow(unused)]
pub mod own {
    include!(concat!(env!("OUT_DIR"), "/own.rs"));
}

/// The standard ABI's numbers, which the core uses.
#[allow(unused)]
pub mod neutral {
    include!(concat!(env!("OUT_DIR"), "/neutral.rs"));
}

#[allow(non_snake_case, unused, clippy::all, clippy::undocumented_unsafe_blocks)]
pub mod entry_points {
    use std::ffi::c_char;

    use tutti_capi::arguments::*;
    use tutti_capi::prelude::*;
    use tutti_core::errhandler::Subject;

    use crate::c;

    include!(concat!(env!("OUT_DIR"), "/entry_points.rs"));
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    // The hook belongs to this library's own copy of `std`, so a Rust program that loads it keeps its own.
    abort_on_panic();
    Dialect {
        version: (own::MPI_VERSION, own::MPI_SUBVERSION),
        abi_version: c::ABI_VERSION,
        rank: own_value::<c::Rank>,
        error_code: own_value::<c::ErrorCode>,
        own_classes: own::CLASSES,
        order: own_value::<c::Order>,
        distribution: own_value::<c::Distribution>,
        default_darg: own::MPI_DISTRIBUTE_DFLT_DARG,
        window_flavor: |flavor| match flavor {
            neutral::MPI_WIN_FLAVOR_CREATE => own::MPI_WIN_FLAVOR_CREATE,
            neutral::MPI_WIN_FLAVOR_ALLOCATE => own::MPI_WIN_FLAVOR_ALLOCATE,
            neutral::MPI_WIN_FLAVOR_DYNAMIC => own::MPI_WIN_FLAVOR_DYNAMIC,
            _ => own::MPI_WIN_FLAVOR_SHARED,
        },
        unified_model: own::MPI_WIN_UNIFIED,
        max_info_key: own::MPI_MAX_INFO_KEY as usize - 1,
        max_port_name: own::MPI_MAX_PORT_NAME as usize - 1,
    }
    .adopt();
}

fn own_value<C: CValue<i32> + Into<i32>>(value: i32) -> i32 {
    C::store(value).into()
}
