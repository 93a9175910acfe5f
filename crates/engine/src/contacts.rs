//! Who each peer is, and where: the job's ranks by the directory, and processes of other jobs by their introductions.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use tutti_boot::nodes::{Address, Directory, in_order_of_promise};
use tutti_transport::net::{Card, Line, Net, address_of, job_of, rank_of};

use crate::Peer;
use crate::introduction::{Contact, Site};

pub(crate) struct Contacts {
    pub job: u32,
    size: u32,
    pub directory: Option<Arc<Directory>>,
    /// This node's, once it listens on TCP.
    pub own_addresses: Vec<Address>,
    /// The peers that follow the job's own ranks.
    strangers: Vec<Contact>,
    peers: BTreeMap<u64, Peer>,
}

impl Contacts {
    pub fn new(job: u32, size: u32, directory: Option<Arc<Directory>>) -> Self {
        Self { job, size, directory, own_addresses: Vec::new(), strangers: Vec::new(), peers: BTreeMap::new() }
    }

    pub fn address(&self, peer: Peer) -> u64 {
        self.stranger(peer).map_or(address_of(self.job, peer.0), |stranger| stranger.address)
    }

    /// `None` for a rank of this job.
    pub fn stranger(&self, peer: Peer) -> Option<&Contact> {
        Some(&self.strangers[peer.0.checked_sub(self.size)? as usize])
    }

    pub fn strangers(&self) -> impl ExactSizeIterator<Item = Peer> + use<> {
        (self.size..self.size + self.strangers.len() as u32).map(Peer)
    }

    /// The rank of this job that has the address.
    pub fn rank_at(&self, address: u64) -> Option<Peer> {
        (job_of(address) == self.job && rank_of(address) < self.size).then_some(Peer(rank_of(address)))
    }

    pub fn peer_at(&mut self, address: u64) -> Peer {
        self.rank_at(address).unwrap_or_else(|| {
            *self.peers.entry(address).or_insert_with(|| {
                self.strangers.push(Contact { address, site: Arc::default(), port: 0 });
                Peer(self.size + self.strangers.len() as u32 - 1)
            })
        })
    }

    /// A process that has opened its doors keeps them, so what is known of it only grows.
    pub fn meet(&mut self, contact: Contact) -> Peer {
        let peer = self.peer_at(contact.address);
        if let Some(known) = peer.0.checked_sub(self.size).map(|place| &mut self.strangers[place as usize])
            && known.port == 0
            && *contact.site != Site::default()
        {
            *known = contact;
        }
        peer
    }

    /// Dials `peer` unless that has been done.
    #[inline]
    pub fn line_to(&self, peer: Peer, net: &mut Net) -> Line {
        net.line_to(self.address(peer), || self.card(peer))
    }

    pub fn card(&self, peer: Peer) -> Card {
        let card = |key, ips: &[IpAddr], port| Card { key, ips: in_order_of_promise(ips, &self.own_addresses), port };
        if let Some(Contact { site, port, .. }) = self.stranger(peer) {
            return card(site.secret(), if *port == 0 { &[] } else { &site.ips }, *port);
        }
        let directory = self.directory.as_ref().expect("on one node, all ranks are near");
        let record = directory.record(directory.node_of(peer.0));
        card(directory.secret(), &record.ips(), record.ports[directory.seat_of(peer.0) as usize])
    }
}
