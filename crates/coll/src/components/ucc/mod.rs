//! `ucc`: collectives by the UCC library, which is loaded at run time.
//!
//! UCC matches a team's calls by their order. So a communicator has one team for its blocking calls, one for its
//! nonblocking calls, and one for each persistent request; under `han`, as many for each level.

mod arguments;
mod context;
mod ffi;
mod founding;
mod hush;
mod request;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::rc::Rc;

use tutti_engine::{Channel, Engine, Failure, Outcome, Request};
use tutti_sys::process::stdio;
use tutti_sys::{clock, fault};

use self::arguments::Plan;
use self::context::{Context, UccTeam};
use self::ffi::Api;
pub use self::ffi::{UccFailure, layouts};
use self::request::Running;
use super::operation::Operation;
use crate::{Call, Meeting, Ticket};

const SALT: u64 = u64::from_be_bytes(*b"ucc team");
/// A peer may still need an answer after this rank's own request has ended, so an idle context is polled too.
const SECONDS_PER_IDLE_POLL: f64 = 1e-4;

/// A runtime's use of UCC.
pub struct Ucc {
    engine: &'static Engine,
    api: Rc<Api>,
    /// Made on first need. `None` if that has failed, or after closing.
    context: OnceCell<RefCell<Option<Rc<Context>>>>,
    /// The numbers of the teams that exist or are being made.
    ids: RefCell<HashSet<u16>>,
    /// The teams that this rank has not begun to leave.
    joined: RefCell<BTreeMap<u16, Rc<UccTeam>>>,
    /// Those of them that no communicator needs any more.
    vacated: RefCell<Vec<u16>>,
    /// Tasks that wait until all members have left a team.
    farewells: RefCell<Vec<Request>>,
    /// The task that looks after an idle context.
    caretaker: Cell<Option<Request>>,
    has_warned: Cell<bool>,
}

/// A communicator's places in teams, each for a series of calls and a level. `None` where no team could be made.
#[derive(Default)]
pub struct Seats(RefCell<HashMap<(Ticket, usize), Option<Seat>>>);

struct Seat {
    team: Rc<UccTeam>,
    ucc: Rc<Ucc>,
}

impl Seats {
    pub fn release(&self, persistent: Ticket) {
        self.0.borrow_mut().retain(|(series, _), _| *series != persistent);
    }
}

/// Freeing a communicator never communicates, so the farewell starts at the next progress.
impl Drop for Seat {
    fn drop(&mut self) {
        self.ucc.vacated.borrow_mut().push(self.team.id);
    }
}

/// Of the `libucc` that a job would load.
pub fn version() -> io::Result<String> {
    let [major, minor, release] = load_library()?.version();
    Ok(format!("{major}.{minor}.{release}"))
}

fn load_library() -> io::Result<Api> {
    tutti_transport::ucx::load_tamely(c"libucc.so.1").and_then(Api::find).map_err(|cause| {
        io::Error::other(format!(
            "{cause}.\nInstall UCC (conda-forge's ucc, or NVIDIA's HPC-X), and put the folder of libucc.so.1 on \
             LD_LIBRARY_PATH"
        ))
    })
}

impl Ucc {
    pub fn load(engine: &'static Engine) -> io::Result<Rc<Self>> {
        fault::step("loading UCC")?;
        let api = load_library().map_err(|cause| {
            io::Error::other(format!("coll_ucc_enable asks for UCC, which cannot be loaded: {cause}"))
        })?;
        Ok(Rc::new(Self {
            engine,
            api: Rc::new(api),
            context: OnceCell::new(),
            ids: RefCell::default(),
            joined: RefCell::default(),
            vacated: RefCell::default(),
            farewells: RefCell::default(),
            caretaker: Cell::new(None),
            has_warned: Cell::new(false),
        }))
    }

    /// Hands the call to UCC. `None` means that it is declined, on all ranks.
    pub async fn start<'a>(self: &Rc<Self>, call: &Call<'a>, operation: &Operation<'_>) -> Option<Running<'a>> {
        if !arguments::is_expressible(operation, call.size()) {
            return None;
        }
        Running::start(self.team_for(call).await?, Plan::new(call, operation)?)
    }

