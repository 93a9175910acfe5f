//! Passes the ranks' output on. It has a thread of its own, so a slow reader holds up only the ranks that write.

mod merger;

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, PipeReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tutti_sys::socket::{Connection, Poller, set_nonblocking, wait_until_writable};

use crate::fault::describe;
use merger::Merger;

/// How long finished lines wait for another rank to end its line. At a terminal, that line is probably a prompt.
const PATIENCE: Duration = Duration::from_secs(5);
const PATIENCE_AT_TERMINAL: Duration = Duration::from_millis(300);

/// A pipe can be enlarged to 1 MiB.
const READS_TO_EMPTY_A_PIPE: usize = 16;
const READ_BYTES: usize = 64 << 10;

const ORDER: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    Output,
    Errors,
}

/// One stream of one rank.
pub struct Source {
    pub pipe: PipeReader,
    pub destination: Destination,
    /// Put before each line.
    pub prefix: String,
}

/// The supervisor's handle on the thread. After `finish`, its descriptor becomes readable when all is written.
pub struct Relay {
    link: Connection,
    orders: mpsc::Sender<Order>,
    troubles: Arc<Troubles>,
}

/// Each is announced by a message on the link.
enum Order {
    Add(Vec<Source>),
    Finish(String),
}

#[derive(Default)]
struct Troubles {
    lost_reader: AtomicBool,
    failed: AtomicBool,
}

impl Relay {
    /// `name` starts the relay's own messages.
    pub fn start(name: &str) -> io::Result<Self> {
        let (link, far_end) = Connection::pair()?;
        let troubles = Arc::<Troubles>::default();
        let worker = Worker::new(name, Arc::clone(&troubles))?;
        worker.poller.add(&far_end, ORDER)?;
        let (orders, inbox) = mpsc::channel();
        std::thread::Builder::new().spawn(move || worker.run(&far_end, &inbox))?;
        Ok(Self { link, orders, troubles })
    }

    pub fn add(&self, sources: Vec<Source>) -> io::Result<()> {
        self.order(Order::Add(sources))
    }

    /// Asks for what is still in the pipes to be written, and then the lines of `last_words`.
    pub fn finish(&self, last_words: String) -> io::Result<()> {
        self.order(Order::Finish(last_words))
    }

    fn order(&self, order: Order) -> io::Result<()> {
        self.orders.send(order).map_err(|_| io::Error::from(ErrorKind::BrokenPipe))?;
        self.link.send(b"order", &[])
    }

    /// Whether a pipe that we write to has been closed.
    pub fn has_lost_reader(&self) -> bool {
        self.troubles.lost_reader.load(SeqCst)
    }

    /// Whether output was lost for another reason, such as a full disk.
    pub fn has_failed(&self) -> bool {
        self.troubles.failed.load(SeqCst)
    }
}

impl AsFd for Relay {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.link.as_fd()
    }
}

struct Worker {
    poller: Poller,
    /// Standard output, then standard error unless it is the same file.
    sinks: Vec<Sink>,
    inlets: Vec<Inlet>,
    /// The stream of our own messages, in the last sink.
    own_stream: usize,
    /// For their indented lines, which need no name in front.
    details_stream: usize,
    buffer: Vec<u8>,
    /// Time spent writing.
    blocked: Duration,
    troubles: Arc<Troubles>,
}

struct Sink {
    /// `None` after a write has failed.
    file: Option<File>,
    merger: Merger,
}

struct Inlet {
    pipe: Option<PipeReader>,
    sink: usize,
    stream: usize,
}

impl Worker {
    fn new(name: &str, troubles: Arc<Troubles>) -> io::Result<Self> {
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
            own_stream,
            details_stream,
            buffer: vec![0; READ_BYTES],
            blocked: Duration::ZERO,
            troubles,
        })
    }

    fn add(&mut self, source: Source) -> io::Result<()> {
        set_nonblocking(&source.pipe)?;
        self.poller.add(&source.pipe, self.inlets.len() as u64)?;
        let sink = if source.destination == Destination::Output { 0 } else { self.sinks.len() - 1 };
        let stream = self.sinks[sink].merger.add_stream(source.prefix);
        self.inlets.push(Inlet { pipe: Some(source.pipe), sink, stream });
        Ok(())
    }

    fn run(mut self, link: &Connection, orders: &mpsc::Receiver<Order>) {
        let mut deadline = None;
        let last_words = 'relaying: loop {
            for token in self.poller.wait(deadline) {
                if token != ORDER {
                    self.read(token as usize);
                    continue;
                }
                let _ = link.receive();
                match orders.try_recv() {
                    Ok(Order::Add(sources)) => {
                        if let Err(error) = sources.into_iter().try_for_each(|source| self.add(source)) {
                            self.fail(&error);
                        }
                    }
                    Ok(Order::Finish(last_words)) => break 'relaying last_words,
                    Err(_) => break 'relaying String::new(),
                }
            }
            deadline = self.write();
        };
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
        match pipe.read(&mut self.buffer) {
            Ok(len @ 1..) => {
                self.sinks[*sink].merger.push(*stream, &self.buffer[..len], now);
                return true;
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            _ => self.close(index),
        }
        false
    }

    fn close(&mut self, index: usize) {
        let (now, inlet) = (self.now(), &mut self.inlets[index]);
        if inlet.pipe.take().is_some() {
            self.sinks[inlet.sink].merger.close(inlet.stream, now);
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
                    self.inlets.iter_mut().filter(|inlet| inlet.sink == index).for_each(|inlet| inlet.pipe = None);
                }
                Err(error) => self.fail(&error),
            }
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

impl Sink {
    fn new(file: File) -> Self {
        Self { merger: Merger::new(if file.is_terminal() { PATIENCE_AT_TERMINAL } else { PATIENCE }), file: Some(file) }
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.file.as_mut().map_or(Ok(()), |file| write_all(file, &self.merger.ready));
        self.merger.ready.clear();
        result.inspect_err(|_| self.file = None)
    }
}

/// Unlike `Write::write_all`, copes with a file that another process has made nonblocking.
fn write_all(file: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(len) => bytes = &bytes[len..],
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                wait_until_writable(&*file)
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
