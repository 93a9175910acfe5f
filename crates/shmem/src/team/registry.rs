//! The teams that exist, from initialisation to finalisation.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tutti_coll::Selection;
use tutti_core::TeamChannel;
use tutti_core::error::{Error, Result};
use tutti_core::process::Process;
use tutti_engine::{Channel, Context, Group, Peer};

use super::active_set::ActiveSets;
use super::{Config, Name, Team, TeamHandle};
use crate::call::invalid;
use crate::collective::{Datatypes, board};
use crate::world::{Guarded, World};

const TEAMS: u64 = u64::from_be_bytes(*b"theTeams");
/// A split team's handle has its slot in the low bits, and above them a serial number that is never 0.
const SLOT_BITS: u32 = 32;

type Slot = Option<(TeamHandle, Rc<Team>)>;

pub(crate) struct Teams {
    pub selection: Rc<Selection>,
    pub active_sets: ActiveSets,
    pub datatypes: Datatypes,
    world: Rc<Team>,
    shared: Rc<Team>,
    slots: RefCell<Vec<Slot>>,
    vacant: RefCell<Vec<usize>>,
}

struct Registry {
    teams: RefCell<Option<Rc<Teams>>>,
    /// Goes on across initialisations, so that a handle from an earlier one stays stale.
    serial: Cell<u32>,
}

fn registry(process: &Process) -> &'static Registry {
    static REGISTRY: Guarded<Registry> = Guarded::new(Registry { teams: RefCell::new(None), serial: Cell::new(0) });
    REGISTRY.get(process)
}

/// Makes the predefined teams, without other PEs.
pub(crate) fn open(world: &'static World) -> Result<()> {
    world.locked(|process| {
        let (runtime, all) = (process.runtime()?, Group::range(world.size));
        let near = Group::new(all.peers().filter(|peer| world.is_direct(peer.0)).collect());
        let context = |purpose| world.key.derive(TEAMS).derive(purpose);
        let team = |name, context: Context, group: &Group| {
            let rank = group.rank_of(Peer(world.me)).expect("a PE is in its predefined teams");
            Team::new(name, Channel::intra(context, group.clone(), rank), &runtime.selection, Config::default())
        };
        let teams = Teams {
            selection: runtime.selection.clone(),
            active_sets: ActiveSets::new(process, team(Name::AllActive, context(0), &all), context(1))?,
            datatypes: Datatypes::default(),
            world: team(Name::World, context(2), &all),
            shared: team(Name::Shared, context(3), &near),
            slots: RefCell::default(),
            vacant: RefCell::default(),
        };
        process.list_teams_with(channels);
        board::open(world, &all, &near);
        registry(process).teams.replace(Some(Rc::new(teams)));
        Ok(())
    })
}

/// Frees all teams, also those that the program has not destroyed.
pub(crate) fn close(world: &'static World) {
    board::close();
    world.locked(|process| drop(registry(process).teams.take()));
}

fn channels(process: &Process) -> Vec<TeamChannel> {
    let Some(teams) = registry(process).teams.borrow().clone() else { return Vec::new() };
    let (slots, sets) = (teams.slots.borrow(), teams.active_sets.kept());
    let split = slots.iter().flatten().map(|(_, team)| team);
    let describe = |team: &Rc<Team>| TeamChannel {
        name: team.name.to_string(),
        channel: team.channel.clone(),
        counts_calls: team.counts_calls(),
    };
    [&teams.world, &teams.shared].into_iter().chain(&sets).chain(split).map(describe).collect()
}

impl Teams {
    /// Runs `work` under the process's lock.
    #[inline]
    pub fn with<R>(world: &'static World, work: impl FnOnce(&'static Process, &Self) -> Result<R>) -> Result<R> {
        world.locked(|process| {
            let teams = registry(process).teams.borrow().clone();
            work(process, &*teams.ok_or_else(|| invalid("Another thread has called shmem_finalize."))?)
        })
    }

    /// `None` for `SHMEM_TEAM_INVALID`.
    #[inline]
    pub fn get(&self, handle: TeamHandle) -> Result<Option<Rc<Team>>> {
        match handle {
            TeamHandle::INVALID => Ok(None),
            TeamHandle::WORLD => Ok(Some(self.world.clone())),
            TeamHandle::SHARED => Ok(Some(self.shared.clone())),
            _ => match self.slots.borrow().get(slot_of(handle)) {
                Some(Some((current, team))) if *current == handle => Ok(Some(team.clone())),
                _ => Err(stale(handle)),
            },
        }
    }

    pub fn insert(&self, process: &Process, team: Rc<Team>) -> TeamHandle {
        let (serial, mut slots) = (&registry(process).serial, self.slots.borrow_mut());
        serial.update(|serial| serial.checked_add(1).unwrap_or(1));
        let slot = self.vacant.borrow_mut().pop().unwrap_or_else(|| {
            slots.push(None);
            slots.len() - 1
        });
        let handle = TeamHandle((serial.get() as usize) << SLOT_BITS | slot);
        slots[slot] = Some((handle, team));
        handle
    }

    /// Frees a team that a split has made.
    pub fn remove(&self, handle: TeamHandle) -> Result<()> {
        let _team = self.get(handle)?;
        self.slots.borrow_mut()[slot_of(handle)] = None;
        self.vacant.borrow_mut().push(slot_of(handle));
        Ok(())
    }
}

fn slot_of(handle: TeamHandle) -> usize {
    handle.0 & ((1 << SLOT_BITS) - 1)
}

#[cold]
fn stale(handle: TeamHandle) -> Error {
    invalid(format!(
        "The team {:#x} does not exist.\nIt has been destroyed, is from before shmem_finalize, or was never set.",
        handle.0
    ))
}
