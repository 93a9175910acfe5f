//! Copying only the pages that hold something, so that a huge array costs nothing until the program uses it.

use std::fs::File;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::FileExt;

use super::page_size;

const ENTRY_BYTES: usize = 8;
const ENTRIES_PER_READ: usize = 4096;
const PRESENT_OR_SWAPPED: u64 = 0b11 << 62;

/// The parts of some private pages without a file that have ever been touched. All, if the kernel does not tell.
pub(super) fn touched(pages: Range<usize>) -> Vec<Range<usize>> {
    // Looking at a few pages is quicker than asking.
    let is_large = pages.len() > 16 * page_size();
    is_large.then(|| ask_page_map(&pages)).flatten().unwrap_or_else(|| Vec::from([pages]))
}

fn ask_page_map(pages: &Range<usize>) -> Option<Vec<Range<usize>>> {
    let (map, page) = (File::open("/proc/self/pagemap").ok()?, page_size());
    let read =
        |address: usize, entries: &mut [u8]| map.read_exact_at(entries, (address / page * ENTRY_BYTES) as u64).ok();
    let is_used = |entry: &[u8; ENTRY_BYTES]| u64::from_ne_bytes(*entry) & PRESENT_OR_SWAPPED != 0;
    // Emulators answer for other addresses, or with zeros.
    let mut own_entry = [0; ENTRY_BYTES];
    read(own_entry.as_ptr().addr(), &mut own_entry).filter(|()| is_used(&own_entry))?;
    let (mut runs, mut entries) = (Vec::<Range<usize>>::new(), vec![0; ENTRIES_PER_READ * ENTRY_BYTES]);
    for start in pages.clone().step_by(ENTRIES_PER_READ * page) {
        let entries = &mut entries[..ENTRIES_PER_READ.min((pages.end - start) / page) * ENTRY_BYTES];
        read(start, entries)?;
        let addresses = (start..).step_by(page).zip(entries.as_chunks().0);
        for (address, _) in addresses.filter(|(_, entry)| is_used(entry)) {
            match runs.last_mut() {
                Some(run) if run.end == address => run.end += page,
                _ => runs.push(address..address + page),
            }
        }
    }
    Some(runs)
}

/// The same for pages that are mapped from `offset` of a memfd.
pub(super) fn filled(pages: Range<usize>, file: BorrowedFd<'_>, offset: usize) -> Vec<Range<usize>> {
    let seek = |address: usize, whence| {
        // SAFETY: the call takes no pointers, and nobody uses the file's position.
        let found = unsafe { libc::lseek(file.as_raw_fd(), (address - pages.start + offset) as libc::off_t, whence) };
        usize::try_from(found).ok().map(|found| pages.end.min(found - offset + pages.start))
    };
    let (mut runs, mut next) = (Vec::new(), pages.start);
    while next < pages.end {
        let Some(start) = seek(next, libc::SEEK_DATA) else {
            if std::io::Error::last_os_error().raw_os_error() != Some(libc::ENXIO) {
                runs.push(next..pages.end);
            }
            break;
        };
        next = seek(start, libc::SEEK_HOLE).unwrap_or(pages.end);
        runs.push(start..next);
    }
    runs
}

/// Copies the runs, which lie from `origin` on, to zeroed memory.
///
/// It goes word by word: a sanitizer would catch `memcpy` reading the gaps between variables.
pub(super) unsafe fn copy(runs: &[Range<usize>], origin: usize, to: *mut u8) {
    let words = page_size() / size_of::<u64>();
    // Memcheck objects to looking at padding, and not to copying it.
    let may_look = !tutti_sys::valgrind::is_checking_memory();
    for page in runs.iter().flat_map(|run| run.clone().step_by(page_size())) {
        let (from, to) = (page as *const u64, to.wrapping_add(page - origin).cast::<u64>());
        // SAFETY: the caller vouches for both pages.
        unsafe {
            let first = if may_look { (0..words).find(|&word| from.add(word).read_volatile() != 0) } else { Some(0) };
            (first.unwrap_or(words)..words).for_each(|word| to.add(word).write(from.add(word).read_volatile()));
        }
    }
}
