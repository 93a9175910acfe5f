//! The stream between the supervisor and a daemon. Neither side ever waits on it.

mod frames;
mod messages;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use tutti_params::Params;
use tutti_sys::fault;
use tutti_sys::socket::{Interest, Poller, set_nonblocking};

use super::event::Event;
use super::plan::FIRST_JOB;
pub use frames::{Frame, Queue, garbled};
pub use messages::{ALL_WORLDS, End, Launch, Order, Report, Share, Stream};

/// The most that is read in one go, from a link or a pipe.
pub const CHUNK_BYTES: usize = 64 << 10;
const BEAT: Duration = Duration::from_millis(500);

pub struct Link<'a> {
    pub arrived: Queue,
    reader: File,
    writer: File,
    poller: &'a Poller,
    token: u64,
}

impl<'a> Link<'a> {
    pub fn new(reader: OwnedFd, writer: OwnedFd, poller: &'a Poller, site: u32) -> io::Result<Self> {
        fault::step("opening a link")?;
        let token = Event::Link(site).token(FIRST_JOB);
        [&reader, &writer].into_iter().try_for_each(set_nonblocking)?;
        poller.add(&reader, token)?;
        Ok(Self { arrived: Queue::default(), reader: reader.into(), writer: writer.into(), poller, token })
    }

    pub fn over(socket: impl Into<OwnedFd>, poller: &'a Poller, site: u32) -> io::Result<Self> {
        let socket = socket.into();
        Self::new(socket.try_clone()?, socket, poller, site)
    }

    /// Returns whether anything has arrived. The end of the stream is an error.
    pub fn fill(&mut self) -> io::Result<bool> {
        fault::step("reading from a link")?;
        let mut chunk = [0; CHUNK_BYTES];
        match self.reader.read(&mut chunk) {
            Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
            Ok(len) => {
                self.arrived.extend(&chunk[..len]);
                Ok(true)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            Err(error) if error.kind() == ErrorKind::ConnectionReset => Err(ErrorKind::UnexpectedEof.into()),
            Err(error) => Err(error),
        }
    }

    /// Writes what there is room for. A broken link shows when reading, after what is still to be read.
    pub fn flush(&self, queue: &mut Queue) {
        write_queued(&self.writer, queue, self.poller, self.token);
    }
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        self.poller.remove(&self.reader);
        self.poller.remove(&self.writer);
    }
}

/// `token` comes when there is room for the rest. Returns false, and empties the queue, if nobody reads any more.
pub fn write_queued(mut file: &File, queue: &mut Queue, poller: &Poller, token: u64) -> bool {
    while !queue.waiting().is_empty() {
        match file.write(queue.waiting()) {
            Ok(len) => queue.consume(len),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                return poller.add_once(file, Interest::Room, token).is_ok();
            }
            Err(_) => {
                *queue = Queue::default();
                return false;
            }
        }
    }
    true
}

/// Silence is counted in beats, not read off a clock, so time in which this process did not run blames nobody.
pub struct Pulse {
    pub next: Instant,
}

impl Pulse {
    pub fn new() -> Self {
        Self { next: Instant::now() + BEAT }
    }

    pub fn beats(&mut self) -> bool {
        let is_due = self.next <= Instant::now();
        if is_due {
            *self = Self::new();
        }
        is_due
    }

    pub fn beats_in(seconds: u32) -> u32 {
        (Duration::from_secs(seconds.into()).as_millis() / BEAT.as_millis()) as u32
    }
}

/// The step of `mpiexec` or a daemon that tests want to fail.
pub fn arm_fault(params: &Params, site: u32) {
    fault::fail_at(if params.launcher_fault_site == site { params.launcher_fault_step } else { 0 });
}
