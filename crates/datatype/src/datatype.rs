//! Immutable type maps and their general constructors.

use std::fmt;
use std::rc::Rc;

use crate::bounds::Bounds;
use crate::layout::{self, Layout};
use crate::signature::{self, Signature};
use crate::{Basic, Family, Overflow};

/// A type map. Clones share it. Strides and displacements are in bytes unless a constructor says otherwise.
#[derive(Clone)]
pub struct Datatype(Rc<Map>);

struct Map {
    size: usize,
    /// The displacement of the first packed byte.
    origin: isize,
    /// Whether an array of the type is one run of bytes.
    dense: bool,
    bounds: Bounds,
    layout: Rc<Layout>,
    signature: Signature,
}

/// `len` consecutive elements of `datatype`, `displacement` bytes from the start.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    pub len: usize,
    pub displacement: isize,
    pub datatype: &'a Datatype,
}

impl Datatype {
    /// A predefined type.
    pub fn basic(basic: Basic) -> Datatype {
        let (layout, true_extent) = match basic.family() {
            Family::Pair(value, index) => {
                let mut members = layout::Builder::default();
                members.push(0, &Layout::run(value.size()), 1, 0);
                members.push(basic.alignment() as isize, &Layout::run(index.size()), 1, 0);
                (members.finish().1, basic.alignment() + index.size())
            }
            _ => (Layout::run(basic.size()), basic.size()),
        };
        let bounds = Bounds::of_data(true_extent, basic.extent(), basic.alignment());
        Datatype::assemble(bounds, (0, layout), Signature::of(basic))
    }

    /// `count` consecutive elements.
    pub fn contiguous(count: usize, element: &Datatype) -> Result<Datatype, Overflow> {
        element.repeated(0, count, element.extent())
    }

    /// `count` blocks of `block_len` elements, whose starts are `stride` elements apart.
    pub fn vector(count: usize, block_len: usize, stride: isize, element: &Datatype) -> Result<Datatype, Overflow> {
        let stride = if count > 1 { stride.checked_mul(element.extent()).ok_or(Overflow)? } else { 0 };
        Datatype::hvector(count, block_len, stride, element)
    }

    /// `count` blocks of `block_len` elements, whose starts are `stride` bytes apart.
    pub fn hvector(count: usize, block_len: usize, stride: isize, element: &Datatype) -> Result<Datatype, Overflow> {
        Datatype::contiguous(if count == 0 { 0 } else { block_len }, element)?.repeated(0, count, stride)
    }

    /// Blocks of one type, each a length and a displacement in elements.
    pub fn indexed(blocks: impl IntoIterator<Item = (usize, isize)>, element: &Datatype) -> Result<Datatype, Overflow> {
        Datatype::join(blocks.into_iter().map(|(len, index)| {
            let displacement = if len == 0 { 0 } else { index.checked_mul(element.extent()).ok_or(Overflow)? };
            Ok(Block { len, displacement, datatype: element })
        }))
    }

    /// Blocks of one type, each a length and a displacement in bytes.
    pub fn hindexed(
        blocks: impl IntoIterator<Item = (usize, isize)>,
        element: &Datatype,
    ) -> Result<Datatype, Overflow> {
        Datatype::join(blocks.into_iter().map(|(len, displacement)| Ok(Block { len, displacement, datatype: element })))
    }

