//! Walking this thread's stack, and naming code in a way that means the same in another process.
//!
//! Only [`exported_name`] is unfit for a signal handler.

use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;

const CONTINUE: c_int = 0;
const STOP: c_int = 5;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void) -> c_int;
    fn _Unwind_GetIPInfo(context: *mut c_void, is_exact: *mut c_int) -> usize;
}

#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// Within the instruction that is being executed, which for most frames is a call.
    pub address: usize,
    pub is_interrupted_by_signal: bool,
}

/// Visits the frames from the innermost on, for as long as `visit` returns true.
pub fn walk<F: FnMut(Frame) -> bool>(mut visit: F) {
    unsafe extern "C" fn step<F: FnMut(Frame) -> bool>(context: *mut c_void, visit: *mut c_void) -> c_int {
        let mut is_exact = 0;
        // SAFETY: the unwinder passes its own context, and the closure that `walk` gave it.
        let (next, visit) = unsafe { (_Unwind_GetIPInfo(context, &mut is_exact), &mut *visit.cast::<F>()) };
        let address = next.wrapping_sub(usize::from(is_exact == 0));
        if next != 0 && visit(Frame { address, is_interrupted_by_signal: is_exact != 0 }) { CONTINUE } else { STOP }
    }
    // SAFETY: `visit` outlives the call.
    unsafe { _Unwind_Backtrace(step::<F>, (&raw mut visit).cast()) };
}

/// Gives `found` the file that holds `address`, and the address before relocation. The program's own path is empty.
pub fn locate<F: FnMut(&[u8], usize)>(address: usize, found: F) {
    unsafe extern "C" fn search<F: FnMut(&[u8], usize)>(
        object: *mut libc::dl_phdr_info,
        _: usize,
        wanted: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes a loaded object, and passes on the pair that `locate` gave it.
        unsafe {
            let ((address, found), object) = (&mut *wanted.cast::<(usize, F)>(), &*object);
            let offset = address.wrapping_sub(object.dlpi_addr as usize);
            let is_inside = (0..object.dlpi_phnum.into()).map(|index| &*object.dlpi_phdr.add(index)).any(|segment| {
                segment.p_type == libc::PT_LOAD
                    && offset.wrapping_sub(segment.p_vaddr as usize) < segment.p_memsz as usize
            });
            if is_inside {
                found(CStr::from_ptr(object.dlpi_name).to_bytes(), offset);
            }
            is_inside.into()
        }
    }
    let mut wanted = (address, found);
    // SAFETY: `wanted` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(search::<F>), (&raw mut wanted).cast()) };
}

/// The name of the function that holds `address`, if its library exports it.
pub fn exported_name(address: usize) -> Option<String> {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: the call only compares the address, and fills `info` with null or a string of a loaded object.
    unsafe {
        libc::dladdr(address as *const c_void, info.as_mut_ptr());
        let name = info.assume_init().dli_sname;
        (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
    }
}
