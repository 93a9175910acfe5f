//! A user's memory, seen as a stream of packed bytes.

use std::mem::MaybeUninit;
use std::{fmt, ptr};

use crate::Datatype;
use crate::copy::{Copier, copy_run};
use crate::walk::{Visitor, walk};

/// Bytes staged at a time when neither side of a copy is contiguous.
const STAGE: usize = 8 * 1024;

/// Memory that holds some elements of a datatype. It does not own the memory, which may be uninitialised.
#[derive(Clone)]
pub struct Buffer {
    /// Where the first packed byte is.
    first: *mut u8,
    len: usize,
    /// Absent when the data is one run, so that the common case touches no reference count.
    spread: Option<Datatype>,
}

impl Buffer {
    /// `count` elements of `datatype` at `address`.
    ///
    /// # Safety
    /// The memory must stay valid while the buffer is used, and `count * datatype.size()` must not overflow.
    #[inline]
    pub unsafe fn new(address: *mut u8, count: usize, datatype: &Datatype) -> Buffer {
        let len = count * datatype.size();
        let is_run = datatype.is_dense() || len == 0 || (count == 1 && datatype.layout().is_run());
        Buffer { first: address.wrapping_offset(datatype.origin()), len, spread: (!is_run).then(|| datatype.clone()) }
    }

    /// `len` plain bytes at `address`.
    ///
    /// # Safety
    /// The memory must stay valid while the buffer is used.
    #[inline]
    pub const unsafe fn bytes(address: *mut u8, len: usize) -> Buffer {
        Buffer { first: address, len, spread: None }
    }

    /// A buffer of no bytes.
    #[inline]
    pub const fn empty() -> Buffer {
        Buffer { first: ptr::dangling_mut(), len: 0, spread: None }
    }

    /// The number of packed bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The address of the data, if it is one run of bytes. An empty buffer's may be null.
    #[inline]
    pub fn contiguous(&self) -> Option<*mut u8> {
        self.spread.is_none().then_some(self.first)
    }

    /// Whether `len` packed bytes fit, and do not end inside an element. Only scattered data is looked at so closely.
    #[inline(always)]
    pub fn fits(&self, len: usize) -> bool {
        match &self.spread {
            Some(datatype) if len < self.len => datatype.elements_in(len).is_some(),
            _ => len <= self.len,
        }
    }

    /// The first `len` packed bytes, or all of them if there are fewer.
    #[inline]
    pub fn truncated(mut self, len: usize) -> Buffer {
        self.len = self.len.min(len);
        self
    }

    /// Copies the packed bytes `offset..offset + len` to `to`.
    ///
    /// # Safety
    /// The range must lie within `self.len()`. `to` must be writable for `len` bytes, apart from the buffer's memory.
    #[inline(always)]
    pub unsafe fn pack(&self, offset: usize, to: *mut u8, len: usize) {
        debug_assert!(offset + len <= self.len);
        // SAFETY: the caller vouches for the range and for `to`; the constructor's caller did for the buffer.
        unsafe {
            match &self.spread {
                None => copy_run(self.first.wrapping_add(offset), to, len),
                Some(datatype) => self.pack_spread(datatype, offset, to, len),
            }
        }
    }

    /// Overwrites the packed bytes `offset..offset + len` with those at `from`. Gaps in the type are not written.
    ///
    /// # Safety
    /// The range must lie within `self.len()`. `from` must be readable for `len` bytes, apart from the buffer's memory.
    #[inline(always)]
    pub unsafe fn unpack(&self, offset: usize, from: *const u8, len: usize) {
        debug_assert!(offset + len <= self.len);
        // SAFETY: the caller vouches for the range and for `from`; the constructor's caller did for the buffer.
        unsafe {
            match &self.spread {
                None => copy_run(from, self.first.wrapping_add(offset), len),
                Some(datatype) => self.unpack_spread(datatype, offset, from, len),
            }
        }
    }

    /// Copies as many packed bytes as the shorter of the two buffers has.
    #[inline]
    pub fn copy_to(&self, target: &Buffer) {
        let len = self.len.min(target.len);
        match (self.contiguous(), target.contiguous()) {
            // SAFETY: the constructors' callers vouched for both buffers.
            (Some(from), Some(to)) => unsafe { ptr::copy(from, to, len) },
            _ => self.copy_spread(target, len),
        }
    }

    /// Calls `visit` with the address and length of each run of bytes, in packing order. Runs may adjoin.
    pub fn for_each_run(&self, visit: impl FnMut(*mut u8, usize)) {
        self.for_each_run_in(0, self.len, visit);
    }

    /// As `for_each_run`, for the packed bytes `offset..offset + len`. No memory is touched, so the addresses may
    /// stand for offsets in a file or in another process.
    pub fn for_each_run_in(&self, offset: usize, len: usize, mut visit: impl FnMut(*mut u8, usize)) {
        assert!(offset <= self.len && len <= self.len - offset, "the range lies outside the buffer");
        match &self.spread {
            None if len == 0 => {}
            None => visit(self.first.wrapping_add(offset), len),
            // SAFETY: a safe closure needs nothing of the addresses.
            Some(datatype) => unsafe { self.visit(datatype, offset, len, &mut visit) },
        }
    }

    #[inline(never)]
    unsafe fn pack_spread(&self, datatype: &Datatype, offset: usize, to: *mut u8, len: usize) {
        // SAFETY: as for `pack`.
        unsafe { self.visit(datatype, offset, len, &mut Copier::<true> { packed: to }) }
    }

    #[inline(never)]
    unsafe fn unpack_spread(&self, datatype: &Datatype, offset: usize, from: *const u8, len: usize) {
        // SAFETY: as for `unpack`; this copier only reads the packed side.
        unsafe { self.visit(datatype, offset, len, &mut Copier::<false> { packed: from.cast_mut() }) }
    }

    unsafe fn visit(&self, datatype: &Datatype, offset: usize, len: usize, visitor: &mut impl Visitor) {
        // SAFETY: the caller vouches for the range.
        unsafe { walk(datatype.layout(), datatype.extent(), self.first, offset, len, visitor) }
    }

    fn copy_spread(&self, target: &Buffer, len: usize) {
        // SAFETY: the constructors' callers vouched for both buffers, and `len` is within each.
        unsafe {
            match (self.contiguous(), target.contiguous()) {
                // Buffers that start at one byte overlap, which only the staged copy tolerates.
                (Some(from), _) if from != target.first => target.unpack(0, from, len),
                (_, Some(to)) if to != self.first => self.pack(0, to, len),
                _ => {
                    let mut stage = MaybeUninit::<[u8; STAGE]>::uninit();
                    for offset in (0..len).step_by(STAGE) {
                        let piece = STAGE.min(len - offset);
                        self.pack(offset, stage.as_mut_ptr().cast(), piece);
                        target.unpack(offset, stage.as_ptr().cast(), piece);
                    }
                }
            }
        }
    }
}

impl Default for Buffer {
    fn default() -> Buffer {
        Buffer::empty()
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.spread.is_some() { "spread" } else { "contiguous" };
        write!(formatter, "{} {kind} bytes from {:p}", self.len, self.first)
    }
}
