//! What a user may write for a host: in a list, and on a line of either peer's host file.

use std::net::{IpAddr, Ipv6Addr, UdpSocket};

use tutti_sys::process::host_name;

use super::ranges;

const LONGEST_NAME: usize = 253;

/// What is wrong with the text. The caller adds where it stands.
pub type Parsed<T> = Result<T, String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// Never starts with a dash, and holds nothing that a shell reads.
    pub name: String,
    pub user: Option<String>,
    pub port: Option<u16>,
    pub slots: Option<u32>,
    /// More ranks than this are refused.
    pub most: Option<u32>,
}

/// Reads `a:2,b,n[1-4]`.
pub fn parse_list(list: &str) -> Parsed<Vec<Entry>> {
    let mut entries = Vec::new();
    for item in ranges::split(list) {
        entries.extend(parse_item(item)?);
        ranges::check_count(entries.len())?;
    }
    if entries.is_empty() { Err("no host is named".into()) } else { Ok(entries) }
}

/// Reads Hydra's `host:slots user=NAME` and Open MPI's `host slots=N max_slots=N`.
pub fn parse_line(line: &str) -> Parsed<Vec<Entry>> {
    let mut line = line.split('#').next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    for sign in ["=", ":", ","] {
        line = line.replace(&format!(" {sign} "), sign);
    }
    line = line.replace(" =", "=").replace("= ", "=").replace(", ", ",");
    let mut words = line.split_whitespace();
    let Some(hosts) = words.next() else { return Ok(Vec::new()) };
    let mut entries = parse_list(hosts)?;
    for word in words {
        entries.iter_mut().try_for_each(|entry| entry.set(word))?;
    }
    for entry in &mut entries {
        entry.slots = entry.slots.or(entry.most);
        if let (Some(slots), Some(most)) = (entry.slots, entry.most)
            && most < slots
        {
            return Err(format!("{} has {slots} slots, which is more than its max_slots of {most}", entry.name));
        }
    }
    Ok(entries)
}

fn parse_item(item: &str) -> Parsed<Vec<Entry>> {
    let (user, rest) = item.rsplit_once('@').map_or((None, item), |(user, rest)| (Some(user), rest));
    let user = user.map(user_name).transpose()?;
    let bracketed = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).filter(|(inside, _)| is_ipv6(inside));
    let (names, slots) = match bracketed {
        Some((address, "")) => (vec![address.to_owned()], None),
        Some((address, after)) => (vec![address.to_owned()], Some(after.strip_prefix(':').unwrap_or(after))),
        None if is_ipv6(rest) => (vec![rest.to_owned()], None),
        None => match rest.split_once(':') {
            Some((names, slots)) => (ranges::expand(names)?, Some(slots)),
            None => (ranges::expand(rest)?, None),
        },
    };
    let entry = |name: String| {
        check_name(&name)?;
        let slots = slots.map(|slots| count("slots", &name, slots)).transpose()?;
        Ok(Entry { name, user: user.clone(), slots, ..Entry::default() })
    };
    names.into_iter().map(entry).collect()
}

impl Entry {
    fn set(&mut self, word: &str) -> Parsed<()> {
        let name = &self.name;
        let Some((key, value)) = word.split_once('=') else {
            return Err(format!(
                "{word:?} follows {name}: write one host a line, as \"{name} slots=4\" or \"{name}:4\""
            ));
        };
        let value = value.trim_matches(['"', '\'']);
        match key.to_ascii_lowercase().replace('-', "_").as_str() {
            "slots" | "cpu" | "count" => match self.slots.replace(count("slots", name, value)?) {
                Some(earlier) if Some(earlier) != self.slots => {
                    return Err(format!("{name} is given both {earlier} and {value} slots"));
                }
                _ => {}
            },
            "max_slots" | "slots_max" | "max_cpu" | "cpu_max" | "max_count" | "count_max" => {
                self.most = Some(count("max_slots", name, value)?);
            }
            "user" | "username" | "user_name" => self.user = Some(user_name(value)?),
            "port" => {
                let port = value.parse().ok().filter(|&port| port > 0);
                self.port = Some(port.ok_or_else(|| format!("the port of {name} must be 1 to 65535, not {value:?}"))?);
            }
            // Each host finds out its own cores and addresses.
            "binding" | "ifhn" | "boards" | "sockets" | "sockets_per_board" | "cores" | "cores_per_socket" => {}
            _ => return Err(format!("unknown key {key:?}: a host takes slots=, max_slots=, user= and port=")),
        }
        Ok(())
    }
}