    /// Blocks of any types. The extent is padded to the strictest alignment, unless a member was resized.
    pub fn structure<'a>(blocks: impl IntoIterator<Item = Block<'a>>) -> Result<Datatype, Overflow> {
        let joined = Datatype::join(blocks.into_iter().map(Ok))?;
        Ok(joined.with_bounds(joined.0.bounds.padded()?))
    }

    /// The same data with explicit bounds, which types built from this one inherit.
    pub fn resized(&self, lower_bound: isize, extent: isize) -> Result<Datatype, Overflow> {
        Ok(self.with_bounds(self.0.bounds.resized(lower_bound, extent)?))
    }

    /// Bytes of data in one element.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// Bytes from one element to the next; a resized type's may be negative.
    #[inline]
    pub fn extent(&self) -> isize {
        self.0.bounds.extent.len()
    }

    #[inline]
    pub fn lower_bound(&self) -> isize {
        self.0.bounds.extent.low
    }

    /// The displacement of the lowest byte of data.
    #[inline]
    pub fn true_lower_bound(&self) -> isize {
        self.0.bounds.data.unwrap_or_default().low
    }

    /// Bytes from the lowest byte of data to just past the highest.
    #[inline]
    pub fn true_extent(&self) -> isize {
        self.0.bounds.data.unwrap_or_default().len()
    }

    /// The displacement of the lowest byte that `count` elements touch, and the bytes from there to past the highest.
    pub fn span(&self, count: usize) -> Result<(isize, usize), Overflow> {
        let data = self.0.bounds.repeated(0, count, self.extent())?.data.unwrap_or_default();
        Ok((data.low, data.len() as usize))
    }

    /// Whether any number of elements is one run of bytes, which starts at the true lower bound.
    #[inline]
    pub fn is_dense(&self) -> bool {
        self.0.dense
    }

    /// The predefined type that all the data has, if there is only one.
    #[inline]
    pub fn uniform(&self) -> Option<Basic> {
        self.0.signature.uniform()
    }

    /// Calls `visit` with each stretch of one predefined type in `count` elements, in packing order.
    pub fn for_each_basic(&self, count: usize, visit: impl FnMut(Basic, usize)) {
        self.0.signature.for_each(count, usize::MAX, visit);
    }

    /// The first stretches of one basic type in one element.
    pub fn first_basics(&self, most: usize) -> Vec<(Basic, usize)> {
        let mut stretches = Vec::new();
        self.0.signature.for_each(1, most, |basic, count| stretches.push((basic, count)));
        stretches
    }

    /// Of the basic types in the first `bytes` of an array of this type. `None` if those end inside one.
    pub fn digest(&self, bytes: usize) -> Option<crate::Digest> {
        self.0.signature.digest(bytes)
    }

    /// How many basic elements the first `bytes` packed bytes hold; none if they end inside one.
    pub fn elements_in(&self, bytes: usize) -> Option<usize> {
        Some(self.0.signature.prefix(bytes, |measure| measure.bytes)?.elements)
    }

    /// How many packed bytes the first `elements` basic elements take; none if the type is empty, or on overflow.
    pub fn bytes_of(&self, elements: usize) -> Option<usize> {
        Some(self.0.signature.prefix(elements, |measure| measure.elements)?.bytes)
    }

    /// Bytes of one element in the external32 representation.
    pub fn external_size(&self) -> usize {
        self.0.signature.measure().external_bytes
    }

    #[inline]
    pub(crate) fn origin(&self) -> isize {
        self.0.origin
    }

    #[inline]
    pub(crate) fn layout(&self) -> &Layout {
        &self.0.layout
    }

    /// `count` copies, the first at `offset` and the others `stride` apart.
    pub(crate) fn repeated(&self, offset: isize, count: usize, stride: isize) -> Result<Datatype, Overflow> {
        let map = &*self.0;
        grown(0, count, map.size)?;
        let bounds = map.bounds.repeated(offset, count, stride)?;
        let origin = if bounds.data.is_some() { map.origin + offset } else { 0 };
        Ok(Datatype::assemble(
            bounds,
            (origin, Layout::repeat(&map.layout, count, stride)),
            map.signature.repeated(count),
        ))
    }

    fn join<'a>(blocks: impl Iterator<Item = Result<Block<'a>, Overflow>>) -> Result<Datatype, Overflow> {
        let (mut size, mut bounds) = (0, Bounds::default());
        let (mut layout, mut signature) = (layout::Builder::default(), signature::Builder::default());
        for block in blocks {
            let Block { len, displacement, datatype } = block?;
            let map = &*datatype.0;
            size = grown(size, len, map.size)?;
            bounds = bounds.join(map.bounds.repeated(displacement, len, datatype.extent())?)?;
            layout.push(displacement.wrapping_add(map.origin), &map.layout, len, datatype.extent());
            signature.push(&map.signature, len);
        }
        Ok(Datatype::assemble(bounds, layout.finish(), signature.finish()))
    }

    fn with_bounds(&self, bounds: Bounds) -> Datatype {
        Datatype::assemble(bounds, (self.0.origin, self.0.layout.clone()), self.0.signature.clone())
    }

    fn assemble(bounds: Bounds, (origin, layout): (isize, Rc<Layout>), signature: Signature) -> Datatype {
        let size = layout.size;
        let dense = layout.is_run() && bounds.extent.len() == size as isize;
        Datatype(Rc::new(Map { size, origin, dense, bounds, layout, signature }))
    }
}

impl fmt::Debug for Datatype {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Datatype({} bytes, extent {} from {})", self.size(), self.extent(), self.lower_bound())
    }
}

/// `size + count * each`, if that fits in an `isize`.
fn grown(size: usize, count: usize, each: usize) -> Result<usize, Overflow> {
    let total = size as u128 + count as u128 * each as u128;
    isize::try_from(total).map(|total| total as usize).map_err(|_| Overflow)
}
