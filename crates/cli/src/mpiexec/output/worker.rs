//! The relay's thread, which reads the pipes and writes the merged streams.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use tutti_sys::socket::{Poller, set_nonblocking};

use super::rounds::{Held, Rounds};
use super::sink::{Sink, patience};
use super::{Chunk, Destination, ORDER, Order, Outlet, READS_TO_EMPTY_A_PIPE, Troubles};
use crate::fault::describe;
use crate::mpiexec::link::CHUNK_BYTES;
use crate::mpiexec::mailbox::{Mailbox, Postman};

pub struct Worker {
    pub poller: Poller,
    /// Standard output, then standard error unless it is the same file.
    sinks: Vec<Sink>,
    inlets: Vec<Inlet>,
    /// The sink and stream for the key of each chunk.
    far_streams: HashMap<u64, (usize, usize)>,
    /// The stream of our own messages, in the last sink.
    own_stream: usize,
    /// For their indented lines, which need no name in front.
    details_stream: usize,
    buffer: Vec<u8>,
    /// Present in a simulation.
    held: Option<Held>,
    /// Time spent writing.
    blocked: Duration,
    troubles: Arc<Troubles>,
}

struct Inlet {
    pipe: Option<PipeReader>,
    sink: usize,
    stream: usize,
}

impl Worker {
    pub fn new(name: &str, troubles: Arc<Troubles>) -> io::Result<Self> {
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let errors = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        let identity = |file: &File| file.metadata().map(|found| (found.dev(), found.ino()));
        let files = if identity(&output)? == identity(&errors)? { vec![output] } else { vec![output, errors] };
        let mut sinks: Vec<Sink> = files.into_iter().map(Sink::new).collect();
        let own_stream = sinks.last_mut().map_or(0, |sink| sink.merger.add_stream(format!("{name}: ")));
        let details_stream = sinks.last_mut().map_or(0, |sink| sink.merger.add_stream(String::new()));
        Ok(Self {
            poller: Poller::new()?,
            sinks,
            inlets: Vec::new(),
            far_streams: HashMap::new(),
            own_stream,
            details_stream,
            buffer: vec![0; CHUNK_BYTES],
            held: None,
            blocked: Duration::ZERO,
            troubles,
        })
    }

    pub fn keep_to_rounds(&mut self, orders: Postman<Order>) -> io::Result<Rounds> {
        let held = self.held.insert(Held::new(patience(&io::stdout())));
        Ok(Rounds { orders, poller: self.poller.as_fd().try_clone_to_owned()?, is_holding: held.is_holding.clone() })
    }

    fn end_round(&mut self) {
        while !self.held.as_ref().is_none_or(Held::is_overdue) {
            let ready: Vec<_> = self.poller.ready().filter(|&token| token != ORDER).collect();
            if ready.is_empty() {
                break;
            }
            ready.into_iter().for_each(|token| _ = self.read(token as usize));
        }
        self.release();
    }

    fn release(&mut self) {
        let now = self.now();
        for (index, bytes) in self.held.as_mut().map(Held::take).unwrap_or_default() {
            let (inlet, merger) = (&self.inlets[index], &mut self.sinks[self.inlets[index].sink].merger);
            if !bytes.is_empty() {
                merger.push(inlet.stream, &bytes, now);
            }
            if inlet.pipe.is_none() {
                merger.close(inlet.stream, now);
            }
        }
    }

    fn add(&mut self, outlet: Outlet, pipe: PipeReader) -> io::Result<()> {
        set_nonblocking(&pipe)?;
        self.poller.add(&pipe, self.inlets.len() as u64)?;
        let (sink, stream) = self.open(outlet);
        self.inlets.push(Inlet { pipe: Some(pipe), sink, stream });
        Ok(())
    }

    /// Returns the sink, and the stream in it.
    fn open(&mut self, outlet: Outlet) -> (usize, usize) {
        let sink = if outlet.destination == Destination::Output { 0 } else { self.sinks.len() - 1 };
        (sink, self.sinks[sink].merger.add_stream(outlet.prefix))
    }

    fn pass(&mut self, Chunk { key, outlet, bytes, receipt }: Chunk) {
        let (sink, stream) = self.far_streams.remove(&key).unwrap_or_else(|| self.open(outlet));
        let now = self.now();
        if bytes.is_empty() {
            self.sinks[sink].merger.close(stream, now);
        } else {
            self.sinks[sink].merger.push(stream, &bytes, now);
            self.far_streams.insert(key, (sink, stream));
            self.sinks[sink].receipts.push(receipt);
        }
    }

