//! What each collective sends, receives and needs the ranks to agree on.
//!
//! Each function takes the arguments that its namesake in [`crate::collective`] has accepted. All are `unsafe` for the
//! same reason as those.
#![allow(clippy::missing_safety_doc)]

use std::rc::Rc;

use tutti_coll::{Blocks, Root};
use tutti_datatype::Buffer;

pub use super::agreement::Entry;
use super::fingerprint::{Fingerprint, Payload};
use crate::collective::{Array, Data, Layout, Operands, is_in_place, is_root, resolve_root};
use crate::comm::Comm;
use crate::error::Result;
use crate::process::Process;
use crate::topology::Shape;

#[derive(Clone)]
struct Part {
    fingerprint: Rc<Fingerprint>,
    buffer: Buffer,
}

pub unsafe fn barrier(_: &Process, _: &Comm) -> Result<Entry> {
    Ok(Entry::default())
}

pub unsafe fn bcast(process: &Process, comm: &Comm, data: Data, root: i32) -> Result<Entry> {
    let (mut entry, root) = Entry::rooted(process, comm, root)?;
    // SAFETY: the caller vouches for the memory.
    let part = || unsafe { whole(process, data) };
    match root {
        _ if is_root(comm, root) => entry.send_to_all(0..comm.remote_size(), part()?),
        Root::Rank(root) => entry.receive(root, part()?),
        _ => {}
    }
    if !comm.is_inter() {
        entry.sends.retain(|(rank, _)| *rank != comm.rank());
    }
    Ok(entry)
}

pub unsafe fn gather(process: &Process, comm: &Comm, send: Data, receive: impl Layout, root: i32) -> Result<Entry> {
    let (mut entry, root) = Entry::rooted(process, comm, root)?;
    let stays = is_root(comm, root) && is_in_place(comm, send.address);
    if let (Root::Rank(root), false) = (root, stays) {
        // SAFETY: the caller vouches for the memory.
        entry.send(root, unsafe { whole(process, send) }?);
    }
    if is_root(comm, root) {
        // SAFETY: the caller vouches for the memory.
        let parts = unsafe { parts(process, &receive, comm.remote_size()) }?.into_iter().enumerate();
        parts.filter(|(rank, _)| !stays || *rank != comm.rank()).for_each(|(rank, part)| entry.receive(rank, part));
    }
    Ok(entry)
}

pub unsafe fn scatter(process: &Process, comm: &Comm, send: impl Layout, receive: Data, root: i32) -> Result<Entry> {
    // SAFETY: the caller vouches for the memory.
    let mut entry = unsafe { gather(process, comm, receive, send, root) }?;
    std::mem::swap(&mut entry.sends, &mut entry.receives);
    std::mem::swap(&mut entry.footprint.reads, &mut entry.footprint.writes);
    Ok(entry)
}

pub unsafe fn allgather(process: &Process, comm: &Comm, send: Data, receive: impl Layout) -> Result<Entry> {
    let (mut entry, ranks) = (Entry::default(), comm.remote_size());
    // SAFETY: the caller vouches for the memory.
    let parts = unsafe { parts(process, &receive, ranks) }?;
    let own = match is_in_place(comm, send.address) {
        true => parts[comm.rank()].without_memory(),
        // SAFETY: the caller vouches for the memory.
        false => unsafe { whole(process, send) }?,
    };
    entry.send_to_all(0..ranks, own);
    parts.into_iter().enumerate().for_each(|(rank, part)| entry.receive(rank, part));
    Ok(entry)
}

pub unsafe fn alltoall<L: Layout>(process: &Process, comm: &Comm, send: L, receive: L) -> Result<Entry> {
    let (mut entry, ranks) = (Entry::default(), comm.remote_size());
    // SAFETY: the caller vouches for the memory.
    let incoming = unsafe { parts(process, &receive, ranks) }?;
    let outgoing = match is_in_place(comm, send.address()) {
        true => incoming.iter().map(Part::without_memory).collect(),
        // SAFETY: the caller vouches for the memory.
        false => unsafe { parts(process, &send, ranks) }?,
    };
    outgoing.into_iter().enumerate().for_each(|(rank, part)| entry.send(rank, part));
    incoming.into_iter().enumerate().for_each(|(rank, part)| entry.receive(rank, part));
    Ok(entry)
}

