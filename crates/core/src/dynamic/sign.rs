//! How a client sees whether a port is open, even while its owner computes.
//!
//! On the owner's host, an open port holds the name of an abstract socket. For other hosts the owner has a *signpost*:
//! a TCP socket on which a thread reads nothing, and tells every caller a hash of each open port.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read};
use std::net::{IpAddr, TcpStream};
use std::os::fd::AsFd;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tutti_boot::nodes::Doors;
use tutti_engine::Context;
use tutti_params::Params;
use tutti_sys::clock;
use tutti_sys::socket::{Listener, stream, tcp};

use super::attendant::Attendant;

const MAGIC: u64 = u64::from_le_bytes(*b"tuttisg1");
/// A signpost that has more ports than this lists only some, and says so.
const MOST_MARKS: usize = 1024;
const SECONDS_BETWEEN_LOOKS: f64 = 0.05;
const SECONDS_BETWEEN_CALLS: f64 = 0.5;
/// How long an address may keep silent before the others' answers decide.
const SECONDS_FOR_A_CALL: f64 = 3.0;

/// Says that a port is open, for as long as it lives.
pub(super) struct Sign {
    context: Context,
    signpost: Option<Rc<Signpost>>,
    _name: Listener,
}

pub(super) struct Signpost {
    tcp_port: u16,
    marks: Marks,
    _attendant: Attendant,
}

#[derive(Clone, Default)]
struct Marks(Arc<Mutex<BTreeSet<u64>>>);

impl Sign {
    pub fn put_up(context: Context, signpost: Option<Rc<Signpost>>) -> io::Result<Self> {
        let name = hold_name(context)?;
        if let Some(signpost) = &signpost {
            signpost.marks.lock().insert(mark(context));
        }
        Ok(Self { context, signpost, _name: name })
    }

    /// 0 if there is no signpost.
    pub fn tcp_port(&self) -> u16 {
        self.signpost.as_ref().map_or(0, |signpost| signpost.tcp_port)
    }
}

impl Drop for Sign {
    fn drop(&mut self) {
        if let Some(signpost) = &self.signpost {
            signpost.marks.lock().remove(&mark(self.context));
        }
    }
}

impl Signpost {
    pub fn open(params: &Params) -> io::Result<Self> {
        let Doors { listeners, record } = Doors::open(1, params)?;
        let (listener, marks) = (Arc::new(listeners.into_iter().next().ok_or(ErrorKind::NotFound)?), Marks::default());
        let (theirs, their_marks) = (listener.clone(), marks.clone());
        let attendant = Attendant::start("tutti-ports", move |_| {
            let Some(caller) = tcp::accept(theirs.as_fd())? else { return Ok(()) };
            let list = their_marks.encode();
            // SAFETY: there is no body. A caller that has gone needs no answer.
            let _ = unsafe { stream::write(&caller, &list, list.as_ptr(), 0) };
            Ok(())
        })?;
        attendant.poller.add(listener.as_fd(), 0)?;
        Ok(Self { tcp_port: record.ports[0], marks, _attendant: attendant })
    }
}

