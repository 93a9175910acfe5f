//! `MPI_Pack`, `MPI_Unpack` and their external32 forms.

use super::Type;
use super::construct::non_negative;
use crate::error::{Class, Error, Result};

/// How packed data is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Representation {
    /// The bytes of the data and nothing else, just as a message carries them.
    Native,
    External32,
}

impl Representation {
    /// The representation that the `datarep` argument of the external calls names.
    pub fn external(datarep: &[u8]) -> Result<Representation> {
        if datarep.eq_ignore_ascii_case(b"external32") {
            return Ok(Representation::External32);
        }
        let cause = format!("datarep is {:?}; it must be \"external32\".", String::from_utf8_lossy(datarep));
        Err(Error::new(Class::UnsupportedDatarep, cause))
    }
}

/// A program's buffer of packed data, and its position in it.
#[derive(Debug)]
pub struct Packed<'a> {
    address: *mut u8,
    size: i64,
    position: &'a mut i64,
    representation: Representation,
}

impl<'a> Packed<'a> {
    pub fn new(address: *mut u8, size: i64, position: &'a mut i64, representation: Representation) -> Self {
        Packed { address, size, position, representation }
    }

    /// Appends `count` elements from `address`.
    ///
    /// # Safety
    /// The elements must be readable, and the packed buffer writable for its size.
    pub unsafe fn pack(mut self, address: *const u8, count: i64, datatype: &Type) -> Result<()> {
        // SAFETY: the caller vouches for both sides, and `reserve` keeps within the packed one.
        unsafe {
            let buffer = datatype.buffer(address.cast_mut(), count)?;
            let to = self.reserve(["outbuf", "outsize"], count, datatype)?;
            match self.representation {
                Representation::Native => buffer.pack(0, to, buffer.len()),
                Representation::External32 => datatype.map.pack_external(address, count as usize, to),
            }
        }
        Ok(())
    }

    /// Takes the next `count` elements to `address`.
    ///
    /// # Safety
    /// The elements must be writable, and the packed buffer readable for its size.
    pub unsafe fn unpack(mut self, address: *mut u8, count: i64, datatype: &Type) -> Result<()> {
        // SAFETY: the caller vouches for both sides, and `reserve` keeps within the packed one.
        unsafe {
            let buffer = datatype.buffer(address, count)?;
            let from = self.reserve(["inbuf", "insize"], count, datatype)?;
            match self.representation {
                Representation::Native => buffer.unpack(0, from, buffer.len()),
                Representation::External32 => datatype.map.unpack_external(address, count as usize, from),
            }
        }
        Ok(())
    }

    /// Moves the position past the next `count` packed elements, and returns their address.
    fn reserve(&mut self, [buffer_name, size_name]: [&str; 2], count: i64, datatype: &Type) -> Result<*mut u8> {
        let size = non_negative(Class::Count, size_name, self.size)?;
        let position = non_negative(Class::Arg, "position", *self.position)?;
        let len = datatype.packed_size(count, self.representation)?;
        if len > 0 && self.address.is_null() {
            return Err(Error::new(Class::Buffer, format!("{buffer_name} is null.")));
        }
        if len > size.saturating_sub(position) {
            let what = datatype.describe();
            let cause =
                format!("{size_name} is {size} and position is {position}, but {count} x {what} take {len} bytes.");
            return Err(Error::new(Class::Truncate, cause));
        }
        *self.position += len as i64;
        Ok(self.address.wrapping_add(position))
    }
}

impl Type {
    /// The exact number of bytes that packing `count` elements adds.
    pub fn packed_size(&self, count: i64, representation: Representation) -> Result<usize> {
        let native = self.bytes(count)?;
        Ok(match representation {
            Representation::Native => native,
            // No type is larger in external32, so this cannot overflow either.
            Representation::External32 => count as usize * self.map.external_size(),
        })
    }
}
