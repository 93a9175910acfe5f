//! An `LD_AUDIT` library: when the loader looks for an MPI library, it is handed Tutti's instead.
//!
//! Every process of a job loads this, so it needs no other library, and hooks no calls.
//! `cargo xtask install` builds it with the `audit` profile; other builds serve tests and lints.

#![cfg_attr(panic = "abort", no_std)]

#[cfg(panic = "abort")]
mod bare;
mod kernel;
mod names;
mod object;
mod path;
mod static_tls;
mod valgrind;

use core::cell::UnsafeCell;
use core::ffi::{CStr, c_char};

use crate::kernel::File;
use crate::names::{Kind, Library};
use crate::object::LinkMap;
use crate::path::Path;
use crate::static_tls::Startup;

/// `LA_SER_ORIG`: the name is the program's, and not one of the places that the loader tries for it.
const AS_ASKED: u32 = 1;
/// `LA_ACT_CONSISTENT`: the loader has mapped all that it was asked for.
const LOADED_ALL: u32 = 0;

struct Process {
    /// The loader reads it after we have returned.
    answer: Path,
    /// The latest of Tutti's libraries that the loader was handed.
    served: Option<Library>,
    /// A newly mapped object that holds an MPI.
    implementation: Option<&'static LinkMap>,
    startup: Option<Startup>,
}

struct UnderLoadersLock(UnsafeCell<Process>);

// SAFETY: the loader calls the hooks below only while it holds its lock, or before there are threads.
unsafe impl Sync for UnderLoadersLock {}

static PROCESS: UnderLoadersLock = UnderLoadersLock(UnsafeCell::new(Process {
    answer: Path::EMPTY,
    served: None,
    implementation: None,
    startup: None,
}));

type Constructor = unsafe extern "C" fn(i32, *const *const c_char, *mut *const c_char);

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: Constructor = note_startup;

unsafe extern "C" fn note_startup(_count: i32, arguments: *const *const c_char, environment: *mut *const c_char) {
    // SAFETY: there are no threads yet.
    unsafe { (*PROCESS.0.get()).startup = Some(Startup { arguments, environment, needed: 0 }) };
    valgrind::add_suppressions();
}

/// The hooks that we use are the same in every version of the interface.
#[unsafe(no_mangle)]
extern "C" fn la_version(loaders_version: u32) -> u32 {
    loaders_version
}

#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(name: *const c_char, _cookie: *mut usize, stage: u32) -> *const c_char {
    // SAFETY: the loader passes a C string, and holds its lock.
    let (wanted, process) = unsafe { (CStr::from_ptr(name), &mut *PROCESS.0.get()) };
    process.substitute(wanted, stage == AS_ASKED).map_or(name, CStr::as_ptr)
}

/// Returns no flags, so that no symbol binding is audited.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objopen(object: &'static LinkMap, _namespace: isize, _cookie: *mut usize) -> u32 {
    // SAFETY: the loader holds its lock.
    let process = unsafe { &mut *PROCESS.0.get() };
    process.startup.as_mut().and_then(|startup| startup.make_room_for(object));
    if process.served.is_none() && object.defines(names::MARK_OF_AN_MPI) {
        process.implementation = Some(object);
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn la_objclose(cookie: *mut usize) -> u32 {
    // SAFETY: the loader holds its lock, and an untouched cookie holds the address of the object's link map.
    let (process, closed) = unsafe { (&mut *PROCESS.0.get(), *cookie) };
    process.implementation.take_if(|object| core::ptr::from_ref(*object).addr() == closed);
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn la_activity(_cookie: *mut usize, activity: u32) {
    // SAFETY: the loader holds its lock.
    let process = unsafe { &mut *PROCESS.0.get() };
    if activity != LOADED_ALL {
        return;
    }
    process.startup = None;
    // One that came together with Tutti is a layer above it.
    if let Some(object) = process.implementation.take()
        && process.served.is_none()
    {
        refuse(object.path().to_bytes());
    }
}

impl Process {
    fn substitute(&mut self, wanted: &CStr, is_as_asked: bool) -> Option<&CStr> {
        if !names::may_be_mpi(path::file_name(wanted.to_bytes())) {
            return None;
        }
        let library = self.identify(wanted, is_as_asked)?;
        // Open MPI's own tools, such as its compiler wrappers, need the real ones.
        if library.kind == Kind::Support && self.served.is_none() {
            return None;
        }
        self.answer.set_to_own_folder()?;
        self.answer.push(library.name.as_bytes())?;
        File::open(self.answer.as_c_str())?;
        self.served = Some(library);
        Some(self.answer.as_c_str())
    }

    fn identify(&mut self, wanted: &CStr, is_as_asked: bool) -> Option<Library> {
        let name = path::file_name(wanted.to_bytes());
        let is_path = name.len() < wanted.count_bytes();
        let Some(file) = is_path.then(|| File::open(wanted)).flatten() else {
            return names::library(name, self.served).filter(|_| is_as_asked);
        };
        // A link such as `libmpi.so` does not tell the ABI, but the file at its end does.
        self.answer.set_to_path_of(&file)?;
        let real_name = path::file_name(self.answer.as_c_str().to_bytes());
        if names::may_be_draft_abi(real_name) {
            return file.contains(names::MARK_OF_THE_FINAL_ABI).then_some(names::STANDARD);
        }
        names::library(real_name, self.served)
    }
}

fn refuse(library: &[u8]) -> ! {
    let (what, cause): (&[u8], &[u8]) = match library {
        [] => (b"it is linked into the executable", b""),
        _ => (library, b" has an ABI that this Tutti does not provide"),
    };
    kernel::write_error([
        b"tutti: this program carries its own MPI: ",
        what,
        cause,
        b"\n  Each rank would run alone. Rebuild it with Tutti's mpicc, or start it with the launcher of its own MPI.\n",
    ]);
    kernel::exit(1)
}
