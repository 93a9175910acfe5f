//! UCC's objects. Each holds the one that it was made from, which therefore dies after it.

use std::cell::Cell;
use std::ffi::CString;
use std::rc::Rc;
use std::{env, ptr};

use tutti_engine::Channel;
use tutti_sys::fault;
use tutti_sys::thread::without_signals;

use super::ffi::{self, Api, Handle, UccFailure};

struct Lib {
    api: Rc<Api>,
    raw: Handle,
    is_leaked: Cell<bool>,
}

/// It is made without an exchange of addresses, so that it needs no other rank. Each team exchanges its own.
pub struct Context {
    pub raw: Handle,
    is_abandoned: Cell<bool>,
    lib: Lib,
}

pub struct UccTeam {
    pub raw: Handle,
    pub id: u16,
    /// Counts the calls that have been offered to it.
    pub calls: Cell<i32>,
    /// The members, for what they tell each other outside UCC.
    pub channel: Rc<Channel>,
    pub context: Rc<Context>,
}

impl Context {
    pub fn new(api: Rc<Api>) -> Result<Self, UccFailure> {
        // UCX starts a thread.
        without_signals(|| Self::of(Lib::new(api)?))
    }

    fn of(lib: Lib) -> Result<Self, UccFailure> {
        fault::step("creating a UCC context")?;
        let (api, mut config, mut raw) = (&*lib.api, ptr::null_mut(), ptr::null_mut());
        // SAFETY: the library is open, and the configuration is released once, after its last use.
        unsafe {
            api.check("ucc_context_config_read", (api.ucc_context_config_read)(lib.raw, ptr::null(), &mut config))?;
            // An idle context would skip most polls, which are rare already. Old versions lack the setting.
            (api.ucc_context_config_modify)(config, ptr::null(), c"THROTTLE_PROGRESS".as_ptr(), c"0".as_ptr());
            if let Some(tuning) = tuning(api) {
                (api.ucc_context_config_modify)(config, c"tl/ucp".as_ptr(), c"TUNE".as_ptr(), tuning.as_ptr());
            }
            let status = (api.ucc_context_create)(lib.raw, &ffi::ContextParams::default(), config, &mut raw);
            (api.ucc_context_config_release)(config);
            api.check("ucc_context_create", status)?;
        }
        Ok(Self { raw, is_abandoned: Cell::new(false), lib })
    }

    pub fn api(&self) -> &Api {
        &self.lib.api
    }

    pub fn progress(&self) {
        if !self.is_abandoned() {
            // SAFETY: the context is alive, and so is the memory of all its requests. They carry their own failures.
            unsafe { (self.api().ucc_context_progress)(self.raw) };
        }
    }

    /// UCC can cancel nothing. Once a request is given up, any call into UCC might touch memory that is gone. So none
    /// is made again, not even to free something.
    pub fn abandon(&self) {
        self.is_abandoned.set(true);
        self.leak();
    }

    /// Destroying a context flushes its connections, which may never end if a peer has stopped answering.
    pub fn leak(&self) {
        self.lib.is_leaked.set(true);
    }

    pub fn is_abandoned(&self) -> bool {
        self.is_abandoned.get()
    }
}

/// UCC 1.8's ring allgathers crash in a context that has no topology, as one without an exchange of addresses has not.
/// So they are replaced, unless the user has chosen.
fn tuning(api: &Api) -> Option<CString> {
    const WITHOUT_RINGS: &str = "allgather:@knomial#allgatherv:@knomial";
    const FIRST_WITH_BOTH: [u32; 2] = [1, 5];
    let [major, minor, _] = api.version();
    let users = env::var("UCC_TL_UCP_TUNE").unwrap_or_default();
    if [major, minor] < FIRST_WITH_BOTH || users.to_ascii_lowercase().contains("allgather") {
        return None;
    }
    CString::new(if users.is_empty() { WITHOUT_RINGS.into() } else { format!("{users}#{WITHOUT_RINGS}") }).ok()
}

impl Lib {
    fn new(api: Rc<Api>) -> Result<Self, UccFailure> {
        fault::step("initializing UCC")?;
        // Calls never overlap, but any thread may make them.
        let params = ffi::LibParams {
            mask: ffi::LIB_PARAM_FIELD_THREAD_MODE,
            thread_mode: ffi::THREAD_MULTIPLE,
            ..Default::default()
        };
        let ((major, minor), mut config, mut raw) = (ffi::API_VERSION, ptr::null_mut(), ptr::null_mut());
        // SAFETY: the configuration is released once, after its last use.
        unsafe {
            api.check("ucc_lib_config_read", (api.ucc_lib_config_read)(ptr::null(), ptr::null(), &mut config))?;
            let status = (api.ucc_init_version)(major, minor, &params, config, &mut raw);
            (api.ucc_lib_config_release)(config);
            api.check("ucc_init", status)?;
        }
        Ok(Self { api, raw, is_leaked: Cell::new(false) })
    }
}

impl Drop for UccTeam {
    fn drop(&mut self) {
        let destroy = self.context.api().ucc_team_destroy;
        // SAFETY: the team is complete, and each of its requests held it until that was finalized.
        while !self.context.is_abandoned() && unsafe { destroy(self.raw) } == ffi::INPROGRESS {
            self.context.progress();
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if !self.lib.is_leaked.get() {
            // SAFETY: each team held the context until it was destroyed.
            super::hush::while_closing(|| _ = unsafe { (self.api().ucc_context_destroy)(self.raw) });
        }
    }
}

impl Drop for Lib {
    fn drop(&mut self) {
        if !self.is_leaked.get() {
            // SAFETY: its context, if it had one, has just been destroyed.
            unsafe { (self.api.ucc_finalize)(self.raw) };
        }
    }
}
