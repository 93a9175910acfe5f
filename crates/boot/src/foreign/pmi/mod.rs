//! A client of PMI-1, which Hydra and `srun --mpi=pmi2` speak: one line asks, and one line answers.

mod mapping;
mod wire;

use std::collections::HashMap;
use std::io::{self, BufReader, Write};
use std::net::TcpStream;
use std::os::fd::{FromRawFd, RawFd};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use tutti_sys::socket::is_readable;
use tutti_sys::{fault, process};

use self::wire::Reply;
use super::{ALL_RANKS, Deadline, Greeting, Manager, PATIENCE, malformed};

/// Slurm reads at most 1024 bytes of a line, whatever it says.
const LONGEST_VALUE: u32 = 900;
const ENTRY: &str = "node";

pub(super) struct Client {
    /// Any stream socket will do. Unlike a file, this type raises no `SIGPIPE`.
    socket: &'static TcpStream,
    /// Held from a request to its answer.
    answers: Mutex<BufReader<&'static TcpStream>>,
    rank: u32,
    size: u32,
    store: String,
    longest_value: u32,
    places: OnceLock<Vec<u32>>,
}

impl Client {
    /// `fd` is a socket that the launcher has left open.
    pub fn adopt(fd: RawFd, rank: u32, size: u32, deadline: Deadline) -> io::Result<(Self, Greeting)> {
        // SAFETY: the descriptor is open, is meant for the MPI library, and is never closed.
        let socket = unsafe { TcpStream::from_raw_fd(fd) };
        Self { rank, size, ..Self::new(socket) }.greet(deadline)
    }

    /// `address` is `host:port`.
    pub fn dial(address: &str, id: u32, deadline: Deadline) -> io::Result<(Self, Greeting)> {
        fault::step("dialling the launcher")?;
        let socket = TcpStream::connect(address).map_err(|error| io::Error::other(format!("{address}: {error}")))?;
        socket.set_nodelay(true)?;
        let client = Self::new(socket);
        client.ask(&format!("initack pmiid={id}"), "initack", deadline)?;
        let settings = [(); 3].map(|()| client.converse(None, "set", deadline.left()));
        let settings = settings.into_iter().collect::<io::Result<Vec<_>>>()?;
        let setting = |key| settings.iter().find_map(|line| line.number(key)).ok_or_else(|| malformed("its greeting"));
        Self { rank: setting("rank")?, size: setting("size")?, ..client }.greet(deadline)
    }

    fn new(socket: TcpStream) -> Self {
        let socket = &*Box::leak(Box::new(socket));
        let (answers, (store, places)) = (BufReader::new(socket).into(), Default::default());
        Self { socket, answers, rank: 0, size: 0, store, longest_value: LONGEST_VALUE, places }
    }

    fn greet(mut self, deadline: Deadline) -> io::Result<(Self, Greeting)> {
        self.socket.set_nonblocking(false)?;
        self.ask("init pmi_version=1 pmi_subversion=1", "response_to_init", deadline)?;
        // The limit counts a final NUL.
        let limit = self.ask("get_maxes", "maxes", deadline)?.number("vallen_max");
        self.longest_value = limit.map_or(LONGEST_VALUE, |limit| limit.saturating_sub(1).min(LONGEST_VALUE));
        let store = self.ask("get_my_kvsname", "my_kvsname", deadline)?;
        self.store = store.text("kvsname").ok_or_else(|| malformed("the name of its store"))?.into();
        let app_number = self.ask("get_appnum", "appnum", deadline)?.number("appnum");
        let universe_size = self.ask("get_universe_size", "universe_size", deadline)?.number("size");
        let greeting = Greeting { rank: self.rank, size: self.size, app_number, app_size: None, universe_size };
        Ok((self, greeting))
    }

