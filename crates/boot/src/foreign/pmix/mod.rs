//! A client of PMIx, which PRRTE and `srun --mpi=pmix` speak, through the real libpmix.
//!
//! Each node's ranks have one fence, and the nodes' lowest ranks have another. Only Slurm gets one of the whole job.

mod ffi;
mod library;

use std::collections::HashMap;
use std::ffi::{CStr, c_void};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, io, ptr};

use tutti_params::Params;
use tutti_sys::fault;
use tutti_sys::thread::spawn_without_signals;

use self::ffi::{Api, Found, HandlerDone, Info, Proc, SUCCESS, Status, Value};
use super::{ALL_RANKS, Deadline, Greeting, Manager, PATIENCE, malformed};

/// Of the names that Slurm gives to jobs.
pub(super) const SLURMS_PREFIX: &str = "slurm.";
const ENTRY: &CStr = c"tutti.node";
const LOSSES: [Status; 2] = [ffi::ERR_LOST_CONNECTION, ffi::ERR_UNREACH];

/// The first status that has shown the server to be gone.
static LOSS: AtomicI32 = AtomicI32::new(SUCCESS);

/// What the libpmix that a rank would load calls itself.
pub fn version(params: &Params) -> io::Result<String> {
    library::load(&params.pmix_library).map(|api| api.version())
}

#[derive(Clone, Copy)]
pub(super) struct Client {
    api: Api,
    me: Proc,
    size: u32,
}

impl Client {
    pub fn connect(params: &Params, deadline: Deadline) -> io::Result<(Self, Greeting)> {
        let api = library::load(&params.pmix_library)?;
        fault::step("greeting the launcher")?;
        let started = within(deadline.left(), move || {
            let (mut me, mut losses) = (Proc { namespace: [0; 256], rank: 0 }, LOSSES);
            // SAFETY: the pointers are valid or null, and registering without a callback returns when it is done.
            unsafe {
                let status = (api.PMIx_Init)(&mut me, ptr::null_mut(), 0);
                if status == SUCCESS {
                    // Without the handler, a loss is still found at finalize.
                    let (codes, none) = (losses.as_mut_ptr(), ptr::null_mut());
                    (api.PMIx_Register_event_handler)(
                        codes,
                        LOSSES.len(),
                        none,
                        0,
                        on_loss,
                        ptr::null(),
                        ptr::null_mut(),
                    );
                }
                (status, me)
            }
        })?;
        let (status, me) = started.ok_or_else(|| deadline.missed("the PMIx server"))?;
        let mut client = Self { api, me, size: 0 };
        client.check("PMIx_Init", status).map_err(|error| {
            let server = env::var("PMIX_VERSION").unwrap_or("unknown".into());
            io::Error::other(format!(
                "{error}.\nThe library is {}, and the server's version is {server}",
                api.version()
            ))
        })?;
        client.size = client.number(ffi::RANK_WILDCARD, c"pmix.job.size").ok_or_else(|| malformed("the job's size"))?;
        let greeting = Greeting {
            rank: me.rank,
            size: client.size,
            app_number: client.number(me.rank, c"pmix.appnum"),
            app_size: client.number(ffi::RANK_WILDCARD, c"pmix.app.size"),
            universe_size: client.number(ffi::RANK_WILDCARD, c"pmix.univ.size"),
        };
        Ok((client, greeting))
    }

    /// Looks only at what the server has delivered already, so it never waits.
    fn fact(&self, rank: u32, key: &CStr) -> Result<Found, Status> {
        self.fetch(rank, key, &[Info::flag("pmix.optional")])
    }

    fn fetch(&self, rank: u32, key: &CStr, directives: &[Info]) -> Result<Found, Status> {
        let (owner, mut value) = (Proc { rank, ..self.me }, ptr::null_mut());
        let first = directives.first().map_or(ptr::null(), ptr::from_ref);
        // SAFETY: the arguments outlive the call, and the value that it returns is ours.
        match unsafe { (self.api.PMIx_Get)(&owner, key.as_ptr(), first, directives.len(), &mut value) } {
            // SAFETY: as above.
            SUCCESS if !value.is_null() => Ok(unsafe { Value::take(value) }),
            SUCCESS => Ok(Found::Other),
            status => Err(status),
        }
    }

    fn number(&self, rank: u32, key: &CStr) -> Option<u32> {
        if let Ok(Found::Number(number)) = self.fact(rank, key) { Some(number) } else { None }
    }

    fn text(&self, rank: u32, key: &CStr) -> io::Result<String> {
        match self.fact(rank, key) {
            Ok(Found::Bytes(bytes)) => Ok(String::from_utf8_lossy(&bytes).into()),
            Ok(_) => Err(malformed(format_args!("the launcher's {key:?}"))),
            Err(status) => Err(self.failure(&format!("PMIx_Get of {key:?}"), status)),
        }
    }

    fn check(&self, call: &str, status: Status) -> io::Result<()> {
        if status == SUCCESS { Ok(()) } else { Err(self.failure(call, status)) }
    }

    fn failure(&self, call: &str, status: Status) -> io::Error {
        io::Error::other(format!("{call} failed with {}", self.api.name_of(status)))
    }
}

impl Manager for Client {
    fn neighbours(&self, _deadline: Deadline) -> io::Result<Vec<u32>> {
        let list = self.text(ffi::RANK_WILDCARD, c"pmix.lpeers")?;
        let ranks: Result<Vec<u32>, _> = list.split(',').map(str::parse).collect();
        let mut ranks = ranks.map_err(|_| malformed("the launcher's list of this node's ranks"))?;
        ranks.sort_unstable();
        Ok(ranks)
    }

