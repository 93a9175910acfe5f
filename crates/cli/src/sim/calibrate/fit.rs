//! Turns timings into the model's terms. One way, a message of `n` bytes takes
//! `os(n) + latency x lat(n) + (n + HEADER) / (bandwidth x bw(n)) + or(n)`.

use super::survey::{Calls, Node, Survey, Timing};
use crate::fault::{Fault, Result};

/// What the model adds to each payload.
pub const HEADER: u64 = 16;
/// Sender and receiver overlap in reality, but not in the model. So their overheads are cut down
/// to this share of the one-way time.
const MOST_OVERHEAD: f64 = 0.9;
/// The ratio of quartiles above which the machine was too busy to trust.
const NOISY_SPREAD: f64 = 1.5;
/// Keeps a line rising where a larger message was timed as no slower.
const LEAST_SLOPE: f64 = 1e-13;

/// From `first` bytes on, a message takes `fixed + per_byte x bytes` seconds.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub first: u64,
    pub fixed: f64,
    pub per_byte: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub latency: f64,
    pub bandwidth: f64,
}

/// The figures by which a user knows a path, as they were measured.
#[derive(Clone, Copy, Debug)]
pub struct Headline {
    pub least_seconds: f64,
    pub most_bandwidth: f64,
}

impl Headline {
    fn of(survey: &Survey) -> Self {
        let rates = survey.timings.iter().map(|timing| timing.bytes as f64 / timing.one_way);
        Self { least_seconds: survey.timings[0].one_way, most_bandwidth: rates.fold(0.0, f64::max) }
    }
}

pub struct Machine {
    pub nodes: Vec<Node>,
    /// The speed of the machine that calibrates, and is taken to simulate.
    pub own_speed: f64,
    pub loopback: Path,
    pub network: Option<Path>,
    pub within: Headline,
    pub across: Option<Headline>,
    /// The time on the network, or else on the loopback, by size with the header.
    pub transfer: Vec<Piece>,
    pub send: Vec<Piece>,
    pub isend: Vec<Piece>,
    pub receive: Vec<Piece>,
    pub calls: Calls,
    pub is_noisy: bool,
}

impl Machine {
    /// The model has one set of factors and overheads. The network gets the factors. The
    /// overheads are those within a host, since the network's would slow local messages too.
    pub fn new(across: Survey, within: Survey, own_name: &str, own_speed: impl FnOnce() -> f64) -> Result<Self> {
        let has_network = across.nodes.len() > 1;
        if across.nodes.is_empty() || within.timings.len() < 2 || (has_network && across.timings.len() < 2) {
            return Err(Fault::failure("the ranks reported no timings, so no platform was written"));
        }
        let main = if has_network { &across } else { &within };
        let calls = Calls { eager_below: within.calls.eager_below.min(main.calls.eager_below), ..within.calls };
        let eager: Vec<_> = within.timings.iter().filter(|timing| timing.bytes < within.calls.eager_below).collect();
        let overhead = |call: fn(&Timing) -> f64| {
            let cut = |timing: &Timing| (MOST_OVERHEAD * timing.one_way / (timing.send + timing.receive)).min(1.0);
            join(&eager.iter().map(|timing| (timing.bytes, call(timing) * cut(timing))).collect::<Vec<_>>())
        };
        let (send, mut isend, receive) = (overhead(|it| it.send), overhead(|it| it.isend), overhead(|it| it.receive));
        // The model charges every MPI_Isend, but one that is not eager only posts a notice.
        isend.retain(|piece| piece.first < calls.eager_below);
        isend.extend(isend.first().map(|least| Piece { first: calls.eager_below, per_byte: 0.0, ..*least }));

        let on_the_wire = |survey: &Survey| -> Vec<(u64, f64)> {
            let point = |&Timing { bytes, one_way, .. }: &Timing| {
                let overheads = if bytes < calls.eager_below { at(&send, bytes) + at(&receive, bytes) } else { 0.0 };
                (bytes + HEADER, (one_way - overheads).max(one_way * (1.0 - MOST_OVERHEAD)))
            };
            survey.timings.iter().map(point).collect()
        };
        let points = on_the_wire(main);
        let transfer = join(&points);
        let fitted = Path { latency: points[0].1, bandwidth: Headline::of(main).most_bandwidth };
        let loopback = if has_network { scale(fitted, &transfer, &on_the_wire(&within)) } else { fitted };

        let timings = || across.timings.iter().chain(&within.timings);
        let is_noisy = 4 * timings().filter(|timing| timing.spread > NOISY_SPREAD).count() > timings().count();
        let mut nodes = across.nodes.clone();
        nodes.sort_by_key(|node| node.rank);
        let own_speed = nodes.iter().find(|node| node.name == own_name).map_or_else(own_speed, |node| node.speed);
        let network = has_network.then_some(fitted);
        let (within, across) = (Headline::of(&within), has_network.then(|| Headline::of(&across)));
        Ok(Self {
            nodes,
            own_speed,
            loopback,
            network,
            within,
            across,
            transfer,
            send,
            isend,
            receive,
            calls,
            is_noisy,
        })
    }
}

/// Straight lines from each point to the next, bent where the model takes no negative term.
fn join(points: &[(u64, f64)]) -> Vec<Piece> {
    let line = |pair: &[(u64, f64)]| {
        let [(x0, y0), (x1, y1)] = [pair[0], pair[1]].map(|(bytes, time)| (bytes as f64, time));
        let slope = (y1 - y0) / (x1 - x0);
        let (fixed, per_byte) = if slope < 0.0 {
            (y0.midpoint(y1), 0.0)
        } else if y0 < slope * x0 {
            (0.0, (y0 / x0).midpoint(y1 / x1))
        } else {
            (y0 - slope * x0, slope)
        };
        Piece { first: pair[0].0, fixed, per_byte: per_byte.max(LEAST_SLOPE) }
    };
    // Between the two sides of a threshold there is a jump, and no line.
    let spans = points.windows(2).enumerate().filter(|&(index, pair)| index == 0 || pair[1].0 > pair[0].0 + 1);
    spans.map(|(_, pair)| line(pair)).collect()
}

fn piece_for(pieces: &[Piece], bytes: u64) -> Option<&Piece> {
    pieces.iter().rfind(|piece| piece.first <= bytes)
}

fn at(pieces: &[Piece], bytes: u64) -> f64 {
    piece_for(pieces, bytes).map_or(0.0, |piece| piece.fixed + piece.per_byte * bytes as f64)
}

/// The path that, under the factors of `base`, has the time of the first point, and the median of
/// the bandwidths that the larger half of the points ask for.
fn scale(base: Path, pieces: &[Piece], points: &[(u64, f64)]) -> Path {
    let latency = points[0].1;
    let needed = |&(bytes, time): &(u64, f64)| {
        let piece = piece_for(pieces, bytes)?;
        let draining = time - piece.fixed * latency / base.latency;
        (draining > 0.0).then(|| base.bandwidth * piece.per_byte * bytes as f64 / draining)
    };
    let mut bandwidths: Vec<f64> = points[points.len() / 2..].iter().filter_map(needed).collect();
    bandwidths.sort_by(f64::total_cmp);
    Path { latency, bandwidth: bandwidths.get(bandwidths.len() / 2).copied().unwrap_or(base.bandwidth) }
}
