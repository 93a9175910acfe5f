//! Reaching one peer: its addresses race, and the handshake tells which leads to it.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use tutti_boot::nodes::Secret;
use tutti_boot::nodes::handshake::{Caller, Stage};
use tutti_sys::socket::{Interest, Poller, stream, tcp};

use super::link::Socket;
use super::{job_of, local};

/// An address gets this long before the next one starts beside it.
const HEAD_START: Duration = Duration::from_millis(200);
/// Once connected, there is no limit: the peer may not have started yet.
const LONGEST_CONNECT: Duration = Duration::from_secs(25);
const FIRST_PAUSE: Duration = Duration::from_millis(4);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const MOST_FAILED_ROUNDS: u32 = 12;

/// What it takes to reach a process.
pub struct Card {
    pub key: Secret,
    /// The most promising first.
    pub ips: Vec<IpAddr>,
    pub port: u16,
}

pub struct Dial {
    me: u64,
    peer: u64,
    card: Card,
    attempts: Vec<Attempt>,
    /// How many ways of this round have been started. Way 0 is the local socket, and the addresses follow.
    started: usize,
    next_start: Instant,
    /// The most telling failure of this round.
    failure: Option<io::Error>,
    pause: Duration,
    failed_rounds: u32,
    failing_since: Option<Instant>,
}

struct Attempt {
    socket: Socket,
    to: Option<SocketAddr>,
    /// `None` until the socket has connected.
    caller: Option<Caller>,
    deadline: Instant,
}

impl Dial {
    pub fn new(me: u64, peer: u64, card: Card) -> Self {
        let (attempts, next_start, pause) = (Vec::new(), Instant::now(), FIRST_PAUSE);
        Self {
            me,
            peer,
            card,
            attempts,
            started: 0,
            next_start,
            failure: None,
            pause,
            failed_rounds: 0,
            failing_since: None,
        }
    }

    /// Whether the peer may be admitting this dial at this moment.
    pub fn is_committed(&self) -> bool {
        self.attempts
            .iter()
            .any(|attempt| attempt.caller.as_ref().is_some_and(|caller| caller.stage() != Stage::Asking))
    }

    /// When to advance, even if the poller says nothing.
    pub fn alarm(&self) -> Option<Instant> {
        let connecting = self.attempts.iter().filter(|attempt| attempt.caller.is_none());
        connecting.map(|attempt| attempt.deadline).chain(self.has_more_ways().then_some(self.next_start)).min()
    }

    /// Never waits. Gives the connection and the address that has won. The poller says `token` when there is more to do.
    pub fn advance(&mut self, poller: &Poller, token: u64) -> io::Result<Option<(Socket, Option<IpAddr>)>> {
        let (now, mut place) = (Instant::now(), 0);
        loop {
            while let Some(attempt) = self.attempts.get_mut(place) {
                match attempt.advance(&self.card.key, self.me, self.peer, poller, token) {
                    Ok(Stage::Asking) => place += 1,
                    Ok(Stage::Proven) => {
                        self.attempts = vec![self.attempts.swap_remove(place)];
                        self.skip_other_ways();
                        return Ok(None);
                    }
                    Ok(Stage::Admitted) => {
                        let Attempt { socket, to, .. } = self.attempts.swap_remove(place);
                        return Ok(Some((socket, to.map(|to| to.ip()))));
                    }
                    Err(error) => {
                        let to = self.attempts.remove(place).to;
                        self.note(error, to, now);
                    }
                }
            }
            if self.has_more_ways() && now >= self.next_start {
                self.start_next_way(now);
            } else if self.has_more_ways() || !self.attempts.is_empty() {
                return Ok(None);
            } else {
                return self.plan_next_round(now).map(|()| None);
            }
        }
    }

    fn has_more_ways(&self) -> bool {
        self.started <= self.card.ips.len()
    }

    fn skip_other_ways(&mut self) {
        self.started = self.card.ips.len() + 1;
    }

    fn start_next_way(&mut self, now: Instant) {
        let to = self.started.checked_sub(1).map(|place| SocketAddr::new(self.card.ips[place], self.card.port));
        self.started += 1;
        let socket = match to {
            Some(to) => tutti_sys::fault::step("dialling another node").and_then(|()| tcp::dial(to)).map(Into::into),
            None if job_of(self.peer) == job_of(self.me) => return,
            None => local::dial(self.peer),
        };
        match socket.map(|fd| Socket::new(fd, to.is_some())) {
            Ok(socket) => {
                self.attempts.push(Attempt { socket, to, caller: None, deadline: now + LONGEST_CONNECT });
                self.next_start = now + HEAD_START;
                if to.is_none() {
                    self.skip_other_ways();
                }
            }
            // It may be on another host.
            Err(error) if to.is_none() && error.kind() == ErrorKind::ConnectionRefused && self.has_more_ways() => {}
            Err(error) => self.note(error, to, now),
        }
    }

    fn note(&mut self, error: io::Error, to: Option<SocketAddr>, now: Instant) {
        let weight = |error: &io::Error| match error.kind() {
            ErrorKind::ResourceBusy => 3,
            _ if is_hang_up(error) => 2,
            ErrorKind::ConnectionRefused => 1,
            _ => 0,
        };
        if self.failure.as_ref().is_none_or(|known| weight(&error) > weight(known)) {
            let place = to.map_or(String::new(), |to| format!("{to}: "));
            self.failure = Some(io::Error::new(error.kind(), format!("{place}{error}")));
        }
        self.next_start = now;
    }

    fn plan_next_round(&mut self, now: Instant) -> io::Result<()> {
        let failure = self.failure.take().unwrap_or_else(|| io::Error::other("it has no address"));
        match failure.kind() {
            // The rank's script runs an earlier program on the same listener.
            ErrorKind::ResourceBusy if job_of(self.peer) == job_of(self.me) => {}
            ErrorKind::ResourceBusy => return Err(ErrorKind::ConnectionRefused.into()),
            ErrorKind::ConnectionRefused | ErrorKind::TimedOut => return Err(failure),
            _ => {
                self.failed_rounds += 1;
                let is_overdue = now - *self.failing_since.get_or_insert(now) > LONGEST_CONNECT;
                if self.failed_rounds == MOST_FAILED_ROUNDS || is_overdue && !is_hang_up(&failure) {
                    return Err(io::Error::other(failure.to_string()));
                }
            }
        }
        (self.started, self.next_start, self.pause) = (0, now + self.pause, LONGEST_PAUSE.min(self.pause * 2));
        Ok(())
    }
}

impl Attempt {
    fn advance(&mut self, key: &Secret, me: u64, peer: u64, poller: &Poller, token: u64) -> io::Result<Stage> {
        let stage = match &mut self.caller {
            Some(caller) => caller.advance(&self.socket)?,
            // A failure to connect shows in the first write.
            None if stream::is_writable(&self.socket) => {
                self.caller.insert(Caller::start(&self.socket, key, me, peer)?).stage()
            }
            None if Instant::now() >= self.deadline => return Err(ErrorKind::TimedOut.into()),
            None => Stage::Asking,
        };
        match (stage, &self.caller) {
            (Stage::Admitted, _) => poller.remove(&self.socket),
            (_, Some(_)) => poller.add_once(&self.socket, Interest::Input, token)?,
            (_, None) => poller.add_once(&self.socket, Interest::Room, token)?,
        }
        Ok(stage)
    }
}

/// The callee does that when its own dial has won, when the caller was too slow, and when it exits.
fn is_hang_up(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe)
}
