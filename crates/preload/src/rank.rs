//! The virtual time of the calling thread.
//!
//! The rank's clock is in the scheduler's memory, and only its main thread moves it. Any other thread sees that clock
//! or its own, whichever is later. Its readings and sleeps move its own, so its loops end and cost the rank nothing.

use core::ffi::{CStr, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};

use libc::syscall;

use crate::time::{self, Nanoseconds};
use crate::variables::Variables;

const MEMORY_VARIABLE: &[u8] = b"TUTTI_SIM_MEMORY";
const RANK_VARIABLE: &[u8] = b"TUTTI_LAUNCHER_RANK";
const FIRST_SLOT: usize = 4096;
const SLOT_BYTES: usize = 512;
const LARGEST_PAGE: usize = 64 << 10;

/// The start of a rank's slot, as `tutti_transport::sim` lays it out.
#[repr(C)]
struct Slot {
    /// This and the next are the bits of seconds.
    clock: AtomicU64,
    read_cost: AtomicU64,
    /// A [`Hook`], while MPI is in the process `pid`.
    hook: AtomicPtr<c_void>,
    /// 0 until a process has opened MPI.
    pid: AtomicU32,
}

/// Sleeps for so many seconds, or with 0 charges for a reading. Returns the time.
type Hook = extern "C" fn(f64) -> f64;

static SLOT: AtomicPtr<Slot> = AtomicPtr::new(null_mut());
static PID: AtomicU32 = AtomicU32::new(0);
/// 0 in a forked child.
static MAIN_THREAD: AtomicUsize = AtomicUsize::new(0);
/// Whether `mpiexec` started this process.
static IS_FIRST: AtomicBool = AtomicBool::new(false);
/// The key of each thread's own clock.
static OWN_CLOCK: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy)]
pub struct Clock(&'static Slot);

/// Leaves the clocks real outside a simulation, and in a program that a rank has started from within MPI.
pub fn join(variables: &Variables) -> Option<()> {
    let memory = variables.get(MEMORY_VARIABLE)?;
    let slot = map_slot(memory, variables.get(RANK_VARIABLE)?.to_str().ok()?.parse().ok()?)?;
    // SAFETY: the calls take no pointers.
    let (pid, parent) = unsafe { (syscall(libc::SYS_getpid) as u32, syscall(libc::SYS_getppid) as u32) };
    match slot.pid.load(Acquire) {
        0 => {}
        // It points into the program that this one has replaced.
        holder if holder == pid => slot.hook.store(null_mut(), Relaxed),
        holder if is_alive(holder) => return None,
        _ => {}
    }
    // The memory is named `/proc/PID/fd/N`, after `mpiexec`.
    let launcher = memory.to_str().ok()?.split('/').nth(2).and_then(|pid| pid.parse().ok());
    let mut key = 0;
    // SAFETY: none of these needs libc's constructors to have run.
    unsafe {
        (libc::pthread_key_create(&mut key, None) == 0).then_some(())?;
        libc::pthread_atfork(None, None, Some(leave_in_child));
        MAIN_THREAD.store(libc::pthread_self() as usize, Relaxed);
    }
    OWN_CLOCK.store(key, Relaxed);
    PID.store(pid, Relaxed);
    IS_FIRST.store(launcher == Some(parent), Relaxed);
    SLOT.store(core::ptr::from_ref(slot).cast_mut(), Relaxed);
    Some(())
}

/// A forked child's clock must not jump, so it goes on like another thread's.
extern "C" fn leave_in_child() {
    MAIN_THREAD.store(0, Relaxed);
}

fn map_slot(path: &CStr, rank: usize) -> Option<&'static Slot> {
    let offset = rank.checked_mul(SLOT_BYTES)?.checked_add(FIRST_SLOT)?;
    let (start, length) = (offset - offset % LARGEST_PAGE, offset % LARGEST_PAGE + SLOT_BYTES);
    // SAFETY: the slot lies within the file and the new mapping, which is never removed, and holds atomics only.
    keeping_errno(|| unsafe {
        let file = syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), libc::O_RDWR | libc::O_CLOEXEC);
        let has_slot = file >= 0 && syscall(libc::SYS_lseek, file, 0usize, libc::SEEK_END) >= (start + length) as _;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let address = has_slot.then(|| syscall(libc::SYS_mmap, 0usize, length, access, libc::MAP_SHARED, file, start));
        syscall(libc::SYS_close, file);
        address.filter(|&address| address != -1).map(|address| &*((address as usize + offset - start) as *const Slot))
    })
}