impl Marks {
    fn encode(&self) -> Vec<u8> {
        let marks = self.lock();
        let words = [MAGIC, marks.len() as u64].into_iter().chain(marks.iter().copied().take(MOST_MARKS));
        words.flat_map(u64::to_le_bytes).collect()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeSet<u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A client's view of a port. It never waits.
pub(super) struct Lookout {
    context: Context,
    signposts: Vec<(IpAddr, u16)>,
    /// Pretended nodes share their abstract sockets, and must not rely on them.
    trusts_names: bool,
    next_look: f64,
    round: Option<Round>,
    /// `None` until there has been a first look.
    pub is_open: Option<bool>,
}

/// One call to each of the owner's addresses.
struct Round {
    deadline: f64,
    calls: Vec<(TcpStream, Vec<u8>)>,
    /// An address has answered, but without the port. It may belong to another host, so one "open" outweighs this.
    is_denied: bool,
}

impl Lookout {
    pub fn new(context: Context, addresses: &[IpAddr], tcp_port: u16, params: &Params) -> Self {
        let signposts: Vec<_> = addresses.iter().filter(|_| tcp_port != 0).map(|&ip| (ip, tcp_port)).collect();
        let trusts_names = params.pretend_nodes == 1 || signposts.is_empty();
        Self { context, signposts, trusts_names, next_look: 0.0, round: None, is_open: None }
    }

    /// An owner that cannot be reached counts as open. The engine finds out if it has gone.
    pub fn sees_closed(&mut self) -> bool {
        let now = clock::now();
        if self.round.is_none() && self.is_open != Some(false) && now >= self.next_look {
            // Two clients that look at once may take each other for the owner. The next look corrects that.
            let is_held_here = self.trusts_names && hold_name(self.context).is_err();
            if is_held_here || self.signposts.is_empty() {
                (self.is_open, self.next_look) = (Some(is_held_here), now + SECONDS_BETWEEN_LOOKS);
            } else {
                self.round = Some(Round::start(&self.signposts, now));
            }
        }
        if let Some(is_open) = self.round.as_mut().and_then(|round| round.advance(mark(self.context), now)) {
            (self.round, self.is_open, self.next_look) = (None, Some(is_open), now + SECONDS_BETWEEN_CALLS);
        }
        self.is_open == Some(false)
    }
}

impl Round {
    fn start(signposts: &[(IpAddr, u16)], now: f64) -> Self {
        let mut round = Self { deadline: now + SECONDS_FOR_A_CALL, calls: Vec::new(), is_denied: false };
        for &signpost in signposts {
            match tcp::dial(signpost.into()) {
                Ok(socket) => round.calls.push((socket, Vec::new())),
                Err(error) => round.is_denied |= error.kind() == ErrorKind::ConnectionRefused,
            }
        }
        round
    }

    /// Whether the port is open, once that is settled.
    fn advance(&mut self, mark: u64, now: f64) -> Option<bool> {
        let mut is_listed = false;
        self.calls.retain_mut(|(socket, answer)| {
            let room = (2 + MOST_MARKS) * size_of::<u64>() - answer.len();
            match socket.take(room as u64).read_to_end(answer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return true,
                Err(error) => self.is_denied |= error.kind() == ErrorKind::ConnectionRefused,
                Ok(_) if may_list(answer, mark) => is_listed = true,
                Ok(_) => self.is_denied = true,
            }
            false
        });
        (is_listed || self.calls.is_empty() || now >= self.deadline).then_some(is_listed || !self.is_denied)
    }
}

/// A list that is cut short may have had it.
fn may_list(answer: &[u8], mark: u64) -> bool {
    let words: Vec<u64> = answer.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    matches!(&words[..], [MAGIC, count, marks @ ..] if marks.contains(&mark) || *count > marks.len() as u64)
}

fn mark(context: Context) -> u64 {
    context.derive(MAGIC).0
}

fn hold_name(context: Context) -> io::Result<Listener> {
    Listener::bind(&format!("tutti-port-{:016x}", context.0))
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::{Ipv4Addr, TcpListener};

    use super::*;

    fn is_open(context: Context, tcp_port: u16) -> bool {
        let mut lookout = Lookout::new(context, &[Ipv4Addr::LOCALHOST.into()], tcp_port, &far());
        while !lookout.sees_closed() && lookout.is_open.is_none() {
            std::thread::yield_now();
        }
        lookout.is_open.unwrap()
    }

    fn far() -> Params {
        Params { pretend_nodes: 2, ..Params::default() }
    }

    #[test]
    fn a_signpost_tells_its_open_ports_from_closed_ones() {
        let [first, second] = [(); 2].map(|()| Context::WORLD.derive(tutti_sys::process::random()));
        let signpost = Rc::new(Signpost::open(&far()).unwrap());
        let (kept, closed) =
            (Sign::put_up(first, Some(signpost.clone())).unwrap(), Sign::put_up(second, Some(signpost)));
        let tcp_port = kept.tcp_port();
        assert!(is_open(first, tcp_port) && is_open(second, tcp_port));
        drop(closed);
        assert!(is_open(first, tcp_port) && !is_open(second, tcp_port));
        drop(kept);
        assert!(!is_open(first, tcp_port));
    }

    #[test]
    fn another_service_in_its_place_means_closed() {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let tcp_port = listener.local_addr().unwrap().port();
        let babbler = std::thread::spawn(move || listener.accept().unwrap().0.write_all(&[b'x'; 20_000]));
        assert!(!is_open(Context::WORLD, tcp_port));
        let _ = babbler.join().unwrap();
    }
}
