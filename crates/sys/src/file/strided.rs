//! Moves packed bytes to and from many extents of a file, in few system calls. No write touches a byte between them.

use std::os::fd::AsRawFd;
use std::{io, ptr};

use super::Disk;

/// The kernel's limit on the vectors of one call.
const VECTORS_PER_CALL: usize = 1024;
/// The widest gaps that cost less to read than another call does.
const LOCAL_GAP: usize = 4 << 10;
const REMOTE_GAP: usize = 64 << 10;
/// Extents shorter than this are picked out of a buffer faster than the kernel scatters them.
const SHORT_EXTENT: usize = 512;
/// Small enough to stay in a core's own cache.
const SIEVE: usize = 256 << 10;
/// A page fault costs about as much as a call, so a mapping pays once there is an extent in each page.
const PAGE: usize = 4 << 10;
const FEWEST_MAPPED_EXTENTS: usize = 64;
/// Lets the kernel map huge pages, and is a multiple of every base page size.
const MAPPING_ALIGNMENT: usize = 2 << 20;

/// Consecutive bytes of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub offset: usize,
    pub len: usize,
}

impl Extent {
    #[inline]
    pub fn end(self) -> usize {
        self.offset + self.len
    }
}

impl Disk {
    /// Gives the bytes read before the first that lies past the end of the file.
    ///
    /// # Safety
    /// `to` is writable for the extents' total length.
    pub unsafe fn read_extents(&self, extents: &[Extent], to: *mut u8, may_batch: bool) -> io::Result<usize> {
        let gap = if self.is_local { LOCAL_GAP } else { REMOTE_GAP };
        let are_near = |one: &Extent, next: &Extent| may_batch && (one.end()..=one.end() + gap).contains(&next.offset);
        let (mut done, mut room) = (0, Vec::new());
        for mut cluster in extents.chunk_by(are_near) {
            let are_short = total(cluster) < SHORT_EXTENT * cluster.len();
            while let [first, ..] = cluster {
                let count = match are_short {
                    true => cluster.partition_point(|extent| extent.end() - first.offset <= SIEVE).max(1),
                    false => cluster.len().min(VECTORS_PER_CALL / 2),
                };
                let (batch, rest) = cluster.split_at(count);
                // SAFETY: the caller's promise, as this batch follows `done` bytes.
                let read = unsafe {
                    match batch {
                        [extent] => self.read(*extent, to.add(done))?,
                        _ if are_short => self.sieve(batch, to.add(done), &mut room)?,
                        _ => self.scatter(batch, to.add(done), &mut room, gap)?,
                    }
                };
                done += read;
                if read < total(batch) {
                    return Ok(done);
                }
                cluster = rest;
            }
        }
        Ok(done)
    }

    /// # Safety
    /// `from` is readable for the extents' total length.
    pub unsafe fn write_extents(&self, extents: &[Extent], from: *const u8, may_batch: bool) -> io::Result<()> {
        // SAFETY: the caller's promise.
        let write = || unsafe { self.write_each(extents, from, may_batch) };
        if self.is_cached_apart && total(extents) > 0 { self.write_apart(span(extents), write) } else { write() }
    }

