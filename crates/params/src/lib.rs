//! Typed run-time parameters, read into an owned snapshot.
//!
//! Each parameter is declared once, in a file under `declared/`. That declaration gives the field of [`Params`], the
//! parser, the listing of `tutti info` and the manual.

#![forbid(unsafe_code)]

#[macro_use]
mod declaration;
#[macro_use]
pub mod kind;
mod declared;
mod error;
mod file;
mod grouping;
mod load;
mod machine;
mod names;
pub mod placement;
pub mod rules;
pub mod tuning;

pub use declaration::{Alias, Declaration};
pub use declared::*;
pub use error::ParamError;
pub use file::read_text;
pub use grouping::{ChunkSizes, Grouping, Partition, Split};
pub use load::{Inputs, Loaded, MCA_PREFIX, Source, config_folder};
pub use machine::{Synthetic, Unit};
pub use names::{closest, find};

impl Params {
    /// Reads the environment and the parameter files anew.
    pub fn load() -> Result<Self, ParamError> {
        Ok(Loaded::read(&Inputs::of_this_process())?.params)
    }
}
