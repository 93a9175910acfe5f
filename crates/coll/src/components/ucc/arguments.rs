//! A call in UCC's terms.
//!
//! Data that is only moved goes as bytes, packed if need be. So no rank's layout decides whether UCC takes the call.

use tutti_datatype::{Buffer, Family, Format, Operation as Predefined};

use super::ffi::{self, Arguments, Listed, Memory, Plain};
use crate::components::operation::{AnyReduction, Layout, Operation, Rooted};
use crate::scratch::Scratch;
use crate::{Call, Combine, Shares};

/// Parts of UCC count in 32 bits.
const MOST_BYTES: usize = i32::MAX as usize;

pub struct Plan<'a> {
    pub arguments: Arguments,
    source: Option<Run<'a>>,
    destination: Option<Run<'a>>,
    /// Whether what the destination holds beforehand matters.
    reads_destination: bool,
}

/// Buffers as one run of bytes: their own memory where they lie back to back, and otherwise a copy.
struct Run<'a> {
    address: *mut u8,
    len: usize,
    copy: Option<(Box<Scratch<'a>>, Vec<Buffer>)>,
    /// Each block's count and displacement, for the `v` forms.
    table: [Vec<usize>; 2],
}

/// Whether UCC may be asked. It is the same on all ranks.
pub fn is_expressible(operation: &Operation<'_>, ranks: usize) -> bool {
    let blocks = match operation {
        Operation::Reduce { reduction, .. }
        | Operation::Allreduce(reduction)
        | Operation::ReduceScatter { reduction, .. } => usize::from(arithmetic(reduction).is_some()),
        Operation::Gather(_) | Operation::Scatter(_) | Operation::Alltoall { .. } => ranks,
        _ => 1,
    };
    blocks > 0 && operation.bytes(ranks).unwrap_or(0) <= MOST_BYTES / blocks
}

/// UCC's datatype, its size, and UCC's operation. UCC finds out only in mid-flight that it lacks a pair.
fn arithmetic(reduction: &AnyReduction<'_>) -> Option<(u64, usize, u32)> {
    let basic = reduction.datatype().uniform()?;
    let datatype = match basic.format() {
        Format::I8 => ffi::DT_INT8,
        Format::I16 => ffi::DT_INT16,
        Format::I32 => ffi::DT_INT32,
        Format::I64 => ffi::DT_INT64,
        Format::U8 => ffi::DT_UINT8,
        Format::U16 => ffi::DT_UINT16,
        Format::U32 => ffi::DT_UINT32,
        Format::U64 => ffi::DT_UINT64,
        Format::F32 => ffi::DT_FLOAT32,
        Format::F64 => ffi::DT_FLOAT64,
        _ => return None,
    };
    let operation = match (reduction.operation().predefined()?, basic.family()) {
        (Predefined::Sum, Family::Integer | Family::Real) => ffi::OP_SUM,
        (Predefined::Product, Family::Integer | Family::Real) => ffi::OP_PROD,
        (Predefined::Max, Family::Integer | Family::Real) => ffi::OP_MAX,
        (Predefined::Min, Family::Integer | Family::Real) => ffi::OP_MIN,
        (Predefined::LogicalAnd, Family::Integer) => ffi::OP_LAND,
        (Predefined::LogicalOr, Family::Integer) => ffi::OP_LOR,
        (Predefined::BitAnd, Family::Integer | Family::Byte) => ffi::OP_BAND,
        (Predefined::BitOr, Family::Integer | Family::Byte) => ffi::OP_BOR,
        (Predefined::BitXor, Family::Integer | Family::Byte) => ffi::OP_BXOR,
        _ => return None,
    };
    Some((datatype, basic.size(), operation))
}

