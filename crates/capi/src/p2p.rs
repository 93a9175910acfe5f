//! Sends, receives and probes.
