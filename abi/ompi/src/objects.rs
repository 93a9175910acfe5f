//! The predefined objects of `objects.txt`, as exported data.
//!
//! Only their addresses and sizes matter. An executable copies those that it uses, and the loader then points every
//! reference here at the copy, which is why this library must never be linked with `-Bsymbolic`.
#![allow(non_upper_case_globals, reason = "Open MPI chose the names")]

use tutti_core::handle::{DatatypeHandle, Kind, PREDEFINED_END, kind};

use crate::common::neutral;

pub const NEVER_A_HANDLE: u32 = u32::MAX;
const FORTRAN_NUMBERS_END: usize = 77;

/// Aligned, so that the low bit of its address is clear.
#[repr(C, align(16))]
pub struct Object<const SIZE: usize>([u8; SIZE]);

impl<const SIZE: usize> Object<SIZE> {
    pub const fn start(&'static self) -> &'static u8 {
        &self.0[0]
    }
}

pub struct Predefined {
    pub object: &'static u8,
    pub handle: u16,
    /// The null handle of its kind.
    pub null: u32,
    pub fortran: i8,
}

/// A table by our handle. It is filled backwards, so that the first of several objects with one handle counts.
macro_rules! by_handle {
    ($missing:expr, |$row:ident| $value:expr) => {{
        let (mut table, mut index) = ([$missing; PREDEFINED_END as usize], PREDEFINED.len());
        while index > 0 {
            index -= 1;
            let $row = &PREDEFINED[index];
            table[$row.handle as usize] = $value;
        }
        table
    }};
}

pub static ADDRESSES: [Option<&u8>; PREDEFINED_END as usize] = by_handle!(None, |row| Some(row.object));
pub static FORTRAN_NUMBERS: [i8; PREDEFINED_END as usize] = by_handle!(-1, |row| row.fortran);

/// The predefined handles of the kind that has this null handle.
pub const fn by_fortran_number(null: u32) -> [u32; FORTRAN_NUMBERS_END] {
    let (mut handles, mut index) = ([NEVER_A_HANDLE; _], PREDEFINED.len());
    while index > 0 {
        index -= 1;
        if PREDEFINED[index].null == null {
            handles[PREDEFINED[index].fortran as usize] = PREDEFINED[index].handle as u32;
        }
    }
    handles
}

include!(concat!(env!("OUT_DIR"), "/objects.rs"));
