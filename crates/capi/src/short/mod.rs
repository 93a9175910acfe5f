//! Short paths for the commonest calls: predefined types, one thread, no tool, and no error.
//!
//! A function here has its handler's name and arguments, and the C entry point tries it first. It either does the whole
//! call, or changes nothing and gives `None`; then the handler runs, out of line. So it needs no clean-up and few
//! registers. It must not call the program, or give up the lock.

mod collective;
mod p2p;
mod window;

pub use self::collective::*;
pub use self::p2p::*;
pub use self::window::*;
