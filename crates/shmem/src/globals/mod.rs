//! Makes the executable's variables symmetric: their pages are replaced by shared memory with the same contents.
//!
//! They stay shared after `shmem_finalize`. The next initialization moves them once more.

mod fork;
mod freeze;
mod image;
mod pages;

use std::ffi::c_int;
use std::io;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tutti_sys::fault;

pub(crate) use self::image::{Image, covers};

static SHARED: Mutex<Shared> = Mutex::new(Shared { globals: Vec::new(), arena: None });
static HAS_SHARED: AtomicBool = AtomicBool::new(false);

/// The program's memory that other processes see.
#[derive(Default)]
struct Shared {
    globals: Vec<Backed>,
    arena: Option<Backed>,
}

struct Backed {
    pages: Range<usize>,
    protection: c_int,
    file: Arc<Backing>,
    offset: usize,
}

/// A memfd that is kept open. The program may close it, and reuse its number.
pub(crate) struct Backing {
    file: ManuallyDrop<std::fs::File>,
    identity: (u64, u64),
}

impl Backing {
    pub fn new(file: OwnedFd) -> io::Result<Self> {
        let file = std::fs::File::from(file);
        let status = file.metadata()?;
        Ok(Self { file: ManuallyDrop::new(file), identity: (status.dev(), status.ino()) })
    }

    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        let status = self.file.metadata().ok()?;
        ((status.dev(), status.ino()) == self.identity).then(|| self.file.as_fd())
    }

    /// Maps it over `pages`.
    pub unsafe fn map_at(&self, pages: &Range<usize>, protection: c_int, offset: usize) -> io::Result<()> {
        let (file, flags) = (self.file.as_raw_fd(), libc::MAP_SHARED | libc::MAP_FIXED | libc::MAP_NORESERVE);
        // SAFETY: the caller gives up what was there.
        let mapped = unsafe { libc::mmap(pages.start as _, pages.len(), protection, flags, file, offset as _) };
        if mapped == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        if self.descriptor().is_some() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}

impl Backed {
    fn filled(&self) -> Vec<Range<usize>> {
        let pages = || self.pages.clone();
        self.file.descriptor().map_or_else(|| vec![pages()], |file| pages::filled(pages(), file, self.offset))
    }
}

pub(crate) fn page_size() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

fn shared() -> MutexGuard<'static, Shared> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn has_shared() -> bool {
    HAS_SHARED.load(SeqCst)
}

/// Says which pages a forked child must not share, until it is called with `None`.
pub(crate) fn note_arena(arena: Option<(Range<usize>, Arc<Backing>, usize)>) {
    // Nothing else refers to it, and a linker leaves out a library's parts that nothing refers to.
    std::hint::black_box(&fork::WATCH);
    HAS_SHARED.store(true, SeqCst);
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    shared().arena = arena.map(|(pages, file, offset)| Backed { pages, protection, file, offset });
}

/// Moves the variables into `file` from `offset` on.
///
/// # Safety
/// That part is all zeros, has room for the image's hull, and is mapped at `view`.
pub(crate) unsafe fn share(image: &Image, file: &Arc<Backing>, offset: usize, view: *mut u8) -> io::Result<()> {
    let (mut shared, origin) = (shared(), image.hull().start);
    for (index, (variables, details)) in image.variables.iter().zip(&image.details).enumerate() {
        fault::step("sharing global variables")?;
        let (pages, protection) = (image::pages_of(variables), details.protection);
        let backed = Backed { offset: offset + pages.start - origin, pages, protection, file: file.clone() };
        let replace = || {
            let runs = shared.globals.get(index).map_or_else(|| first_runs(&backed, details), Backed::filled);
            // SAFETY: the caller vouches for the view, and the new pages have the contents of the old.
            unsafe {
                pages::copy(&runs, origin, view);
                file.map_at(&backed.pages, protection, backed.offset)
            }
        };
        // SAFETY: as above. No signal handler writes in between, and other threads are held up.
        tutti_sys::thread::without_signals(|| unsafe { freeze::while_frozen(&backed.pages, protection, replace) })?;
        match shared.globals.get_mut(index) {
            Some(old) => *old = backed,
            None => shared.globals.push(backed),
        }
    }
    Ok(())
}

fn first_runs(backed: &Backed, details: &image::Details) -> Vec<Range<usize>> {
    let Range { start, end } = backed.pages;
    let zeros_from = details.zeros_from.clamp(start, end);
    std::iter::once(start..zeros_from).chain(pages::touched(zeros_from..end)).collect()
}
