//! Setting a node up. Its lowest rank, the *host*, makes all that the node's ranks share, and hands it to its *guests*.
//!
//! Only hosts write to the launcher's store, one entry each. A guest reads its host's, and a host reads all.

use std::collections::HashMap;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tutti_params::Params;
use tutti_sys::memory::memfd;
use tutti_sys::process::{self, Pid};
use tutti_sys::socket::{Connection, Listener, Poller};
use tutti_sys::topology::format_cpu_list;

use super::alarm::Alarm;
use super::crowding::{Allowance, is_crowded};
use super::{Deadline, Greeting, Manager, Neighbourhood, Roll, malformed};
use crate::Field;
use crate::board::Board;
use crate::fields::records;
use crate::launcher::Node;
use crate::nodes::{Cluster, Directory, Doors, NodeRecord, Secret};
use crate::protocol::{VERSION, new_job_number};

const LOOK_FOR_LAUNCHER: Duration = Duration::from_millis(100);

records! {
    /// What a host publishes, after the version.
    pub struct Entry {
        /// The abstract socket on which it awaits its guests.
        pub socket: String,
        /// Empty on one node.
        pub record: String,
        pub alarm_port: u32,
        /// The first host's counts, and so does its secret.
        pub job: u32,
        pub secret: Vec<u32>,
    }

    pub struct Arrival {
        pub rank: u32,
        pub pid: Pid,
        pub allowance: Allowance,
    }

    /// Carries the segment, the board, the roll, perhaps an alarm, and on several nodes the directory and a listener.
    pub struct Welcome {
        pub job: u32,
        pub is_crowded: bool,
    }
}

struct Meeting<'a> {
    manager: &'a dyn Manager,
    rank: u32,
    size: u32,
    neighbours: &'a [u32],
    deadline: Deadline,
}

/// Sockets stay open after a failure. Otherwise the others would end the job before this rank has said why.
type Kept<T> = ManuallyDrop<T>;

pub(super) fn attend(manager: &dyn Manager, me: Greeting, params: &Params) -> io::Result<(Node, Neighbourhood)> {
    let (Greeting { rank, size, .. }, deadline) = (me, Deadline::new(params));
    let ranks = manager.neighbours(deadline)?;
    if !ranks.contains(&rank) || ranks.last() >= Some(&size) {
        return Err(malformed("the launcher's list of this node's ranks"));
    }
    let meeting = Meeting { manager, rank, size, neighbours: &ranks, deadline };
    let (Welcome { job, is_crowded }, mut descriptors) =
        if ranks[0] == rank { meeting.host(params)? } else { meeting.visit()? };
    let cluster = meeting.spans_nodes().then(|| Cluster::take(&mut descriptors)).transpose()?;
    let alarm = descriptors.split_off(descriptors.len().min(3));
    let directory = cluster.as_ref().map(|cluster| &cluster.directory);
    let alarm = manager.drops_status().then(|| Alarm::open(alarm, directory, rank)).transpose()?;
    let [segment, board, roll] = <[OwnedFd; 3]>::try_from(descriptors).map_err(|_| malformed("the welcome"))?;
    let (board, roll) = (Arc::new(Board::open(board.as_fd(), size)?), Roll::open(roll, ranks.len())?);
    Ok((Node { job, segment, board: board.clone(), is_crowded, cluster }, Neighbourhood { ranks, roll, alarm, board }))
}

