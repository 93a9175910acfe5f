//! Safe MPI for Rust. The crate holds the whole Tutti runtime, so it needs no MPI on the system.
//!
//! ```
//! use tutti_mpi::{Op, Session};
//!
//! fn main() -> tutti_mpi::Result<()> {
//!     let session = Session::open()?;
//!     let world = session.world()?;
//!     let mut sum = [0];
//!     world.allreduce(&[world.rank() + 1], &mut sum, Op::SUM)?;
//!     assert_eq!(sum, [world.size() * (world.size() + 1) / 2]);
//!     Ok(())
//! }
//! ```
//!
//! `tutti run -n 4 PROGRAM` starts a program on four ranks. Started alone, it is a job of one.
//!
//! | For | See |
//! |---|---|
//! | Starting and ending | [`Session`] |
//! | Messages and collectives | [`Comm`] |
//! | Structs in messages | [`Datatype`](trait@Datatype) |
//! | Nonblocking calls | [`scope`] and [`Request`] |
//! | One-sided communication | [`Window`] |
//! | Parallel files | [`File`] |
//! | Tests on several ranks | [`testing::on_ranks`] |
//!
//! A safe program cannot corrupt memory through this crate, even if its ranks disagree on types or lengths. It can
//! still deadlock, which the launcher reports with each rank's call and line.
#![warn(missing_docs, missing_debug_implementations)]

mod call;
mod collective;
mod comm;
mod datatype;
mod error;
mod file;
mod job;
mod op;
mod p2p;
mod request;
mod session;
mod short;
mod status;
pub mod testing;
mod turn;
mod window;

pub use tutti_mpi_derive::Datatype;

pub use crate::comm::Comm;
pub use crate::datatype::Datatype;
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::file::{File, FileMode};
pub use crate::job::{abort, processor_name, wtime};
pub use crate::op::{Integer, Number, Op};
pub use crate::p2p::{ANY_SOURCE, ANY_TAG};
pub use crate::request::{Request, Scope, scope};
pub use crate::session::Session;
pub use crate::status::Status;
pub use crate::window::{Window, WindowLock};

/// What `#[derive(Datatype)]` expands to. It may change in any release.
#[doc(hidden)]
pub mod __derive {
    pub use crate::datatype::{Field, Shape};
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
mod manual {}

#[cfg(doctest)]
#[doc = include_str!("../tests/refused.md")]
mod refused {}
