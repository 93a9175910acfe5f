//! What Open MPI 4's C++ bindings leave out of their header, under the names that C++ gives it.
//!
//! The rest is inline code in the program, which calls the C functions. Programs reach these symbols through
//! `libmpi_cxx.so.40`. C++ passes a reference as a pointer, and a method's object as its first argument.

mod attribute;
mod callback;
mod errhandler;
mod object;
mod predefined;

use tutti_core::handle::kind;

use self::object::{Class, Object};
use crate::c::{Comm, Datatype, File, Window};

unsafe extern "C-unwind" {
    fn MPI_Type_free(datatype: *mut Datatype) -> i32;
    fn MPI_Win_free(window: *mut Window) -> i32;
    fn MPI_File_close(file: *mut File) -> i32;
}

macro_rules! constructors {
    ($($name:ident $copy_name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(this: *mut Object<Comm>) {
            // SAFETY: C++ passes room for the object.
            unsafe { this.write(Object::new(Class::Comm, tutti_core::handle::Handle::<kind::Comm>::NULL)) };
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $copy_name(this: *mut Object<Comm>, other: &Object<Comm>) {
            // SAFETY: as above.
            unsafe { this.write(Object::holding(Class::Comm, other.value)) };
        }
    )*};
}

// `MPI::Comm::Comm()` and `MPI::Comm::Comm(const Comm_Null &)`, for whole objects and for bases.
constructors! {
    _ZN3MPI4CommC1Ev _ZN3MPI4CommC1ERKNS_9Comm_NullE
    _ZN3MPI4CommC2Ev _ZN3MPI4CommC2ERKNS_9Comm_NullE
}

#[unsafe(export_name = "_ZN3MPI8Datatype4FreeEv")]
extern "C-unwind" fn free_datatype(this: &mut Object<Datatype>) {
    // SAFETY: the pointer comes from a reference.
    unsafe { MPI_Type_free(&mut this.value) };
}

#[unsafe(export_name = "_ZN3MPI3Win4FreeEv")]
extern "C-unwind" fn free_window(this: &mut Object<Window>) {
    // SAFETY: the pointer comes from a reference.
    unsafe { MPI_Win_free(&mut this.value) };
}

#[unsafe(export_name = "_ZN3MPI4File5CloseEv")]
extern "C-unwind" fn close_file(this: &mut Object<File>) {
    // SAFETY: the pointer comes from a reference.
    unsafe { MPI_File_close(&mut this.value) };
}
