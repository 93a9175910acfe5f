//! The addresses under which other hosts may reach this one, and which of theirs to try first.

use std::cmp::Reverse;
use std::ffi::CStr;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::{fs, io};

use tutti_params::Params;
use tutti_sys::process::host_name;

use super::Address;

/// How the bridges of containers and virtual machines are usually named.
const LOCAL_BRIDGES: [&str; 8] = ["docker", "br-", "virbr", "lxcbr", "lxdbr", "podman", "cni", "vboxnet"];
/// A host with hundreds of containers must not make its record long.
const MOST_ADDRESSES: usize = 12;

struct Interface {
    name: String,
    address: Address,
}

/// Those that the parameters allow, with the fastest link first. Loopback is left out unless there is nothing else.
pub fn own_addresses(params: &Params) -> io::Result<Vec<Address>> {
    if params.pretend_nodes > 1 {
        return Ok(vec![Address { ip: Ipv4Addr::LOCALHOST.into(), prefix: 8 }]);
    }
    choose(running_interfaces()?, &params.tcp_if_include, &params.tcp_if_exclude, megabits)
}

/// The addresses of another host that are worth dialling: first those in a subnet of ours, and IPv4 before IPv6.
///
/// One that both hosts have, as Docker's bridge does, leads back here. If all do, the other host is this one.
pub fn in_order_of_promise(theirs: &[IpAddr], ours: &[Address]) -> Vec<IpAddr> {
    let leads_away = |ip: &IpAddr| !ip.is_loopback() && ours.iter().all(|own| own.ip != *ip);
    let is_elsewhere = theirs.iter().any(leads_away);
    let mut worthy: Vec<_> = theirs.iter().copied().filter(|ip| leads_away(ip) || !is_elsewhere).collect();
    worthy.sort_by_key(|&ip| (!ours.iter().any(|own| own.subnet_has(ip)), ip.is_ipv6()));
    worthy
}

impl Address {
    fn subnet_has(self, other: IpAddr) -> bool {
        let common_bits = match (self.ip, other) {
            (IpAddr::V4(own), IpAddr::V4(other)) => (own.to_bits() ^ other.to_bits()).leading_zeros(),
            (IpAddr::V6(own), IpAddr::V6(other)) => (own.to_bits() ^ other.to_bits()).leading_zeros(),
            _ => return false,
        };
        common_bits >= self.prefix.into()
    }
}

fn choose(all: Vec<Interface>, include: &str, exclude: &str, speed: fn(&str) -> u32) -> io::Result<Vec<Address>> {
    let described: Vec<_> = all.iter().map(|Interface { name, address }| format!("{name} {}", address.ip)).collect();
    let mut chosen = Vec::new();
    for interface in all {
        let is_excluded = interface.is_in("tcp_if_exclude", exclude)?;
        if (include.trim().is_empty() || interface.is_in("tcp_if_include", include)?) && !is_excluded {
            chosen.push(interface);
        }
    }
    if chosen.is_empty() {
        let (host, described) = (host_name(), described.join(", "));
        return Err(io::Error::other(format!(
            "no interface of {host} is left by tcp_if_include={include:?} and tcp_if_exclude={exclude:?}; it has [{described}]"
        )));
    }
    if chosen.iter().any(|interface| !interface.address.ip.is_loopback()) {
        chosen.retain(|interface| !interface.address.ip.is_loopback());
    }
    if chosen.len() > 1 {
        let is_bridge = |name: &str| LOCAL_BRIDGES.iter().any(|start| name.starts_with(start));
        chosen.sort_by_cached_key(|Interface { name, .. }| (is_bridge(name), Reverse(speed(name))));
    }
    Ok(chosen.into_iter().take(MOST_ADDRESSES).map(|interface| interface.address).collect())
}

impl Interface {
    /// `list` has names, subnets and addresses.
    fn is_in(&self, parameter: &str, list: &str) -> io::Result<bool> {
        list.split(',').map(str::trim).try_fold(false, |is_in, item| match Address::parse(item) {
            Some(subnet) => Ok(is_in || subnet.subnet_has(self.address.ip)),
            None if item.contains('/') => {
                Err(io::Error::other(format!("{parameter} has {item:?}, which is no subnet such as 10.1.0.0/16")))
            }
            None => Ok(is_in || item == self.name || item.parse() == Ok(self.address.ip)),
        })
    }
}