pub unsafe fn neighbour_allgather(process: &Process, comm: &Comm, send: Data, receive: impl Layout) -> Result<Entry> {
    // SAFETY: the caller vouches for the memory.
    let (mut entry, own) = unsafe { (from_neighbours(process, comm, &receive)?, whole(process, send)?) };
    entry.send_to_all(comm.neighbours()?.1.iter().copied().flatten(), own);
    Ok(entry)
}

pub unsafe fn neighbour_alltoall<L: Layout>(process: &Process, comm: &Comm, send: L, receive: L) -> Result<Entry> {
    let destinations = comm.neighbours()?.1;
    // SAFETY: the caller vouches for the memory.
    let (mut entry, outgoing) =
        unsafe { (from_neighbours(process, comm, &receive)?, parts(process, &send, destinations.len())?) };
    // On a grid, what goes forward arrives from behind.
    let swap = usize::from(matches!(comm.shape(), Some(Shape::Cartesian(_))));
    for index in (0..destinations.len()).map(|index| index ^ swap) {
        destinations[index].into_iter().for_each(|rank| entry.send(rank, outgoing[index].clone()));
    }
    Ok(entry)
}

unsafe fn from_neighbours(process: &Process, comm: &Comm, receive: &impl Layout) -> Result<Entry> {
    let (mut entry, sources) = (Entry::default(), comm.neighbours()?.0);
    // SAFETY: the caller vouches for the memory.
    for (source, part) in sources.iter().zip(unsafe { parts(process, receive, sources.len()) }?) {
        source.iter().for_each(|&rank| entry.receive(rank, part.clone()));
    }
    Ok(entry)
}

pub unsafe fn allreduce(process: &Process, comm: &Comm, operands: Operands, count: i64) -> Result<Entry> {
    // SAFETY: the caller vouches for the memory.
    unsafe { Entry::default().reducing(process, comm, operands, Some(count), Some(count)) }
}

pub unsafe fn reduce(process: &Process, comm: &Comm, operands: Operands, count: i64, root: i32) -> Result<Entry> {
    let (entry, root) = Entry::rooted(process, comm, root)?;
    let (sent, received) = (matches!(root, Root::Rank(_)).then_some(count), is_root(comm, root).then_some(count));
    // SAFETY: the caller vouches for the memory.
    if root == Root::Bystander { Ok(entry) } else { unsafe { entry.reducing(process, comm, operands, sent, received) } }
}

pub unsafe fn scan(process: &Process, comm: &Comm, operands: Operands, count: i64, exclusive: bool) -> Result<Entry> {
    let receives = !exclusive || comm.rank() > 0 || is_in_place(comm, operands.send);
    // SAFETY: the caller vouches for the memory.
    unsafe { Entry::default().reducing(process, comm, operands, Some(count), receives.then_some(count)) }
}

pub unsafe fn reduce_scatter_block(process: &Process, comm: &Comm, operands: Operands, count: i64) -> Result<Entry> {
    // SAFETY: the caller vouches for the memory.
    unsafe { Entry::default().reducing(process, comm, operands, Some(count * comm.size() as i64), Some(count)) }
}

pub unsafe fn reduce_scatter(
    process: &Process,
    comm: &Comm,
    operands: Operands,
    counts: impl Array<i64>,
) -> Result<Entry> {
    let (mut entry, counts) = (Entry::default(), counts.items(comm.size())?.collect::<Vec<_>>());
    // Each group of an intercommunicator divides its result in its own way.
    let group = process.engine().address(comm.channel().local().peer(0)) as u32;
    let name =
        if comm.is_inter() { format!("recvcounts in the group of process {group}") } else { "recvcounts".into() };
    entry.term(&name, format_args!("{counts:?}"));
    // SAFETY: the caller vouches for the memory.
    unsafe { entry.reducing(process, comm, operands, Some(counts.iter().sum()), Some(counts[comm.rank()])) }
}

