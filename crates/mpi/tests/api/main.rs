//! The public API, on several ranks.
#![expect(clippy::forget_non_drop, reason = "the tests show that nothing depends on a request's destructor")]

mod collectives;
mod datatypes;
mod files;
mod helper;
mod launchers;
mod manual;
mod messages;
mod requests;
mod sessions;
mod support;
mod windows;
