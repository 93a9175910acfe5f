//! C strings. They are bytes, since a program's names need not be UTF-8.

use std::ffi::{CStr, CString, c_char};

use tutti_core::error::{Class, Result};

use super::{CValue, array_length, null_argument};

/// # Safety
/// See the [module](super).
pub unsafe fn read_string<'a>(pointer: *const c_char, name: &str) -> Result<&'a CStr> {
    if pointer.is_null() {
        return Err(null_argument(name));
    }
    // SAFETY: the caller vouches for the pointer.
    Ok(unsafe { CStr::from_ptr(pointer) })
}

/// One element of an `argv`. Only C can make one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Argument(*const c_char);

impl CValue<Option<CString>> for Argument {
    fn load(self) -> Option<CString> {
        // SAFETY: an element of `argv` is null or a string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_owned())
    }

    fn store(_: Option<CString>) -> Self {
        unreachable!("no MPI function returns a list of arguments")
    }
}

/// One of the lists of `MPI_Comm_spawn_multiple`. Only C can make one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ArgumentList(*const Argument);

impl CValue<Vec<CString>> for ArgumentList {
    fn load(self) -> Vec<CString> {
        // SAFETY: a list that is not null ends with a null element.
        (0..).take_while(|_| !self.0.is_null()).map_while(|index| unsafe { self.0.add(index).read() }.load()).collect()
    }

    fn store(_: Vec<CString>) -> Self {
        unreachable!("no MPI function returns a list of arguments")
    }
}

/// A program's buffer for a string.
pub struct OutString {
    pointer: *mut u8,
    name: &'static str,
    capacity: usize,
}

impl OutString {
    /// # Safety
    /// See the [module](super).
    pub unsafe fn new(pointer: *mut c_char, name: &'static str, capacity: usize) -> Self {
        Self { pointer: pointer.cast(), name, capacity }
    }

    /// For calls in which another argument gives the buffer's size, counting the terminator.
    #[must_use]
    pub fn with_capacity(self, capacity: usize) -> Self {
        Self { capacity, ..self }
    }

    /// Writes as much as fits and a terminator, or nothing if the capacity is zero. Gives the length written.
    pub fn write(self, text: impl AsRef<[u8]>) -> Result<i32> {
        let Some(room) = self.capacity.checked_sub(1) else { return Ok(0) };
        if self.pointer.is_null() {
            return Err(null_argument(self.name));
        }
        let text = text.as_ref();
        let len = text.len().min(room).min(i32::MAX as usize);
        // SAFETY: the caller of `new` vouched for `capacity` bytes.
        unsafe {
            self.pointer.copy_from_nonoverlapping(text.as_ptr(), len);
            self.pointer.add(len).write(0);
        }
        Ok(len as i32)
    }

    /// `length`, the argument `name`, comes in as the buffer's size, and goes out as the size that `text` needs.
    pub fn write_sized(self, text: &[u8], length: &mut i32, name: &str) -> Result<()> {
        self.with_capacity(array_length((*length).into(), name, Class::Arg)?).write(text)?;
        *length = text.len() as i32 + 1;
        Ok(())
    }
}
