//! Ports, and the meeting of a client and a server at one.
//!
//! A port's name is a context and the introduction of its owner. A client *knocks* with a synchronous message on that
//! context, so clients queue like any messages. The owner may be far from MPI when a client tries a closed port, so an
//! open one also holds an abstract socket's name, which clients look for.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use tutti_datatype::Buffer;
use tutti_engine::{Awaited, Context, Envelope, Mode, Peer};
use tutti_sys::clock;
use tutti_sys::socket::Listener;

use super::{Greeting, checked_root, quoted};
use crate::comm::Comm;
use crate::dialect::Dialect;
use crate::error::{Class, Error, Result};
use crate::handle::{CommHandle, InfoHandle};
use crate::process::Process;

const PREFIX: &str = "tutti-port:";
const SECONDS_BETWEEN_LOOKS: f64 = 0.05;

pub(super) struct Port {
    context: Context,
    is_closed: Cell<bool>,
    /// An accept keeps it, so that a client which it has let in does not turn away.
    _sign: Listener,
}

impl Process {
    pub fn open_port(&self, hints: InfoHandle) -> Result<String> {
        self.hints(hints)?;
        let cannot_open = |error| Error::new(Class::Port, format!("Cannot open a port: {error}."));
        self.engine().expect_strangers().map_err(cannot_open)?;
        let context = self.engine().fresh_context().derive(tutti_sys::process::random());
        let words: Vec<_> =
            [context.0].iter().chain(&self.introduce_self()).map(|word| format!("{word:016x}")).collect();
        let name = format!("{PREFIX}{}", words.join("."));
        if name.len() > Dialect::current().max_port_name {
            return Err(cannot_open(io::Error::other("this process's addresses do not fit into MPI_MAX_PORT_NAME")));
        }
        let port = Port { context, is_closed: Cell::new(false), _sign: sign(context).map_err(cannot_open)? };
        self.dynamic.ports.borrow_mut().insert(name.clone().into(), Rc::new(port));
        Ok(name)
    }

    pub fn close_port(&self, name: &[u8]) -> Result<()> {
        let port = self.dynamic.ports.borrow_mut().remove(name.trim_ascii());
        port.ok_or_else(|| not_ours(name)).map(|port| port.close(self))
    }

    /// `name` and `hints` matter only at the root.
    pub fn accept(&self, name: Result<&[u8]>, hints: InfoHandle, root: i32, comm: &Comm) -> Result<CommHandle> {
        self.connect_through(comm, checked_root(comm, root)?, || {
            let (name, _) = (name?, self.hints(hints)?);
            let port = self.dynamic.ports.borrow().get(name.trim_ascii()).cloned().ok_or_else(|| not_ours(name))?;
            loop {
                let Some((spot, client)) = self.await_knock(&port, name)? else { continue };
                match self.trade_greetings(comm, spot, client) {
                    Err(error) if error.class() == Class::ProcAborted && self.engine().is_lost(client) => {}
                    outcome => return outcome,
                }
            }
        })
    }

    /// `name` and `hints` matter only at the root. It waits for as long as the port is open.
    pub fn connect(&self, name: Result<&[u8]>, hints: InfoHandle, root: i32, comm: &Comm) -> Result<CommHandle> {
        self.connect_through(comm, checked_root(comm, root)?, || {
            let (name, _) = (name?, self.hints(hints)?);
            self.call_at(name, comm).map_err(|cause| {
                Error::new(Class::Port, format!("Cannot connect to the port {}: {cause}.", quoted(name)))
            })?
        })
    }

    /// The outer error says what is wrong with the port.
    fn call_at(&self, name: &[u8], comm: &Comm) -> Result<Result<Greeting>, String> {
        const CLOSED: &str = "it has been closed, or its process has ended";
        let (context, introduction) = parse(name).ok_or("that is no name from MPI_Open_port")?;
        if is_closed(context) {
            return Err(CLOSED.into());
        }
        let engine = self.engine();
        let server = self.recognise_one(&introduction).map_err(|error| error.to_string())?;
        if let Some(rank) = comm.channel().local().rank_of(server) {
            return Err(format!("it belongs to rank {rank} of {comm}, and a group cannot connect to itself"));
        }
        let spot = engine.fresh_context();
        let mut knock = [vec![spot.0], self.introduce_self()].concat();
        // SAFETY: the request ends below, before `knock` does.
        let buffer = unsafe { Buffer::bytes(knock.as_mut_ptr().cast(), size_of_val(&knock[..])) };
        if let Some(request) = engine.send(server, knocks(context), &buffer, Mode::Synchronous) {
            let mut next_look = 0.0;
            let mut has_closed = || {
                let now = clock::now();
                now >= next_look && {
                    next_look = now + SECONDS_BETWEEN_LOOKS;
                    is_closed(context)
                }
            };
            let awaited = || Awaited::Outside("MPI_Comm_accept at the port");
            let waited = engine.wait_on(awaited, || engine.is_complete(request) || has_closed());
            engine.give_up(request);
            if engine.take(request).failure.is_some() {
                return waited.map_or_else(|failure| Ok(Err(failure.into())), |()| Err(CLOSED.into()));
            }
        }
        Ok(self.trade_greetings(comm, spot, server))
    }

    /// `None` stands for a client that has gone since it knocked.
    fn await_knock(&self, port: &Port, name: &[u8]) -> Result<Option<(Context, Peer)>> {
        let (engine, envelope) = (self.engine(), knocks(port.context));
        engine.wait_on(|| Awaited::Outside("a client"), || port.is_closed.get() || engine.probe(envelope).is_some())?;
        let found = engine.probe(envelope).filter(|_| !port.is_closed.get()).ok_or_else(|| not_ours(name))?;
        let mut knock = vec![0u64; found.len.div_ceil(8)];
        // SAFETY: the receive ends before `knock` does.
        let buffer = unsafe { Buffer::bytes(knock.as_mut_ptr().cast(), found.len) };
        let outcome = engine.wait(engine.receive(None, envelope, &buffer));
        let (None, [spot, introduction @ ..]) = (outcome.failure, &knock[..]) else { return Ok(None) };
        Ok(self.recognise_one(introduction).ok().map(|client| (Context(*spot), client)))
    }
}

impl Port {
    pub(super) fn close(&self, process: &Process) {
        self.is_closed.set(true);
        // Another thread may be accepting.
        process.engine().wake(process.engine().me());
    }
}

fn knocks(context: Context) -> Envelope {
    Envelope { context, source: 0, tag: 0 }
}

fn sign(context: Context) -> io::Result<Listener> {
    Listener::bind(&format!("tutti-port-{:016x}", context.0))
}

/// Two clients that look at once may take each other for the owner. The next look corrects that.
fn is_closed(context: Context) -> bool {
    sign(context).is_ok()
}

/// Names often come through a file or a terminal, so space around one does not count.
fn parse(name: &[u8]) -> Option<(Context, Vec<u64>)> {
    let words = str::from_utf8(name.trim_ascii()).ok()?.strip_prefix(PREFIX)?.split('.');
    let mut words = words.map(|word| u64::from_str_radix(word, 16).ok().filter(|_| word.len() == 16));
    Some((Context(words.next()??), words.collect::<Option<_>>()?))
}

fn not_ours(name: &[u8]) -> Error {
    Error::new(Class::Port, format!("This process has no open port {}.", quoted(name)))
}
