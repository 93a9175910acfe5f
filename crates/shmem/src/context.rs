//! Contexts: each numbers the PEs as its team does, and completes its own operations.

use std::cell::RefCell;
use std::ptr;
use std::rc::Rc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{self, AtomicBool, AtomicPtr, AtomicU32};

use tutti_core::error::{Error, Result};
use tutti_core::process::Process;
use tutti_core::watch::lockless;

use crate::call::{self, Call, invalid};
use crate::far::Orders;
use crate::place::Target;
use crate::team::TeamHandle;
use crate::world::{Guarded, World};

/// `SHMEM_CTX_PRIVATE`, `SHMEM_CTX_SERIALIZED` and `SHMEM_CTX_NOSTORE`. They are promises, and none saves anything here.
const KNOWN_OPTIONS: i64 = 0b111;

/// `shmem_ctx_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Ctx(*const Context);

// SAFETY: it points to a `Context`, which is `Sync` and is never freed.
unsafe impl Sync for Ctx {}

/// It is reused and never freed, so a handle that has been destroyed is safe to look at.
struct Context {
    /// The number of PEs while calls may go straight to memory, and otherwise 0.
    shortcuts: AtomicU32,
    /// 0 while it is not in use.
    size: AtomicU32,
    /// Whether a fence of the CPU's is all that a fence or quiet takes.
    is_plain: AtomicBool,
    targets: AtomicPtr<Target>,
    details: Guarded<RefCell<Option<Details>>>,
    next: AtomicPtr<Context>,
}

struct Details {
    team: TeamHandle,
    orders: Option<Rc<Orders>>,
    _targets: Vec<Target>,
}

/// Also the head of the list of all.
static DEFAULT: Context = Context::unused();

impl Context {
    const fn unused() -> Self {
        Self {
            shortcuts: AtomicU32::new(0),
            size: AtomicU32::new(0),
            is_plain: AtomicBool::new(false),
            targets: AtomicPtr::new(ptr::null_mut()),
            details: Guarded::new(RefCell::new(None)),
            next: AtomicPtr::new(ptr::null_mut()),
        }
    }

    fn all() -> impl Iterator<Item = &'static Self> {
        // SAFETY: contexts are never freed.
        std::iter::successors(Some(&DEFAULT), |context| unsafe { context.next.load(Acquire).as_ref() })
    }

    fn is_used(&self) -> bool {
        self.size.load(Acquire) != 0
    }

    fn open(&self, world: &World, process: &Process, pes: impl Iterator<Item = u32>, team: TeamHandle) {
        let mut targets: Vec<Target> = pes.map(|pe| Target::new(world, pe)).collect();
        let (size, is_direct) = (targets.len() as u32, targets.iter().all(|target| world.is_direct(target.pe)));
        let orders = world.exposed.get(process).as_ref().filter(|_| !is_direct).map(|exposed| exposed.orders());
        self.targets.store(targets.as_mut_ptr(), Relaxed);
        self.details.get(process).replace(Some(Details { team, orders: orders.map(Rc::new), _targets: targets }));
        self.size.store(size, Release);
        // A profile sees only the calls that go the long way.
        if !lockless::is_on() {
            self.is_plain.store(is_direct, Relaxed);
            self.shortcuts.store(size, Release);
        }
    }

    fn bar_shortcuts(&self) {
        self.shortcuts.store(0, Relaxed);
        self.is_plain.store(false, Relaxed);
    }

    fn close(&self, process: &Process) {
        self.bar_shortcuts();
        self.size.store(0, Relaxed);
        self.details.get(process).take();
    }

    fn orders(&self, process: &Process) -> Option<Rc<Orders>> {
        self.details.get(process).borrow().as_ref()?.orders.clone()
    }

    fn complete(&self, process: &Process) -> Result<()> {
        atomic::fence(SeqCst);
        self.orders(process).map_or(Ok(()), |orders| orders.quiet())
    }
}

impl Ctx {
    pub const DEFAULT: Self = Self(&raw const DEFAULT);
    pub const INVALID: Self = Self(ptr::null());

    #[inline(always)]
    fn context(self) -> Option<&'static Context> {
        // SAFETY: a handle is null, or points to a context.
        unsafe { self.0.as_ref() }
    }

    /// `None` sends the call the long way, which also finds what is wrong.
    #[inline(always)]
    pub(crate) fn shortcut(self, pe: i32) -> Option<&'static Target> {
        let context = self.context().filter(|context| (pe as u32) < context.shortcuts.load(Acquire))?;
        // SAFETY: there are that many targets until the context is destroyed.
        Some(unsafe { &*context.targets.load(Relaxed).add(pe as u32 as usize) })
    }

    #[inline(always)]
    fn is_plain(self) -> bool {
        self.context().is_some_and(|context| context.is_plain.load(Relaxed))
    }

    fn in_use(self) -> Result<&'static Context> {
        match self.context() {
            Some(context) if context.is_used() => Ok(context),
            Some(_) => Err(invalid("The context has been destroyed, or its team has.")),
            None => Err(invalid("The context is SHMEM_CTX_INVALID.")),
        }
    }

    /// The world's number for a PE of the context's team.
    pub(crate) fn world_pe(self, pe: i32, address: *const u8) -> Result<u32> {
        let context = self.in_use()?;
        let size = context.size.load(Relaxed);
        if pe as u32 >= size {
            return Err(self.no_such_pe(pe, size, address));
        }
        // SAFETY: there are that many targets until the context is destroyed.
        Ok(unsafe { &*context.targets.load(Relaxed).add(pe as usize) }.pe)
    }

    #[cold]
    fn no_such_pe(self, pe: i32, size: u32, address: *const u8) -> Error {
        let (whose, last) = (if self == Self::DEFAULT { "the job" } else { "the context's team" }, size - 1);
        invalid(format!("PE {pe} is out of range: {whose} has PEs 0 to {last}. The address is {:#x}.", address.addr()))
    }
}