    fn places(&self) -> io::Result<Vec<u32>> {
        let numbered: Option<_> = (0..self.size).map(|rank| self.number(rank, c"pmix.nodeid")).collect();
        let mut first_on = HashMap::new();
        let by_name = |rank| Ok(*first_on.entry(self.text(rank, c"pmix.hname")?).or_insert(rank));
        numbered.map_or_else(|| (0..self.size).map(by_name).collect(), Ok)
    }

    fn put(&self, entry: &[u8], deadline: Deadline) -> io::Result<()> {
        fault::step("writing to the launcher's store")?;
        let api = self.api;
        // SAFETY: the call copies the value.
        self.check("PMIx_Put", unsafe {
            (api.PMIx_Put)(ffi::SCOPE_GLOBAL, ENTRY.as_ptr(), &mut Value::of_bytes(entry))
        })?;
        // SAFETY: the call has no arguments.
        let status = within(deadline.left(), move || unsafe { (api.PMIx_Commit)() })?;
        self.check("PMIx_Commit", status.ok_or_else(|| deadline.missed("the PMIx server"))?)
    }

    fn exchange(&self, groups: &[&[u32]], deadline: Deadline) -> io::Result<()> {
        // Slurm 22.05 sends the data of a fence among some ranks to nodes that take no part, and then hangs.
        let is_slurm = self.me.namespace.map(|letter| letter as u8).starts_with(SLURMS_PREFIX.as_bytes());
        let groups = if is_slurm { &[&[ffi::RANK_WILDCARD][..]] } else { groups };
        for group in groups.iter().filter(|group| **group != [self.me.rank]) {
            fault::step("waiting for the other ranks")?;
            let (api, members) = (self.api, group.iter().map(|&rank| Proc { rank, ..self.me }).collect::<Vec<_>>());
            // SAFETY: the arguments outlive the call.
            let fence =
                move || unsafe { (api.PMIx_Fence)(members.as_ptr(), members.len(), &Info::flag("pmix.collect"), 1) };
            self.check("PMIx_Fence", within(deadline.left(), fence)?.ok_or_else(|| deadline.missed(ALL_RANKS))?)?;
        }
        Ok(())
    }

    fn get(&self, owner: u32, deadline: Deadline) -> io::Result<Vec<u8>> {
        fault::step("reading the launcher's store")?;
        let client = *self;
        // Some servers keep what a fence has collected until they are asked.
        let ask_server = || within(deadline.left(), move || client.fetch(owner, ENTRY, &[]));
        let found = self.fact(owner, ENTRY).map_or_else(|_| ask_server(), |found| Ok(Some(Ok(found))))?;
        match found.ok_or_else(|| deadline.missed("the PMIx server"))? {
            Ok(Found::Bytes(bytes)) => Ok(bytes),
            Ok(_) => Err(malformed(format_args!("the entry of rank {owner}"))),
            Err(status) => Err(self.failure(&format!("PMIx_Get of the entry of rank {owner}"), status)),
        }
    }

    fn loss(&self) -> Option<String> {
        Some(LOSS.load(SeqCst))
            .filter(|&status| status != SUCCESS)
            .map(|status| format!("PMIx says {}", self.api.name_of(status)))
    }

    /// libpmix holds the news back for a second, so this makes a round trip.
    fn probe(&self) {
        let api = self.api;
        if self.loss().is_none()
            // SAFETY: the call has no arguments.
            && let Ok(Some(status)) = within(Some(PATIENCE), move || unsafe { (api.PMIx_Commit)() })
        {
            note_loss(status);
        }
    }

    fn abort(&self, status: u8) -> bool {
        let api = self.api;
        // SAFETY: naming no processes means the whole job.
        last_call(move || unsafe {
            (api.PMIx_Abort)(status.into(), c"Tutti ends the job".as_ptr(), ptr::null_mut(), 0)
        })
    }

    fn take_leave(&self) {
        let api = self.api;
        if self.loss().is_none() {
            // SAFETY: no directives are given, and nothing calls libpmix afterwards.
            last_call(move || unsafe { (api.PMIx_Finalize)(ptr::null(), 0) });
        }
    }
}

/// Makes a call that may never return, and gives up on it after `limit`. Threads that it starts get no signals.
fn within<T: Send + 'static>(
    limit: Option<Duration>,
    call: impl FnOnce() -> T + Send + 'static,
) -> io::Result<Option<T>> {
    let (sender, receiver) = mpsc::channel();
    let thread = spawn_without_signals("tutti-pmix", move || _ = sender.send(call()))?;
    Ok(receiver.recv_timeout(limit.unwrap_or(Duration::MAX)).ok().inspect(|_| _ = thread.join()))
}

/// Returns whether the call has succeeded. It is made even if no thread can be started.
fn last_call(call: impl Fn() -> Status + Copy + Send + 'static) -> bool {
    within(Some(PATIENCE), call).unwrap_or_else(|_| Some(call())) == Some(SUCCESS)
}

fn note_loss(status: Status) {
    _ = LOSS.compare_exchange(SUCCESS, status, SeqCst, SeqCst);
}

unsafe extern "C" fn on_loss(
    _handler: usize,
    status: Status,
    _source: *const Proc,
    _details: *mut Info,
    _detail_count: usize,
    _results: *mut Info,
    _result_count: usize,
    done: Option<HandlerDone>,
    token: *mut c_void,
) {
    note_loss(status);
    if let Some(done) = done {
        // SAFETY: libpmix asks for this call, with its token.
        unsafe { done(ffi::EVENT_ACTION_COMPLETE, ptr::null_mut(), 0, ptr::null(), ptr::null_mut(), token) };
    }
}
