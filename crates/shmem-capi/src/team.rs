//! Teams and contexts.

use tutti_shmem::team::{self, Config, TeamHandle};
use tutti_shmem::{self as shmem, Call, Ctx};

use crate::required;

pub fn my_pe(team: TeamHandle, call: Call) -> i32 {
    team::my_pe(call, team)
}

pub fn n_pes(team: TeamHandle, call: Call) -> i32 {
    team::n_pes(call, team)
}

pub fn translate_pe(from: TeamHandle, pe: i32, to: TeamHandle, call: Call) -> i32 {
    team::translate_pe(call, from, pe, to)
}

pub unsafe fn get_config(team: TeamHandle, mask: i64, config: *mut Config, call: Call) -> i32 {
    team::get_config(call, team, mask, config.as_mut())
}

pub unsafe fn split_strided(
    parent: TeamHandle,
    start: i32,
    stride: i32,
    size: i32,
    config: *const Config,
    mask: i64,
    new: *mut TeamHandle,
    call: Call,
) -> i32 {
    team::split_strided(call, parent, start, stride, size, config.as_ref(), mask, new.as_mut())
}

pub unsafe fn split_2d(
    parent: TeamHandle,
    x_range: i32,
    x_config: *const Config,
    x_mask: i64,
    x: *mut TeamHandle,
    y_config: *const Config,
    y_mask: i64,
    y: *mut TeamHandle,
    call: Call,
) -> i32 {
    team::split_2d(call, parent, x_range, x_config.as_ref(), x_mask, x.as_mut(), y_config.as_ref(), y_mask, y.as_mut())
}

pub fn destroy(team: TeamHandle, call: Call) {
    team::destroy(call, team);
}

pub fn ptr(team: TeamHandle, address: *const u8, pe: i32, call: Call) -> *mut u8 {
    team::ptr(call, team, address, pe)
}

pub unsafe fn create_ctx(team: TeamHandle, options: i64, ctx: *mut Ctx, call: Call) -> i32 {
    team::create_ctx(call, team, options, ctx.as_mut())
}

pub unsafe fn create_world_ctx(options: i64, ctx: *mut Ctx, call: Call) -> i32 {
    let ctx = required(ctx, "ctx", call);
    let created = shmem::ctx_create(call, options);
    ctx.write(created.unwrap_or(Ctx::INVALID));
    created.is_none().into()
}

pub unsafe fn destroy_ctx(ctx: Ctx, call: Call) {
    shmem::ctx_destroy(call, ctx);
}

pub unsafe fn of_ctx(ctx: Ctx, team: *mut TeamHandle, call: Call) -> i32 {
    team::of_ctx(call, ctx, team.as_mut())
}
