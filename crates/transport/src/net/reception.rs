//! Connections that have been accepted, until they prove who they are. Anybody may open one, so they are kept cheap.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use tutti_boot::nodes::handshake::Callee;
use tutti_sys::process::stdio;
use tutti_sys::socket::{Interest, Poller, Unforked, set_nonblocking, tcp};

use super::link::Socket;
use super::watcher::{FIRST_VISITOR, LISTENERS};
use super::{Identity, job_of, local, rank_of};

const MOST_VISITORS: usize = 128;
/// A peer that is dropped for being slow dials again.
const LONGEST_STAY: Duration = Duration::from_secs(10);
const LONGEST_STAY_IN_A_CROWD: Duration = Duration::from_secs(1);
const PAUSE_WHEN_FULL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Reception {
    listeners: Vec<Listener>,
    /// By token, so the oldest comes first.
    visitors: BTreeMap<u64, Visitor>,
    visits: u64,
    /// When to accept again, if there was no place or no descriptor for a connection.
    reopens_at: Option<Instant>,
    has_complained: bool,
}

struct Listener {
    fd: Unforked,
    is_tcp: bool,
}

pub struct Visitor {
    pub socket: Socket,
    pub callee: Callee,
    since: Instant,
}

impl Reception {
    pub fn listen(&mut self, fd: OwnedFd, is_tcp: bool, poller: &Poller) -> io::Result<()> {
        set_nonblocking(&fd)?;
        poller.add_once(&fd, Interest::Input, LISTENERS)?;
        self.listeners.push(Listener { fd: Unforked::new(fd), is_tcp });
        Ok(())
    }

    pub fn alarm(&self) -> Option<Instant> {
        self.visitors.values().next().map(|oldest| oldest.since + LONGEST_STAY).into_iter().chain(self.reopens_at).min()
    }

    pub fn heed_alarm(&mut self, me: u64, poller: &Poller) {
        self.drop_older_than(LONGEST_STAY);
        if self.reopens_at.is_some_and(|at| at <= Instant::now()) {
            self.drop_older_than(LONGEST_STAY_IN_A_CROWD);
            self.accept(me, poller);
        }
    }

    pub fn accept(&mut self, me: u64, poller: &Poller) {
        self.reopens_at = None;
        for place in 0..self.listeners.len() {
            let accepted = self.accept_from(place, me, poller).inspect_err(|error| self.complain(me, error));
            if !accepted.unwrap_or(false) {
                self.reopens_at = Some(Instant::now() + PAUSE_WHEN_FULL);
            }
        }
    }

    /// Gives the visitor and its name once it has proved it.
    pub fn advance(&mut self, token: u64, me: &Identity, poller: &Poller) -> Option<(u64, Visitor)> {
        let Visitor { socket, callee, .. } = self.visitors.get_mut(&token)?;
        let key_for = |caller| if job_of(caller) == job_of(me.address) { me.job_key } else { me.guest_key };
        let name = callee.advance(&*socket, key_for).transpose()?;
        poller.remove(&*socket);
        name.ok().zip(self.visitors.remove(&token))
    }

    /// Returns whether nobody is left waiting.
    fn accept_from(&mut self, place: usize, me: u64, poller: &Poller) -> io::Result<bool> {
        let Listener { fd: listener, is_tcp } = &self.listeners[place];
        while self.visitors.len() < MOST_VISITORS {
            let Some(fd) = tcp::accept(listener)? else {
                return poller.add_once(listener, Interest::Input, LISTENERS).map(|()| true);
            };
            if *is_tcp || local::is_of_same_user(&fd) {
                let (socket, token) = (Socket::new(fd, *is_tcp), FIRST_VISITOR + self.visits);
                poller.add(&socket, token)?;
                self.visits += 1;
                self.visitors.insert(token, Visitor { socket, callee: Callee::new(me), since: Instant::now() });
            }
        }
        Ok(false)
    }

    fn drop_older_than(&mut self, stay: Duration) {
        while let Some(oldest) = self.visitors.first_entry().filter(|oldest| oldest.get().since.elapsed() >= stay) {
            oldest.remove();
        }
    }

    /// The dialler just waits, so this is the only sign of the cause.
    fn complain(&mut self, me: u64, error: &io::Error) {
        if !std::mem::replace(&mut self.has_complained, true) {
            stdio::write_error(&format!(
                "tutti: rank {}: cannot accept a connection, and keeps trying: {error}\n",
                rank_of(me)
            ));
        }
    }
}
