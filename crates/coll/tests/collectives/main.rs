//! Runs every algorithm on many ranks in one process, against results worked out naively.

mod failures;
mod han;
mod meetings;
mod movement;
mod reductions;
mod world;
