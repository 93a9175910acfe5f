//! What `MPI_Comm_spawn` asks of `mpiexec`.
//!
//! A request and its answer have no limit on their length, so each travels as a *parcel*: a file in memory.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;

use tutti_sys::memory::memfd;
use tutti_sys::socket::Connection;

use crate::Field;
use crate::fields::records;
use crate::protocol::Message;

records! {
    pub struct Request {
        pub commands: Vec<Command>,
        /// The asker's own, as `NAME=VALUE`.
        pub environment: Vec<OsString>,
        /// The asker's own, from which relative paths start.
        pub directory: OsString,
        /// For the children. `mpiexec` does not read it.
        pub greeting: Vec<u64>,
    }

    pub struct Command {
        pub program: OsString,
        pub arguments: Vec<OsString>,
        pub ranks: u32,
        pub app_number: u32,
        pub directory: Option<OsString>,
        pub search_path: Option<OsString>,
        pub hosts: Vec<String>,
        /// Added to the environment.
        pub variables: Vec<OsString>,
    }
}

/// What each child has said of itself in `MPI_Init`, by rank.
pub type Introductions = Vec<Vec<u64>>;

/// Becomes readable once every child has initialized MPI, or one never will.
pub struct Reply(pub Connection);

impl Reply {
    pub fn send(self, outcome: Result<Introductions, String>) {
        // An asker that gets nothing says so itself.
        let _ = match outcome {
            Ok(children) => pack(&children).and_then(|parcel| Message::Spawned.send(&self.0, &[parcel.as_fd()])),
            Err(reason) => Message::Refused { reason: format!("{reason:.2000}") }.send(&self.0, &[]),
        };
    }

    /// Answers a [`crate::naming::Errand`] instead.
    pub fn name(self, port: Option<OsString>) {
        // An asker that has gone needs no answer.
        let _ = Message::Named { port }.send(&self.0, &[]);
    }

    pub fn receive(self) -> io::Result<Introductions> {
        match Message::receive(&self.0) {
            Ok((Message::Spawned, mut parcels)) => unpack(parcels.pop().ok_or(io::ErrorKind::InvalidData)?),
            Ok((Message::Refused { reason }, _)) => Err(io::Error::other(reason)),
            Ok(_) => Err(io::ErrorKind::InvalidData.into()),
            Err(error) => Err(io::Error::other(format!("mpiexec gave no answer: {error}"))),
        }
    }
}

impl Request {
    pub(crate) fn send(&self, mpiexec: &Connection) -> io::Result<Reply> {
        let (ours, theirs) = Connection::pair()?;
        Message::Spawn.send(mpiexec, &[pack(self)?.as_fd(), theirs.as_fd()])?;
        Ok(Reply(ours))
    }

    /// Takes the descriptors of a [`Message::Spawn`]. For `None`, the asker sees its connection close.
    pub fn receive(descriptors: Vec<OwnedFd>) -> Option<(Self, Reply)> {
        let [parcel, reply] = descriptors.try_into().ok()?;
        Some((unpack(parcel).ok()?, Reply(reply.into())))
    }
}

pub fn pack(value: &impl Field) -> io::Result<OwnedFd> {
    let mut file = File::from(memfd(c"tutti-parcel", 0)?);
    file.write_all(value.to_text().as_bytes())?;
    Ok(file.into())
}

/// Leaves the file's position alone, which all of its readers share.
pub(crate) fn unpack<T: Field>(parcel: OwnedFd) -> io::Result<T> {
    let file = File::from(parcel);
    let mut bytes = vec![0; file.metadata()?.len() as usize];
    file.read_exact_at(&mut bytes, 0)?;
    str::from_utf8(&bytes).ok().and_then(T::from_text).ok_or(io::ErrorKind::InvalidData.into())
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;

    #[test]
    fn a_long_request_of_any_bytes_arrives_unchanged_and_is_answered() {
        let arguments = vec![OsString::new(), OsString::from_vec((1..=255).cycle().take(100_000).collect())];
        let request = Request { commands: vec![Command { arguments, ..Command::default() }], ..Request::default() };
        let (near, far) = Connection::pair().unwrap();
        let awaited = request.send(&near).unwrap();
        let (received, reply) = Request::receive(Message::receive(&far).unwrap().1).unwrap();
        assert_eq!(received, request);
        reply.send(Ok(vec![vec![1, 2], vec![3]]));
        assert_eq!(awaited.receive().unwrap(), [vec![1, 2], vec![3]]);
    }
}
