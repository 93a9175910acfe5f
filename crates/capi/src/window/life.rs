//! Making, describing and freeing windows.

use tutti_core::window::Memory;

use super::target;
use crate::prelude::*;

pub fn win_create(
    process: &Process,
    base: Address,
    size: i64,
    displacement_unit: i64,
    info: InfoHandle,
    comm: CommHandle,
    win: Out<WindowHandle>,
) -> Result<()> {
    let memory = Memory::Given { address: base.0 as usize, size, displacement_unit };
    create(process, memory, info, comm, win).map(drop)
}

pub fn win_create_dynamic(process: &Process, info: InfoHandle, comm: CommHandle, win: Out<WindowHandle>) -> Result<()> {
    create(process, Memory::Dynamic, info, comm, win).map(drop)
}

pub fn win_allocate(
    process: &Process,
    size: i64,
    displacement_unit: i64,
    info: InfoHandle,
    comm: CommHandle,
    base: Out<Address>,
    win: Out<WindowHandle>,
) -> Result<()> {
    base.set(create(process, Memory::Allocated { size, displacement_unit }, info, comm, win)?)
}

pub fn win_allocate_shared(
    process: &Process,
    size: i64,
    displacement_unit: i64,
    info: InfoHandle,
    comm: CommHandle,
    base: Out<Address>,
    win: Out<WindowHandle>,
) -> Result<()> {
    base.set(create(process, Memory::Shared { size, displacement_unit }, info, comm, win)?)
}

pub fn win_free(process: &Process, win: &mut WindowHandle) -> Result<()> {
    process.free_window(*win)?;
    *win = WindowHandle::NULL;
    Ok(())
}

pub fn win_attach(process: &Process, win: WindowHandle, base: Address, size: i64) -> Result<()> {
    process.window(win)?.attach(base.get()? as usize, size)
}

pub fn win_detach(process: &Process, win: WindowHandle, base: Address) -> Result<()> {
    process.window(win)?.detach(base.0 as usize)
}

pub fn win_shared_query(
    process: &Process,
    win: WindowHandle,
    rank: i32,
    size: Out<i64>,
    displacement_unit: Out<i64>,
    base: Out<Address>,
) -> Result<()> {
    let part = process.window(win)?.shared_part(target(rank))?;
    size.set(part.size as i64)?;
    displacement_unit.set(part.displacement_unit as i64)?;
    base.set(Address(part.address as *mut u8))
}

pub fn win_get_group(process: &Process, win: WindowHandle, group: Out<GroupHandle>) -> Result<()> {
    let window = process.window(win)?;
    group.set(process.new_group(window.group.clone(), window.session.clone())?)
}

pub fn win_get_info(process: &Process, win: WindowHandle, used: Out<InfoHandle>) -> Result<()> {
    used.set(process.new_info(process.window(win)?.hints())?)
}

pub fn win_set_info(process: &Process, win: WindowHandle, info: InfoHandle) -> Result<()> {
    process.window(win)?.set_hints(&process.hints(info)?);
    Ok(())
}

pub fn win_get_name(process: &Process, win: WindowHandle, name: OutString, len: Out<i32>) -> Result<()> {
    len.set(name.write(process.window_name(win)?)?)
}

pub fn win_set_name(process: &Process, win: WindowHandle, name: &CStr) -> Result<()> {
    process.window(win)?.set_name(name.to_bytes());
    Ok(())
}

/// Gives the address of this process's part.
fn create(
    process: &Process,
    memory: Memory,
    info: InfoHandle,
    comm: CommHandle,
    win: Out<WindowHandle>,
) -> Result<Address> {
    let window = process.create_window(&*process.comm(comm)?, memory, &process.hints(info)?)?;
    win.set(window.handle)?;
    Ok(Address(window.base() as *mut u8))
}
