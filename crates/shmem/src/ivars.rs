//! Waiting for and testing this PE's own variables.

use std::cell::Cell;

use tutti_core::error::Result;
use tutti_engine::Awaited;

use crate::call::{self, Call, bytes_of, invalid, require_pointer};
use crate::wait::{may_be_polling, poll_failed};
use crate::word::Ivar;
use crate::world::World;

const NONE: usize = usize::MAX;

/// By the values of the `SHMEM_CMP_` constants: the sign, and a bit each for less, equal and greater.
const COMPARISONS: [(&str, u8); 6] =
    [("==", 0b010), ("!=", 0b101), (">", 0b100), ("<=", 0b011), ("<", 0b001), (">=", 0b110)];

thread_local! {
    /// Where the next search for any variable starts, so that repeated calls come to each.
    static TURN: Cell<usize> = const { Cell::new(0) };
}

/// An array of variables, less those whose `status` is not 0, and what each is compared with.
#[derive(Clone, Copy)]
pub struct Ivars<T> {
    pub ivars: *const T,
    pub count: usize,
    /// May be null.
    pub status: *const i32,
    pub cmp: i32,
    pub values: Values<T>,
}

#[derive(Clone, Copy)]
pub enum Values<T> {
    Same(T),
    Each(*const T),
}

#[derive(Clone, Copy)]
struct Comparison(&'static (&'static str, u8));

impl Comparison {
    #[inline(always)]
    fn new(cmp: i32) -> Result<Self> {
        let known = COMPARISONS.get(cmp as usize).map(Self);
        known.ok_or_else(|| invalid(format!("The comparison is {cmp}, which is no SHMEM_CMP_ constant.")))
    }

    #[inline(always)]
    fn holds<T: Ord>(self, found: T, value: T) -> bool {
        self.0.1 >> (found.cmp(&value) as i8 + 1) & 1 != 0
    }
}

/// Returns the value that has ended the wait.
#[inline(always)]
unsafe fn wait_for<T: Ivar>(call: Call, ivar: *const T, cmp: i32, value: T) -> T {
    call::run(call, |world| {
        let (comparison, found) = (Comparison::new(cmp)?, Cell::new(value));
        world.locate_word("variable", ivar, world.me)?;
        let awaited = || {
            let name = format!(
                "the variable at {:#x}, which is {}, to be {} {value}",
                ivar.addr(),
                found.get(),
                comparison.0.0
            );
            Awaited::Object { name, peers: Vec::new() }
        };
        world.wait(awaited, || {
            // SAFETY: it is an aligned word of symmetric memory.
            found.set(unsafe { T::read(ivar) });
            comparison.holds(found.get(), value)
        })?;
        Ok(found.get())
    })
}

#[inline(never)]
pub unsafe fn wait_until<T: Ivar>(call: Call, ivar: *const T, cmp: i32, value: T) {
    // SAFETY: the address is checked.
    unsafe { wait_for(call, ivar, cmp, value) };
}

#[inline(never)]
pub unsafe fn signal_wait_until(call: Call, signal: *const u64, cmp: i32, value: u64) -> u64 {
    // SAFETY: the address is checked.
    unsafe { wait_for(call, signal, cmp, value) }
}

#[inline(never)]
pub unsafe fn signal_fetch(call: Call, signal: *const u64) -> u64 {
    call::run(call, |world| {
        world.locate_word("signal", signal, world.me)?;
        may_be_polling();
        // SAFETY: it is an aligned word of symmetric memory.
        Ok(unsafe { u64::read(signal) })
    })
}

#[inline(never)]
pub unsafe fn test<T: Ivar>(call: Call, ivar: *const T, cmp: i32, value: T) -> bool {
    call::run(call, |world| {
        world.locate_word("variable", ivar, world.me)?;
        // SAFETY: it is an aligned word of symmetric memory.
        Ok(polled(Comparison::new(cmp)?.holds(unsafe { T::read(ivar) }, value)))
    })
}

#[inline(always)]
fn polled(has_found: bool) -> bool {
    if !has_found {
        poll_failed();
    }
    has_found
}

/// Variables whose addresses have been checked, and whose other arrays the caller has vouched for.
struct Set<T> {
    given: Ivars<T>,
    comparison: Comparison,
}

impl<T: Ivar> Set<T> {
    unsafe fn new(world: &World, given: Ivars<T>) -> Result<Self> {
        if given.count > 0 {
            world.check_symmetric("array of variables", given.ivars.cast(), bytes_of(given.count, size_of::<T>())?)?;
            world.locate_word("array of variables", given.ivars, world.me)?;
            if let Values::Each(values) = given.values {
                require_pointer("array of values", values)?;
            }
        }
        Ok(Self { given, comparison: Comparison::new(given.cmp)? })
    }

