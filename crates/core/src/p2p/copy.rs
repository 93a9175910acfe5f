//! A private copy of a message, for sends whose buffer the program gets back early.

use tutti_datatype::Buffer;

use crate::error::{Class, Error, Result};

pub(crate) struct PackedCopy {
    /// Holds the data in its spare capacity, since a program may send uninitialised bytes.
    memory: Vec<u8>,
    len: usize,
}

impl PackedCopy {
    pub fn of(buffer: &Buffer) -> Result<Self> {
        let (mut memory, len) = (Vec::new(), buffer.len());
        memory.try_reserve_exact(len).map_err(|_| {
            Error::new(Class::NoMem, format!("There is no memory for a copy of the {len} bytes to send."))
        })?;
        if len > 0 {
            // SAFETY: the fresh allocation holds `len` bytes.
            unsafe { buffer.pack(0, memory.as_mut_ptr(), len) };
        }
        Ok(Self { memory, len })
    }

    /// # Safety
    /// The copy must outlive every use of the buffer, which may only be read.
    pub unsafe fn buffer(&self) -> Buffer {
        // SAFETY: the caller vouches for it.
        unsafe { Buffer::bytes(self.memory.as_ptr().cast_mut(), self.len) }
    }
}
