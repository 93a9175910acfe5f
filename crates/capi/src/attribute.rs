//! Keyvals and attributes.
