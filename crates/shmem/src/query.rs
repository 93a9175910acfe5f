//! Questions about the job and its memory.

use std::sync::atomic::Ordering::Relaxed;

use crate::call::{self, Call};
use crate::life;
use crate::world::World;

pub const NAME: &str = "Tutti";
pub const VERSION: (i32, i32) = (1, 5);

/// Exit handlers and forked children ask too, and get the last answer.
#[inline]
pub fn my_pe(call: Call) -> i32 {
    life::identity().unwrap_or_else(|| call::refuse(call)).0 as i32
}

#[inline]
pub fn n_pes(call: Call) -> i32 {
    life::identity().unwrap_or_else(|| call::refuse(call)).1 as i32
}

pub fn query_thread(call: Call) -> i32 {
    call::run(call, |_| Ok(life::thread_level()))
}

pub fn pe_accessible(call: Call, pe: i32) -> bool {
    call::run(call, |world| Ok((pe as u32) < world.size))
}

pub fn addr_accessible(call: Call, address: *const u8, pe: i32) -> bool {
    call::run(call, |world| {
        Ok((pe as u32) < world.size && (world.find(address, 1, pe as u32).is_some() || world.is_constant(address, 1)))
    })
}

/// Null unless the PE is direct and the address is symmetric.
pub fn ptr(call: Call, address: *const u8, pe: i32) -> *mut u8 {
    call::run(call, |world| Ok(if (pe as u32) < world.size { world.pointer(address, pe as u32) } else { NULL }))
}

const NULL: *mut u8 = std::ptr::null_mut();

impl World {
    /// An address for the program, through which it may store without telling anyone.
    pub fn pointer(&self, address: *const u8, pe: u32) -> *mut u8 {
        let Some(control) = self.place(pe).control else { return NULL };
        let Some(copy) = self.direct(address, 1, pe) else {
            return if self.is_constant(address, 1) { address.cast_mut() } else { NULL };
        };
        if !control.is_pointed_at.load(Relaxed) {
            control.is_pointed_at.store(true, Relaxed);
            self.wake(pe);
        }
        copy
    }
}
