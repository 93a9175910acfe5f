//! The input and output of a daemon's ranks.
//!
//! Only so much output is sent before `mpiexec` has written it. A slow reader then holds up the ranks that write, as on
//! one host, and never the link.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::OwnedFd;

use tutti_sys::socket::{Poller, set_nonblocking};

use crate::mpiexec::event::Event;
use crate::mpiexec::link::{CHUNK_BYTES, Queue, Report, Stream, write_queued};
use crate::mpiexec::output::READS_TO_EMPTY_A_PIPE;
use crate::mpiexec::plan::FIRST_JOB;

const MOST_UNWRITTEN: usize = 512 << 10;

pub struct Streams<'a> {
    outer: &'a Poller,
    /// It is in `outer` for as long as more output may be sent.
    poller: Poller,
    pipes: HashMap<u64, (u32, Stream, PipeReader)>,
    unwritten: usize,
    input: Option<File>,
    unread: Queue,
}

impl<'a> Streams<'a> {
    pub fn new(outer: &'a Poller) -> io::Result<Self> {
        let poller = Poller::new()?;
        outer.add(&poller, Event::Streams.token(FIRST_JOB))?;
        Ok(Self { outer, poller, pipes: HashMap::new(), unwritten: 0, input: None, unread: Queue::default() })
    }

    pub fn add(&mut self, crew: u32, stream: Stream, pipe: PipeReader) -> io::Result<()> {
        set_nonblocking(&pipe)?;
        self.poller.add(&pipe, stream.key(crew))?;
        self.pipes.insert(stream.key(crew), (crew, stream, pipe));
        Ok(())
    }

    pub fn advance(&mut self, outbox: &mut Queue) {
        if !self.unread.waiting().is_empty() {
            self.write_input(outbox);
        }
        // All that are ready get a turn, even past the limit, or the first would starve the others.
        if self.unwritten < MOST_UNWRITTEN {
            self.poller.ready().for_each(|key| _ = self.read(key, outbox));
        }
        if self.unwritten >= MOST_UNWRITTEN {
            self.outer.remove(&self.poller);
        }
    }

    /// `refused` is closed, so that its rank meets the closed pipe as any command in a pipeline does.
    pub fn credit(&mut self, bytes: u32, refused: Option<(u32, Stream)>) {
        refused.into_iter().for_each(|(crew, stream)| _ = self.pipes.remove(&stream.key(crew)));
        let was_full = self.unwritten >= MOST_UNWRITTEN;
        self.unwritten = self.unwritten.saturating_sub(bytes as usize);
        if was_full && self.unwritten < MOST_UNWRITTEN {
            // If this fails, the output still comes at the end.
            let _ = self.outer.add(&self.poller, Event::Streams.token(FIRST_JOB));
        }
    }

    /// A process outside the job may hold a pipe open, so it takes what is there instead of waiting for the end.
    pub fn drain(&mut self, outbox: &mut Queue) {
        for key in self.pipes.keys().copied().collect::<Vec<_>>() {
            (0..READS_TO_EMPTY_A_PIPE).all(|_| self.read(key, outbox));
        }
        self.discard();
    }

    pub fn discard(&mut self) {
        self.pipes.clear();
        self.input = None;
    }

    /// Returns the rank's end.
    pub fn open_input(&mut self, outbox: &mut Queue) -> io::Result<PipeReader> {
        let (reader, writer) = io::pipe()?;
        set_nonblocking(&writer)?;
        self.input = Some(OwnedFd::from(writer).into());
        outbox.put(FIRST_JOB, &Report::WantsInput, &[]);
        Ok(reader)
    }

    pub fn feed(&mut self, data: &[u8], outbox: &mut Queue) {
        if data.is_empty() {
            self.input = None;
        }
        self.unread.extend(data);
        self.write_input(outbox);
    }

    fn write_input(&mut self, outbox: &mut Queue) {
        let token = Event::Streams.token(FIRST_JOB);
        self.input.take_if(|input| !write_queued(input, &mut self.unread, self.outer, token));
        if self.input.is_some() && self.unread.waiting().is_empty() {
            outbox.put(FIRST_JOB, &Report::WantsInput, &[]);
        }
    }

    /// Returns whether it got any bytes.
    fn read(&mut self, key: u64, outbox: &mut Queue) -> bool {
        let Some((crew, stream, pipe)) = self.pipes.get_mut(&key) else { return false };
        let mut chunk = [0; CHUNK_BYTES];
        let len = match pipe.read(&mut chunk) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
            result => result.unwrap_or(0),
        };
        outbox.put(*crew, &Report::Output { stream: stream.clone() }, &chunk[..len]);
        self.unwritten += len;
        if len == 0 {
            self.pipes.remove(&key);
        }
        len > 0
    }
}
