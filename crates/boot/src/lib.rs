//! How a rank learns who it and its peers are.
//!
//! [`Launcher`] is the rank's side. [`protocol`] and [`board`] are what it shares with `mpiexec`.

pub mod board;
mod crash;
mod deputy;
pub mod detector;
mod fields;
mod foreign;
mod launcher;
pub mod naming;
pub mod nodes;
pub mod picture;
pub mod protocol;
pub mod spawn;
pub mod tuning;

pub use crash::Crash;
pub use deputy::tutti_command;
pub use fields::{Field, Fields};
pub use foreign::pmix_version;
pub use launcher::{BootError, Launcher, Protocol, abort_status};
pub use nodes::Simulated;
