//! The names that `mpiexec` keeps for `MPI_Publish_name`, so that its ranks find them from any host.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;

use tutti_sys::socket::Connection;

use crate::fields::records;
use crate::protocol::Message;

records! {
    /// Every errand is answered with the port that the service had before.
    pub struct Errand {
        /// A hash of the service's name.
        pub service: u64,
        /// Publishes it for this port, unless it has one.
        pub publish: Option<OsString>,
        /// Unpublishes it, if the asker has published it.
        pub withdraw: bool,
    }
}

impl Errand {
    /// `mpiexec` needs no rank for its answer, so nothing has to go on meanwhile.
    pub(crate) fn ask(self, mpiexec: &Connection) -> io::Result<Option<OsString>> {
        let (ours, theirs) = Connection::pair()?;
        Message::Name(self).send(mpiexec, &[theirs.as_fd()])?;
        drop(theirs);
        match Message::receive(&ours) {
            Ok((Message::Named { port }, _)) => Ok(port),
            Ok(_) => Err(io::ErrorKind::InvalidData.into()),
            Err(error) => Err(io::Error::other(format!("mpiexec gave no answer: {error}"))),
        }
    }
}

/// A job's number and a rank in it.
pub type Publisher = (u32, u32);

#[derive(Default)]
pub struct Table(HashMap<u64, (Publisher, OsString)>);

impl Table {
    pub fn run(&mut self, asker: Publisher, errand: Errand) -> Option<OsString> {
        match self.0.entry(errand.service) {
            Entry::Occupied(entry) if errand.withdraw && entry.get().0 == asker => Some(entry.remove().1),
            Entry::Occupied(entry) => Some(entry.get().1.clone()),
            Entry::Vacant(entry) => {
                entry.insert((asker, errand.publish?));
                None
            }
        }
    }

    /// The publisher's process has ended.
    pub fn forget(&mut self, publisher: Publisher) {
        self.0.retain(|_, (owner, _)| *owner != publisher);
    }
}
