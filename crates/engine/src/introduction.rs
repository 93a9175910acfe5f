//! The words from which a process of another job can reach a group.
//!
//! First comes the number of sites. Each site has a word with its job and its numbers of IPv4 and IPv6 addresses, two
//! words of key, and the addresses. Then each member has one word: its site, its port and its rank.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use tutti_boot::nodes::Secret;
use tutti_transport::net::{address_of, job_of, rank_of};

/// One process's introduction must fit into a port's name, which has 255 letters in MPICH's ABI.
const MOST_ADDRESS_WORDS: usize = 7;

/// What the processes of one job on one node have in common. It is empty until they expect strangers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    /// It opens only the ranks' doors, to other jobs. The job's secret never travels.
    pub key: [u64; 2],
    pub ips: Vec<IpAddr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Contact {
    pub address: u64,
    pub site: Arc<Site>,
    /// 0 if it can be reached only from its own host.
    pub port: u16,
}

impl Site {
    pub fn secret(&self) -> Secret {
        let words = [self.key[0], self.key[1], 0, 0].map(u64::to_le_bytes);
        Secret(words.as_flattened().try_into().expect("four words"))
    }

    fn write(&self, job: u32, words: &mut Vec<u64>) {
        let (mut v4, mut v6) = (Vec::new(), Vec::new());
        for ip in &self.ips {
            match ip {
                IpAddr::V4(ip) if (v4.len() + 1).div_ceil(2) + v6.len() <= MOST_ADDRESS_WORDS => v4.push(ip.to_bits()),
                IpAddr::V6(ip) if v4.len().div_ceil(2) + v6.len() + 2 <= MOST_ADDRESS_WORDS => {
                    v6.extend([(ip.to_bits() >> 64) as u64, ip.to_bits() as u64]);
                }
                _ => {}
            }
        }
        words.extend([address_of(job, (v4.len() << 8 | (v6.len() / 2)) as u32), self.key[0], self.key[1]]);
        words.extend(v4.chunks(2).map(|pair| u64::from(pair[0]) << 32 | u64::from(pair[pair.len() - 1])));
        words.extend(v6);
    }

    fn read(words: &mut &[u64]) -> Option<(u32, Arc<Self>)> {
        let &[head, key_start, key_end] = words.split_off(..3)? else { return None };
        let (v4_count, v6_count) = (usize::from((head >> 8) as u8), usize::from(head as u8));
        let v4 = words.split_off(..v4_count.div_ceil(2))?.iter().flat_map(|&pair| [(pair >> 32) as u32, pair as u32]);
        let v6 = words.split_off(..2 * v6_count)?.chunks(2).map(|pair| u128::from(pair[0]) << 64 | u128::from(pair[1]));
        let v4 = v4.take(v4_count).map(|bits| Ipv4Addr::from_bits(bits).into());
        let ips = v4.chain(v6.map(|bits| Ipv6Addr::from_bits(bits).into())).collect();
        Some((job_of(head), Arc::new(Self { key: [key_start, key_end], ips })))
    }
}

pub(crate) fn write(contacts: impl Iterator<Item = Contact>) -> Vec<u64> {
    let (mut words, mut members, mut sites) = (vec![0], Vec::new(), HashMap::new());
    for Contact { address, site, port } in contacts {
        let number = *sites.entry((job_of(address), site)).or_insert_with_key(|(job, site)| {
            site.write(*job, &mut words);
            words[0] += 1;
            words[0] - 1
        });
        members.push(number << 48 | u64::from(port) << 32 | u64::from(rank_of(address)));
    }
    [words, members].concat()
}

pub(crate) fn read(mut words: &[u64]) -> Option<Vec<Contact>> {
    let count = u16::try_from(*words.split_off_first()?).ok()?;
    let sites: Vec<_> = (0..count).map(|_| Site::read(&mut words)).collect::<Option<_>>()?;
    let member = |&word: &u64| {
        let (job, site) = sites.get((word >> 48) as usize)?.clone();
        Some(Contact { address: address_of(job, word as u32), site, port: (word >> 32) as u16 })
    };
    words.iter().map(member).collect()
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn contact(address: u64, key: [u64; 2], ips: Vec<IpAddr>, port: u16) -> Contact {
        Contact { address, site: Arc::new(Site { key, ips }), port }
    }

    proptest! {
        #[test]
        fn contacts_come_back(parts in vec((any::<u64>(), any::<[u64; 2]>(), vec(any::<IpAddr>(), 0..4), any::<u16>()), 0..5)) {
            let mut contacts = Vec::new();
            for (address, key, mut ips, port) in parts {
                ips.sort();
                contacts.extend([contact(address, key, ips.clone(), port), contact(address ^ 1, key, ips, !port)]);
            }
            prop_assert_eq!(read(&write(contacts.iter().cloned())), Some(contacts));
        }

        #[test]
        fn one_process_takes_twelve_words_at_most(ips in vec(any::<IpAddr>(), 0..30)) {
            prop_assert!(write([contact(1, [2, 3], ips, 4)].into_iter()).len() <= 12);
        }

        #[test]
        fn garbage_yields_no_more_than_it_holds(words in vec(prop_oneof![0..3u64, 0..1024u64, any::<u64>()], 0..40)) {
            prop_assert!(read(&words).is_none_or(|contacts| contacts.len() < words.len()));
        }
    }
}