impl Meeting<'_> {
    fn visit(&self) -> io::Result<(Welcome, Vec<OwnedFd>)> {
        let host = self.neighbours[0];
        self.manager.exchange(&[self.neighbours], self.deadline)?;
        let connection = Kept::new(Connection::connect(&self.entry_of(host)?.socket).map_err(|error| {
            io::Error::other(format!("cannot reach rank {host}, which the launcher has put on the same node: {error}"))
        })?);
        if !connection.peer()?.is_same_user {
            return Err(io::Error::other(format!("rank {host} belongs to another user")));
        }
        connection.send(self.arrival().to_text().as_bytes(), &[])?;
        let welcome = self.receive(&connection, &format!("rank {host}, which sets this node up"))?;
        drop(Kept::into_inner(connection));
        Ok(welcome)
    }

    fn host(&self, params: &Params) -> io::Result<(Welcome, Vec<OwnedFd>)> {
        let socket = format!("tutti-node-{:016x}", process::random());
        let listener = Kept::new(Listener::bind(&socket)?);
        let has_alarm = self.manager.drops_status();
        let open_doors = || Doors::open(self.neighbours.len() + usize::from(has_alarm), params);
        let mut doors = self.spans_nodes().then(open_doors).transpose()?;
        let alarm_door =
            doors.as_mut().filter(|_| has_alarm).and_then(|doors| doors.listeners.pop().zip(doors.record.ports.pop()));
        let alarm_port = alarm_door.as_ref().map_or(0, |&(_, port)| port.into());
        let record = doors.as_ref().map(|doors| doors.record.encode()).unwrap_or_default();
        let secret = if doors.is_some() && self.rank == 0 { Secret::random()?.0.map(u32::from).into() } else { vec![] };
        let entry = Entry { socket, record, alarm_port, job: new_job_number(), secret };
        self.manager.put((VERSION.to_text() + &entry.to_text()).as_bytes(), self.deadline)?;

        let places = if doors.is_some() { self.manager.places()? } else { vec![0; self.size as usize] };
        let (node_of, hosts) = number_nodes(&places);
        self.manager.exchange(&[self.neighbours, &hosts], self.deadline)?;
        let entry_of = |&host: &u32| if host == self.rank { Ok(entry.clone()) } else { self.entry_of(host) };
        let entries = hosts.iter().map(entry_of).collect::<io::Result<Vec<_>>>()?;
        let directory = doors.is_some().then(|| compile_directory(&node_of, &entries)).transpose()?;
        let alarm_ports: Vec<_> = entries.iter().map(|entry| entry.alarm_port).collect();

        let guests = self.admit(&listener)?;
        let own = self.arrival();
        let mut allowances = vec![&own.allowance];
        let mut pids = vec![Some(own.pid)];
        for (arrival, connection) in guests.iter() {
            allowances.push(&arrival.allowance);
            // They differ for a rank in a pid namespace of its own.
            pids.push(Some(connection.peer()?.pid).filter(|&pid| pid == arrival.pid));
        }
        let welcome = Welcome { job: entries[0].job, is_crowded: is_crowded(&allowances) };
        let tuning = crate::tuning::find(params, |warning| process::stdio::write_error(&format!("tutti: {warning}\n")));
        let mut shared = vec![
            memfd(c"tutti-segment", 0)?,
            Board::create(self.size, tuning.as_ref())?.1,
            Roll::create(&pids, &alarm_ports)?,
        ];
        shared.extend(has_alarm.then(Alarm::new_bell).transpose()?);
        shared.extend(alarm_door.map(|(listener, _)| listener).into_iter().chain(directory));
        let mut listeners = doors.into_iter().flat_map(|doors| doors.listeners);
        let own_listener = listeners.next();
        for (_, connection) in guests.iter() {
            let listener = listeners.next();
            let descriptors: Vec<_> = shared.iter().chain(&listener).map(AsFd::as_fd).collect();
            connection.send(welcome.to_text().as_bytes(), &descriptors)?;
        }
        drop((Kept::into_inner(guests), Kept::into_inner(listener)));
        shared.extend(own_listener);
        Ok((welcome, shared))
    }

    /// Returns the guests in rank order.
    fn admit(&self, listener: &Listener) -> io::Result<Kept<Vec<(Arrival, Connection)>>> {
        let mut guests = Kept::new(Vec::new());
        let mut missing = self.neighbours[1..].to_vec();
        while !missing.is_empty() {
            let awaited = format!("ranks {} of this node", format_cpu_list(&missing));
            self.await_input(listener, &awaited)?;
            let Some(connection) = listener.accept()? else { continue };
            if connection.peer()?.is_same_user {
                let connection = Kept::new(connection);
                let (arrival, _): (Arrival, _) = self.receive(&connection, &format!("one of {awaited}"))?;
                let seat = missing.binary_search(&arrival.rank);
                missing.remove(seat.map_err(|_| malformed(format_args!("the arrival of rank {}", arrival.rank)))?);
                guests.push((arrival, Kept::into_inner(connection)));
            }
        }
        guests.sort_by_key(|(arrival, _)| arrival.rank);
        Ok(guests)
    }

    fn entry_of(&self, host: u32) -> io::Result<Entry> {
        let bytes = self.manager.get(host, self.deadline)?;
        let text = String::from_utf8_lossy(&bytes);
        let fields = &mut text.split('\0');
        if u32::read(fields) != Some(VERSION) {
            return Err(io::Error::other(format!("rank {host} runs another version of Tutti")));
        }
        Entry::read(fields).ok_or_else(|| malformed(format_args!("the entry of rank {host}")))
    }

    fn receive<T: Field>(&self, connection: &Connection, sender: &str) -> io::Result<(T, Vec<OwnedFd>)> {
        self.await_input(connection, sender)?;
        let (bytes, descriptors) =
            connection.receive()?.ok_or_else(|| io::Error::other(format!("no answer came from {sender}")))?;
        let message = str::from_utf8(&bytes).ok().and_then(T::from_text);
        Ok((message.ok_or_else(|| malformed(format_args!("the message from {sender}")))?, descriptors))
    }

    fn await_input(&self, socket: impl AsFd, awaited: &str) -> io::Result<()> {
        let poller = Poller::new()?;
        poller.add(socket, 0)?;
        while poller.wait(Some(Instant::now() + LOOK_FOR_LAUNCHER)).next().is_none() {
            if let Some(loss) = self.manager.loss() {
                return Err(io::Error::other(format!("the launcher is gone ({loss})")));
            } else if self.deadline.has_passed() {
                return Err(self.deadline.missed(awaited));
            }
        }
        Ok(())
    }

    fn arrival(&self) -> Arrival {
        Arrival { rank: self.rank, pid: process::id(), allowance: Allowance::of_this_process() }
    }

    fn spans_nodes(&self) -> bool {
        self.neighbours.len() < self.size as usize
    }
}

