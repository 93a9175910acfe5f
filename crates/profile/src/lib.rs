//! A rank's record of its calls and traffic.
//!
//! A record is [`RECORD_BYTES`] of plain data without pointers. A [`Recorder`] keeps it up to date at every step, so
//! [`Record::read`] makes sense of it whenever the rank has died, and on any host. Times are nanoseconds on the
//! rank's clock.

mod layout;
mod record;
mod recorder;
pub mod timeline;

pub use layout::{
    AlgorithmTotal, Amount, CallTotal, Lane, MOST_PEER_GROUPS, MOST_SPANS, MOST_THREADS, NO_SUBJECT, Name,
    RECORD_BYTES, SubjectTotal, Summary, TRAFFIC_KINDS, Table, peer_group_len,
};
pub use record::Record;
pub use recorder::{Identity, Recorder, Subject};

/// Converts a reading of the clock.
pub fn nanoseconds(seconds: f64) -> u64 {
    (seconds * 1e9) as u64
}