    unsafe fn write_each(&self, extents: &[Extent], mut from: *const u8, may_batch: bool) -> io::Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            if may_batch && self.is_local && is_worth_mapping(extents) && self.store(extents, from).is_some() {
                return Ok(());
            }
            // This also finds out why a mapping has failed.
            for &extent in extents {
                self.write(extent, from)?;
                from = from.add(extent.len);
            }
        }
        Ok(())
    }

    /// Reads the extents with their gaps, and picks them out.
    unsafe fn sieve(&self, extents: &[Extent], to: *mut u8, room: &mut Vec<u8>) -> io::Result<usize> {
        let (span, mut done) = (span(extents), 0);
        room.reserve(span.len);
        // SAFETY: `room` holds the span, and the caller vouches for `to`.
        unsafe {
            let end = span.offset + self.read(span, room.as_mut_ptr())?;
            for extent in extents.iter().take_while(|extent| extent.offset < end) {
                let len = extent.len.min(end - extent.offset);
                to.add(done).copy_from_nonoverlapping(room.as_ptr().add(extent.offset - span.offset), len);
                done += len;
            }
        }
        Ok(done)
    }

    /// Reads the extents into place, and their gaps of at most `gap` bytes into `room`.
    unsafe fn scatter(&self, extents: &[Extent], to: *mut u8, room: &mut Vec<u8>, gap: usize) -> io::Result<usize> {
        room.reserve(gap);
        let (span, mut vectors) = (span(extents), Vec::with_capacity(2 * extents.len()));
        let (mut end, mut done) = (span.offset, 0);
        for extent in extents {
            vectors.extend([vector(room.as_mut_ptr(), extent.offset - end), vector(to.wrapping_add(done), extent.len)]);
            (end, done) = (extent.end(), done + extent.len);
        }
        // SAFETY: `room` holds any gap, and the caller vouches for `to`.
        unsafe {
            let read = libc::preadv(self.file.as_raw_fd(), vectors.as_ptr(), vectors.len() as _, span.offset as _);
            if read == span.len as isize { Ok(done) } else { self.read_extents(extents, to, false) }
        }
    }

    /// Stores into the file's pages. The kernel does the copying, because there a full disk or a file that someone has
    /// cut short is an error, where a store of our own would get `SIGBUS`.
    unsafe fn store(&self, extents: &[Extent], mut from: *const u8) -> Option<()> {
        let (&last, others) = extents.split_last()?;
        // SAFETY: the caller's promise. Writing the last extent first makes the file long enough.
        unsafe { self.write(last, from.add(total(others))).ok()? };
        let pages = Pages::map(self, span(extents))?;
        let (me, mut vectors) = (std::process::id() as libc::pid_t, Vec::with_capacity(VECTORS_PER_CALL));
        for batch in others.chunks(VECTORS_PER_CALL) {
            vectors.clear();
            vectors.extend(batch.iter().map(|extent| vector(pages.address_of(extent.offset), extent.len)));
            let source = vector(from.cast_mut(), total(batch));
            // SAFETY: the vectors lie in the mapping, and the caller vouches for the source.
            let copied = unsafe { libc::process_vm_readv(me, vectors.as_ptr(), vectors.len() as _, &source, 1, 0) };
            if copied != source.iov_len as isize {
                return None;
            }
            from = from.wrapping_add(source.iov_len);
        }
        Some(())
    }
}

/// A shared, writable mapping of part of a file.
struct Pages {
    address: *mut u8,
    extent: Extent,
}

impl Pages {
    fn map(disk: &Disk, wanted: Extent) -> Option<Self> {
        let offset = wanted.offset - wanted.offset % MAPPING_ALIGNMENT;
        let len = wanted.end().next_multiple_of(MAPPING_ALIGNMENT) - offset;
        let (rights, file) = (libc::PROT_READ | libc::PROT_WRITE, disk.file.as_raw_fd());
        // SAFETY: the kernel chooses an unused address.
        let address = unsafe { libc::mmap(ptr::null_mut(), len, rights, libc::MAP_SHARED, file, offset as _) };
        (address != libc::MAP_FAILED).then(|| Self { address: address.cast(), extent: Extent { offset, len } })
    }

    fn address_of(&self, offset: usize) -> *mut u8 {
        self.address.wrapping_add(offset - self.extent.offset)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { libc::munmap(self.address.cast(), self.extent.len) };
    }
}

fn is_worth_mapping(extents: &[Extent]) -> bool {
    let touched = |pair: &[Extent]| Some(pair[0].len + pair[1].offset.checked_sub(pair[0].end())?.min(PAGE));
    extents.len() >= FEWEST_MAPPED_EXTENTS
        && extents.windows(2).map(touched).sum::<Option<usize>>().is_some_and(|bytes| bytes <= PAGE * extents.len())
}

fn total(extents: &[Extent]) -> usize {
    extents.iter().map(|extent| extent.len).sum()
}

/// Of ascending extents, of which there is at least one.
fn span(extents: &[Extent]) -> Extent {
    Extent { offset: extents[0].offset, len: extents[extents.len() - 1].end() - extents[0].offset }
}

fn vector(address: *mut u8, len: usize) -> libc::iovec {
    libc::iovec { iov_base: address.cast(), iov_len: len }
}