    /// Leaves every team, waits until their other members have too, and lets go of the context.
    pub fn close(self: &Rc<Self>) -> Result<(), Box<Failure>> {
        self.vacated.borrow_mut().extend(self.joined.borrow().keys());
        self.leave_vacated();
        let mut failure = None;
        while let Some(farewell) = { self.farewells.borrow_mut().pop() } {
            failure = failure.or(self.engine.wait(farewell).failure);
        }
        self.caretaker.take().into_iter().for_each(|caretaker| self.engine.abandon(caretaker));
        self.context.get_or_init(RefCell::default).take();
        failure.map_or(Ok(()), Err)
    }

    async fn team_for(self: &Rc<Self>, call: &Call<'_>) -> Option<Rc<UccTeam>> {
        let (seats, key) = (&call.team().holdings().seats.0, (call.series(), call.first_source()));
        if let Some(seat) = seats.borrow().get(&key) {
            return seat.as_ref().map(|seat| seat.team.clone());
        }
        let context = key.0.context.derive(SALT).derive(key.0.tag as u64).derive(key.1 as u64);
        let channel = Rc::new(Channel::intra(context, call.channel().local().clone(), call.rank()));
        let team = Box::pin(self.found(channel, call.is_blocking())).await.unwrap_or_else(|failure| {
            call.fail(failure);
            None
        });
        let team = team.map(Rc::new);
        if let Some(team) = &team {
            self.joined.borrow_mut().insert(team.id, team.clone());
            self.appoint_caretaker(team.context.clone());
        }
        seats.borrow_mut().insert(key, team.clone().map(|team| Seat { team, ucc: self.clone() }));
        team
    }

    fn context(&self) -> Option<Rc<Context>> {
        let create = || Context::new(self.api.clone()).map_err(|cause| self.excuse(Err(cause))).ok().map(Rc::new);
        self.context.get_or_init(|| RefCell::new(create())).borrow().clone().filter(|it| !it.is_abandoned())
    }

    /// Returns whether a step of the set-up has succeeded. The first that has not is worth a warning.
    fn excuse(&self, result: Result<(), UccFailure>) -> bool {
        if let Err(cause) = &result
            && !self.has_warned.replace(true)
        {
            let rank = self.engine.me().0;
            stdio::write_error(&format!("tutti: rank {rank}: warning: collectives go on without UCC: {cause}.\n"));
        }
        result.is_ok()
    }

    fn appoint_caretaker(self: &Rc<Self>, context: Rc<Context>) {
        if self.caretaker.get().is_some() {
            return;
        }
        let (ucc, mut poll_at) = (self.clone(), 0.0);
        let look_after = move || {
            if clock::now() >= poll_at {
                context.progress();
                ucc.leave_vacated();
                poll_at = clock::now() + SECONDS_PER_IDLE_POLL;
            }
            false
        };
        let rounds = self.engine.until(look_after);
        self.caretaker.set(Some(self.engine.spawn(async {
            rounds.await;
            Outcome::DONE
        })));
    }

    /// A team and its context must answer until no member has a request left, so members meet before they destroy it.
    fn leave_vacated(self: &Rc<Self>) {
        let engine = self.engine;
        for id in self.vacated.take() {
            let Some(team) = self.joined.borrow_mut().remove(&id) else { continue };
            let ucc = self.clone();
            let farewell = engine.spawn(async move {
                let mut is_deaf = [u8::from(team.context.is_abandoned())];
                let result = Meeting::new(engine, &*team.channel).allreduce(&mut is_deaf, u8::max).await;
                if result.is_err() || is_deaf == [1] {
                    team.context.leak();
                }
                ucc.ids.borrow_mut().remove(&id);
                result.map_or_else(Outcome::failed, |()| Outcome::DONE)
            });
            let mut farewells = self.farewells.borrow_mut();
            farewells.retain(|&earlier| engine.take_success(earlier).is_none());
            farewells.push(farewell);
        }
    }
}
