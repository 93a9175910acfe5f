//! Memory from `MPI_Alloc_mem`.

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::error::{Class, Error, Result};
use crate::info::Info;

const ALIGNMENT_KEY: &str = "mpi_minimum_memory_alignment";
const CACHE_LINE: usize = 64;

/// The blocks by address. They outlive MPI, because programs go on using them after they finalize.
#[derive(Default)]
pub struct Allocations(RefCell<BTreeMap<*mut u8, Layout>>);

impl Allocations {
    pub fn allocate(&self, size: i64, hints: &Info) -> Result<*mut u8> {
        let size = usize::try_from(size)
            .map_err(|_| Error::new(Class::Arg, format!("size is {size}; it cannot be negative.")))?;
        let exhausted = || Error::new(Class::NoMem, format!("Cannot allocate {size} bytes."));
        let layout = Layout::from_size_align(size.max(1), alignment(hints)?).map_err(|_| exhausted())?;
        // SAFETY: the size is not zero.
        let base = unsafe { alloc::alloc(layout) };
        if base.is_null() {
            return Err(exhausted());
        }
        self.0.borrow_mut().insert(base, layout);
        Ok(base)
    }

    /// Like `free`, this accepts a null pointer.
    pub fn free(&self, base: *mut u8) -> Result<()> {
        match self.0.borrow_mut().remove_entry(&base) {
            // SAFETY: the block came from `allocate` with this layout, and has not been freed.
            Some((block, layout)) => unsafe { alloc::dealloc(block, layout) },
            None if base.is_null() => {}
            None => {
                let cause =
                    format!("base is {base:p}, which did not come from MPI_Alloc_mem or has already been freed.");
                return Err(Error::new(Class::Base, cause));
            }
        }
        Ok(())
    }
}

fn alignment(hints: &Info) -> Result<usize> {
    let Some(text) = hints.get(ALIGNMENT_KEY) else { return Ok(CACHE_LINE) };
    match text.trim().parse::<usize>() {
        Ok(alignment) if alignment.is_power_of_two() => Ok(alignment.max(CACHE_LINE)),
        _ => Err(Error::new(
            Class::InfoValue,
            format!("The info key {ALIGNMENT_KEY} is {text:?}. It takes a power of two."),
        )),
    }
}
