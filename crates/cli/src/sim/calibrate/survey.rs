//! What one job measures, and the lines in which its ranks report it.

use std::fmt::{self, Display};

/// Messages of these sizes are timed, and on both sides of the eager limit.
pub const SIZES: [u64; 15] = [
    0,
    64,
    256,
    1 << 10,
    1 << 12,
    1 << 13,
    1 << 14,
    1 << 15,
    1 << 16,
    1 << 17,
    1 << 18,
    1 << 19,
    1 << 20,
    1 << 22,
    1 << 24,
];

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub rank: u32,
    pub cores: u32,
    /// Flop/s.
    pub speed: f64,
    pub name: String,
}

/// Median seconds for messages of one size. The three calls are timed only below the eager limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timing {
    pub bytes: u64,
    pub one_way: f64,
    /// The upper quartile of `one_way` over the lower.
    pub spread: f64,
    pub send: f64,
    pub isend: f64,
    pub receive: f64,
}

/// What holds for messages of all sizes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Calls {
    /// A send of fewer bytes ends before its receive is posted.
    pub eager_below: u64,
    pub test: f64,
    pub iprobe: f64,
    pub wtime: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub nodes: Vec<Node>,
    /// By rising size; empty if the job had one rank.
    pub timings: Vec<Timing>,
    pub calls: Calls,
}

impl Survey {
    /// Other lines, such as a login's greeting, are passed over.
    pub fn take(&mut self, line: &str) -> Option<()> {
        let (kind, rest) = line.split_once(' ')?;
        let mut words = rest.splitn(if kind == "node" { 4 } else { usize::MAX }, ' ');
        let mut number = || words.next()?.parse::<f64>().ok();
        match kind {
            "node" => {
                let (rank, cores, speed) = (number()? as u32, number()? as u32, number()?);
                self.nodes.push(Node { rank, cores, speed, name: words.next()?.into() });
            }
            "timing" => self.timings.push(Timing {
                bytes: number()? as u64,
                one_way: number()?,
                spread: number()?,
                send: number()?,
                isend: number()?,
                receive: number()?,
            }),
            "calls" => {
                self.calls =
                    Calls { eager_below: number()? as u64, test: number()?, iprobe: number()?, wtime: number()? };
            }
            _ => return None,
        }
        Some(())
    }
}

impl Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node {} {} {} {}", self.rank, self.cores, self.speed, self.name)
    }
}

impl Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { bytes, one_way, spread, send, isend, receive } = self;
        write!(f, "timing {bytes} {one_way} {spread} {send} {isend} {receive}")
    }
}

impl Display for Calls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "calls {} {} {} {}", self.eager_below, self.test, self.iprobe, self.wtime)
    }
}
