//! The addresses under which other hosts may reach this one.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::Address;

/// Those of the interfaces that are up, but for link-local IPv6 ones.
pub fn addresses() -> io::Result<Vec<Address>> {
    let mut first = std::ptr::null_mut();
    // SAFETY: the call only writes to `first`.
    if unsafe { libc::getifaddrs(&mut first) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the list's links are null or valid until it is freed.
    let entries = std::iter::successors(unsafe { first.as_ref() }, |entry| unsafe { entry.ifa_next.as_ref() });
    let found = entries.filter(|entry| entry.ifa_flags & libc::IFF_UP as u32 != 0).filter_map(|entry| {
        // SAFETY: both are null or socket addresses.
        let (ip, mask) = unsafe { (ip_of(entry.ifa_addr)?, ip_of(entry.ifa_netmask)?) };
        match (ip, mask) {
            (IpAddr::V6(ip), _) if ip.is_unicast_link_local() => None,
            (_, IpAddr::V4(mask)) => Some(Address { ip, prefix: mask.to_bits().count_ones() as u8 }),
            (_, IpAddr::V6(mask)) => Some(Address { ip, prefix: mask.to_bits().count_ones() as u8 }),
        }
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
