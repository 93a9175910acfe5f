//! Keeps valgrind from blaming the program for what glibc does with any auditor.
//!
//! When valgrind has glibc release its memory at exit, glibc frees two blocks that the auditor's loading took from
//! another allocator. A file beside this library suppresses those two reports.

use core::arch::asm;

use crate::kernel::File;
use crate::path::Path;

const IS_RUNNING: usize = 0x1001;
const CHANGE_OPTION: usize = 0x1203;

pub fn add_suppressions() -> Option<()> {
    if request(IS_RUNNING, 0) == 0 {
        return None;
    }
    let (mut path, mut option) = (Path::EMPTY, Path::EMPTY);
    path.set_to_own_folder()?;
    path.push(b"libtutti-audit.supp")?;
    // Valgrind would end the program over a missing file.
    File::open(path.as_c_str())?;
    option.push(b"--suppressions=")?;
    option.push(path.as_c_str().to_bytes())?;
    request(CHANGE_OPTION, option.as_c_str().as_ptr() as usize);
    Some(())
}

/// Gives 0 outside valgrind.
fn request(code: usize, argument: usize) -> usize {
    let (words, mut answer) = ([code, argument, 0, 0, 0, 0], 0);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the rotations add up to nothing. Valgrind knows them, and only reads the words.
    unsafe {
        asm!("rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") words.as_ptr(), inout("rdx") answer, options(nostack));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        asm!("ror x12, x12, #3", "ror x12, x12, #13", "ror x12, x12, #51", "ror x12, x12, #61", "orr x10, x10, x10",
            in("x4") words.as_ptr(), inout("x3") answer, options(nostack));
    }
    answer
}
