//! Versions, clocks, memory and other inquiries.
