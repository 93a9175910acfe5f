//! The few system calls that we need, without libc.

use core::arch::asm;
use core::ffi::{CStr, c_char};

#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
enum Call {
    Read = 0,
    Close = 3,
    WriteVector = 20,
    Execute = 59,
    ExitGroup = 231,
    OpenAt = 257,
    ReadLinkAt = 267,
}

/// The numbers that all newer architectures share.
#[cfg(not(target_arch = "x86_64"))]
#[derive(Clone, Copy)]
enum Call {
    Read = 63,
    Close = 57,
    WriteVector = 66,
    Execute = 221,
    ExitGroup = 94,
    OpenAt = 56,
    ReadLinkAt = 78,
}

const AT_FDCWD: usize = -100isize as usize;
const O_CLOEXEC: usize = 0o2_000_000;
const STANDARD_ERROR: usize = 2;

pub struct File(usize);

impl File {
    pub fn open(path: &CStr) -> Option<Self> {
        // SAFETY: the kernel only reads the string.
        unsafe { call(Call::OpenAt, [AT_FDCWD, path.as_ptr() as usize, O_CLOEXEC, 0]) }.map(Self)
    }

    pub fn number(&self) -> usize {
        self.0
    }

    /// An error reads as the end.
    pub fn bytes(&self) -> impl Iterator<Item = u8> {
        let (mut buffer, mut unread) = ([0u8; 1024], 0..0);
        core::iter::from_fn(move || {
            if unread.is_empty() {
                // SAFETY: the kernel writes within the buffer.
                unread = 0..unsafe { call(Call::Read, [self.0, buffer.as_mut_ptr() as usize, buffer.len(), 0]) }?;
            }
            buffer.get(unread.next()?).copied()
        })
    }

    /// The first byte of `text` must not come again in it.
    pub fn contains(&self, text: &[u8]) -> bool {
        let mut matched = 0;
        self.bytes().any(|byte| {
            matched = if text.get(matched) == Some(&byte) { matched + 1 } else { (text.first() == Some(&byte)).into() };
            matched == text.len()
        })
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        unsafe { call(Call::Close, [self.0, 0, 0, 0]) };
    }
}

pub fn read_link(link: &CStr, target: &mut [u8]) -> Option<usize> {
    // SAFETY: the kernel reads the string, and writes within `target`.
    unsafe { call(Call::ReadLinkAt, [AT_FDCWD, link.as_ptr() as usize, target.as_mut_ptr() as usize, target.len()]) }
}

pub fn write_error<const N: usize>(pieces: [&[u8]; N]) {
    let vector = pieces.map(|piece| [piece.as_ptr() as usize, piece.len()]);
    // SAFETY: each pair has the layout of an `iovec`, and the kernel only reads them.
    unsafe { call(Call::WriteVector, [STANDARD_ERROR, vector.as_ptr() as usize, N, 0]) };
}

/// Returns if it fails.
///
/// # Safety
/// Both arrays must hold C strings, up to a null pointer.
pub unsafe fn execute(path: &CStr, arguments: *const *const c_char, environment: *const *const c_char) {
    // SAFETY: the kernel only reads them.
    unsafe { call(Call::Execute, [path.as_ptr() as usize, arguments as usize, environment as usize, 0]) };
}

pub fn exit(status: usize) -> ! {
    loop {
        // SAFETY: it touches no memory.
        unsafe { call(Call::ExitGroup, [status, 0, 0, 0]) };
    }
}

/// # Safety
/// The arguments must be valid for the call.
unsafe fn call(call: Call, [a, b, c, d]: [usize; 4]) -> Option<usize> {
    let result: isize;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this is the kernel's calling convention, and the caller vouches for the arguments.
    unsafe {
        asm!("syscall", inlateout("rax") call as isize => result, in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d,
            lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        asm!("svc 0", in("x8") call as usize, inlateout("x0") a => result, in("x1") b, in("x2") c, in("x3") d,
            options(nostack));
    }
    result.try_into().ok()
}