    pub fn run(mut self, orders: &Mailbox<Order>) {
        let mut deadline = None;
        let last_words = 'relaying: loop {
            for token in self.poller.wait(deadline) {
                if token != ORDER {
                    self.read(token as usize);
                    continue;
                }
                for order in orders.take().unwrap_or(vec![Order::Finish(String::new())]) {
                    match order {
                        Order::Add(pipes) => {
                            if let Err(error) = pipes.into_iter().try_for_each(|(outlet, pipe)| self.add(outlet, pipe))
                            {
                                self.fail(&error);
                            }
                        }
                        Order::Pass(chunk) => self.pass(chunk),
                        Order::EndRound(_done) => self.end_round(),
                        Order::Status(line) => self.sinks.last_mut().into_iter().for_each(|sink| sink.show(&line)),
                        Order::Finish(last_words) => break 'relaying last_words,
                    }
                }
            }
            if self.held.as_ref().is_some_and(Held::is_overdue) {
                self.release();
            }
            deadline = self.write().into_iter().chain(self.held.as_ref().and_then(Held::deadline)).min();
        };
        self.end_round();
        self.held = None;
        self.sinks.iter_mut().for_each(|sink| sink.show(""));
        let now = self.now();
        self.far_streams.values().for_each(|&(sink, stream)| self.sinks[sink].merger.close(stream, now));
        // A process outside the job may hold a pipe open, so take what is there instead of waiting for the end.
        for index in 0..self.inlets.len() {
            (0..READS_TO_EMPTY_A_PIPE).all(|_| self.read(index));
            self.close(index);
        }
        self.write();
        for line in last_words.split_inclusive('\n') {
            let (stream, now) = (if line.starts_with(' ') { self.details_stream } else { self.own_stream }, self.now());
            self.sinks.last_mut().into_iter().for_each(|sink| sink.merger.push(stream, line.as_bytes(), now));
            self.write();
        }
    }

    /// Returns whether it got any bytes.
    fn read(&mut self, index: usize) -> bool {
        let now = self.now();
        let Inlet { pipe: Some(pipe), sink, stream } = &mut self.inlets[index] else { return false };
        self.held.iter().for_each(|held| held.is_holding.store(true, SeqCst));
        match pipe.read(&mut self.buffer) {
            Ok(len @ 1..) => {
                match &mut self.held {
                    Some(held) => held.add(index, &self.buffer[..len]),
                    None => self.sinks[*sink].merger.push(*stream, &self.buffer[..len], now),
                }
                return true;
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            _ => self.close(index),
        }
        false
    }

    fn close(&mut self, index: usize) {
        let (now, inlet) = (self.now(), &mut self.inlets[index]);
        match (inlet.pipe.take(), &mut self.held) {
            (None, _) => {}
            (Some(pipe), Some(held)) => {
                // Whatever forks the ranks may have a copy.
                self.poller.remove(pipe);
                held.add(index, &[]);
            }
            (Some(_), None) => self.sinks[inlet.sink].merger.close(inlet.stream, now),
        }
    }

    /// Returns when to call again if nothing arrives.
    fn write(&mut self) -> Option<Instant> {
        let mut deadlines = Vec::new();
        for index in 0..self.sinks.len() {
            let now = self.now();
            deadlines.extend(self.sinks[index].merger.advance(now));
            let started = Instant::now();
            let flushed = self.sinks[index].flush();
            self.blocked += started.elapsed();
            match flushed {
                Ok(()) => {}
                // The ranks then meet the closed pipe themselves, as any command in a pipeline does.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                    self.troubles.lost_reader.store(true, SeqCst);
                    self.sinks[index].has_lost_reader = true;
                    self.inlets.iter_mut().filter(|inlet| inlet.sink == index).for_each(|inlet| inlet.pipe = None);
                }
                Err(error) => self.fail(&error),
            }
            let sink = &mut self.sinks[index];
            sink.receipts.drain(..).for_each(|receipt| receipt(sink.has_lost_reader));
        }
        deadlines.into_iter().min().map(|deadline| deadline + self.blocked)
    }

    /// The mergers' clock. It stands still while we write, or a slow reader would use up their patience.
    fn now(&self) -> Instant {
        Instant::now() - self.blocked
    }

    fn fail(&mut self, error: &io::Error) {
        self.troubles.failed.store(true, SeqCst);
        let line = format!("cannot write the job's output: {}\n", describe(error));
        let now = self.now();
        if let Some(sink) = self.sinks.last_mut() {
            sink.merger.push(self.own_stream, line.as_bytes(), now);
        }
    }
}
