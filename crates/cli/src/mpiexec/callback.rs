//! Links for the daemons that `srun` starts. They share its input and output, so each connects over TCP instead.
//!
//! All read the same invitation from their standard input. Both ends of a connection prove that they know the secret.

use std::collections::BTreeMap;
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::time::Duration;
use std::{env, io};

use tutti_boot::nodes::handshake::{self, Callee};
use tutti_boot::nodes::{Doors, NodeRecord, Secret, in_order_of_promise, own_addresses};
use tutti_boot::{Field, records};
use tutti_params::Params;
use tutti_sys::socket::{Poller, tcp};

use super::event::Event;
use super::plan::FIRST_JOB;

/// The supervisor's name in the handshake. No rank has it, since no job has the number 0.
const SUPERVISOR: u64 = 0;
const CONNECT_PATIENCE: Duration = Duration::from_secs(4);
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(20);
/// Beyond the expected callers. The oldest makes room for the next.
const MOST_STRANGERS: usize = 64;

records! {
    pub struct Invitation {
        pub secret: Vec<u32>,
        /// Where the supervisor listens.
        pub record: String,
        pub guests: Vec<Guest>,
    }

    pub struct Guest {
        /// As Slurm calls it.
        pub host: String,
        pub site: u32,
    }
}

/// Exists only while daemons are expected.
pub struct Switchboard {
    listener: OwnedFd,
    record: NodeRecord,
    secret: Secret,
    poller: Poller,
    callers: BTreeMap<u64, (OwnedFd, Callee)>,
    last_caller: u64,
    most_callers: usize,
}

impl Switchboard {
    pub fn open(secret: Secret, params: &Params, outer: &Poller) -> io::Result<Self> {
        let (Doors { mut listeners, record }, poller) = (Doors::open(1, params)?, Poller::new()?);
        let listener = listeners.swap_remove(0);
        poller.add(&listener, 0)?;
        outer.add(&poller, Event::Callback.token(FIRST_JOB))?;
        Ok(Self {
            listener,
            record,
            secret,
            poller,
            callers: BTreeMap::new(),
            last_caller: 0,
            most_callers: MOST_STRANGERS,
        })
    }

    pub fn invite(&mut self, guests: Vec<Guest>) -> Invitation {
        self.most_callers += guests.len();
        Invitation { secret: self.secret.0.map(u32::from).into(), record: self.record.encode(), guests }
    }

    /// Returns the sites that have proved themselves, with their connections.
    pub fn answer(&mut self) -> io::Result<Vec<(u32, OwnedFd)>> {
        let mut admitted = Vec::new();
        for token in self.poller.ready() {
            if token == 0 {
                self.accept()?;
            } else if let Some((socket, mut callee)) = self.callers.remove(&token) {
                match callee.advance(&socket, |_| self.secret) {
                    Ok(None) => _ = self.callers.insert(token, (socket, callee)),
                    Ok(Some(site)) => {
                        self.poller.remove(&socket);
                        tcp::tune(&socket);
                        let site = u32::try_from(site).ok().filter(|_| callee.admit(&socket).is_ok());
                        admitted.extend(site.map(|site| (site, socket)));
                    }
                    Err(_) => {}
                }
            }
        }
        Ok(admitted)
    }

    fn accept(&mut self) -> io::Result<()> {
        let Some(socket) = tcp::accept(&self.listener)? else { return Ok(()) };
        self.last_caller += 1;
        self.poller.add(&socket, self.last_caller)?;
        self.callers.insert(self.last_caller, (socket, Callee::new(SUPERVISOR)));
        if self.callers.len() > self.most_callers {
            self.callers.pop_first();
        }
        Ok(())
    }
}

/// The daemon's side.
pub fn dial(invitation: &str) -> io::Result<(TcpStream, Secret)> {
    let unreadable = || io::Error::other("srun has passed on no invitation from this version of mpiexec");
    let Invitation { secret, record, guests } = Invitation::from_text(invitation).ok_or_else(unreadable)?;
    let secret = secret.into_iter().map(|byte| byte as u8).collect::<Vec<_>>().try_into().map_err(|_| unreadable())?;
    let (secret, record) = (Secret(secret), NodeRecord::decode(&record).ok_or_else(unreadable)?);
    let (host, &port) = (env::var("SLURMD_NODENAME").unwrap_or_default(), record.ports.first().ok_or_else(unreadable)?);
    let guest = guests.iter().find(|guest| guest.host.eq_ignore_ascii_case(&host));
    let site =
        guest.ok_or_else(|| io::Error::other(format!("mpiexec expects no daemon on Slurm's node {host:?}")))?.site;

    let mut addresses = in_order_of_promise(&record.ips(), &own_addresses(&Params::default())?);
    // Slurm reaches srun there.
    let proven = env::var("SLURM_LAUNCH_NODE_IPADDR").ok().and_then(|address| address.parse().ok());
    addresses.sort_by_key(|&address| Some(address) != proven);
    let mut failures = Vec::new();
    for address in addresses {
        let called = TcpStream::connect_timeout(&(address, port).into(), CONNECT_PATIENCE).and_then(|socket| {
            tcp::tune(&socket);
            handshake::call(&socket, &secret, site.into(), SUPERVISOR, HANDSHAKE_PATIENCE).map(|()| socket)
        });
        match called {
            Ok(socket) => return Ok((socket, secret)),
            Err(error) => failures.push(format!("{address}: {}", crate::fault::describe(&error))),
        }
    }
    Err(io::Error::other(format!("cannot reach mpiexec on port {port} of {} ({})", record.host, failures.join("; "))))
}
