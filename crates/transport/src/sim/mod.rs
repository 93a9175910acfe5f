//! The memory through which a simulated rank and the scheduler talk.
//!
//! A rank writes [`Notice`]s, each stamped with a virtual time, and goes on. When it must wait it *blocks*, and sleeps
//! until the scheduler has put [`Letter`]s into its inbox. Ranks never write to each other.

mod hall;
mod mailbox;
mod slot;
mod tube;
mod wire;

/// Names the path by which a rank opens the simulation's memory.
pub const MEMORY_VARIABLE: &str = "TUTTI_SIM_MEMORY";

pub use self::hall::{Hall, Rules};
pub use self::mailbox::{Inbox, Mailbox};
pub use self::slot::{Costs, Slot, State};
pub use self::wire::{ANYTHING, Delay, Label, Letter, Notice};
