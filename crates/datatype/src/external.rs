//! The external32 representation: big-endian, with sizes that are the same on every machine.

use std::slice;

use crate::{Basic, Buffer, Datatype, Family, Format};

/// Native bytes staged at a time.
const STAGE: usize = 4096;

unsafe extern "C" {
    fn tutti_extended_to_quad(value: *mut u8);
    fn tutti_quad_to_extended(value: *mut u8);
}

impl Datatype {
    /// Writes `count` elements at `address` to `to` in external32. A `long` or `wchar_t` keeps its low bytes.
    ///
    /// # Safety
    /// The elements must be readable, and `to` writable for `count * self.external_size()` bytes.
    pub unsafe fn pack_external(&self, address: *const u8, count: usize, mut to: *mut u8) {
        // SAFETY: the caller vouches for both sides, and each batch is the next stretch of each.
        unsafe {
            let buffer = Buffer::new(address.cast_mut(), count, self);
            self.for_each_batch(count, |basic, offset, native| {
                buffer.pack(offset, native.as_mut_ptr(), native.len());
                for_each_scalar(basic, native, |scalar, value| {
                    scalar.encode(value, slice::from_raw_parts_mut(to, scalar.external));
                    to = to.add(scalar.external);
                });
            });
        }
    }

    /// Reads `count` elements in external32 from `from`, into the buffer at `address`.
    ///
    /// # Safety
    /// The elements must be writable, and `from` readable for `count * self.external_size()` bytes.
    pub unsafe fn unpack_external(&self, address: *mut u8, count: usize, mut from: *const u8) {
        // SAFETY: the caller vouches for both sides, and each batch is the next stretch of each.
        unsafe {
            let buffer = Buffer::new(address, count, self);
            self.for_each_batch(count, |basic, offset, native| {
                for_each_scalar(basic, native, |scalar, value| {
                    scalar.decode(slice::from_raw_parts(from, scalar.external), value);
                    from = from.add(scalar.external);
                });
                buffer.unpack(offset, native.as_ptr(), native.len());
            });
        }
    }

    /// Cuts the packed bytes into batches of one basic type, and gives each its offset and room to hold it.
    fn for_each_batch(&self, count: usize, mut visit: impl FnMut(Basic, usize, &mut [u8])) {
        let (mut stage, mut offset) = ([0; STAGE], 0);
        self.for_each_basic(count, |basic, items| {
            let end = offset + items * basic.size();
            while offset < end {
                let len = (end - offset).min(STAGE - STAGE % basic.size());
                visit(basic, offset, &mut stage[..len]);
                offset += len;
            }
        });
    }
}

/// One number: a whole basic value, half of a complex one, or a member of a pair.
#[derive(Clone, Copy)]
struct Scalar {
    format: Format,
    external: usize,
}

impl Scalar {
    fn encode(self, native: &mut [u8], external: &mut [u8]) {
        if self.format == Format::LongDouble {
            // SAFETY: `native` holds the 16 bytes of a long double.
            unsafe { tutti_extended_to_quad(native.as_mut_ptr()) };
        }
        swap_if_little_endian(native);
        external.copy_from_slice(&native[native.len() - self.external..]);
    }

    fn decode(self, external: &[u8], native: &mut [u8]) {
        let (high, low) = native.split_at_mut(native.len() - self.external);
        high.fill(if self.format == Format::I64 && external[0] >= 0x80 { 0xff } else { 0 });
        low.copy_from_slice(external);
        swap_if_little_endian(native);
        if self.format == Format::LongDouble {
            // SAFETY: `native` holds the 16 bytes of a quad.
            unsafe { tutti_quad_to_extended(native.as_mut_ptr()) };
        }
    }
}

fn swap_if_little_endian(bytes: &mut [u8]) {
    if cfg!(target_endian = "little") {
        bytes.reverse();
    }
}

fn for_each_scalar(basic: Basic, mut packed: &mut [u8], mut visit: impl FnMut(Scalar, &mut [u8])) {
    let scalar = |basic: Basic| Scalar { format: basic.format(), external: basic.external_size() };
    let (mut next, mut other) = match basic.family() {
        Family::Pair(value, index) => (scalar(value), scalar(index)),
        Family::Complex => {
            let half = Scalar { format: basic.format(), external: basic.external_size() / 2 };
            (half, half)
        }
        _ => (scalar(basic), scalar(basic)),
    };
    while let Some(value) = packed.split_off_mut(..next.format.size()) {
        visit(next, value);
        (next, other) = (other, next);
    }
}
