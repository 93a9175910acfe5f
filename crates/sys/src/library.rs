//! Optional libraries, loaded at run time so that building and one-node jobs need none of them.

use std::ffi::{CStr, CString, c_void};
use std::io;
use std::ptr::NonNull;

/// It stays loaded until the process ends, since it may have started threads.
#[derive(Clone, Copy)]
pub struct Library(NonNull<c_void>);

impl Library {
    /// Searches as the dynamic loader does, unless `name` has a slash.
    pub fn open(name: &CStr) -> io::Result<Self> {
        // SAFETY: the name is a C string. The library's constructors are trusted as a linked library's are.
        found(unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) }).map(Self)
    }

    /// A function of this library, or of one that it needs.
    ///
    /// # Safety
    /// `F` must be the function's pointer type.
    pub unsafe fn function<F: Copy>(self, name: &str) -> io::Result<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        let name = CString::new(name)?;
        // SAFETY: the handle is open, and the caller vouches for the type.
        unsafe { found(libc::dlsym(self.0.as_ptr(), name.as_ptr())).map(|address| std::mem::transmute_copy(&address)) }
    }
}

fn found(address: *mut c_void) -> io::Result<NonNull<c_void>> {
    NonNull::new(address).ok_or_else(|| {
        // SAFETY: the message is null or a C string, and stays until this thread next calls the loader.
        let message = unsafe { libc::dlerror().as_ref().map(|text| CStr::from_ptr(text).to_string_lossy()) };
        io::Error::new(io::ErrorKind::NotFound, message.unwrap_or("the loader gives no reason".into()))
    })
}

/// Declares a table of a library's C functions. Its `find` fails with the name of the first that is missing.
#[macro_export]
macro_rules! functions {
    ($(#[$meta:meta])* $visibility:vis struct $table:ident {
        $(fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $(-> $result:ty)?;)*
    }) => {
        $(#[$meta])*
        $visibility struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter: $type),*) $(-> $result)?,)*
        }

        impl $table {
            pub fn find(library: $crate::library::Library) -> std::io::Result<Self> {
                // SAFETY: the declared types are vouched for where the functions are called.
                unsafe { Ok(Self { $($name: library.function(stringify!($name))?,)* }) }
            }
        }
    };
}
