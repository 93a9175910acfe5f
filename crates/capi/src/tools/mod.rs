//! The tool information interface.

mod category;
mod control;
mod event;
mod performance;

use tutti_core::runtime::ThreadLevel;
use tutti_core::tools::enumeration::Enumeration;

pub use self::category::*;
pub use self::control::*;
pub use self::event::*;
pub use self::performance::*;
use crate::prelude::*;

/// Every handle of this interface is zero when it is null, in every ABI.
const NULL: usize = 0;

pub fn t_init_thread(process: &Process, required: i32, provided: Out<i32>) -> Result<()> {
    let level = ThreadLevel::from_code(required)?;
    process.tools.init();
    provided.set(level as i32)
}

pub fn t_finalize(process: &Process) -> Result<()> {
    process.finalize_tools();
    Ok(())
}

pub fn t_enum_get_info(
    _process: &Process,
    enumtype: usize,
    num: Option<Out<i32>>,
    name: Option<OutString>,
    name_len: Option<&mut i32>,
) -> Result<()> {
    let enumeration = Enumeration::get(enumtype)?;
    give(num, enumeration.items.len() as i32)?;
    give_text(name, name_len, enumeration.name)
}

pub fn t_enum_get_item(
    _process: &Process,
    enumtype: usize,
    index: i32,
    value: Option<Out<i32>>,
    name: Option<OutString>,
    name_len: Option<&mut i32>,
) -> Result<()> {
    give_text(name, name_len, Enumeration::get(enumtype)?.item(index)?)?;
    give(value, index)
}

fn give<T>(out: Option<Out<T>>, value: T) -> Result<()> {
    out.map_or(Ok(()), |out| out.set(value))
}

/// Without a length nothing is written, and without a buffer only the length.
fn give_text(buffer: Option<OutString>, length: Option<&mut i32>, text: &str) -> Result<()> {
    match (buffer, length) {
        (Some(buffer), Some(length)) => return buffer.write_sized(text.as_bytes(), length, "the length"),
        (None, Some(length)) => *length = text.len() as i32 + 1,
        (_, None) => {}
    }
    Ok(())
}

/// No part of this interface takes hints.
fn give_no_hints(process: &Process, info: Option<Out<InfoHandle>>) -> Result<()> {
    info.map_or(Ok(()), |info| info.set(process.new_info(Default::default())?))
}

/// The program's buffer for the value of a variable or an event.
#[derive(Clone, Copy)]
struct Place(*mut u8);

impl Place {
    fn new(buffer: Address) -> Result<Self> {
        Some(buffer.get()?).filter(|it| !it.is_null()).map(Self).ok_or_else(|| crate::arguments::null_argument("buf"))
    }

    /// # Safety
    /// `T` must be the type that the program was told the value has.
    unsafe fn read<T>(self) -> T {
        // SAFETY: the standard makes the program pass a buffer of that type.
        unsafe { self.0.cast::<T>().read_unaligned() }
    }

    /// # Safety
    /// As for `read`.
    unsafe fn write<T>(self, value: T) {
        // SAFETY: the standard makes the program pass a buffer of that type.
        unsafe { self.0.cast::<T>().write_unaligned(value) }
    }
}