pub fn ctx_create(call: Call, options: i64) -> Option<Ctx> {
    call::run(call, |world| world.create_context(&Vec::from_iter(0..world.size), TeamHandle::WORLD, options))
}

pub fn ctx_destroy(call: Call, ctx: Ctx) {
    call::run(call, |world| match ctx {
        Ctx::INVALID => Ok(()),
        _ if ctx == Ctx::DEFAULT => Err(invalid("SHMEM_CTX_DEFAULT cannot be destroyed.")),
        _ => world.locked(|process| {
            let context = ctx.in_use()?;
            context.complete(process).map(|()| context.close(process))
        }),
    })
}

#[inline(always)]
pub fn fence(call: Call, ctx: Ctx) {
    if ctx.is_plain() { atomic::fence(AcqRel) } else { fence_slowly(call, ctx) }
}

#[inline(never)]
fn fence_slowly(call: Call, ctx: Ctx) {
    call::run(call, |world| {
        atomic::fence(AcqRel);
        if ctx == Ctx::INVALID {
            return Ok(());
        }
        world.locked(|process| ctx.in_use()?.orders(process).map_or(Ok(()), |orders| orders.fence()))
    })
}

#[inline(always)]
pub fn quiet(call: Call, ctx: Ctx) {
    if ctx.is_plain() { atomic::fence(SeqCst) } else { quiet_slowly(call, ctx) }
}

#[inline(never)]
fn quiet_slowly(call: Call, ctx: Ctx) {
    call::run(call, |world| if ctx == Ctx::INVALID { Ok(()) } else { world.quiet(ctx) })
}

impl World {
    #[inline(always)]
    pub fn quiet(&self, ctx: Ctx) -> Result<()> {
        atomic::fence(SeqCst);
        if ctx.is_plain() { Ok(()) } else { self.quiet_orders(ctx) }
    }

    #[inline(never)]
    fn quiet_orders(&self, ctx: Ctx) -> Result<()> {
        self.locked(|process| ctx.in_use()?.complete(process))
    }

    /// Gives orders, under the lock, to a PE of the context that is not direct.
    pub fn order<R>(&self, ctx: Ctx, work: impl FnOnce(&Orders) -> Result<R>) -> Result<R> {
        self.locked(|process| work(&ctx.in_use()?.orders(process).expect("the context has a far PE")))
    }

    /// `pes` has the world's number for each PE of the team. `None` if an option is unknown.
    pub fn create_context(&self, pes: &[u32], team: TeamHandle, options: i64) -> Result<Option<Ctx>> {
        if options & !KNOWN_OPTIONS != 0 {
            return Ok(None);
        }
        self.locked(|process| {
            let context = Context::all().find(|context| !context.is_used()).unwrap_or_else(|| {
                let context = Box::leak(Box::new(Context::unused()));
                *context.next.get_mut() = DEFAULT.next.load(Relaxed);
                DEFAULT.next.store(context, Release);
                context
            });
            context.open(self, process, pes.iter().copied(), team);
            Ok(Some(Ctx(context)))
        })
    }

    pub fn destroy_contexts_of(&self, team: TeamHandle) -> Result<()> {
        self.locked(|process| {
            let is_its = |context: &&Context| {
                context.details.get(process).borrow().as_ref().is_some_and(|details| details.team == team)
            };
            let mut contexts = Context::all().skip(1).filter(is_its);
            contexts.try_for_each(|context| context.complete(process).map(|()| context.close(process)))
        })
    }

    pub fn team_of(&self, ctx: Ctx) -> Result<TeamHandle> {
        self.locked(|process| {
            Ok(ctx.in_use()?.details.get(process).borrow().as_ref().map_or(TeamHandle::WORLD, |it| it.team))
        })
    }
}

pub(crate) fn open_default(world: &World, process: &Process) {
    DEFAULT.open(world, process, 0..world.size, TeamHandle::WORLD);
}

/// Goes on after a failure, and returns the first.
pub(crate) fn complete_all(process: &Process) -> Result<()> {
    Context::all().map(|context| context.complete(process)).fold(Ok(()), Result::and)
}

pub(crate) fn close_all(process: &Process) {
    Context::all().for_each(|context| context.close(process));
}

/// For a forked child.
pub(crate) fn bar_shortcuts() {
    Context::all().for_each(Context::bar_shortcuts);
}
