//! The listening sockets of a node's ranks. They are bound before the ranks start, so nobody waits for a port.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::fd::OwnedFd;

use tutti_params::Params;
use tutti_sys::process::host_name;

use super::{Address, NodeRecord, interfaces};

pub struct Doors {
    /// In rank order.
    pub listeners: Vec<OwnedFd>,
    pub record: NodeRecord,
}

impl Doors {
    /// Pretended nodes listen on loopback only.
    pub fn open(ranks: usize, params: &Params) -> io::Result<Self> {
        tutti_sys::fault::step("opening ports")?;
        let is_pretended = params.pretend_nodes > 1;
        let listen = || match is_pretended {
            true => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)),
            false => {
                TcpListener::bind((Ipv6Addr::UNSPECIFIED, 0)).or_else(|_| TcpListener::bind((Ipv4Addr::UNSPECIFIED, 0)))
            }
        };
        let listeners = (0..ranks).map(|_| listen()).collect::<io::Result<Vec<_>>>()?;
        let ports = listeners.iter().map(|listener| Ok(listener.local_addr()?.port())).collect::<io::Result<_>>()?;
        let addresses = match is_pretended {
            true => vec![Address { ip: Ipv4Addr::LOCALHOST.into(), prefix: 8 }],
            false => interfaces::addresses()?,
        };
        let listeners = listeners.into_iter().map(OwnedFd::from).collect();
        Ok(Self { listeners, record: NodeRecord { host: host_name(), addresses, ports } })
    }
}
