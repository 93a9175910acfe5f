//! Starting and ending. Initializations are counted, and together they are one open of MPI's runtime.

mod members;
mod segment;
mod settings;
mod setup;

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tutti_core::error::Result;
use tutti_core::process;
use tutti_core::runtime::link;
use tutti_engine::Context;

pub(crate) use self::members::Members;
pub(crate) use self::segment::Segment;
use crate::call::{self, Call, fail, invalid, say};
use crate::world::World;
use crate::{context, team, wait};

const KEYS: Context = Context(u64::from_be_bytes(*b"shmem\0\0\0"));
const THREAD_SINGLE: i32 = 0;
const THREAD_MULTIPLE: i32 = 3;

/// Lets one thread at a time start or end. The process's lock cannot, since waits give it up.
static TURN: Mutex<()> = Mutex::new(());
static OPENS: AtomicUsize = AtomicUsize::new(0);
/// Counts the worlds that all PEs have tried to build.
static GENERATION: AtomicU64 = AtomicU64::new(0);
static THREAD_LEVEL: AtomicI32 = AtomicI32::new(THREAD_SINGLE);
static ME: AtomicU32 = AtomicU32::new(0);
/// 0 until the first initialization.
static SIZE: AtomicU32 = AtomicU32::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

pub fn init(call: Call) {
    open(call, THREAD_SINGLE).unwrap_or_else(|error| fail(call, error.cause()));
}

/// Every level costs the same, so a program gets the one that it asks for. A failure is printed.
pub fn init_thread(call: Call, requested: i32) -> Option<i32> {
    let opened = open(call, requested).inspect_err(|error| say(&format!("{} failed", call.name()), error.cause()));
    opened.ok().map(|()| thread_level())
}

/// Further calls do nothing.
pub fn start_pes(call: Call) {
    if !is_initialized() {
        init(call);
    }
}

/// The standard promises this after `start_pes`, and programs written for Open MPI rely on it after `shmem_init` too.
extern "C" fn finalize_implicitly(status: c_int, _: *mut c_void) {
    // A PE that fails must not wait for the others: its end ends the job.
    if status == 0 && is_initialized() {
        OPENS.store(1, SeqCst);
        finalize(Call::new(c"shmem_finalize"));
        IS_EXITING.store(true, SeqCst);
    }
}

/// Does nothing if OpenSHMEM is not initialized, since exit handlers often finalize again.
pub fn finalize(call: Call) {
    if !is_initialized() {
        return;
    }
    let (_turn, _timed) = (take_turn(), call.enter());
    let Some(world) = World::current() else { return };
    let is_last = OPENS.fetch_sub(1, SeqCst) == 1;
    let steps = world.locked(|process| {
        let completed = context::complete_all(process);
        if is_last {
            process.prepare_guests_end();
        }
        [("completing operations", completed), ("waiting for the other PEs", world.members.get(process).barrier())]
    });
    if is_last {
        dismantle(call, world, steps);
    } else {
        world.locked(|process| process.warn_of(call.name(), steps));
    }
}

pub fn global_exit(status: i32) -> ! {
    link::abort(status)
}

pub fn is_initialized() -> bool {
    OPENS.load(SeqCst) > 0 && World::current().is_some()
}

pub(crate) fn is_exiting() -> bool {
    IS_EXITING.load(SeqCst) && !is_initialized()
}

pub(crate) fn has_finalized() -> bool {
    identity().is_some()
}

/// This PE's number, and that of all.
#[inline]
pub(crate) fn identity() -> Option<(u32, u32)> {
    Some((ME.load(Relaxed), SIZE.load(Relaxed))).filter(|&(_, size)| size > 0)
}

pub(crate) fn thread_level() -> i32 {
    THREAD_LEVEL.load(Relaxed)
}

/// For a forked child, whose exit handlers must leave the PE's world alone.
pub(crate) fn disown() {
    World::publish(None);
    context::bar_shortcuts();
}

fn take_turn() -> MutexGuard<'static, ()> {
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn open(call: Call, level: i32) -> Result<()> {
    if link::is_forked() {
        call::refuse(call);
    }
    if !(THREAD_SINGLE..=THREAD_MULTIPLE).contains(&level) {
        return Err(invalid(format!("The thread level is {level}, which is no SHMEM_THREAD_ constant.")));
    }
    let (_turn, _timed) = (take_turn(), call.enter());
    if World::current().is_none() {
        start(call)?;
        THREAD_LEVEL.store(level, Relaxed);
    }
    THREAD_LEVEL.fetch_max(level, Relaxed);
    OPENS.fetch_add(1, SeqCst);
    Ok(())
}

fn start(call: Call) -> Result<()> {
    let process = process::enter();
    process.admit_guest()?;
    let built = setup::build(&process, KEYS.derive(GENERATION.fetch_add(1, Relaxed)));
    let world = &*Box::leak(Box::new(built.inspect_err(|_| process.dismiss_guest(call.name(), []))?));
    wait::configure(world);
    World::publish(Some(world));
    context::open_default(world, &process);
    drop(process);
    let opened = team::open(world).map(|()| ((), []));
    world.locked(|process| world.members.get(process).agree(opened)).inspect_err(|_| dismantle(call, world, []))?;
    ME.store(world.me, Relaxed);
    if SIZE.swap(world.size, Relaxed) == 0 {
        tutti_sys::process::at_exit_with_status(finalize_implicitly);
    }
    Ok(())
}

/// Returns nothing, so that no `?` can cut it short. `steps` are those that came before.
fn dismantle<const N: usize>(call: Call, world: &'static World, steps: [(&str, Result<()>); N]) {
    team::close(world);
    let process = process::enter();
    World::publish(None);
    context::close_all(&process);
    // SAFETY: `start` has leaked it, and nothing refers to it any more.
    drop(unsafe { Box::from_raw(ptr::from_ref(world).cast_mut()) });
    process.dismiss_guest(call.name(), steps);
}
