//! The simulator: a described machine, the flows that share its links, and the clock of the ranks that run on it.

#![forbid(unsafe_code)]

pub mod network;
pub mod platform;
pub mod scheduler;
pub mod settings;
