//! Teams: ordered sets of PEs, each with a channel of its own for its collectives.

mod active_set;
mod members;
mod registry;
mod split;

use std::fmt;
use std::ptr::null_mut;
use std::rc::Rc;

use tutti_coll::{Collective, Selection};
use tutti_core::error::Result;
use tutti_engine::{Channel, Engine, Failure, Group};

use self::members::Series;
pub(crate) use self::registry::{Teams, close, open};
pub use self::split::{destroy, split_2d, split_strided};
use crate::Ctx;
use crate::call::{Call, invalid, run};
use crate::world::World;

/// What a call returns for `SHMEM_TEAM_INVALID`, or a team that cannot be made.
pub(crate) const REFUSED: i32 = -1;
/// `SHMEM_TEAM_NUM_CONTEXTS`.
const NUM_CONTEXTS: i64 = 1;

/// `shmem_team_t`. It is a number, so a stale one is an error and not a pointer to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct TeamHandle(pub usize);

impl TeamHandle {
    pub const INVALID: Self = Self(0);
    pub const WORLD: Self = Self(1);
    pub const SHARED: Self = Self(2);
}

/// `shmem_team_config_t`. A team can have any number of contexts, whatever it has asked for.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Config {
    pub num_contexts: i32,
}

pub(crate) struct Team {
    pub name: Name,
    channel: Rc<Channel>,
    collectives: tutti_coll::Team,
    config: Config,
}

/// How messages refer to a team.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Name {
    World,
    Shared,
    Split(Series),
    AllActive,
    Active(Series),
}

pub fn my_pe(call: Call, team: TeamHandle) -> i32 {
    run(call, |world| inquire(world, team, |team| team.rank() as i32)).unwrap_or(REFUSED)
}

pub fn n_pes(call: Call, team: TeamHandle) -> i32 {
    run(call, |world| inquire(world, team, |team| team.size() as i32)).unwrap_or(REFUSED)
}

/// The number in `to` of `from`'s PE `pe`, or -1 if it is not in both.
pub fn translate_pe(call: Call, from: TeamHandle, pe: i32, to: TeamHandle) -> i32 {
    run(call, |world| {
        Teams::with(world, |_, teams| {
            let both = teams.get(from)?.zip(teams.get(to)?);
            let rank = both.and_then(|(from, to)| to.group().rank_of(from.group().peer(from.member(pe)?)));
            Ok(rank.map_or(REFUSED, |rank| rank as i32))
        })
    })
}

pub fn get_config(call: Call, team: TeamHandle, mask: i64, config: Option<&mut Config>) -> i32 {
    run(call, |world| {
        let Some(current) = inquire(world, team, |team| team.config)? else { return Ok(REFUSED) };
        check_mask(mask)?;
        if mask & NUM_CONTEXTS != 0 {
            required("config", config)?.num_contexts = current.num_contexts;
        }
        Ok(0)
    })
}

/// `shmem_ptr` for a PE of `team`.
pub fn ptr(call: Call, team: TeamHandle, address: *const u8, pe: i32) -> *mut u8 {
    run(call, |world| {
        let peer = inquire(world, team, |team| team.checked_member("pe", pe).map(|rank| team.group().peer(rank)))?;
        Ok(peer.transpose()?.map_or(null_mut(), |peer| world.pointer(address, peer.0)))
    })
}

/// Makes a context whose calls number PEs as `team` does.
pub fn create_ctx(call: Call, team: TeamHandle, options: i64, ctx: Option<&mut Ctx>) -> i32 {
    run(call, |world| {
        let ctx = required("ctx", ctx)?;
        *ctx = Ctx::INVALID;
        let pes = inquire(world, team, |team| team.group().peers().map(|peer| peer.0).collect::<Vec<_>>())?;
        if let Some(pes) = pes {
            *ctx = world.create_context(&pes, team, options)?.unwrap_or(Ctx::INVALID);
        }
        Ok(if *ctx == Ctx::INVALID { REFUSED } else { 0 })
    })
}

pub fn of_ctx(call: Call, ctx: Ctx, team: Option<&mut TeamHandle>) -> i32 {
    run(call, |world| {
        let team = required("team", team)?;
        if ctx == Ctx::INVALID {
            *team = TeamHandle::INVALID;
            return Ok(REFUSED);
        }
        *team = world.team_of(ctx)?;
        Ok(0)
    })
}

/// `None` for `SHMEM_TEAM_INVALID`.
fn inquire<R>(world: &'static World, team: TeamHandle, question: impl FnOnce(&Team) -> R) -> Result<Option<R>> {
    Teams::with(world, |_, teams| Ok(teams.get(team)?.as_deref().map(question)))
}

fn required<T>(argument: &str, pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| invalid(format!("The argument {argument} is NULL.")))
}

fn check_mask(mask: i64) -> Result<()> {
    if mask & !NUM_CONTEXTS == 0 {
        return Ok(());
    }
    Err(invalid(format!("The configuration's mask is {mask:#x}; it must be 0 or SHMEM_TEAM_NUM_CONTEXTS.")))
}

impl Team {
    fn new(name: Name, channel: Channel, selection: &Rc<Selection>, config: Config) -> Rc<Self> {
        Rc::new(Self { name, channel: Rc::new(channel), collectives: tutti_coll::Team::new(selection.clone()), config })
    }

    #[inline]
    pub fn group(&self) -> &Group {
        self.channel.local()
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.channel.rank()
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.group().len()
    }

    #[inline]
    fn member(&self, pe: i32) -> Option<usize> {
        usize::try_from(pe).ok().filter(|&rank| rank < self.size())
    }

    #[inline]
    pub fn checked_member(&self, argument: &str, pe: i32) -> Result<usize> {
        self.member(pe).ok_or_else(|| {
            invalid(format!("{argument} is {pe}, but the PEs of {} are numbered 0 to {}.", self.name, self.size() - 1))
        })
    }

    #[inline]
    fn counts_calls(&self) -> bool {
        !matches!(self.name, Name::Active(_))
    }

    #[inline]
    pub fn run(&self, engine: &Engine, collective: &impl Collective) -> Result<(), Box<Failure>> {
        // A new channel starts at the first tag again.
        let untagged =
            (!self.counts_calls()).then(|| Channel::intra(self.channel.context(), self.group().clone(), self.rank()));
        self.collectives.run(engine, untagged.as_ref().unwrap_or(&self.channel), collective)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::World => out.write_str("SHMEM_TEAM_WORLD"),
            Self::Shared => out.write_str("SHMEM_TEAM_SHARED"),
            Self::Split(series) => write!(out, "the team ({series})"),
            Self::AllActive => out.write_str("the active set of all PEs"),
            Self::Active(series) => write!(out, "the active set ({series})"),
        }
    }
}
