//! Control variables.

use tutti_core::datatype::handle_of;
use tutti_core::tools::control::{self, Scope, TEXT_CAPACITY, VARIABLES, Value};
use tutti_core::tools::{Binding, Verbosity, enumeration, index_of};
use tutti_datatype::Basic;

use super::{NULL, Place, give, give_text};
use crate::prelude::*;

pub fn t_cvar_get_num(_process: &Process, num_cvar: Out<i32>) -> Result<()> {
    num_cvar.set(VARIABLES.len() as i32)
}

pub fn t_cvar_get_index(_process: &Process, name: &CStr, cvar_index: Out<i32>) -> Result<()> {
    let name = name.to_bytes();
    cvar_index.set(index_of(VARIABLES.iter().position(|one| one.name.as_bytes() == name), name, "control variable")?)
}

pub fn t_cvar_get_info(
    _process: &Process,
    cvar_index: i32,
    name: Option<OutString>,
    name_len: Option<&mut i32>,
    verbosity: Option<Out<Verbosity>>,
    datatype: Option<Out<DatatypeHandle>>,
    enumtype: Option<Out<usize>>,
    desc: Option<OutString>,
    desc_len: Option<&mut i32>,
    bind: Option<Out<Binding>>,
    scope: Option<Out<Scope>>,
) -> Result<()> {
    let variable = control::variable(cvar_index)?;
    give_text(name, name_len, &variable.name)?;
    give_text(desc, desc_len, &variable.description())?;
    give(verbosity, variable.verbosity())?;
    give(datatype, handle_of(variable.datatype()))?;
    give(enumtype, enumeration::of_control_variable(cvar_index)?.unwrap_or(NULL))?;
    give(bind, Binding::NoObject)?;
    give(scope, variable.scope())
}

pub fn t_cvar_handle_alloc(
    process: &Process,
    cvar_index: i32,
    _obj_handle: Address,
    handle: Out<usize>,
    count: Out<i32>,
) -> Result<()> {
    let variable = control::variable(cvar_index)?;
    handle.set(process.new_control_handle(variable))?;
    count.set(variable.count() as i32)
}

pub fn t_cvar_handle_free(process: &Process, handle: &mut usize) -> Result<()> {
    process.free_control_handle(*handle)?;
    *handle = NULL;
    Ok(())
}

pub fn t_cvar_read(process: &Process, handle: usize, buf: Address) -> Result<()> {
    let (variable, place) = (process.control_variable(handle)?, Place::new(buf)?);
    // SAFETY: a value has its variable's datatype and count.
    unsafe {
        match process.read_control(variable)? {
            Value::Position(value) => place.write(value),
            Value::Unsigned(value) => place.write(value),
            Value::Large(value) => place.write(value),
            Value::Text(text) => _ = OutString::new(place.0.cast(), "buf", TEXT_CAPACITY).write(text)?,
        }
    }
    Ok(())
}

pub fn t_cvar_write(process: &Process, handle: usize, buf: Address) -> Result<()> {
    let (variable, place) = (process.control_variable(handle)?, Place::new(buf)?);
    // SAFETY: each arm reads the variable's datatype, and the standard has text end with a terminator.
    let text = unsafe {
        match variable.datatype() {
            Basic::Char => CStr::from_ptr(place.0.cast()).to_string_lossy().into_owned(),
            Basic::UnsignedLongLong => place.read::<u64>().to_string(),
            _ => place.read::<u32>().to_string(),
        }
    };
    process.write_control(variable, &text)
}