fn is_alive(pid: u32) -> bool {
    // SAFETY: the call takes no pointers, and signal 0 is not sent.
    keeping_errno(|| unsafe { syscall(libc::SYS_kill, pid, 0) == 0 })
}

fn keeping_errno<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: the word is this thread's.
    let before = unsafe { *libc::__errno_location() };
    let result = work();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = before };
    result
}

impl Clock {
    /// `None` if this process's clocks are real.
    pub fn get() -> Option<Self> {
        // SAFETY: only `join` stores a slot.
        unsafe { SLOT.load(Relaxed).as_ref() }.map(Self)
    }

    /// Free of charge.
    pub fn peek(self) -> Nanoseconds {
        // SAFETY: `join` made the key.
        let own = unsafe { libc::pthread_getspecific(OWN_CLOCK.load(Relaxed)) } as Nanoseconds;
        own.max(time::of_seconds(f64::from_bits(self.0.clock.load(Relaxed))))
    }

    pub fn read(self) -> Nanoseconds {
        if let Some(hook) = self.hook() {
            return time::of_seconds(keeping_errno(|| hook(0.0)));
        }
        let now = self.peek();
        // Free readings would let a loop on the clock run for ever.
        let cost = time::of_seconds(f64::from_bits(self.0.read_cost.load(Relaxed))).max(1);
        self.advance_to(now.saturating_add(cost));
        now
    }

    /// Sleeps in virtual time alone. Returns false for a caller that must really sleep, or it would spin.
    pub fn skip(self, length: Nanoseconds) -> bool {
        match self.hook() {
            Some(hook) => _ = keeping_errno(|| hook(time::to_seconds(length))),
            None if self.moves_rank() && self.is_the_program() => self.advance_to(self.peek().saturating_add(length)),
            None => return false,
        }
        true
    }

    /// Never waits, so the caller may hold any lock.
    pub fn advance_to(self, time: Nanoseconds) {
        if self.moves_rank() {
            // Seconds that are not negative have the order of their bits.
            self.0.clock.fetch_max(time::to_seconds(time).to_bits(), Relaxed);
        }
        // Late in a run, a short step is lost in the rank's seconds.
        if self.peek() < time {
            // SAFETY: `join` made the key, and its value is only a number.
            unsafe { libc::pthread_setspecific(OWN_CLOCK.load(Relaxed), time as *const c_void) };
        }
    }

    fn hook(self) -> Option<Hook> {
        let is_ours = is_main_thread() && self.0.pid.load(Acquire) == PID.load(Relaxed);
        // SAFETY: the word is null, or this process's MPI has stored its function there.
        is_ours.then(|| unsafe { core::mem::transmute::<*mut c_void, Option<Hook>>(self.0.hook.load(Acquire)) })?
    }

    fn moves_rank(self) -> bool {
        is_main_thread() && [0, PID.load(Relaxed)].contains(&self.0.pid.load(Relaxed))
    }

    /// Not so for the other commands of a script.
    fn is_the_program(self) -> bool {
        IS_FIRST.load(Relaxed)
            || self.0.pid.load(Relaxed) == PID.load(Relaxed)
            // SAFETY: the name is a C string.
            || keeping_errno(|| unsafe { !libc::dlsym(libc::RTLD_DEFAULT, c"PMPI_Init".as_ptr()).is_null() })
    }
}

fn is_main_thread() -> bool {
    // SAFETY: the call takes no pointers.
    MAIN_THREAD.load(Relaxed) == unsafe { libc::pthread_self() } as usize
}
