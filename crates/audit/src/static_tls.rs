//! Room for libraries with much static thread-local storage, such as ThreadSanitizer's.
//!
//! With an auditor, the loader sizes that storage before it has seen the program's libraries, and fails if they do not
//! fit in the reserve. A tunable sets the reserve, so such a program is started again with a larger one. None of its
//! code has run by then.

use core::ffi::{CStr, c_char};

use crate::kernel::{self, File};
use crate::object::LinkMap;
use crate::path::Path;

const VARIABLE: &[u8] = b"GLIBC_TUNABLES=";
const TUNABLE: &[u8] = b"glibc.rtld.optional_static_tls=";
/// The tunable's default. Libraries that are opened later count on it.
const SPARE: usize = 512;
/// What the loader sets aside besides, for libc and the like.
const ALLOWANCE: usize = 512;
const PT_TLS: usize = 7;
const AT_BASE: usize = 7;

/// A process whose first libraries are still being mapped.
pub struct Startup {
    pub arguments: *const *const c_char,
    /// The auxiliary vector follows it.
    pub environment: *mut *const c_char,
    pub needed: usize,
}

impl Startup {
    /// If it cannot help, it returns, and the loader names the library that does not fit.
    pub fn make_room_for(&mut self, object: &LinkMap) -> Option<()> {
        self.needed += object.has_static_tls().then(|| tls_size(object.path()))??;
        let slot = self.slots().find(|&slot| variable(slot).starts_with(VARIABLE))?;
        let settings = variable(slot).strip_prefix(VARIABLE)?.rsplit(|&byte| byte == b':');
        let reserve = settings.filter_map(|setting| str::from_utf8(setting.strip_prefix(TUNABLE)?).ok()).next();
        if self.needed + SPARE <= reserve.map_or(Some(SPARE), |text| text.parse().ok())? + ALLOWANCE {
            return None;
        }
        let (mut executable, mut tunables) = (Path::EMPTY, Path::EMPTY);
        executable.set_to_path_of(&self.has_interpreter().then(|| File::open(c"/proc/self/exe"))??)?;
        [variable(slot), b":", TUNABLE].iter().try_for_each(|piece| tunables.push(piece))?;
        tunables.push_number(self.needed + SPARE)?;
        // SAFETY: both arrays are the process's own, and the slot is restored before `tunables` goes.
        unsafe {
            let old = slot.replace(tunables.as_c_str().as_ptr());
            kernel::execute(executable.as_c_str(), self.arguments, self.environment);
            *slot = old;
        }
        None
    }

    fn slots(&self) -> impl Iterator<Item = *mut *const c_char> {
        // SAFETY: we stop at the null pointer that ends the array.
        (0..).map(|index| self.environment.wrapping_add(index)).take_while(|&slot| unsafe { !(*slot).is_null() })
    }

    /// Not so when the loader itself was the command. It has then dropped some of the arguments.
    fn has_interpreter(&self) -> bool {
        let vector = self.environment.wrapping_add(self.slots().count() + 1).cast::<[usize; 2]>();
        // SAFETY: we stop at the entry that ends the vector.
        let entries = (0..).map(|index| unsafe { *vector.add(index) });
        entries.take_while(|entry| entry[0] != 0).any(|[kind, value]| kind == AT_BASE && value != 0)
    }
}

fn variable(slot: *mut *const c_char) -> &'static [u8] {
    // SAFETY: only `slots` makes these, and each holds a C string.
    unsafe { CStr::from_ptr(*slot) }.to_bytes()
}

/// With its alignment, from the program headers of a little-endian 64-bit ELF file.
fn tls_size(path: &CStr) -> Option<usize> {
    let file = File::open(path)?;
    let (mut bytes, mut position) = (file.bytes(), 0);
    let mut field = |offset: usize, width: usize| {
        let skipped = offset.checked_sub(core::mem::replace(&mut position, offset + width))?;
        let places = bytes.by_ref().skip(skipped).take(width).enumerate();
        Some(places.map(|(place, byte)| usize::from(byte) << (8 * place)).sum::<usize>())
    };
    let (first, size, count) = (field(32, 8)?, field(54, 2)?, field(56, 2)?);
    let header = (0..count).map(|index| first + index * size).find(|&header| field(header, 4) == Some(PT_TLS))?;
    Some(field(header + 40, 8)? + field(header + 48, 8)?)
}