fn compile_directory(node_of: &[u32], entries: &[Entry]) -> io::Result<OwnedFd> {
    let records: Option<Vec<_>> = entries.iter().map(|entry| NodeRecord::decode(&entry.record)).collect();
    let secret = <[u32; 32]>::try_from(&entries[0].secret[..]).map_err(|_| malformed("the job's secret"))?;
    let records = records.ok_or_else(|| malformed("a node's record"))?;
    Directory::write(&Secret(secret.map(|byte| byte as u8)), node_of, &records)
}

/// Numbers the nodes in the order of their lowest ranks. Returns each rank's node, and each node's lowest rank.
fn number_nodes(places: &[u32]) -> (Vec<u32>, Vec<u32>) {
    let (mut numbers, mut hosts) = (HashMap::new(), Vec::new());
    let node_of = (0..).zip(places).map(|(rank, place)| {
        *numbers.entry(place).or_insert_with(|| {
            hosts.push(rank);
            hosts.len() as u32 - 1
        })
    });
    (node_of.collect(), hosts)
}

#[cfg(test)]
mod tests {
    #[test]
    fn nodes_are_numbered_by_their_lowest_ranks() {
        assert_eq!(super::number_nodes(&[7, 2, 7, 9, 2]), (vec![0, 1, 0, 2, 1], vec![0, 1, 3]));
    }
}
