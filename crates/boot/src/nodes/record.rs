//! All that other nodes learn about a node.

use std::net::IpAddr;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeRecord {
    pub host: String,
    pub addresses: Vec<Address>,
    /// Of the node's ranks, in rank order.
    pub ports: Vec<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub ip: IpAddr,
    /// How many leading bits name the subnet.
    pub prefix: u8,
}

impl NodeRecord {
    pub fn ips(&self) -> Vec<IpAddr> {
        self.addresses.iter().map(|address| address.ip).collect()
    }

    /// `ip/prefix,...;port,...;host`
    pub fn encode(&self) -> String {
        let addresses: Vec<_> = self.addresses.iter().map(|Address { ip, prefix }| format!("{ip}/{prefix}")).collect();
        let ports: Vec<_> = self.ports.iter().map(u16::to_string).collect();
        format!("{};{};{}", addresses.join(","), ports.join(","), self.host)
    }

    pub fn decode(text: &str) -> Option<Self> {
        let mut parts = text.splitn(3, ';');
        let addresses = parts.next()?.split_terminator(',').map(Address::parse).collect::<Option<_>>()?;
        let ports = parts.next()?.split_terminator(',').map(|port| port.parse().ok()).collect::<Option<_>>()?;
        Some(Self { host: parts.next()?.into(), addresses, ports })
    }
}

impl Address {
    pub fn parse(text: &str) -> Option<Self> {
        let (ip, prefix) = text.split_once('/')?;
        let (ip, prefix): (IpAddr, u8) = (ip.parse().ok()?, prefix.parse().ok()?);
        (prefix <= if ip.is_ipv4() { 32 } else { 128 }).then_some(Self { ip, prefix })
    }
}
