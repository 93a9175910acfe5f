//! Packets and remote memory through UCX.

mod loading;

pub use self::loading::load_tamely;
