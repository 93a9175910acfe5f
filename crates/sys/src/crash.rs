//! Catching the signals of a crash, for a last report. The process still dies of its signal.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::{mem, ptr};

use crate::process::{self, Pid};
use crate::stack;

const SIGNALS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT];
const MOST_FRAMES: usize = 64;
const SPARE_STACK_BYTES: usize = 128 << 10;
/// How far below the stack pointer code may write.
const RED_ZONE: usize = 4096;

pub struct Crash<'a> {
    pub signal: i32,
    /// The memory that could not be accessed.
    pub address: Option<usize>,
    pub is_stack_overflow: bool,
    /// Innermost first.
    pub frames: &'a [usize],
}

struct Setting {
    report: fn(&Crash<'_>),
    /// A forked child inherits the handlers, but does not report.
    owner: Pid,
    /// The thread that has the spare stack, and an address in its own.
    thread: Pid,
    stack_mark: usize,
}

static SETTING: OnceLock<Setting> = OnceLock::new();
static mut SPARE_STACK: [u8; SPARE_STACK_BYTES] = [0; SPARE_STACK_BYTES];

// A damaged stack can crash the walk too. What is known by then is kept here, for the second entry into the handler.
static CRASHED_THREAD: AtomicI32 = AtomicI32::new(0);
static SIGNAL: AtomicI32 = AtomicI32::new(0);
static HAS_ADDRESS: AtomicBool = AtomicBool::new(false);
static ADDRESS: AtomicUsize = AtomicUsize::new(0);
static IS_OVERFLOW: AtomicBool = AtomicBool::new(false);
static FRAMES: [AtomicUsize; MOST_FRAMES] = [const { AtomicUsize::new(0) }; MOST_FRAMES];
static DEPTH: AtomicUsize = AtomicUsize::new(0);
static HAS_REPORTED: AtomicBool = AtomicBool::new(false);

/// Has `report` called in a signal handler, for those signals that nobody else handles. Only the first call counts.
///
/// A stack overflow is reported on the calling thread, and on threads that have a signal stack of their own.
pub fn catch(report: fn(&Crash<'_>)) {
    let stack_mark = (&raw const report).addr();
    if SETTING.set(Setting { report, owner: process::id(), thread: this_thread(), stack_mark }).is_err() {
        return;
    }
    // SAFETY: the structures are plain data, and the spare stack is given away once.
    unsafe {
        for signal in SIGNALS {
            let mut action: libc::sigaction = mem::zeroed();
            if libc::sigaction(signal, ptr::null(), &mut action) != 0 || action.sa_sigaction != libc::SIG_DFL {
                continue;
            }
            action.sa_sigaction = on_signal as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
            libc::sigaction(signal, &action, ptr::null_mut());
            let mut stack: libc::stack_t = mem::zeroed();
            if signal == libc::SIGSEGV
                && libc::sigaltstack(ptr::null(), &mut stack) == 0
                && stack.ss_flags & libc::SS_DISABLE != 0
            {
                stack = libc::stack_t { ss_sp: (&raw mut SPARE_STACK).cast(), ss_flags: 0, ss_size: SPARE_STACK_BYTES };
                libc::sigaltstack(&stack, ptr::null_mut());
            }
        }
    }
}

unsafe extern "C" fn on_signal(mut signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    if let Some(setting) = SETTING.get().filter(|setting| setting.owner == process::id()) {
        match CRASHED_THREAD.compare_exchange(0, this_thread(), SeqCst, SeqCst) {
            // SAFETY: these are the kernel's, or null from a handler of the program's that passes the signal on.
            Ok(_) => unsafe { examine(setting, signal, info.as_ref(), context.cast()) },
            Err(first) if first == this_thread() => signal = SIGNAL.load(Relaxed),
            // The first thread is about to end the process.
            Err(_) => std::thread::sleep(std::time::Duration::from_secs(2)),
        }
        if !HAS_REPORTED.swap(true, SeqCst) {
            (setting.report)(&Crash {
                signal: SIGNAL.load(Relaxed),
                address: HAS_ADDRESS.load(Relaxed).then(|| ADDRESS.load(Relaxed)),
                is_stack_overflow: IS_OVERFLOW.load(Relaxed),
                frames: &FRAMES.each_ref().map(|frame| frame.load(Relaxed))[..DEPTH.load(Relaxed)],
            });
        }
    }
    // SAFETY: the set is plain data. The signal is held until we return, so a core file shows the faulting code.
    unsafe {
        let mut held: libc::sigset_t = mem::zeroed();
        libc::sigaddset(&mut held, signal);
        libc::pthread_sigmask(libc::SIG_BLOCK, &held, ptr::null_mut());
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// # Safety
/// `context` is null, or the context that the signal has interrupted.
unsafe fn examine(setting: &Setting, signal: c_int, info: Option<&libc::siginfo_t>, context: *mut libc::ucontext_t) {
    SIGNAL.store(signal, Relaxed);
    let is_bad_access = |info: &&libc::siginfo_t| {
        matches!(signal, libc::SIGSEGV | libc::SIGBUS) && (1..libc::SI_KERNEL).contains(&info.si_code)
    };
    // SAFETY: such signals carry an address.
    let address = info.filter(is_bad_access).map(|info| unsafe { info.si_addr() }.addr());
    HAS_ADDRESS.store(address.is_some(), Relaxed);
    ADDRESS.store(address.unwrap_or(0), Relaxed);
    // SAFETY: the caller's promise.
    let (Some(address), Some([counter, pointer])) = (address, unsafe { registers(context) }) else {
        return record_frames();
    };
    // SAFETY: the registers are part of the context, and the stack pointer of a call points to its return address.
    unsafe {
        let (instruction, top) = (*counter, *pointer);
        let is_own_stack = (top.saturating_sub(RED_ZONE)..setting.stack_mark).contains(&address);
        IS_OVERFLOW.store(is_own_stack && setting.thread == this_thread(), Relaxed);
        if instruction == address {
            // A call through a bad pointer: there is no code to unwind, so start at the call.
            #[cfg(target_arch = "aarch64")]
            counter.write_volatile(((*context).uc_mcontext.regs[30] as usize).wrapping_sub(1));
            #[cfg(target_arch = "x86_64")]
            {
                counter.write_volatile((top as *const usize).read_volatile().wrapping_sub(1));
                pointer.write_volatile(top + size_of::<usize>());
            }
        }
        record_frames();
        counter.write_volatile(instruction);
        pointer.write_volatile(top);
    }
}

fn record_frames() {
    stack::walk(|frame| {
        let depth = DEPTH.load(Relaxed);
        if depth > 0 || frame.is_interrupted_by_signal {
            FRAMES[depth].store(frame.address, Relaxed);
            DEPTH.store(depth + 1, SeqCst);
        }
        depth + 1 < MOST_FRAMES
    });
}

/// Where `context`, which is null or valid, keeps the program counter and the stack pointer.
unsafe fn registers(context: *mut libc::ucontext_t) -> Option<[*mut usize; 2]> {
    // SAFETY: the caller's promise.
    let machine = &mut unsafe { context.as_mut() }?.uc_mcontext;
    #[cfg(target_arch = "x86_64")]
    return Some([libc::REG_RIP, libc::REG_RSP].map(|name| (&raw mut machine.gregs[name as usize]).cast()));
    #[cfg(target_arch = "aarch64")]
    return Some([(&raw mut machine.pc).cast(), (&raw mut machine.sp).cast()]);
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    None
}

fn this_thread() -> Pid {
    // SAFETY: the call has no arguments.
    unsafe { libc::syscall(libc::SYS_gettid) as Pid }
}
