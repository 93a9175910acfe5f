//! The process's environment, before libc knows of it.

use core::ffi::{CStr, c_char};

pub struct Variables(*const *mut c_char);

impl Variables {
    /// # Safety
    /// The array must hold writable C strings, up to a null pointer, and nothing else may use them meanwhile.
    pub unsafe fn new(array: *const *mut c_char) -> Self {
        Self(array)
    }

    pub fn get(&self, name: &[u8]) -> Option<&CStr> {
        // SAFETY: it is the tail of a C string.
        self.find(name).map(|value| unsafe { CStr::from_ptr(value) })
    }

    /// In place, so that `/proc` shows it too. Fails unless the variable has a value that is at least as long.
    pub fn overwrite(&self, name: &[u8], new: &[u8]) -> Option<()> {
        let spare = self.get(name)?.count_bytes().checked_sub(new.len())?;
        let value = self.find(name)?;
        for (index, &byte) in new.iter().chain(core::iter::repeat_n(&0, spare)).enumerate() {
            // SAFETY: it lies within the old value.
            unsafe { value.add(index).write_volatile(byte as c_char) };
        }
        Some(())
    }

    fn find(&self, name: &[u8]) -> Option<*mut c_char> {
        // SAFETY: we stop at the null pointer that ends the array, and within a string at its first other byte.
        unsafe {
            let is_it = |entry: &*mut c_char| {
                name.iter().chain(b"=").enumerate().all(|(index, &byte)| *entry.add(index) == byte as c_char)
            };
            let mut entries = (0..).map(|index| *self.0.add(index)).take_while(|entry| !entry.is_null());
            entries.find(is_it).map(|entry| entry.add(name.len() + 1))
        }
    }
}
