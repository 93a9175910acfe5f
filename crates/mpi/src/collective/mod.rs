//! Collectives. The runtime derives a buffer's length from a count, so each is first checked against its slice.

mod lengths;
mod movement;
mod nonblocking;
mod reduction;
mod uneven;
mod user_op;
