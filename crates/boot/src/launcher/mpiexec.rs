//! Joining a job of Tutti's own `mpiexec`, which has set the node up before the rank starts.

use std::os::fd::{AsFd, OwnedFd};
use std::{env, io};

use tutti_sys::process::{self, stdio};
use tutti_sys::socket::Connection;

use super::{BootError, Launcher, Node, Starter};
use crate::board::Board;
use crate::nodes::{Cluster, Simulated};
use crate::protocol::{Message, RANK_VARIABLE, VERSION};
use crate::spawn::unpack;

pub(super) fn join(socket: &str) -> Result<Launcher, BootError> {
    let rank = env::var(RANK_VARIABLE).unwrap_or_default();
    let rank = rank.parse().map_err(|_| BootError::BadRank(rank))?;
    let connection = Connection::connect(socket).map_err(BootError::Unreachable)?;
    let mpiexec = connection.peer().map_err(BootError::Unreachable)?;
    if !mpiexec.is_same_user {
        return Err(BootError::Unreachable(io::Error::other("it belongs to another user")));
    }
    Message::Hello { version: VERSION, rank }.send(&connection, &[]).map_err(BootError::Unreachable)?;
    let (identity, mut descriptors) = match Message::receive(&connection).map_err(BootError::Unreachable)? {
        (Message::Welcome(identity), descriptors) => (identity, descriptors),
        (Message::Taken, _) => return Launcher::singleton(),
        (Message::Refused { reason }, _) => return Err(BootError::Refused(reason)),
        _ => return Err(nonsense()),
    };
    let cluster =
        identity.spans_nodes.then(|| Cluster::take(&mut descriptors)).transpose().map_err(BootError::Memory)?;
    let simulation =
        identity.is_simulated.then(|| Simulated::take(&mut descriptors)).transpose().map_err(BootError::Memory)?;
    let mut records = if descriptors.len() > 2 { descriptors.pop() } else { None };
    let [segment, board] = <[OwnedFd; 2]>::try_from(descriptors).map_err(|_| nonsense())?;
    let board = Board::open(board.as_fd(), identity.size).map_err(BootError::Memory)?.into();
    let greeting = records.take_if(|_| identity.spawn != 0);
    let parents_greeting = greeting.map(unpack).transpose().map_err(BootError::Unreachable)?;
    process::allow_access_from(mpiexec.pid);
    // Otherwise progress would show up late, and be lost when another rank's failure ends this one.
    stdio::flush_piped_output_by_line();
    let node = Node { job: identity.job, segment, board, is_crowded: identity.is_crowded, cluster };
    let launcher = Launcher::new(identity, Starter::Mpiexec(connection), Some(node));
    Ok(Launcher { records, parents_greeting, simulation, ..launcher })
}

fn nonsense() -> BootError {
    BootError::Unreachable(io::ErrorKind::InvalidData.into())
}
