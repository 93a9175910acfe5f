//! The functions of `smpi/smpi.h`.

use std::ffi::{c_char, c_int, c_void};
use std::slice;

use tutti_core::environment::simulation;

#[unsafe(no_mangle)]
extern "C" fn tutti_is_simulated() -> c_int {
    simulation::is_simulated().into()
}

/// Exports a function of one number under each pair of names, for C and for Fortran.
macro_rules! exports {
    ($body:path => $($name:ident $fortran:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C-unwind" fn $name(amount: f64) {
            $body(amount);
        }

        #[unsafe(no_mangle)]
        extern "C-unwind" fn $fortran(amount: &f64) {
            $body(*amount);
        }
    )*};
}

exports!(simulation::execute_flops => smpi_execute_flops smpi_execute_flops_, smpi_execute_flops_benched smpi_execute_flops_benched_);
exports!(simulation::execute_seconds => smpi_execute smpi_execute_, smpi_execute_benched smpi_execute_benched_);

#[unsafe(no_mangle)]
extern "C" fn smpi_shared_malloc(size: usize, _file: *const c_char, _line: c_int) -> *mut c_void {
    simulation::allocate(size, &[[0, size]])
}

#[unsafe(no_mangle)]
unsafe extern "C" fn smpi_shared_malloc_partial(size: usize, ranges: *const [usize; 2], count: c_int) -> *mut c_void {
    let count = usize::try_from(count).ok().filter(|_| !ranges.is_null());
    // SAFETY: the program promises so many pairs of offsets.
    simulation::allocate(size, count.map_or(&[], |count| unsafe { slice::from_raw_parts(ranges, count) }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn smpi_shared_free(buffer: *mut c_void) {
    // SAFETY: the program promises what it does for `free`.
    unsafe { simulation::free(buffer) }
}
