//! Every parameter, in one file for each area.

use crate::kind::{ByteSize, Kind};
use crate::placement::{BindTo, MapBy};
use crate::{ChunkSizes, Grouping, Synthetic};

#[macro_use]
mod launch;
#[macro_use]
mod pretend;
#[macro_use]
mod simulation;
#[macro_use]
mod daemon;
#[macro_use]
mod foreign;
#[macro_use]
mod hosts;
#[macro_use]
mod engine;
#[macro_use]
mod tcp;
#[macro_use]
mod ucx;
#[macro_use]
mod coll;
#[macro_use]
mod components;
#[macro_use]
mod node;
#[macro_use]
mod boards;
#[macro_use]
mod tuning;
#[macro_use]
mod window;
#[macro_use]
mod check;
#[macro_use]
mod fault;

pub use coll::*;
pub use components::ComponentList;
pub use hosts::RemoteLauncher;
pub use launch::InitialErrhandler;
pub use ucx::Pml;
pub use window::WindowTransport;

gather_areas! { [launch hosts pretend simulation daemon foreign engine tcp ucx coll components node boards tuning window check fault] {} {} }
