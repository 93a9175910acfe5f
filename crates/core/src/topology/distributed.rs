//! Graphs of which each process knows only its own edges.

use tutti_engine::{Channel, Context, Engine, Envelope, Mode};

use crate::error::{Class, Error, Result};
use crate::group::selection::check_rank;

#[derive(Debug, Default)]
pub struct DistributedGraph {
    pub sources: Vec<Link>,
    pub destinations: Vec<Link>,
    pub is_weighted: bool,
}

/// The far end of an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub rank: usize,
    /// 1 in an unweighted graph.
    pub weight: i32,
}

/// Checks a list of ranks below `size` and its weights. `names` are those of the two arguments.
pub fn links(names: [&str; 2], ranks: &[i32], weights: Option<&[i32]>, size: usize) -> Result<Vec<Link>> {
    let [ranks_name, weights_name] = names;
    let link = |(at, &rank)| {
        let rank = check_rank(format_args!("{ranks_name}[{at}]"), rank, size)?;
        Ok(Link { rank, weight: non_negative(weights_name, at, weights.map_or(1, |weights| weights[at]))? })
    };
    ranks.iter().enumerate().map(link).collect()
}

/// Checks `degrees`, which says how long the array of destinations is.
pub fn count_edges(degrees: &[i32]) -> Result<usize> {
    degrees.iter().enumerate().map(|(at, &degree)| Ok(non_negative("degrees", at, degree)? as usize)).sum()
}

/// Pairs each of `destinations` with its source.
pub fn edges(sources: &[i32], degrees: &[i32], destinations: Vec<Link>, size: usize) -> Result<Vec<(usize, Link)>> {
    let mut starts = Vec::new();
    for (at, (&source, &degree)) in sources.iter().zip(degrees).enumerate() {
        starts.extend(std::iter::repeat_n(check_rank(format_args!("sources[{at}]"), source, size)?, degree as usize));
    }
    Ok(starts.into_iter().zip(destinations).collect())
}

fn non_negative(array: &str, at: usize, value: i32) -> Result<i32> {
    if value >= 0 {
        return Ok(value);
    }
    Err(Error::new(Class::Arg, format!("The argument {array}[{at}] is {value}. It must not be negative.")))
}

/// Tells the process at one end of an edge about it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Notice {
    addressee: u32,
    /// The rank that specified the edge.
    author: u32,
    is_outgoing: u32,
    other_end: u32,
    weight: i32,
}

/// Takes the edges that the members of `channel` know to both their ends, where they are ordered by the rank that
/// specified them. `context` must be used for nothing else.
///
/// A notice travels one binary digit of its distance in each of ceil(log2 p) rounds. So a process talks to only that
/// many others, and holds nothing whose size grows with p.
pub fn distribute(
    engine: &Engine,
    channel: &Channel,
    context: Context,
    edges: &[(usize, Link)],
    is_weighted: bool,
) -> Result<DistributedGraph> {
    let (rank, size) = (channel.rank(), channel.local().len());
    let notices = edges.iter().flat_map(|&(source, Link { rank: destination, weight })| {
        [(source, 1, destination), (destination, 0, source)].map(|(addressee, is_outgoing, other_end)| Notice {
            addressee: addressee as u32,
            author: rank as u32,
            is_outgoing,
            other_end: other_end as u32,
            weight,
        })
    });
    let mut held: Vec<Notice> = notices.collect();
    for step in (0..size.next_power_of_two().ilog2()).map(|digit| 1 << digit) {
        let has_digit = |notice: &mut Notice| ((notice.addressee as usize + size - rank) % size) & step != 0;
        let leaving: Vec<Notice> = held.extract_if(.., has_digit).collect();
        let hop = Hop { engine, channel, context, to: (rank + step) % size, from: (rank + size - step) % size };
        let (kept, mut arriving) = (held.len(), [0u64]);
        hop.exchange(&[leaving.len() as u64], &mut arriving)?;
        held.resize(kept + arriving[0] as usize, Notice::default());
        hop.exchange(&leaving, &mut held[kept..])?;
    }
    held.sort_by_key(|notice| notice.author);
    let mut graph = DistributedGraph { is_weighted, ..Default::default() };
    for Notice { is_outgoing, other_end, weight, .. } in held {
        let side = if is_outgoing == 1 { &mut graph.destinations } else { &mut graph.sources };
        side.push(Link { rank: other_end as usize, weight });
    }
    Ok(graph)
}

struct Hop<'a> {
    engine: &'a Engine,
    channel: &'a Channel,
    context: Context,
    to: usize,
    from: usize,
}

impl Hop<'_> {
    /// `T` must consist of integers alone.
    fn exchange<T: Copy>(&self, outgoing: &[T], incoming: &mut [T]) -> Result<()> {
        let Self { engine, channel, context, to, from } = *self;
        let envelope = |source: usize| Envelope { context, source: source as i32, tag: 0 };
        // SAFETY: both slices outlive the waits below, and a send only reads.
        let (outgoing, incoming) = unsafe {
            (
                tutti_datatype::Buffer::bytes(outgoing.as_ptr().cast_mut().cast(), size_of_val(outgoing)),
                tutti_datatype::Buffer::bytes(incoming.as_mut_ptr().cast(), size_of_val(incoming)),
            )
        };
        let send = engine.send(channel.local().peer(to), envelope(channel.rank()), &outgoing, Mode::Standard);
        let received = engine.receive_blocking(Some(channel.local().peer(from)), envelope(from), &incoming);
        let send_failure = send.and_then(|request| engine.wait(request).failure);
        received.failure.or(send_failure).map_or(Ok(()), |failure| Err(failure.into()))
    }
}
