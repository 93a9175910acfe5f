//! Gives each pair of processes exactly one connection, so that acknowledgements ride on replies.
//!
//! If both dial, the first to prove itself wins. If both have, the dial of the lower address does.

use std::collections::BTreeMap;
use std::io;
use std::net::IpAddr;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Instant;

use tutti_sys::socket::Poller;

use super::Identity;
use super::dial::{Card, Dial};
use super::link::{Link, Socket};
use super::reception::{Reception, Visitor};
use super::watcher::{FIRST_DIAL, FIRST_VISITOR, LISTENERS};

pub struct Exchange {
    me: Identity,
    reception: Reception,
    /// With the token of its dial, if it ever had one.
    links: BTreeMap<u64, (Arc<Link>, Option<u64>)>,
    dials: BTreeMap<u64, Errand>,
    /// No later than any dial's alarm.
    dials_alarm: Option<Instant>,
    /// Which of a host's addresses has led to it, so that dead ends are tried once.
    winners: BTreeMap<Vec<IpAddr>, IpAddr>,
    /// The links that have been opened or have failed since somebody last looked.
    pub changed: Vec<Arc<Link>>,
}

struct Errand {
    dial: Dial,
    link: Arc<Link>,
    host: Vec<IpAddr>,
}

impl Exchange {
    pub fn new(me: Identity) -> Self {
        let (reception, links, dials, dials_alarm, winners, changed) = Default::default();
        Self { me, reception, links, dials, dials_alarm, winners, changed }
    }

    pub fn listen(&mut self, fd: OwnedFd, is_tcp: bool, poller: &Poller) -> io::Result<()> {
        self.reception.listen(fd, is_tcp, poller)
    }

    pub fn known_link(&self, peer: u64) -> Option<Arc<Link>> {
        self.links.get(&peer).map(|(link, _)| link.clone())
    }

    pub fn link_to(&mut self, peer: u64, mut card: Card, poller: &Poller) -> Arc<Link> {
        self.known_link(peer).unwrap_or_else(|| {
            let (link, token, host) =
                (Arc::new(Link::new(peer)), FIRST_DIAL + self.links.len() as u64, card.ips.clone());
            if let Some(&winner) = self.winners.get(&host) {
                card.ips = vec![winner];
            }
            self.links.insert(peer, (link.clone(), Some(token)));
            self.dials.insert(token, Errand { dial: Dial::new(self.me.address, peer, card), link: link.clone(), host });
            self.advance_dial(token, poller);
            link
        })
    }

    /// Ends the link and its dial.
    pub fn close(&mut self, link: &Link, cause: io::Error) {
        self.links[&link.peer].1.map(|token| self.dials.remove(&token));
        link.close(cause);
    }

    pub fn handle(&mut self, token: u64, poller: &Poller) {
        match token {
            LISTENERS => self.reception.accept(self.me.address, poller),
            FIRST_VISITOR.. => {
                if let Some((peer, visitor)) = self.reception.advance(token, &self.me, poller) {
                    self.consider(peer, visitor);
                }
            }
            _ => self.advance_dial(token, poller),
        }
    }

    pub fn alarm(&self) -> Option<Instant> {
        self.dials_alarm.into_iter().chain(self.reception.alarm()).min()
    }

    pub fn heed_alarms(&mut self, poller: &Poller) {
        self.reception.heed_alarm(self.me.address, poller);
        let now = Instant::now();
        if self.dials_alarm.is_some_and(|at| at <= now) {
            self.advance_dials(|dial| dial.alarm().is_some_and(|at| at <= now), poller);
            self.dials_alarm = self.dials.values().filter_map(|errand| errand.dial.alarm()).min();
        }
    }

    pub fn advance_dials(&mut self, is_due: impl Fn(&Dial) -> bool, poller: &Poller) {
        let due: Vec<_> =
            self.dials.iter().filter(|(_, errand)| is_due(&errand.dial)).map(|(&token, _)| token).collect();
        due.into_iter().for_each(|token| self.advance_dial(token, poller));
    }

    fn advance_dial(&mut self, token: u64, poller: &Poller) {
        let Some(Errand { dial, .. }) = self.dials.get_mut(&token) else { return };
        let Some(outcome) = dial.advance(poller, token).transpose() else {
            self.dials_alarm = self.dials_alarm.into_iter().chain(dial.alarm()).min();
            return;
        };
        let Errand { link, host, .. } = self.dials.remove(&token).expect("it has just been advanced");
        match outcome {
            Ok((socket, ip)) => {
                self.winners.extend(ip.map(|ip| (host, ip)));
                self.open(link, socket);
            }
            Err(error) => {
                link.close(error);
                self.changed.push(link);
            }
        }
    }

    fn consider(&mut self, peer: u64, Visitor { socket, callee, .. }: Visitor) {
        let (link, token) = self.links.entry(peer).or_insert_with(|| (Arc::new(Link::new(peer)), None)).clone();
        let is_committed = token.and_then(|token| self.dials.get(&token)).is_some_and(|own| own.dial.is_committed());
        if link.socket().is_some() || is_committed && self.me.address < peer {
            return;
        }
        // A peer that has been given up is admitted too, and so learns at once that the connection has ended.
        let admitted = callee.admit(&socket);
        if link.loss().is_none() {
            token.map(|token| self.dials.remove(&token));
            match admitted {
                Ok(()) => self.open(link, socket),
                Err(error) => {
                    link.close(error);
                    self.changed.push(link);
                }
            }
        }
    }

    fn open(&mut self, link: Arc<Link>, socket: Socket) {
        link.open(socket);
        self.changed.push(link);
    }
}
