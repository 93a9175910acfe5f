//! The listening sockets of a node's ranks. They are bound before the ranks start, so nobody waits for a port.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::fd::OwnedFd;

use tutti_params::Params;
use tutti_sys::process::host_name;
use tutti_sys::socket::tcp;

use super::{NodeRecord, own_addresses};

pub struct Doors {
    /// In rank order. They do not block.
    pub listeners: Vec<OwnedFd>,
    pub record: NodeRecord,
}

impl Doors {
    /// A node whose only address is loopback, as a pretended one's is, listens only there.
    pub fn open(ranks: usize, params: &Params) -> io::Result<Self> {
        tutti_sys::fault::step("opening ports")?;
        let addresses = own_addresses(params)?;
        let ip = match addresses[..] {
            [only] if only.ip.is_loopback() => only.ip,
            _ if addresses.iter().any(|address| address.ip.is_ipv6()) => Ipv6Addr::UNSPECIFIED.into(),
            _ => Ipv4Addr::UNSPECIFIED.into(),
        };
        let listeners = match params.tcp_port_min {
            0 => (0..ranks).map(|_| tcp::listen((ip, 0).into())).collect::<io::Result<_>>()?,
            first => listen_within(ip, first as u16, (first + params.tcp_port_range - 1).min(65535) as u16, ranks)?,
        };
        let ports = listeners.iter().map(|listener| Ok(listener.local_addr()?.port())).collect::<io::Result<_>>()?;
        let listeners = listeners.into_iter().map(OwnedFd::from).collect();
        Ok(Self { listeners, record: NodeRecord { host: host_name(), addresses, ports } })
    }
}

fn listen_within(ip: IpAddr, first: u16, last: u16, count: usize) -> io::Result<Vec<TcpListener>> {
    let is_taken = |error: &io::Error| matches!(error.kind(), ErrorKind::AddrInUse | ErrorKind::PermissionDenied);
    let tried = (first..=last).map(|port| tcp::listen((ip, port).into()));
    let free =
        tried.filter(|tried| !tried.as_ref().is_err_and(is_taken)).take(count).collect::<io::Result<Vec<_>>>()?;
    if free.len() < count {
        let (host, free) = (host_name(), free.len());
        let cause =
            format!("{host} needs {count} of the ports {first} to {last}, and has {free} free; raise tcp_port_range");
        return Err(io::Error::new(ErrorKind::AddrInUse, cause));
    }
    Ok(free)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_skips_ports_in_use_and_says_when_it_is_too_small() {
        let anywhere = Params { pretend_nodes: 2, ..Params::default() };
        let holder = Doors::open(1, &anywhere).unwrap();
        let taken = holder.record.ports[0];
        let within = |ports| Params { tcp_port_min: taken.into(), tcp_port_range: ports, ..anywhere.clone() };
        let ports = Doors::open(2, &within(100)).unwrap().record.ports;
        assert!(taken < ports[0] && ports[0] < ports[1] && ports[1] - taken < 100);
        assert!(Doors::open(1, &within(1)).err().unwrap().to_string().contains("has 0 free; raise tcp_port_range"));
    }
}
