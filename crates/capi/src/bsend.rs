//! Buffers for buffered sends.