impl<'a> Plan<'a> {
    pub fn new(call: &Call<'a>, operation: &Operation<'_>) -> Option<Self> {
        let one = |buffer: &Buffer, apart| Run::new(call, vec![buffer.clone()], apart);
        let each = |layout, apart| Run::of_blocks(call, layout, apart);
        // In place, this rank's block goes through a copy: UCC's own rules for that differ by version.
        let own_of = |Rooted { own, all, root, .. }: &Rooted<'_>| {
            own.map(|own| one(own, false)).or_else(|| all.map(|all| one(&all.block(*root), true)))
        };
        Some(match *operation {
            Operation::Barrier => Self::of(ffi::COLL_TYPE_BARRIER, 0, None, None),
            Operation::Bcast { buffer, root } if root == call.rank() => {
                Self::of(ffi::COLL_TYPE_BCAST, root, Some(one(buffer, false)), None)
            }
            Operation::Bcast { buffer, root } => {
                let mut plan = Self::of(ffi::COLL_TYPE_BCAST, root, None, Some(one(buffer, false)));
                plan.arguments.src = plan.arguments.dst;
                plan
            }
            Operation::Reduce { ref reduction, root } => Self::reducing(call, reduction, Some(root))?,
            Operation::Allreduce(ref reduction) => Self::reducing(call, reduction, None)?,
            Operation::ReduceScatter { ref reduction, shares } => Self::reduce_scatter(call, reduction, shares)?,
            Operation::Gather(ref rooted) => {
                let kind = if rooted.is_even { ffi::COLL_TYPE_GATHER } else { ffi::COLL_TYPE_GATHERV };
                Self::of(kind, rooted.root, own_of(rooted), rooted.all.map(|all| each(all, false)))
            }
            Operation::Scatter(ref rooted) => {
                let kind = if rooted.is_even { ffi::COLL_TYPE_SCATTER } else { ffi::COLL_TYPE_SCATTERV };
                let mut own = own_of(rooted);
                if let Some((_, targets)) = own.as_mut().and_then(|own| own.copy.as_mut()) {
                    targets.retain(|_| rooted.own.is_some());
                }
                Self::of(kind, rooted.root, rooted.all.map(|all| each(all, false)), own)
            }
            Operation::Allgather { send, receive } => {
                let kind = receive.even_len().map_or(ffi::COLL_TYPE_ALLGATHERV, |_| ffi::COLL_TYPE_ALLGATHER);
                let block = receive.block(call.rank());
                let send = match send {
                    Some(send) if send.len() == block.len() => one(send, false),
                    // UCC would read as many bytes as the block has.
                    _ => {
                        send.iter().for_each(|send| call.copy(send, &block));
                        one(&block, true)
                    }
                };
                let mut plan = Self::of(kind, 0, Some(send), Some(each(receive, false)));
                plan.arguments.flags |= ffi::COLL_ARGS_FLAG_CONTIG_DST_BUFFER;
                plan
            }
            Operation::Alltoall { send, receive } => {
                let kind = receive.even_len().map_or(ffi::COLL_TYPE_ALLTOALLV, |_| ffi::COLL_TYPE_ALLTOALL);
                Self::of(kind, 0, Some(each(send.unwrap_or(receive), send.is_none())), Some(each(receive, false)))
            }
        })
    }

    fn of(kind: u32, root: usize, source: Option<Run<'a>>, destination: Option<Run<'a>>) -> Self {
        let describe =
            |run: &Option<Run<'_>>| run.as_ref().map(|run| run.describe(ffi::DT_UINT8, 1)).unwrap_or_default();
        let arguments = Arguments {
            mask: ffi::COLL_ARGS_FIELD_FLAGS,
            flags: ffi::COLL_ARGS_FLAG_COUNT_64BIT | ffi::COLL_ARGS_FLAG_DISPLACEMENTS_64BIT,
            coll_type: kind,
            root: root as u64,
            src: describe(&source),
            dst: describe(&destination),
            ..Default::default()
        };
        // These may fill less than their buffers.
        let is_lenient = matches!(kind, ffi::COLL_TYPE_GATHERV | ffi::COLL_TYPE_SCATTERV | ffi::COLL_TYPE_ALLTOALLV);
        Self { arguments, source, destination, reads_destination: is_lenient }
    }

    /// A reduce, or without a root an allreduce.
    fn reducing(call: &Call<'a>, reduction: &AnyReduction<'_>, root: Option<usize>) -> Option<Self> {
        let (input, output) = (reduction.input(), reduction.output());
        let receives = root.is_none_or(|root| root == call.rank());
        let in_place = receives && input.is(output);
        let run = |buffer| Run::new(call, vec![buffer], false);
        let kind = root.map_or(ffi::COLL_TYPE_ALLREDUCE, |_| ffi::COLL_TYPE_REDUCE);
        let (source, destination) = ((!in_place).then(|| run(input.buffer())), receives.then(|| run(output.buffer())));
        let mut plan = Self::of(kind, root.unwrap_or(0), source, destination).computing(reduction)?;
        if in_place {
            plan.arguments.flags |= ffi::COLL_ARGS_FLAG_IN_PLACE;
            plan.reads_destination = true;
        }
        Some(plan)
    }

    fn reduce_scatter(call: &Call<'a>, reduction: &AnyReduction<'_>, shares: &Shares) -> Option<Self> {
        let (input, output) = (reduction.input(), reduction.output().part(0..shares.of(call.rank()).len()));
        let mut destination = Run::new(call, vec![output.buffer()], false);
        let mut kind = ffi::COLL_TYPE_REDUCE_SCATTER;
        if let Shares::EndingAt(_) = shares {
            let per_element = reduction.datatype().size() / arithmetic(reduction)?.1;
            destination.list((0..call.size()).map(|rank| shares.of(rank).len() * per_element));
            kind = ffi::COLL_TYPE_REDUCE_SCATTERV;
        }
        Self::of(kind, 0, Some(Run::new(call, vec![input.buffer()], input.is(output))), Some(destination))
            .computing(reduction)
    }

    /// UCC reads counts and datatypes from the side that does not count too, so that repeats the other.
    fn computing(mut self, reduction: &AnyReduction<'_>) -> Option<Self> {
        let (datatype, size, operation) = arithmetic(reduction)?;
        let (source, destination) = (self.source.as_ref(), self.destination.as_ref());
        self.arguments.src = source.or(destination)?.describe(datatype, size);
        self.arguments.dst = destination.or(source)?.describe(datatype, size);
        if destination.is_none() {
            self.arguments.dst.plain.buffer = std::ptr::null_mut();
        }
        self.arguments.op = operation;
        Some(self)
    }

    /// Fills the copies that UCC reads.
    pub fn load(&self) {
        for run in self.source.iter().chain(self.destination.iter().filter(|_| self.reads_destination)) {
            run.for_each_copy(|buffer, copy| buffer.copy_to(copy));
        }
    }

    /// Delivers the copies that UCC has written.
    pub fn store(&self) {
        self.destination.iter().for_each(|run| run.for_each_copy(|buffer, copy| copy.copy_to(buffer)));
    }
}

