//! What the queue and the doorbell are built from. `tests/model.rs` checks them with a model of each in its place.

pub use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

pub use tutti_sys::futex;

pub const SLOTS: u32 = 256;