    fn ask(&self, request: &str, kind: &str, deadline: Deadline) -> io::Result<Reply> {
        let reply = self.converse(Some(request), kind, deadline.left()).map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock if kind == "barrier_out" => deadline.missed(ALL_RANKS),
            io::ErrorKind::WouldBlock => deadline.missed(&format!("the launcher's {kind}")),
            _ => io::Error::new(error.kind(), format!("waiting for the launcher's {kind}: {error}")),
        });
        reply?.checked()
    }

    fn converse(&self, request: Option<&str>, kind: &str, limit: Option<Duration>) -> io::Result<Reply> {
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        self.socket.set_read_timeout(limit)?;
        request.into_iter().try_for_each(|request| { self.socket }.write_all(format!("cmd={request}\n").as_bytes()))?;
        Reply::read(&mut *answers, kind)
    }

    fn value(&self, key: &str, deadline: Deadline) -> io::Result<String> {
        let reply = self.ask(&format!("get kvsname={} key={key}", self.store), "get_result", deadline)?;
        Ok(reply.text("value").unwrap_or_default().into())
    }

    fn publish(&self, topic: &str, bytes: &[u8], deadline: Deadline) -> io::Result<()> {
        fault::step("writing to the launcher's store")?;
        wire::split(bytes, self.longest_value as usize).iter().enumerate().try_for_each(|(number, value)| {
            let request = format!("put kvsname={} key=tutti-{topic}-{}-{number} value={value}", self.store, self.rank);
            self.ask(&request, "put_result", deadline).map(drop)
        })
    }

    fn look_up(&self, topic: &str, owner: u32, deadline: Deadline) -> io::Result<Vec<u8>> {
        fault::step("reading the launcher's store")?;
        wire::join(|number| self.value(&format!("tutti-{topic}-{owner}-{number}"), deadline))
    }

    fn barrier(&self, deadline: Deadline) -> io::Result<()> {
        fault::step("waiting for the other ranks")?;
        self.ask("barrier_in", "barrier_out", deadline).map(drop)
    }

    /// For a launcher that gives no mapping, as when it is too long for a value. Rank 0 compares the hosts' names.
    fn work_out_places(&self, deadline: Deadline) -> io::Result<Vec<u32>> {
        self.publish("host", process::host_name().as_bytes(), deadline)?;
        self.barrier(deadline)?;
        if self.rank == 0 {
            let (mut first_on, mut places) = (HashMap::new(), Vec::new());
            for rank in 0..self.size {
                places.extend(first_on.entry(self.look_up("host", rank, deadline)?).or_insert(rank).to_be_bytes());
            }
            self.publish("places", &places, deadline)?;
        }
        self.barrier(deadline)?;
        let places = self.look_up("places", 0, deadline)?;
        let places: Vec<_> = places.as_chunks().0.iter().copied().map(u32::from_be_bytes).collect();
        if places.len() == self.size as usize { Ok(places) } else { Err(malformed("the list of the ranks' hosts")) }
    }
}

impl Manager for Client {
    fn neighbours(&self, deadline: Deadline) -> io::Result<Vec<u32>> {
        // A launcher that is gone fails the other way too.
        let given = self.value("PMI_process_mapping", deadline).ok();
        let given = given.and_then(|text| mapping::parse(&text, self.size as usize));
        let places = given.map_or_else(|| self.work_out_places(deadline), Ok)?;
        let neighbours: Vec<_> =
            (0..self.size).filter(|&rank| places[rank as usize] == places[self.rank as usize]).collect();
        if neighbours[0] == self.rank {
            self.places.get_or_init(|| places);
        }
        Ok(neighbours)
    }

    fn places(&self) -> io::Result<Vec<u32>> {
        Ok(self.places.get().expect("`neighbours` has kept them").clone())
    }

    fn put(&self, entry: &[u8], deadline: Deadline) -> io::Result<()> {
        self.publish(ENTRY, entry, deadline)
    }

    fn exchange(&self, _groups: &[&[u32]], deadline: Deadline) -> io::Result<()> {
        self.barrier(deadline)
    }

    fn get(&self, owner: u32, deadline: Deadline) -> io::Result<Vec<u8>> {
        self.look_up(ENTRY, owner, deadline)
    }

    fn loss(&self) -> Option<String> {
        // A launcher says nothing unasked, so this is one system call as a rule.
        let is_closed = is_readable(self.socket)
            && self.answers.try_lock().is_ok()
            && self.socket.peek(&mut [0]).map_or(true, |len| len == 0);
        is_closed.then(|| "its PMI connection has closed".into())
    }

    fn abort(&self, status: u8) -> bool {
        let mut line = io::Cursor::new([0; 32]);
        _ = writeln!(line, "cmd=abort exitcode={status}");
        { self.socket }.write_all(&line.get_ref()[..line.position() as usize]).is_ok()
    }

    /// Slurm does, and is known by naming its store after the step.
    fn drops_status(&self) -> bool {
        self.store.bytes().all(|letter| letter.is_ascii_digit() || letter == b'.')
    }

    fn take_leave(&self) {
        // A launcher that is gone needs no leave.
        _ = self.converse(Some("finalize"), "finalize_ack", Some(PATIENCE));
    }
}

#[cfg(test)]
mod tests;
