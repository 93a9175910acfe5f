//! Loading UCX, or a library that needs it, without letting it take over the process.

use std::env;
use std::ffi::{CStr, c_char, c_uint};
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_sys::library::Library;
use tutti_sys::thread::without_signals;

use super::ffi::*;

/// UCX reads these once, as it is loaded. Left alone it takes five signals, and logs to the program's output.
const TAMING: [(&str, &str); 3] = [("UCX_ERROR_SIGNALS", ""), ("UCX_DEBUG_SIGNO", "0"), ("UCX_LOG_FILE", "stderr")];

/// What the user has set stays in force, and the environment is left as it was.
pub fn load_tamely(name: &CStr) -> io::Result<Library> {
    let unset: Vec<_> = TAMING.into_iter().filter(|(variable, _)| env::var_os(variable).is_none()).collect();
    // SAFETY: this races only with a C thread that reads the environment at this moment. UCX offers no other way,
    // and every MPI's initialization does the same.
    unset.iter().for_each(|(variable, value)| unsafe { env::set_var(variable, value) });
    let library = without_signals(|| Library::open(name));
    // SAFETY: as above.
    unset.iter().for_each(|(variable, _)| unsafe { env::remove_var(variable) });
    library
}

/// `libucp`, loaded on the first call.
pub(super) fn api() -> io::Result<&'static Api> {
    static API: OnceLock<Api> = OnceLock::new();
    tutti_sys::fault::step("loading UCX")?;
    if let Some(api) = API.get() {
        return Ok(api);
    }
    let api = Api::find(load_tamely(c"libucp.so.0")?)?;
    let (major, minor, _) = api.version();
    if (major, minor) < API_VERSION {
        return Err(io::Error::new(io::ErrorKind::NotFound, format!("libucp.so.0 is of version {major}.{minor}")));
    }
    Ok(API.get_or_init(|| {
        if env::var_os("UCX_LOG_LEVEL").is_none() {
            // SAFETY: the handler lasts as long as the process.
            unsafe { (api.ucs_log_push_handler)(filter_log) };
        }
        api
    }))
}

/// Of the `libucp` that a job would load.
pub fn version() -> io::Result<String> {
    let (major, minor, release) = api()?.version();
    Ok(format!("{major}.{minor}.{release}"))
}

impl Api {
    fn version(&self) -> (c_uint, c_uint, c_uint) {
        let (mut major, mut minor, mut release) = (0, 0, 0);
        // SAFETY: it writes three numbers.
        unsafe { (self.ucp_get_version)(&mut major, &mut minor, &mut release) };
        (major, minor, release)
    }

    /// UCX's second set of protocols, the default since 1.16, has no atomics for an endpoint that survives errors.
    pub fn has_atomics(&self) -> bool {
        let is_off = |word: String| ["n", "no", "0"].contains(&&*word.to_ascii_lowercase());
        env::var("UCX_PROTO_ENABLE").map_or(self.version() < (1, 16, 0), is_off)
    }

    pub fn check(&self, status: Status) -> io::Result<()> {
        if status == UCS_OK { Ok(()) } else { Err(io::Error::other(self.describe(status))) }
    }

    pub fn describe(&self, status: Status) -> String {
        // SAFETY: every status has a static text.
        unsafe { CStr::from_ptr((self.ucs_status_string)(status)) }.to_string_lossy().into()
    }
}

static IS_HUSHED: AtomicBool = AtomicBool::new(false);

/// UCX logs errors when a peer has ended in the ordinary way. It also returns them, so its log adds nothing.
#[inline]
pub(super) fn hushed<R>(work: impl FnOnce() -> R) -> R {
    IS_HUSHED.store(true, Relaxed);
    let result = work();
    IS_HUSHED.store(false, Relaxed);
    result
}

extern "C" fn filter_log(_file: *const c_char, _line: c_uint, _function: *const c_char, level: c_uint) -> c_uint {
    if level != UCS_LOG_LEVEL_FATAL && IS_HUSHED.load(Relaxed) {
        UCS_LOG_FUNC_RC_STOP
    } else {
        UCS_LOG_FUNC_RC_CONTINUE
    }
}
