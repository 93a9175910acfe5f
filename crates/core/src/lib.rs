//! The objects and rules of MPI.
//!
//! Every module is an implementation detail of Tutti's own libraries; none is a stable interface.
#![doc(hidden)]

pub mod agreement;
pub mod attribute;
pub mod check;
pub mod collective;
pub mod comm;
pub mod datatype;
mod diagnosis;
pub mod dialect;
pub mod dynamic;
pub mod environment;
pub mod errhandler;
pub mod error;
pub mod file;
pub mod group;
pub mod handle;
pub mod info;
mod name;
pub mod op;
pub mod p2p;
pub mod partitioned;
pub mod process;
mod profile;
pub mod request;
pub mod runtime;
pub mod session;
pub mod status;
pub mod tools;
pub mod topology;
pub mod watch;
pub mod window;

pub use self::diagnosis::teams::TeamChannel;