impl<'a> Run<'a> {
    /// With `apart` it is a copy in any case.
    fn new(call: &Call<'a>, buffers: Vec<Buffer>, apart: bool) -> Self {
        let (len, filled) = (buffers.iter().map(Buffer::len).sum(), || buffers.iter().filter(|it| !it.is_empty()));
        let follow = |at: *mut u8, next: &Buffer| (next.contiguous() == Some(at)).then(|| at.wrapping_add(next.len()));
        let first = filled().next().and_then(Buffer::contiguous);
        if let Some(address) = first.filter(|&first| !apart && filled().try_fold(first, follow).is_some()) {
            return Self { address, len, copy: None, table: Default::default() };
        }
        let scratch = Box::new(call.scratch(len));
        Self { address: scratch.address(), len, copy: Some((scratch, buffers)), table: Default::default() }
    }

    fn of_blocks(call: &Call<'a>, layout: Layout<'_>, apart: bool) -> Self {
        let blocks = (0..call.size()).map(|rank| layout.block(rank));
        let mut run = Self::new(call, blocks.clone().collect(), apart);
        if layout.even_len().is_none() {
            run.list(blocks.map(|block| block.len()));
        }
        run
    }

    fn list(&mut self, counts: impl Iterator<Item = usize>) {
        let counts: Vec<_> = counts.collect();
        let displacements = counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))).collect();
        self.table = [counts, displacements];
    }

    fn describe(&self, datatype: u64, size: usize) -> Memory {
        let (buffer, mem_type, [counts, displacements]) = (self.address.cast(), ffi::MEMORY_TYPE_HOST, &self.table);
        let mut memory = Memory::default();
        if counts.is_empty() {
            memory.plain = Plain { buffer, count: (self.len / size) as u64, datatype, mem_type };
        } else {
            let (counts, displacements) = (counts.as_ptr(), displacements.as_ptr());
            memory.listed = Listed { buffer, counts, displacements, datatype, mem_type };
        }
        memory
    }

    fn for_each_copy(&self, visit: impl Fn(&Buffer, &Buffer)) {
        let Some((scratch, buffers)) = &self.copy else { return };
        let mut offset = 0;
        for buffer in buffers {
            visit(buffer, &scratch.part(offset..offset + buffer.len()));
            offset += buffer.len();
        }
    }
}
