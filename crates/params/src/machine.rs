//! The parts of a node, and a made-up node in hwloc's synthetic notation.

use crate::kind::Kind;

/// Linux supports no more.
const MOST_CPUS: u32 = 8192;

choice! {
    /// A kind of part of a node that ranks can share, smallest first.
    pub enum Unit {
        Thread = "hwthread" | "thread" | "pu",
        Core = "core",
        L1 = "l1" | "l1cache" | "l1d" | "l1dcache" | "l1u",
        L2 = "l2" | "l2cache" | "l2d" | "l2dcache" | "l2u",
        L3 = "l3" | "l3cache" | "l3d" | "l3dcache" | "l3u",
        Numa = "numa" | "numanode",
        Socket = "socket" | "package" | "pack",
        Node = "node" | "flat",
    }
}

impl Unit {
    pub const ALL: [Self; 8] =
        [Self::Thread, Self::Core, Self::L1, Self::L2, Self::L3, Self::Numa, Self::Socket, Self::Node];
}

/// A node such as `package:2 numa:2 l3:2 core:2`, or none if the text is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Synthetic {
    text: String,
    /// How many the node has of each unit that the text names.
    totals: [Option<u32>; Unit::ALL.len()],
}

impl Synthetic {
    /// `None` if no node is described.
    pub fn cpus(&self) -> Option<u32> {
        self.totals[Unit::Thread as usize]
    }

    /// The index of the `unit` that holds `cpu`, which wraps around. Where the text is silent, each core has its own
    /// small caches, and all share the larger parts.
    pub fn holder(&self, unit: Unit, cpu: u32) -> Option<u32> {
        let cpus = self.cpus()?;
        let unnamed = match unit {
            Unit::Thread | Unit::Core | Unit::L1 | Unit::L2 => self.totals[Unit::Core as usize].unwrap_or(cpus),
            Unit::L3 | Unit::Numa | Unit::Socket | Unit::Node => 1,
        };
        Some(cpu % cpus / (cpus / self.totals[unit as usize].unwrap_or(unnamed)))
    }
}

impl Kind for Synthetic {
    type Value = Self;

    fn takes() -> String {
        format!("levels in hwloc's notation, such as `package:2 numa:2 l3:2 core:2`, with at most {MOST_CPUS} CPUs")
    }

    fn parse(text: &str) -> Option<Self> {
        let (mut totals, mut total) = ([None; Unit::ALL.len()], 1u32);
        let levels = without_attributes(text)?.to_ascii_lowercase();
        for level in levels.split_whitespace() {
            // Nothing lies below a hardware thread.
            if totals[Unit::Thread as usize].is_some() {
                return None;
            }
            if let Some(memory) = level.strip_prefix('[') {
                totals[Unit::Numa as usize] = Some(total);
                (unit_named(memory.strip_suffix(']')?)? == Some(Unit::Numa)).then_some(())?;
                continue;
            }
            let (name, count) = level.split_once(':').unwrap_or(("pu", level));
            total = total.checked_mul(count.parse().ok()?).filter(|total| (1..=MOST_CPUS).contains(total))?;
            if unit_named(name)?.is_some_and(|unit| totals[unit as usize].replace(total).is_some()) {
                return None;
            }
        }
        totals[Unit::Thread as usize] = (!levels.trim().is_empty()).then_some(total);
        Some(Self { text: text.into(), totals })
    }

    fn show(node: &Self) -> String {
        node.text.clone()
    }
}

/// The inner `None` is for a type of hwloc's by which ranks are never grouped.
fn unit_named(name: &str) -> Option<Option<Unit>> {
    match name {
        // To hwloc, a node is a NUMA node.
        "node" => Some(Some(Unit::Numa)),
        "die" | "group" | "l1i" | "l1icache" | "l2i" | "l2icache" | "l4" | "l4cache" | "l5" | "l5cache" => Some(None),
        _ => Unit::parse(name).filter(|&unit| unit != Unit::Node).map(Some),
    }
}

/// Drops sizes and indexes, which are in parentheses.
fn without_attributes(text: &str) -> Option<String> {
    let mut pieces = text.split('(');
    let first = pieces.next();
    std::iter::once(first).chain(pieces.map(|piece| Some(piece.split_once(')')?.1))).collect()
}
