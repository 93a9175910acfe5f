//! Handles. A predefined one is the address of an exported object; any other is our number with a set bit below it.

use std::marker::PhantomData;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tutti_capi::arguments::CValue;
use tutti_core::handle::{Handle, Kind};

use crate::objects::{ADDRESSES, FORTRAN_NUMBERS, NEVER_A_HANDLE, PREDEFINED, by_fortran_number};

/// No predefined object is shorter than this power of two.
const SPACING_BITS: u32 = 8;
const HANDLE_BITS: u32 = 16;

/// The predefined objects that the program has used, by address: each entry is an address with its handle below it.
///
/// An executable may hold the copy that counts, so the addresses are not known before loading. Looking them up, where
/// reading the object would be as quick, means that a wild pointer is never followed.
static SEEN: [AtomicU64; 4096] = [const { AtomicU64::new(0) }; _];

/// A handle, which C takes for a pointer.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Opaque<K>(usize, PhantomData<K>);

impl<K: Kind> CValue<Handle<K>> for Opaque<K> {
    #[inline(always)]
    fn load(self) -> Handle<K> {
        if self.0 & 1 != 0 {
            // Garbage must not be cut down to a good handle.
            return Handle::from_raw((self.0 >> 1).try_into().unwrap_or(NEVER_A_HANDLE));
        }
        let entry = slot(self.0).load(Relaxed);
        Handle::from_raw(if entry >> HANDLE_BITS == self.0 as u64 { (entry as u16).into() } else { search(self.0) })
    }

    #[inline(always)]
    fn store(handle: Handle<K>) -> Self {
        let raw = handle.raw() as usize;
        let object = ADDRESSES.get(raw).copied().flatten();
        Self(object.map_or(raw << 1 | 1, address), PhantomData)
    }
}

/// A handle in Fortran: Open MPI's number for a predefined object, and our own, which is higher, for any other.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Fint(pub i32);

impl<K: Kind> CValue<Handle<K>> for Fint {
    #[inline(always)]
    fn load(self) -> Handle<K> {
        let predefined = const { &by_fortran_number(K::INFO.null) };
        let number = self.0.cast_unsigned();
        let otherwise = if fortran_number(number).is_some() { NEVER_A_HANDLE } else { number };
        Handle::from_raw(predefined.get(number as usize).copied().unwrap_or(otherwise))
    }

    #[inline(always)]
    fn store(handle: Handle<K>) -> Self {
        Self(fortran_number(handle.raw()).unwrap_or(handle.raw().cast_signed()))
    }
}

/// Open MPI lacks some of our predefined handles, such as the request that was complete when it began.
#[inline(always)]
fn fortran_number(handle: u32) -> Option<i32> {
    FORTRAN_NUMBERS.get(handle as usize).map(|&number| number.into()).filter(|&number| number >= 0)
}

#[inline(always)]
fn address(object: &u8) -> usize {
    std::ptr::from_ref(object).addr()
}

#[inline(always)]
fn slot(address: usize) -> &'static AtomicU64 {
    &SEEN[(address >> SPACING_BITS) % SEEN.len()]
}

#[cold]
#[inline(never)]
fn search(wanted: usize) -> u32 {
    let Some(found) = PREDEFINED.iter().find(|it| address(it.object) == wanted) else { return NEVER_A_HANDLE };
    if wanted as u64 >> (u64::BITS - HANDLE_BITS) == 0 {
        slot(wanted).store((wanted as u64) << HANDLE_BITS | u64::from(found.handle), Relaxed);
    }
    found.handle.into()
}
