//! Performance variables. Each is one `unsigned long long`.

use tutti_core::datatype::handle_of;
use tutti_core::tools::performance::{self, Change, Selected, VARIABLES, VariableClass};
use tutti_core::tools::{Binding, Verbosity, index_of};
use tutti_datatype::Basic;

use super::{NULL, Place, give, give_text};
use crate::prelude::*;

pub fn t_pvar_get_num(_process: &Process, num_pvar: Out<i32>) -> Result<()> {
    num_pvar.set(VARIABLES.len() as i32)
}

pub fn t_pvar_get_index(
    _process: &Process,
    name: &CStr,
    var_class: Option<VariableClass>,
    pvar_index: Out<i32>,
) -> Result<()> {
    let name = name.to_bytes();
    let found = VARIABLES.iter().position(|one| one.name.as_bytes() == name && Some(one.class()) == var_class);
    pvar_index.set(index_of(found, name, "performance variable of this class named")?)
}

pub fn t_pvar_get_info(
    _process: &Process,
    pvar_index: i32,
    name: Option<OutString>,
    name_len: Option<&mut i32>,
    verbosity: Option<Out<Verbosity>>,
    var_class: Option<Out<Option<VariableClass>>>,
    datatype: Option<Out<DatatypeHandle>>,
    enumtype: Option<Out<usize>>,
    desc: Option<OutString>,
    desc_len: Option<&mut i32>,
    bind: Option<Out<Binding>>,
    readonly: Option<Out<bool>>,
    continuous: Option<Out<bool>>,
    atomic: Option<Out<bool>>,
) -> Result<()> {
    let variable = performance::variable(pvar_index)?;
    give_text(name, name_len, variable.name)?;
    give_text(desc, desc_len, variable.description)?;
    give(verbosity, Verbosity::User)?;
    give(var_class, Some(variable.class()))?;
    give(datatype, handle_of(Basic::UnsignedLongLong))?;
    give(enumtype, NULL)?;
    give(bind, Binding::NoObject)?;
    give(readonly, variable.is_level())?;
    give(continuous, variable.is_level())?;
    give(atomic, !variable.is_level())
}

pub fn t_pvar_session_create(process: &Process, pe_session: Out<usize>) -> Result<()> {
    pe_session.set(process.new_tool_session())
}

pub fn t_pvar_session_free(process: &Process, pe_session: &mut usize) -> Result<()> {
    process.free_tool_session(*pe_session)?;
    *pe_session = NULL;
    Ok(())
}

pub fn t_pvar_handle_alloc(
    process: &Process,
    pe_session: usize,
    pvar_index: i32,
    _obj_handle: Address,
    handle: Out<Selected>,
    count: Out<i32>,
) -> Result<()> {
    handle.set(Selected::One(process.new_reading(pe_session, performance::variable(pvar_index)?)?))?;
    count.set(1)
}

pub fn t_pvar_handle_free(process: &Process, pe_session: usize, handle: &mut Selected) -> Result<()> {
    process.free_reading(pe_session, *handle)?;
    *handle = Selected::One(NULL);
    Ok(())
}

pub fn t_pvar_start(process: &Process, pe_session: usize, handle: Selected) -> Result<()> {
    process.change_performance(pe_session, handle, Change::Start)
}

pub fn t_pvar_stop(process: &Process, pe_session: usize, handle: Selected) -> Result<()> {
    process.change_performance(pe_session, handle, Change::Stop)
}

pub fn t_pvar_reset(process: &Process, pe_session: usize, handle: Selected) -> Result<()> {
    process.change_performance(pe_session, handle, Change::Set(0))
}

pub fn t_pvar_read(process: &Process, pe_session: usize, handle: Selected, buf: Address) -> Result<()> {
    let value = process.read_performance(pe_session, handle)?;
    // SAFETY: see the module.
    unsafe { Place::new(buf)?.write(value) };
    Ok(())
}

pub fn t_pvar_readreset(process: &Process, pe_session: usize, handle: Selected, buf: Address) -> Result<()> {
    t_pvar_read(process, pe_session, handle, buf)?;
    t_pvar_reset(process, pe_session, handle)
}

pub fn t_pvar_write(process: &Process, pe_session: usize, handle: Selected, buf: Address) -> Result<()> {
    handle.single()?;
    // SAFETY: see the module.
    process.change_performance(pe_session, handle, Change::Set(unsafe { Place::new(buf)?.read() }))
}
