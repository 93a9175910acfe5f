//! Where the executable's variables and constants are.

use std::ffi::{c_int, c_void};
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use super::page_size;

#[derive(Default)]
pub(crate) struct Image {
    /// In order. They hold data and bss, with what copy relocations have put there.
    pub variables: Vec<Range<usize>>,
    /// For each of those.
    pub(super) details: Vec<Details>,
    constants: Vec<Range<usize>>,
    /// Equal for PEs that run the same program: it covers the program headers and the build id.
    pub fingerprint: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Details {
    /// From here on, pages come from no file.
    pub zeros_from: usize,
    pub protection: c_int,
}

impl Image {
    pub fn of_program() -> Self {
        unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, image: *mut c_void) -> c_int {
            // SAFETY: the loader describes an object that is mapped, and `image` is the one passed below.
            unsafe {
                let headers = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
                *image.cast::<Image>() = Image::read((*object).dlpi_addr as usize, headers);
            }
            // The program comes first.
            1
        }
        let mut image = Self::default();
        // SAFETY: `visit` writes only to `image`.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut image).cast()) };
        image
    }

    unsafe fn read(base: usize, headers: &[libc::Elf64_Phdr]) -> Self {
        let range_of = |header: &libc::Elf64_Phdr| {
            let start = base.wrapping_add(header.p_vaddr as usize);
            start..start + header.p_memsz as usize
        };
        let of_type = |kind| headers.iter().filter(move |header| header.p_type == kind);
        let relro = of_type(libc::PT_GNU_RELRO).map(range_of).next().unwrap_or_default();
        let (mut image, mut hasher) = (Self::default(), DefaultHasher::new());
        for header in of_type(libc::PT_LOAD).filter(|header| header.p_flags & libc::PF_R != 0) {
            let Range { start, end } = range_of(header);
            hasher.write_u64(header.p_vaddr);
            hasher.write_u64(header.p_memsz);
            if header.p_flags & libc::PF_W == 0 {
                image.constants.push(start..end);
                continue;
            }
            // The loader has made the whole pages of RELRO read-only.
            let first = if relro.contains(&start) { relro.end } else { start };
            if first < end {
                let executes = if header.p_flags & libc::PF_X == 0 { 0 } else { libc::PROT_EXEC };
                image.variables.push(first..end);
                image.details.push(Details {
                    zeros_from: (start + header.p_filesz as usize).next_multiple_of(page_size()),
                    protection: libc::PROT_READ | libc::PROT_WRITE | executes,
                });
            }
        }
        for note in of_type(libc::PT_NOTE).map(range_of).filter(|note| image.has_constant(note.start, note.len())) {
            // SAFETY: it lies in a segment that can be read.
            hasher.write(unsafe { std::slice::from_raw_parts(note.start as *const u8, note.len()) });
        }
        Self { fingerprint: hasher.finish() as usize, ..image }
    }

    /// From the first variable's page to the end of the last.
    pub fn hull(&self) -> Range<usize> {
        let ends = self.variables.first().zip(self.variables.last());
        ends.map_or(0..0, |(first, last)| pages_of(first).start..last.end)
    }

    #[inline]
    pub fn has_variable(&self, address: usize, len: usize) -> bool {
        covers(&self.variables, address, len)
    }

    pub fn has_constant(&self, address: usize, len: usize) -> bool {
        covers(&self.constants, address, len)
    }
}

#[inline]
pub(crate) fn covers(ranges: &[Range<usize>], address: usize, len: usize) -> bool {
    ranges.iter().any(|range| range.contains(&address) && len <= range.end - address)
}

pub(super) fn pages_of(range: &Range<usize>) -> Range<usize> {
    range.start - range.start % page_size()..range.end.next_multiple_of(page_size())
}
