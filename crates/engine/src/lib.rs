//! Matching, protocols, requests and progress.
//!
//! Every method of [`Engine`] is called under the process's one lock, which the engine gives up while it waits.

mod arrival;
mod channel;
mod contacts;
mod contest;
mod doorbell;
mod ending;
mod engine;
mod far;
mod fetch;
mod flags;
mod group;
mod introduction;
mod limits;
mod loss;
mod meter;
mod nodes;
mod outbox;
mod outcome;
mod posted;
mod receive;
pub mod remote;
mod requests;
mod send;
mod sim;
mod single_copy;
mod stall;
mod strangers;
mod task;
pub mod testing;
mod ucx;
mod unexpected;
mod vigil;
mod wait;
mod wire;

pub use channel::{ANY_SOURCE, ANY_TAG, Channel, Context, Envelope, Lane};
pub use contest::{Contest, Turn, Way};
pub use doorbell::Doorbell;
pub use engine::{Engine, Roster, Setup};
pub use group::{Group, Peer};
pub use meter::{Crossing, Meter, QueueDepths, Traffic};
pub use outcome::{Failure, Outcome};
pub use requests::Request;
pub use send::Mode;
pub use sim::{simulated_time, simulated_wait};
pub use stall::{Awaited, Observer, Pending};
pub use ucx::{Carriage, with_ucx_remedy};
pub use unexpected::Message;
pub use vigil::Vigil;
