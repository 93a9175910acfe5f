//! Typed run-time parameters.