impl Entry {
    fn rooted(process: &Process, comm: &Comm, root: i32) -> Result<(Self, Root)> {
        let (mut entry, root, engine) = (Self::default(), resolve_root(comm, root)?, process.engine());
        // The two groups of an intercommunicator have different words for the root.
        let in_job = |peer| format!("the root at rank {} of the job", engine.address(peer) as u32);
        match root {
            Root::Rank(rank) if comm.is_inter() => entry.term("root", in_job(comm.channel().remote().peer(rank))),
            Root::Rank(rank) => entry.term("root", format_args!("root {rank}")),
            Root::Here => entry.term("root", in_job(engine.me())),
            Root::Bystander => {}
        }
        Ok((entry, root))
    }

    /// Each count is `None` if its buffer is not significant on this rank.
    unsafe fn reducing(
        mut self,
        process: &Process,
        comm: &Comm,
        Operands { send, receive, datatype, op }: Operands,
        sent: Option<i64>,
        received: Option<i64>,
    ) -> Result<Self> {
        let op = process.op(op)?;
        let users =
            if op.is_commutative() { "a commutative user's operation" } else { "a noncommutative user's operation" };
        self.term("operation", op.predefined().map_or(users, |operation| operation.name()));
        let count = sent.or(received).unwrap_or(0);
        let operand = Fingerprint::of(&process.datatype(datatype)?.map, count as usize);
        self.hashed_term("count or datatype", operand.hash, operand.text);
        // SAFETY: the caller vouches for the memory.
        let buffer =
            |address, count: Option<i64>| count.map(|count| unsafe { process.buffer(address, count, datatype) });
        let (sent, received) = if is_in_place(comm, send) { (None, sent) } else { (sent, received) };
        self.footprint.reads.extend(buffer(send, sent).transpose()?);
        self.footprint.writes.extend(buffer(receive, received).transpose()?);
        Ok(self)
    }

    fn send(&mut self, rank: usize, part: Part) {
        self.send_to_all([rank], part);
    }

    fn send_to_all(&mut self, ranks: impl IntoIterator<Item = usize>, part: Part) {
        self.sends.extend(ranks.into_iter().map(|rank| (rank, part.fingerprint.clone())));
        self.footprint.reads.push(part.buffer);
    }

    fn receive(&mut self, rank: usize, part: Part) {
        self.receives.push((rank, part.fingerprint));
        self.footprint.writes.push(part.buffer);
    }
}

impl Part {
    /// For data that is sent from where it is received.
    fn without_memory(&self) -> Self {
        Self { fingerprint: self.fingerprint.clone(), buffer: Buffer::empty() }
    }
}

unsafe fn whole(process: &Process, data: Data) -> Result<Part> {
    // SAFETY: the caller vouches for the memory.
    let payload = unsafe { Payload::new(process, data) }?;
    Ok(Part { fingerprint: Rc::new(payload.fingerprint()), buffer: payload.buffer })
}

unsafe fn parts(process: &Process, layout: &impl Layout, ranks: usize) -> Result<Vec<Part>> {
    // SAFETY: the caller vouches for the memory.
    let blocks = unsafe { layout.blocks(process, "", ranks) }?;
    let (contents, mut parts) = (layout.contents(ranks)?, Vec::<Part>::with_capacity(ranks));
    for (index, &(count, datatype)) in contents.iter().enumerate() {
        let fingerprint = match parts.last() {
            Some(last) if contents[index - 1] == (count, datatype) => last.fingerprint.clone(),
            _ if count == 0 => Rc::new(Fingerprint::nothing()),
            _ => Rc::new(Fingerprint::of(&process.datatype(datatype)?.map, count as usize)),
        };
        parts.push(Part { fingerprint, buffer: blocks.block(index) });
    }
    Ok(parts)
}
