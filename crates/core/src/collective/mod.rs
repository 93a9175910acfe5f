//! Collective communication: which arguments count on this rank, and what they must be.
//!
//! Each function checks its arguments and returns a plan, which a [`Form`] runs at once, starts, or keeps. All are
//! `unsafe` for one reason: the addresses must describe memory that stays valid until the collective has completed.
#![allow(clippy::missing_safety_doc)]

mod arguments;
mod form;
mod movement;
mod neighbour;
mod reducing;
pub mod short;

pub use arguments::{Array, Layout, Listed, Typed};
pub(crate) use arguments::{is_in_place, is_root, resolve_root};
pub use form::{Blocking, CallName, Form, Nonblocking, Persistent};
pub use movement::{allgather, alltoall, barrier, bcast, gather, scatter};
pub use neighbour::{neighbour_allgather, neighbour_alltoall};
pub use reducing::{Operands, allreduce, reduce, reduce_scatter, reduce_scatter_block, scan};

pub use crate::datatype::Data;
