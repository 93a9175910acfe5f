//! The values of `--bind-to` and `--map-by`.

use crate::kind::Kind;

choice! {
    /// A kind of part of the machine.
    pub enum Level {
        Thread = "hwthread" | "thread",
        Core = "core" | "cores" | "slot",
        L1Cache = "l1cache" | "l1" | "l1dcache",
        L2Cache = "l2cache" | "l2",
        L3Cache = "l3cache" | "l3",
        Numa = "numa" | "numanode",
        Package = "package" | "socket",
        Node = "node" | "board" | "machine",
    }
}

/// What each rank is confined to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindTo {
    None,
    /// This many consecutive parts.
    Parts(Level, u32),
}

/// The order in which ranks are dealt out to the parts of the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MapBy {
    pub level: Level,
    /// How many consecutive ranks a part gets before the next part has its turn.
    pub ranks_per_part: Option<u32>,
    pub cores_per_rank: Option<u32>,
    /// Whether ranks may outnumber slots, if that is said.
    pub oversubscribes: Option<bool>,
    pub avoids_this_machine: bool,
}

/// Qualifiers with which the peers permit or report what Tutti does anyway.
const IDLE_QUALIFIERS: [&str; 9] = [
    "overload-allowed",
    "overload",
    "no-overload",
    "if-supported",
    "span",
    "inherit",
    "noinherit",
    "corecpus",
    "hwtcpus",
];

fn words(text: &str) -> Vec<String> {
    let words = text.split([':', ',']).map(|word| word.trim().to_ascii_lowercase());
    words.filter(|word| !word.is_empty() && !IDLE_QUALIFIERS.contains(&word.as_str())).collect()
}

fn count(text: &str) -> Option<u32> {
    text.parse().ok().filter(|&count| count > 0)
}

impl Kind for BindTo {
    type Value = Self;

    fn takes() -> String {
        format!("none, {}, optionally with :COUNT", Level::takes())
    }

    fn parse(text: &str) -> Option<Self> {
        match words(text).as_slice() {
            [none] if none == "none" => Some(Self::None),
            [level] => Some(Self::Parts(Level::parse(level)?, 1)),
            [level, parts] => Some(Self::Parts(Level::parse(level)?, count(parts)?)),
            _ => None,
        }
    }

    fn show(value: &Self) -> String {
        match value {
            Self::None => "none".into(),
            Self::Parts(level, 1) => Level::show(level),
            Self::Parts(level, parts) => format!("{}:{parts}", Level::show(level)),
        }
    }
}

impl Kind for MapBy {
    type Value = Self;

    fn takes() -> String {
        format!("{}, optionally as ppr:COUNT:PART and with :PE=CORES, :NOLOCAL or :[NO]OVERSUBSCRIBE", Level::takes())
    }

    fn parse(text: &str) -> Option<Self> {
        let mut words = words(text);
        let mut has = |qualifier: &str| words.extract_if(.., |word| word == qualifier).count() > 0;
        let (permits, forbids, avoids_this_machine) = (has("oversubscribe"), has("nooversubscribe"), has("nolocal"));
        let oversubscribes = (permits || forbids).then_some(!forbids);
        let (ranks_per_part, rest) = match words.as_slice() {
            [ppr, ranks, rest @ ..] if ppr == "ppr" => (Some(count(ranks)?), rest),
            all => (None, all),
        };
        let (level, qualifiers) = match rest {
            [level, qualifiers @ ..] if !level.starts_with("pe=") => (Level::parse(level)?, qualifiers),
            // Open MPI's ":oversubscribe" and ":pe=2" leave the part out.
            _ if ranks_per_part.is_none() && text.starts_with(':') => (Level::Core, rest),
            _ => return None,
        };
        let cores_per_rank = match qualifiers {
            [] => None,
            [cores] => Some(count(cores.strip_prefix("pe=").unwrap_or(cores))?),
            _ => return None,
        };
        Some(Self { level, ranks_per_part, cores_per_rank, oversubscribes, avoids_this_machine })
    }

    fn show(value: &Self) -> String {
        let ranks = value.ranks_per_part.map(|ranks| format!("ppr:{ranks}:")).unwrap_or_default();
        let cores = value.cores_per_rank.map(|cores| format!(":PE={cores}")).unwrap_or_default();
        let slots = value.oversubscribes.map_or("", |may| if may { ":OVERSUBSCRIBE" } else { ":NOOVERSUBSCRIBE" });
        let local = if value.avoids_this_machine { ":NOLOCAL" } else { "" };
        format!("{ranks}{}{cores}{slots}{local}", Level::show(&value.level))
    }
}
