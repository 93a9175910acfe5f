//! The standard's environment variables.

use tutti_core::error::Result;
use tutti_sys::process::stdio;

use crate::call::invalid;
use crate::query::{NAME, VERSION};

/// Pages cost nothing until they are touched, so this is generous.
const DEFAULT_HEAP_BYTES: usize = 1 << 30;
/// A quarter of what a process can address.
const MOST_HEAP_BYTES: usize = 1 << 45;
/// The first that is set counts. The last is Open MPI's.
const HEAP_VARIABLES: [&str; 3] = ["SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE", "SHMEM_SYMMETRIC_HEAP_SIZE"];

/// `None` leaves the choice to [`default_heap_bytes`].
pub(super) fn heap_bytes() -> Result<Option<usize>> {
    let text_of = |name| Some((name, std::env::var_os(name).filter(|text| !text.is_empty())?));
    let Some((name, text)) = HEAP_VARIABLES.into_iter().find_map(text_of) else { return Ok(None) };
    match text.to_str().and_then(parse_size) {
        Some(bytes) if bytes <= MOST_HEAP_BYTES => Ok(Some(bytes)),
        Some(_) => Err(invalid(format!("{name} is {text:?}, and the limit is {}T.", MOST_HEAP_BYTES >> 40))),
        None => Err(invalid(format!("{name} is {text:?}. It takes a number with K, M, G or T, such as 512M or 1.5G."))),
    }
}

/// Each PE maps the heaps of all `neighbours`, which must fit into the address space and into one file.
pub(super) fn default_heap_bytes(neighbours: usize, may_be_pinned: bool) -> usize {
    const WHEN_COSTLY: usize = 256 << 20;
    let limit_of = |resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: the call only writes to `limit`.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur as usize
    };
    let room = limit_of(libc::RLIMIT_AS).min(limit_of(libc::RLIMIT_FSIZE)) / 4 / (neighbours + 1);
    let is_costly = may_be_pinned || tutti_sys::valgrind::is_checking_memory();
    room.min(if is_costly { WHEN_COSTLY } else { DEFAULT_HEAP_BYTES })
}

/// As the standard has it: a fraction is rounded up, and what follows the suffix is ignored.
fn parse_size(text: &str) -> Option<usize> {
    let text = text.trim();
    let (number, suffix) =
        text.split_at(text.find(|c: char| c.is_alphabetic() && !"eE".contains(c)).unwrap_or(text.len()));
    let power = match suffix.chars().next().map(|suffix| suffix.to_ascii_uppercase()) {
        None => 0,
        Some(suffix) => "BKMGT".find(suffix)?,
    };
    let number: f64 = number.trim_end().parse().ok().filter(|&number| number >= 0.0)?;
    Some((number * (1u64 << (10 * power)) as f64).ceil() as usize)
}

/// Any value turns it on.
pub(super) fn is_set(name: &str) -> bool {
    ["SHMEM_", "SMA_"].iter().any(|prefix| std::env::var_os(format!("{prefix}{name}")).is_some())
}

/// What `SHMEM_VERSION` and `SHMEM_INFO` ask for.
pub(super) fn announce(heap_bytes: usize) {
    let mut text = String::new();
    if is_set("VERSION") || is_set("INFO") {
        text += &format!("{NAME} {}, OpenSHMEM {}.{}\n", env!("CARGO_PKG_VERSION"), VERSION.0, VERSION.1);
    }
    if is_set("INFO") {
        text += &format!(
            "  SHMEM_SYMMETRIC_SIZE  Each PE's heap, such as 512M or 1.5G. It is {heap_bytes} bytes now\n  \
               SHMEM_VERSION         If set, PE 0 prints the version\n  \
               SHMEM_INFO            If set, PE 0 prints this text\n  \
               SHMEM_DEBUG           If set, each PE says where its memory is, and why an allocation has failed\n"
        );
    }
    if !text.is_empty() {
        stdio::write_error(&text);
    }
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_take_suffixes_and_fractions() {
        let sizes =
            [("0", 0), ("20m", 20 << 20), ("3.1M", 3_250_586), (".5g", 1 << 29), (" 2 KiB\r", 2048), ("1e3", 1000)];
        sizes.into_iter().for_each(|(text, bytes)| assert_eq!(parse_size(text), Some(bytes), "{text}"));
        for text in ["", "M", "-1", "12X", "1.2.3", "nan", "inf", "0x10"] {
            assert_eq!(parse_size(text), None, "{text}");
        }
    }
}