fn count(what: &str, host: &str, text: &str) -> Parsed<u32> {
    let count = text.parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| format!("the {what} of {host} must be a whole number above 0, not {text:?}"))
}

fn is_plain(text: &str, signs: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
        && text.len() <= LONGEST_NAME
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || signs.contains(letter))
}

fn is_ipv6(text: &str) -> bool {
    let (address, zone) = text.split_once('%').unwrap_or((text, "0"));
    address.parse::<Ipv6Addr>().is_ok() && is_plain(zone, "._-")
}

pub fn check_name(name: &str) -> Parsed<()> {
    if is_plain(name, "._-") || is_ipv6(name) {
        return Ok(());
    }
    Err(format!("{:?} is not a host name or address", format!("{name:.300}")))
}

fn user_name(text: &str) -> Parsed<String> {
    is_plain(text, "._-@").then(|| text.into()).ok_or_else(|| format!("{text:?} is not a user name"))
}

/// What a host is also known as: `n1` for `n1.example.org`.
pub fn short_name(name: &str) -> &str {
    if name.parse::<IpAddr>().is_ok() { name } else { name.split('.').next().unwrap_or_default() }
}

/// Asks no name server. Under any other name this machine is reached like the rest, which works too.
pub fn is_this_machine(name: &str) -> bool {
    if let Ok(address) = name.parse::<IpAddr>() {
        // Only an address of our own can be bound.
        return address.is_loopback() || (!address.is_multicast() && UdpSocket::bind((address, 0)).is_ok());
    }
    let own = host_name();
    [(name, own.as_str()), (name, short_name(&own)), (short_name(name), &own), (short_name(name), "localhost")]
        .iter()
        .any(|(one, other)| one.eq_ignore_ascii_case(other))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> String {
        let show = |Entry { name, user, port, slots, most }| {
            let numbers = [port.map(u32::from), slots, most].map(|value| value.map_or("-".into(), |n| n.to_string()));
            format!("{} {name} {}", user.unwrap_or("-".into()), numbers.join(" "))
        };
        parse_line(line).map_or_else(|problem| problem, |all| all.into_iter().map(show).collect::<Vec<_>>().join("; "))
    }

    #[test]
    fn both_peers_lines_are_read() {
        for (line, meaning) in [
            ("  # nothing", ""),
            ("a", "- a - - -"),
            ("a.b.org:4#four", "- a.b.org - 4 -"),
            ("a\tSLOTS = 2  max-slots=8", "- a - 2 8"),
            ("a max_slots=3", "- a - 3 3"),
            ("me@a cpu=2 port=2222", "me a 2222 2 -"),
            ("a:2 binding=user:0,3 user=me ifhn=10.0.0.1", "me a - 2 -"),
            ("fd00::2", "- fd00::2 - - -"),
            ("::2 slots=3", "- ::2 - 3 -"),
            ("me@[fe80::2%eth0]:3", "me fe80::2%eth0 - 3 -"),
            ("n[08-09]:2, b", "- n08 - 2 -; - n09 - 2 -; - b - - -"),
        ] {
            assert_eq!(read(line), meaning, "{line}");
        }
    }

    #[test]
    fn a_wrong_line_is_explained() {
        for (line, problem) in [
            ("-oProxyCommand=x", "\"-oProxyCommand=x\" is not a host name or address"),
            ("me@-v", "\"-v\" is not a host name or address"),
            ("-v@a", "\"-v\" is not a user name"),
            ("a user=-v", "\"-v\" is not a user name"),
            ("a;b", "\"a;b\" is not a host name or address"),
            ("fe80::1%$x", "the slots of fe80 must be a whole number above 0, not \":1%$x\""),
            ("a:0", "the slots of a must be a whole number above 0, not \"0\""),
            ("a:2 slots=3", "a is given both 2 and 3 slots"),
            ("a slots=4 max_slots=2", "a has 4 slots, which is more than its max_slots of 2"),
            ("a port=70000", "the port of a must be 1 to 65535, not \"70000\""),
            ("a slot=2", "unknown key \"slot\": a host takes slots=, max_slots=, user= and port="),
            ("a 4", "\"4\" follows a: write one host a line, as \"a slots=4\" or \"a:4\""),
        ] {
            assert_eq!(read(line), problem);
        }
    }
}
