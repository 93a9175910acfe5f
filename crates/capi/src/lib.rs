//! The C entry points' argument conversion.
