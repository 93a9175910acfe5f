//! Objects of the classes in namespace `MPI`.
//!
//! Their virtual functions are inline, so `g++` puts the tables of them into each program that includes the header.
//! We use the program's.

use std::ptr;

use tutti_capi::arguments::CValue;
use tutti_core::errhandler::report;
use tutti_core::error::{Class as ErrorClass, Error};
use tutti_core::handle::{Handle, Kind, kind};

use crate::c::{Comm, Opaque};

/// A table's functions follow an offset and a pointer to the type.
const TABLE_HEADER: usize = 2;
/// More than any class has virtual functions.
const MOST_FUNCTIONS: usize = 160;

macro_rules! classes {
    ($($class:ident = $mangled:literal,)*) => {
        #[derive(Clone, Copy)]
        pub enum Class { $($class),* }

        // Stable Rust has no weak references.
        std::arch::global_asm!(
            ".pushsection .data.rel.ro.tutti_cxx_tables, \"aw\"",
            ".balign 8",
            ".globl tutti_cxx_tables",
            ".hidden tutti_cxx_tables",
            "tutti_cxx_tables:",
            $(concat!(".weak _ZTVN3MPI", $mangled, "E\n.dc.a _ZTVN3MPI", $mangled, "E"),)*
            ".popsection",
        );

        unsafe extern "C" {
            /// By class. Null where the program shows no table.
            safe static tutti_cxx_tables: [*const usize; [$($mangled),*].len()];
        }
    };
}

classes! {
    Cartcomm = "8Cartcomm",
    Comm = "4Comm",
    CommNull = "9Comm_Null",
    Datatype = "8Datatype",
    Errhandler = "10Errhandler",
    File = "4File",
    Graphcomm = "9Graphcomm",
    Group = "5Group",
    Info = "4Info",
    Intercomm = "9Intercomm",
    Intracomm = "9Intracomm",
    Op = "2Op",
    Request = "7Request",
    Status = "6Status",
    Window = "3Win",
}

static NO_FUNCTIONS: [extern "C" fn() -> !; MOST_FUNCTIONS] = [refuse_virtual_call; _];

extern "C" fn refuse_virtual_call() -> ! {
    let cause = "The program called a virtual function of a predefined object of the C++ bindings, but exports no \
                 table of that class's virtual functions. Build it with g++, and without -fvisibility=hidden.";
    report::fatal("A function of namespace MPI", &Error::new(ErrorClass::UnsupportedOperation, cause))
}

impl Class {
    pub fn functions(self) -> *const usize {
        let table = tutti_cxx_tables[self as usize];
        if table.is_null() { NO_FUNCTIONS.as_ptr().cast() } else { table.wrapping_add(TABLE_HEADER) }
    }
}

#[repr(C)]
pub struct Object<T> {
    pub functions: *const usize,
    pub value: T,
}

impl<T> Object<T> {
    pub const fn unbound(value: T) -> Self {
        Self { functions: ptr::null(), value }
    }

    pub fn holding(class: Class, value: T) -> Self {
        Self { functions: class.functions(), value }
    }
}

impl<K: Kind> Object<Opaque<K>> {
    pub fn new(class: Class, handle: Handle<K>) -> Self {
        Self::holding(class, CValue::store(handle))
    }
}

/// A kind of object that callbacks are given.
pub trait Wrapped: Kind {
    fn class(handle: Handle<Self>) -> Class;

    fn object(raw: u32) -> Object<Opaque<Self>> {
        let handle = Handle::from_raw(raw);
        Object::new(Self::class(handle), handle)
    }
}

macro_rules! wrapped {
    ($($kind:ident)*) => {$(
        impl Wrapped for kind::$kind {
            fn class(_: Handle<Self>) -> Class {
                Class::$kind
            }
        }
    )*};
}

wrapped!(Datatype File Window);

impl Wrapped for kind::Comm {
    fn class(handle: Handle<Self>) -> Class {
        use crate::common::own::{MPI_CART, MPI_GRAPH};

        unsafe extern "C-unwind" {
            fn PMPI_Comm_test_inter(comm: Comm, flag: *mut i32) -> i32;
            fn PMPI_Topo_test(comm: Comm, topology: *mut i32) -> i32;
        }
        // An error handler may be given a communicator that has been freed, and asking about it would raise again.
        if tutti_core::process::enter().comm(handle).is_err() {
            return Class::Intracomm;
        }
        let (comm, mut is_inter, mut topology) = (CValue::store(handle), 0, 0);
        // SAFETY: the pointers come from references.
        unsafe {
            PMPI_Comm_test_inter(comm, &mut is_inter);
            PMPI_Topo_test(comm, &mut topology);
        }
        match topology {
            _ if is_inter != 0 => Class::Intercomm,
            MPI_CART => Class::Cartcomm,
            MPI_GRAPH => Class::Graphcomm,
            _ => Class::Intracomm,
        }
    }
}