/// 0 where the driver does not say.
fn megabits(name: &str) -> u32 {
    fs::read_to_string(format!("/sys/class/net/{name}/speed")).map_or(0, |text| text.trim().parse().unwrap_or(0))
}

/// One for each address, but for link-local IPv6 ones, which mean nothing without the dialler's interface.
fn running_interfaces() -> io::Result<Vec<Interface>> {
    const RUNNING: u32 = (libc::IFF_UP | libc::IFF_RUNNING) as u32;
    let mut first = std::ptr::null_mut();
    // SAFETY: the call only writes to `first`.
    if unsafe { libc::getifaddrs(&mut first) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the list's links are null or valid until it is freed.
    let entries = std::iter::successors(unsafe { first.as_ref() }, |entry| unsafe { entry.ifa_next.as_ref() });
    let found = entries.filter(|entry| entry.ifa_flags & RUNNING == RUNNING).filter_map(|entry| {
        // SAFETY: the first two are null or socket addresses, and the name is a C string.
        let (ip, mask, name) =
            unsafe { (ip_of(entry.ifa_addr)?, ip_of(entry.ifa_netmask)?, CStr::from_ptr(entry.ifa_name)) };
        let prefix = match (ip, mask) {
            (IpAddr::V6(ip), _) if ip.is_unicast_link_local() => return None,
            (_, IpAddr::V4(mask)) => mask.to_bits().count_ones(),
            (_, IpAddr::V6(mask)) => mask.to_bits().count_ones(),
        };
        Some(Interface { name: name.to_string_lossy().into(), address: Address { ip, prefix: prefix as u8 } })
    });
    let found = found.collect();
    // SAFETY: nothing refers to the list any more.
    unsafe { libc::freeifaddrs(first) };
    Ok(found)
}

/// # Safety
/// `address` is null, or points to a socket address of the family that it names.
unsafe fn ip_of(address: *const libc::sockaddr) -> Option<IpAddr> {
    // SAFETY: the caller's promise.
    unsafe {
        match i32::from(address.as_ref()?.sa_family) {
            libc::AF_INET => {
                Some(Ipv4Addr::from((*address.cast::<libc::sockaddr_in>()).sin_addr.s_addr.to_ne_bytes()).into())
            }
            libc::AF_INET6 => Some(Ipv6Addr::from((*address.cast::<libc::sockaddr_in6>()).sin6_addr.s6_addr).into()),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOST: [(&str, &str); 5] = [
        ("lo", "127.0.0.1/8"),
        ("docker0", "172.17.0.1/16"),
        ("eth0", "10.0.0.1/24"),
        ("eth0", "fd00::1/64"),
        ("ib0", "10.1.0.1/16"),
    ];

    fn chosen(include: &str, exclude: &str) -> Result<String, String> {
        let all =
            HOST.map(|(name, address)| Interface { name: name.into(), address: Address::parse(address).unwrap() });
        let chosen = choose(all.into(), include, exclude, |name| if name == "eth0" { 1000 } else { 100_000 });
        let ips = chosen.map_err(|error| error.to_string())?.into_iter().map(|address| address.ip.to_string());
        Ok(ips.collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn names_and_subnets_choose_interfaces() {
        assert_eq!(chosen("", "").unwrap(), "10.1.0.1 10.0.0.1 fd00::1 172.17.0.1");
        assert_eq!(chosen("eth0, 172.16.0.0/12", "fd00::/8").unwrap(), "10.0.0.1 172.17.0.1");
        assert_eq!(chosen("", "lo,docker0,10.1.0.1").unwrap(), "10.0.0.1 fd00::1");
        assert_eq!(chosen("lo", "").unwrap(), "127.0.0.1");
        assert!(chosen("eth7", "").unwrap_err().contains("eth0 10.0.0.1"));
        assert!(chosen("eth0,10.0.0.0/33", "").unwrap_err().contains("no subnet"));
    }

    #[test]
    fn a_shared_subnet_comes_first_and_an_address_of_our_own_never() {
        let ours = HOST.map(|(_, address)| Address::parse(address).unwrap());
        let ips = |list: &str| list.split(' ').map(|ip| ip.parse().unwrap()).collect::<Vec<IpAddr>>();
        let order = |theirs| in_order_of_promise(&ips(theirs), &ours);
        assert_eq!(order("172.17.0.1 192.168.0.2 fd00::2 10.0.0.2"), ips("10.0.0.2 fd00::2 192.168.0.2"));
        assert_eq!(order("10.0.0.1 172.17.0.1"), ips("10.0.0.1 172.17.0.1"));
    }
}
