//! Ports, and the meeting of a client and a server at one.
//!
//! A port's name is a context, the place of its [`Sign`], and the introduction of its owner. A client *knocks* with a
//! message on that context, so clients queue like any messages. The owner invites the first. Each client then says once
//! whether it comes in: when it is invited, or earlier when it gives up.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use tutti_boot::nodes::own_addresses;
use tutti_datatype::Buffer;
use tutti_engine::{Awaited, Context, Envelope, Mode, Peer};
use tutti_params::Params;
use tutti_sys::clock;

use super::sign::{Lookout, Sign, Signpost};
use super::{Greeting, checked_root, quoted};
use crate::comm::Comm;
use crate::dialect::Dialect;
use crate::error::{Class, Error, Result};
use crate::handle::{CommHandle, InfoHandle};
use crate::info::Info;
use crate::process::Process;

const PREFIX: &str = "tutti-port:";
const CLOSED: &str = "it has been closed, or its process has ended";

/// Tags at the spot that a knock names.
const INVITATION: i32 = 1;
const DECISION: i32 = 2;
/// A client that comes in sends this as its decision, and one that does not sends nothing.
static COMING: [u8; 1] = [1];

pub(super) struct Port {
    context: Context,
    is_closed: Cell<bool>,
    /// An accept keeps it, so that a client which it has let in does not turn away.
    _sign: Sign,
}

