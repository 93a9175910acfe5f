//! The checked conversion of a program's address, count and datatype into a buffer.

use tutti_datatype::{Basic, Buffer};

use super::Type;
use crate::error::{Class, Error, Result};
use crate::handle::DatatypeHandle;
use crate::process::Process;

/// No data lies in the first page, but null, `MPI_BOTTOM` and `MPI_IN_PLACE` do.
const FIRST_PAGE: usize = 4096;

/// By code, the size of each predefined type that has no padding, and 0 for other codes.
const PLAIN_SIZES: [u8; 256] = {
    let (mut sizes, mut index) = ([0; 256], 0);
    while index < Basic::ALL.len() {
        let basic = Basic::ALL[index];
        sizes[basic as usize] = if basic.size() == basic.extent() { basic.size() as u8 } else { 0 };
        index += 1;
    }
    sizes
};

/// Data in this process, as the program describes it.
#[derive(Clone, Copy)]
pub struct Data {
    pub address: *mut u8,
    pub count: i64,
    pub datatype: DatatypeHandle,
}

impl Data {
    /// # Safety
    /// The memory must stay valid while the buffer is used.
    #[inline(always)]
    pub(crate) unsafe fn buffer(self, process: &Process) -> Result<Buffer> {
        // SAFETY: the caller's promise.
        unsafe { process.buffer(self.address, self.count, self.datatype) }
    }
}

impl Process {
    /// `count` elements of a committed type at `address`, checked.
    ///
    /// # Safety
    /// The memory must stay valid while the buffer is used.
    #[inline(always)]
    pub unsafe fn buffer(&self, address: *mut u8, count: i64, handle: DatatypeHandle) -> Result<Buffer> {
        // SAFETY: the lock is held throughout, so the type stays; the caller vouches for the memory.
        unsafe { self.types.table.peek(handle)?.buffer(address, count) }
    }

    /// The length of a valid buffer of a predefined type that is one run of bytes. `None` says nothing.
    #[inline(always)]
    pub fn plain_len(&self, address: *const u8, count: i64, handle: DatatypeHandle) -> Option<usize> {
        let size = *PLAIN_SIZES.get(handle.raw().wrapping_sub(DatatypeHandle::NULL.raw()) as usize)?;
        let is_plain = size != 0 && (address.addr() >= FIRST_PAGE || count == 0);
        i32::try_from(count).is_ok_and(|count| count >= 0 && is_plain).then(|| count as usize * usize::from(size))
    }
}

impl Type {
    /// Fails unless the type may be used to move data.
    #[inline(always)]
    pub fn check_committed(&self) -> Result<()> {
        if self.is_committed() { Ok(()) } else { Err(self.not_committed()) }
    }

    /// The packed size of `count` elements.
    #[inline(always)]
    pub fn bytes(&self, count: i64) -> Result<usize> {
        match count.checked_mul(self.map.size() as i64) {
            Some(len) if count >= 0 => Ok(len as usize),
            _ => Err(self.bad_count(count)),
        }
    }

    /// Checks the commit state, the count and the address, and returns the count.
    #[inline(always)]
    pub fn check_buffer(&self, address: *const u8, count: i64) -> Result<usize> {
        self.check_committed()?;
        let len = self.bytes(count)?;
        if address.addr().wrapping_add_signed(self.map.true_lower_bound()) < FIRST_PAGE && len > 0 {
            return Err(self.bad_address(address, count));
        }
        Ok(count as usize)
    }

    /// `count` elements at `address`, checked.
    ///
    /// # Safety
    /// The memory must stay valid while the buffer is used.
    #[inline(always)]
    pub unsafe fn buffer(&self, address: *mut u8, count: i64) -> Result<Buffer> {
        let count = self.check_buffer(address, count)?;
        // SAFETY: the caller vouches for the memory, and the size was checked.
        Ok(unsafe { Buffer::new(address, count, &self.map) })
    }

    #[cold]
    #[inline(never)]
    fn not_committed(&self) -> Error {
        Error::new(Class::Type, format!("Data cannot move as {} before MPI_Type_commit.", self.describe()))
    }

    #[cold]
    #[inline(never)]
    fn bad_count(&self, count: i64) -> Error {
        let cause = match count {
            ..0 => format!("The count is {count}; it must not be negative."),
            _ => format!("The count is {count}, and that many of {} exceed any memory.", self.describe()),
        };
        Error::new(Class::Count, cause)
    }

    #[cold]
    #[inline(never)]
    fn bad_address(&self, address: *const u8, count: i64) -> Error {
        let shown = match address.addr() {
            0 => "null".to_owned(),
            1 => "MPI_IN_PLACE, which is not allowed here".to_owned(),
            other => format!("{other:#x}, which is no address"),
        };
        Error::new(Class::Buffer, format!("The buffer for {count} x {} is {shown}.", self.describe()))
    }
}
