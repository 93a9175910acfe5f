//! Moves packets between processes.
