//! OpenSHMEM, untyped: calls take bytes, widths and words. Errors are fatal, so calls return plain values.
//!
//! An `unsafe` function requires of its local pointers what the standard does. Symmetric addresses are checked.
#![doc(hidden)]
#![allow(clippy::missing_safety_doc, clippy::too_many_arguments)]

mod atomic;
mod call;
pub mod collective;
mod context;
mod far;
mod globals;
mod heap;
mod ivars;
mod life;
mod lock;
mod place;
mod query;
mod rma;
mod strided;
pub mod team;
mod wait;
mod word;
mod world;

pub use atomic::{compare_swap, fetch_update, put_signal, put_signal_nbi, update};
pub use call::{Call, fail};
pub use context::{Ctx, ctx_create, ctx_destroy, fence, quiet};
pub use heap::{align, calloc, free, malloc, realloc};
pub use ivars::{
    Ivars, Values, signal_fetch, signal_wait_until, test, test_all, test_any, test_some, wait_all, wait_any, wait_some,
    wait_until,
};
pub use life::{finalize, global_exit, init, init_thread, is_initialized, start_pes};
pub use lock::{clear_lock, set_lock, test_lock};
pub use query::{NAME, VERSION, addr_accessible, my_pe, n_pes, pe_accessible, ptr, query_thread};
pub use rma::{get, get_nbi, get_value, put, put_nbi, put_value};
pub use strided::{Strided, get_strided, put_strided};
pub use word::{Amo, Ivar, Word};
