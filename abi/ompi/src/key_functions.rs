//! `MPI_COMM_DUP_FN` and its kin, which are real functions in this ABI. Programs may call them.

use std::ffi::c_void;

use tutti_core::error::SUCCESS;

type Pointer = *mut c_void;

macro_rules! key_functions {
    ($($null_copy:ident $dup:ident $null_delete:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $null_copy(_: Pointer, _: i32, _: Pointer, _: Pointer, _: Pointer, flag: &mut i32) -> i32 {
            *flag = 0;
            SUCCESS
        }

        #[unsafe(no_mangle)]
        extern "C" fn $dup(_: Pointer, _: i32, _: Pointer, value: Pointer, copy: &mut Pointer, flag: &mut i32) -> i32 {
            (*copy, *flag) = (value, 1);
            SUCCESS
        }

        #[unsafe(no_mangle)]
        extern "C" fn $null_delete(_: Pointer, _: i32, _: Pointer, _: Pointer) -> i32 {
            SUCCESS
        }
    )*

        /// Recognising these keeps a value that Fortran has set as it is.
        pub fn is_dup_fn(address: usize) -> bool {
            [$($dup as *const () as usize),*].contains(&address)
        }
    };
}

key_functions! {
    OMPI_C_MPI_NULL_COPY_FN OMPI_C_MPI_DUP_FN OMPI_C_MPI_NULL_DELETE_FN;
    OMPI_C_MPI_COMM_NULL_COPY_FN OMPI_C_MPI_COMM_DUP_FN OMPI_C_MPI_COMM_NULL_DELETE_FN;
    OMPI_C_MPI_TYPE_NULL_COPY_FN OMPI_C_MPI_TYPE_DUP_FN OMPI_C_MPI_TYPE_NULL_DELETE_FN;
    OMPI_C_MPI_WIN_NULL_COPY_FN OMPI_C_MPI_WIN_DUP_FN OMPI_C_MPI_WIN_NULL_DELETE_FN;
}
