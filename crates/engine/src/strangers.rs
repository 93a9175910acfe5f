//! Meeting processes of other jobs.

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use tutti_boot::nodes::{Doors, Secret};
use tutti_transport::net::job_of;

use crate::engine::State;
use crate::introduction::{self, Contact, Site};
use crate::{Engine, Group, Peer};

impl Engine {
    /// A name for `peer` that means the same in every process.
    pub fn address(&self, peer: Peer) -> u64 {
        self.state().far.contacts.address(peer)
    }

    /// What another process needs in order to reach the members of `group`. If that one is of another job, this
    /// process and the members must have called [`Engine::expect_strangers`].
    pub fn introduce(&self, group: &Group) -> Vec<u64> {
        let (state, mut nodes) = (self.state(), HashMap::new());
        let (contacts, closed) = (&state.far.contacts, Arc::default());
        let site = |addresses: &[tutti_boot::nodes::Address]| {
            Arc::new(Site { key: state.far.guest_key, ips: addresses.iter().map(|address| address.ip).collect() })
        };
        let here = site(&contacts.own_addresses);
        introduction::write(group.peers().map(|peer| {
            let (site, port) = match (contacts.stranger(peer), &contacts.directory) {
                (Some(stranger), _) => return stranger.clone(),
                _ if !state.far.expects_strangers => (Arc::clone(&closed), 0),
                (None, None) => (here.clone(), state.shm.port_of(peer.0)),
                (None, Some(directory)) => {
                    let (site, ports) = nodes.entry(directory.node_of(peer.0)).or_insert_with_key(|&node| {
                        let record = directory.record(node);
                        (site(&record.addresses), record.ports)
                    });
                    (site.clone(), ports[directory.seat_of(peer.0) as usize])
                }
            };
            Contact { address: contacts.address(peer), site, port }
        }))
    }

    /// The group that another process has introduced.
    pub fn recognise(&self, introduction: &[u64]) -> io::Result<Group> {
        let members =
            introduction::read(introduction).ok_or_else(|| io::Error::other("its introduction is garbled"))?;
        let job = self.state().far.contacts.job;
        if members.iter().any(|member| job_of(member.address) != job) {
            self.expect_strangers()?;
        }
        let contacts = &mut self.state().far.contacts;
        if members.iter().any(|member| job_of(member.address) == job && contacts.rank_at(member.address).is_none()) {
            return Err(io::Error::other("it names a rank that this job does not have"));
        }
        Ok(Group::new(members.into_iter().map(|member| contacts.meet(member)).collect()))
    }

    /// From now on, processes of other jobs can send to this one.
    pub fn expect_strangers(&self) -> io::Result<()> {
        let state = &mut *self.state();
        if self.is_simulated() {
            return Err(io::Error::other("a simulated job has no ports, and cannot start or meet other jobs"));
        }
        if !state.far.expects_strangers {
            state.open_doors()?;
            state.far.expects_strangers = true;
            // Another thread may be asleep, with nobody watching the sockets for it.
            state.shm.wake(state.me.0);
        }
        Ok(())
    }

    /// The addresses of `peer`'s host that are worth dialling. A rank of this node needs none.
    pub fn host_addresses(&self, peer: Peer) -> Vec<IpAddr> {
        if self.shares_memory_with(peer) { Vec::new() } else { self.state().far.contacts.card(peer).ips }
    }

    /// Whether all of `group` is of this process's own job.
    #[inline]
    pub fn is_within_this_job(&self, group: &Group) -> bool {
        group.end() <= self.size
    }

    /// Whether `peer` is a rank of this process's own job.
    pub fn is_of_this_job(&self, peer: Peer) -> bool {
        peer.0 < self.size
    }

    /// Makes other jobs see this process as ended. Nothing may be sent to them afterwards.
    pub fn hang_up(&self) {
        self.state().far.net = None;
    }
}

impl State {
    fn open_doors(&mut self) -> io::Result<()> {
        let Self { far, shm, me, .. } = self;
        if far.net.is_none() {
            // All ranks of this job share memory, so none will call.
            let unused = Secret::random()?;
            far.start(*me, unused, shm.agree_on(guest_key(&unused, far.contacts.job)), shm)?;
        }
        let net = far.net.as_ref().expect("it has just been started");
        if far.contacts.directory.is_none() && shm.port_of(me.0) == 0 {
            match Doors::open(1, &far.params) {
                Ok(Doors { listeners, record }) => {
                    listeners.into_iter().try_for_each(|listener| net.listen_on_tcp(listener))?;
                    shm.show_port(record.ports[0]);
                    far.contacts.own_addresses = record.addresses;
                }
                // Jobs on one host can meet without a network.
                Err(_) if far.params.tcp_if_include.is_empty() && far.params.tcp_port_min == 0 => {}
                Err(error) => return Err(error),
            }
        }
        net.listen_on_this_host()
    }
}

pub(crate) fn guest_key(secret: &Secret, job: u32) -> [u64; 2] {
    let proof = secret.proof(&[b"guests", &job.to_le_bytes()]);
    std::array::from_fn(|word| u64::from_le_bytes(proof.as_chunks().0[word]))
}