impl Process {
    pub fn open_port(&self, hints: InfoHandle) -> Result<String> {
        self.hints(hints)?;
        let cannot_open = |error| Error::new(Class::Port, format!("Cannot open a port: {error}."));
        self.engine().expect_strangers().map_err(cannot_open)?;
        let context = self.engine().fresh_context().derive(tutti_sys::process::random());
        let signpost = self.signpost(&self.runtime()?.params);
        let sign = signpost.and_then(|signpost| Sign::put_up(context, signpost)).map_err(cannot_open)?;
        let words = [vec![context.0, sign.tcp_port().into()], self.introduce_self()].concat();
        let words: Vec<_> = words.iter().map(|word| format!("{word:016x}")).collect();
        let name = format!("{PREFIX}{}", words.join("."));
        if name.len() > Dialect::current().max_port_name {
            return Err(cannot_open(io::Error::other("this process's addresses do not fit into MPI_MAX_PORT_NAME")));
        }
        let port = Port { context, is_closed: Cell::new(false), _sign: sign };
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
                let comes = self.invite(spot, client);
                match comes.and_then(|comes| comes.then(|| self.trade_greetings(comm, spot, client)).transpose()) {
                    Ok(Some(greeting)) => return Ok(greeting),
                    Ok(None) => {}
                    Err(error) if error.class() == Class::ProcAborted && self.engine().is_lost(client) => {}
                    Err(error) => return Err(error),
                }
            }
        })
    }

    /// `name` and `hints` matter only at the root. It waits while the port is open, or until the hint `timeout` is up.
    pub fn connect(&self, name: Result<&[u8]>, hints: InfoHandle, root: i32, comm: &Comm) -> Result<CommHandle> {
        self.connect_through(comm, checked_root(comm, root)?, || {
            let (name, timeout, runtime) = (name?, timeout(&self.hints(hints)?)?, self.runtime()?);
            self.call_at(name, timeout, &runtime.params, comm).map_err(|cause| {
                Error::new(Class::Port, format!("Cannot connect to the port {}: {cause}.", quoted(name)))
            })?
        })
    }

    /// All open ports share one. Without a network there is none, and ports still work on this host.
    fn signpost(&self, params: &Params) -> io::Result<Option<Rc<Signpost>>> {
        let mut known = self.dynamic.signpost.borrow_mut();
        if known.strong_count() > 0 || own_addresses(params).is_err() {
            return Ok(known.upgrade());
        }
        let signpost = Rc::new(Signpost::open(params)?);
        *known = Rc::downgrade(&signpost);
        Ok(Some(signpost))
    }

    /// The outer error says what is wrong with the port.
    fn call_at(&self, name: &[u8], timeout: f64, params: &Params, comm: &Comm) -> Result<Result<Greeting>, String> {
        let (engine, deadline) = (self.engine(), clock::now() + timeout);
        let (context, tcp_port, introduction) = parse(name).ok_or("that is no name from MPI_Open_port")?;
        let server = self.recognise_one(&introduction).map_err(|error| error.to_string())?;
        let mut lookout = Lookout::new(context, &engine.host_addresses(server), tcp_port, params);
        let awaited = || Awaited::Outside("MPI_Comm_accept at the port");
        // A knock at a closed port would stay with its owner for good.
        let looked = engine.wait_on(awaited, || lookout.sees_closed() || lookout.is_open.is_some());
        if let Err(failure) = looked {
            return Ok(Err(failure.into()));
        } else if lookout.sees_closed() {
            return Err(CLOSED.into());
        } else if let Some(rank) = comm.channel().local().rank_of(server) {
            return Err(format!("it belongs to rank {rank} of {comm}, and a group cannot connect to itself"));
        }

        let spot = engine.fresh_context();
        let mut words = [vec![spot.0], self.introduce_self()].concat();
        // SAFETY: the request ends below, before `words` does.
        let buffer = unsafe { Buffer::bytes(words.as_mut_ptr().cast(), size_of_val(&words[..])) };
        let invitation = engine.receive(Some(server), at(spot, INVITATION), &Buffer::empty());
        let knock = engine.send(server, knocks(context), &buffer, Mode::Standard);
        let is_late = || clock::now() >= deadline;
        let waited = engine.wait_on(awaited, || engine.is_complete(invitation) || lookout.sees_closed() || is_late());
        let is_settled = engine.is_complete(invitation);
        let has_knocked = knock.is_none_or(|knock| engine.is_complete(knock));
        knock.into_iter().for_each(|knock| engine.abandon(knock));
        engine.give_up(invitation);
        if engine.take(invitation).failure.is_none() {
            // SAFETY: a send only reads, and the memory is static.
            let coming = unsafe { Buffer::bytes(COMING.as_ptr().cast_mut(), COMING.len()) };
            let told = engine.send_blocking(server, at(spot, DECISION), &coming, Mode::Standard);
            return Ok(told.map_err(Into::into).and_then(|()| self.trade_greetings(comm, spot, server)));
        }
        if !is_settled && !engine.try_send(server, at(spot, DECISION), &Buffer::empty()) && has_knocked {
            let decision = engine.send(server, at(spot, DECISION), &Buffer::empty(), Mode::Standard);
            decision.into_iter().for_each(|decision| engine.detach(decision));
        }
        match waited {
            Err(failure) => Ok(Err(failure.into())),
            Ok(()) if is_settled || lookout.is_open == Some(false) => Err(CLOSED.into()),
            Ok(()) => Err(format!("it was not accepted within the {timeout} s of the info key timeout")),
        }
    }

    /// Returns whether the client comes in.
    fn invite(&self, spot: Context, client: Peer) -> Result<bool> {
        let (engine, mut decision) = (self.engine(), [0; COMING.len()]);
        engine.send_blocking(client, at(spot, INVITATION), &Buffer::empty(), Mode::Standard)?;
        // SAFETY: the receive ends before `decision` does.
        let buffer = unsafe { Buffer::bytes(decision.as_mut_ptr(), decision.len()) };
        engine.receive_blocking(Some(client), at(spot, DECISION), &buffer).failure.map_or(Ok(()), Err)?;
        Ok(decision == COMING)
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
    at(context, 0)
}

fn at(context: Context, tag: i32) -> Envelope {
    Envelope { context, source: 0, tag }
}

/// In seconds.
fn timeout(hints: &Info) -> Result<f64> {
    let Some(value) = hints.get_bytes(b"timeout") else { return Ok(f64::INFINITY) };
    let seconds = str::from_utf8(value).ok().and_then(|text| text.trim().parse().ok());
    seconds.filter(|&seconds| seconds >= 0.0).ok_or_else(|| {
        Error::new(
            Class::InfoValue,
            format!("The info key timeout is {}. It takes a number of seconds.", quoted(value)),
        )
    })
}

/// Names often come through a file or a terminal, so space around one does not count.
fn parse(name: &[u8]) -> Option<(Context, u16, Vec<u64>)> {
    let words = str::from_utf8(name.trim_ascii()).ok()?.strip_prefix(PREFIX)?.split('.');
    let mut words = words.map(|word| u64::from_str_radix(word, 16).ok().filter(|_| word.len() == 16));
    Some((Context(words.next()??), words.next()??.try_into().ok()?, words.collect::<Option<_>>()?))
}

fn not_ours(name: &[u8]) -> Error {
    Error::new(Class::Port, format!("This process has no open port {}.", quoted(name)))
}