    fn includes(&self, index: usize) -> bool {
        // SAFETY: the promise made to `new`.
        self.given.status.is_null() || unsafe { self.given.status.add(index).read() } == 0
    }

    fn members(&self) -> impl Iterator<Item = usize> {
        (0..self.given.count).filter(|&index| self.includes(index))
    }

    fn is_empty(&self) -> bool {
        self.members().next().is_none()
    }

    fn is_met(&self, index: usize) -> bool {
        // SAFETY: the promise made to `new`.
        unsafe {
            let value = match self.given.values {
                Values::Same(value) => value,
                Values::Each(values) => values.add(index).read(),
            };
            self.comparison.holds(T::read(self.given.ivars.add(index)), value)
        }
    }

    fn any(&self) -> Option<usize> {
        let count = self.given.count;
        // A generator's high bits, since a plain count would fall into step with programs that take turns with arrays.
        let turn = TURN.get().wrapping_mul(0x9e37_79b9).wrapping_add(0x7f4a_7c15);
        let start = (turn >> 16).checked_rem(count)?;
        let found = (start..count).chain(0..start).find(|&index| self.includes(index) && self.is_met(index));
        found.inspect(|_| TURN.set(turn))
    }

    unsafe fn some(&self, indices: *mut usize) -> usize {
        let met = self.members().filter(|&index| self.is_met(index));
        // SAFETY: the caller vouches for room for all indices.
        met.enumerate().map(|(place, index)| unsafe { indices.add(place).write(index) }).count()
    }

    fn awaited(&self, how_many: &str) -> Awaited {
        let name = format!("{how_many} of the {} variables at {:#x}", self.given.count, self.given.ivars.addr());
        Awaited::Object { name, peers: Vec::new() }
    }
}

/// Gives `empty` for a set without members.
unsafe fn with_set<T: Ivar, R>(
    call: Call,
    ivars: Ivars<T>,
    empty: R,
    work: impl FnOnce(&World, &Set<T>) -> Result<R>,
) -> R {
    call::run(call, |world| {
        // SAFETY: the caller's promise.
        let set = unsafe { Set::new(world, ivars) }?;
        if set.is_empty() { Ok(empty) } else { work(world, &set) }
    })
}

#[inline(never)]
pub unsafe fn wait_all<T: Ivar>(call: Call, ivars: Ivars<T>) {
    let work = |world: &World, set: &Set<T>| {
        set.members().try_for_each(|index| world.wait(|| set.awaited(&format!("number {index}")), || set.is_met(index)))
    };
    // SAFETY: the caller's promise.
    unsafe { with_set(call, ivars, (), work) }
}

#[inline(never)]
pub unsafe fn wait_any<T: Ivar>(call: Call, ivars: Ivars<T>) -> usize {
    let work = |world: &World, set: &Set<T>| {
        let mut found = NONE;
        world.wait(|| set.awaited("any"), || set.any().inspect(|&index| found = index).is_some())?;
        Ok(found)
    };
    // SAFETY: the caller's promise.
    unsafe { with_set(call, ivars, NONE, work) }
}

#[inline(never)]
pub unsafe fn wait_some<T: Ivar>(call: Call, ivars: Ivars<T>, indices: *mut usize) -> usize {
    let work = |world: &World, set: &Set<T>| {
        require_pointer("array of indices", indices)?;
        let mut found = 0;
        let has_found = || {
            // SAFETY: the caller vouches for the indices.
            found = unsafe { set.some(indices) };
            found > 0
        };
        world.wait(|| set.awaited("some"), has_found)?;
        Ok(found)
    };
    // SAFETY: the caller's promise.
    unsafe { with_set(call, ivars, 0, work) }
}

#[inline(never)]
pub unsafe fn test_all<T: Ivar>(call: Call, ivars: Ivars<T>) -> bool {
    // SAFETY: the caller's promise.
    unsafe { with_set(call, ivars, true, |_, set| Ok(polled(set.members().all(|index| set.is_met(index))))) }
}

#[inline(never)]
pub unsafe fn test_any<T: Ivar>(call: Call, ivars: Ivars<T>) -> usize {
    let work = |_: &World, set: &Set<T>| {
        let found = set.any();
        polled(found.is_some());
        Ok(found.unwrap_or(NONE))
    };
    // SAFETY: the caller's promise.
    unsafe { with_set(call, ivars, NONE, work) }
}

#[inline(never)]
pub unsafe fn test_some<T: Ivar>(call: Call, ivars: Ivars<T>, indices: *mut usize) -> usize {
    let work = |_: &World, set: &Set<T>| {
        require_pointer("array of indices", indices)?;
        // SAFETY: the caller vouches for the indices.
        let found = unsafe { set.some(indices) };
        polled(found > 0);
        Ok(found)
    };
    // SAFETY: the caller's promise.
    unsafe { with_set(call, ivars, 0, work) }
}
