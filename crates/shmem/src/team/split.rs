//! Making and destroying teams. Each PE works out the members and the context by itself, so nothing is sent.

use tutti_core::error::Result;
use tutti_core::process::Process;
use tutti_engine::Channel;

use super::members::Series;
use super::{Config, NUM_CONTEXTS, Name, REFUSED, Team, TeamHandle, Teams, check_mask, required};
use crate::call::{Call, invalid, run};

/// `new` becomes `SHMEM_TEAM_INVALID` on PEs that are left out, and on all if the parent has no such PEs.
pub fn split_strided(
    call: Call,
    parent: TeamHandle,
    start: i32,
    stride: i32,
    size: i32,
    config: Option<&Config>,
    mask: i64,
    new: Option<&mut TeamHandle>,
) -> i32 {
    run(call, |world| {
        let (new, series) = (required("new_team", new)?, Series { start, stride, size });
        *new = TeamHandle::INVALID;
        Teams::with(world, |process, teams| {
            let Some(parent) = teams.get(parent)?.filter(|parent| series.fits(parent.size())) else {
                return Ok(REFUSED);
            };
            *new = teams.split(process, &parent, series, chosen("config", config, mask)?);
            Ok(0)
        })
    })
}

pub fn split_2d(
    call: Call,
    parent: TeamHandle,
    xrange: i32,
    x_config: Option<&Config>,
    x_mask: i64,
    x_team: Option<&mut TeamHandle>,
    y_config: Option<&Config>,
    y_mask: i64,
    y_team: Option<&mut TeamHandle>,
) -> i32 {
    run(call, |world| {
        let (x_team, y_team) = (required("xaxis_team", x_team)?, required("yaxis_team", y_team)?);
        (*x_team, *y_team) = (TeamHandle::INVALID, TeamHandle::INVALID);
        Teams::with(world, |process, teams| {
            let Some(parent) = teams.get(parent)?.filter(|_| xrange > 0) else { return Ok(REFUSED) };
            let [row, column] = Series::axes(parent.rank(), parent.size(), xrange as usize);
            *x_team = teams.split(process, &parent, row, chosen("xaxis_config", x_config, x_mask)?);
            *y_team = teams.split(process, &parent, column, chosen("yaxis_config", y_config, y_mask)?);
            Ok(0)
        })
    })
}

/// Destroys the team's contexts too, and leaves the teams that were split from it.
pub fn destroy(call: Call, team: TeamHandle) {
    run(call, |world| match team {
        TeamHandle::INVALID => Ok(()),
        TeamHandle::WORLD | TeamHandle::SHARED => {
            Err(invalid("SHMEM_TEAM_WORLD and SHMEM_TEAM_SHARED cannot be destroyed; only a team from a split can."))
        }
        _ => {
            Teams::with(world, |_, teams| teams.remove(team))?;
            world.destroy_contexts_of(team)
        }
    });
}

impl Teams {
    /// Teams of one split may share a context, since they have no PE in common.
    fn split(&self, process: &Process, parent: &Team, series: Series, config: Config) -> TeamHandle {
        let context = parent.channel.next_child();
        series.rank_of(parent.rank()).map_or(TeamHandle::INVALID, |rank| {
            let channel = Channel::intra(context, series.select_from(parent.group()), rank);
            self.insert(process, Team::new(Name::Split(series), channel, &self.selection, config))
        })
    }
}

/// The fields of `config` that `mask` selects, and defaults for the rest.
fn chosen(argument: &str, config: Option<&Config>, mask: i64) -> Result<Config> {
    check_mask(mask)?;
    if mask & NUM_CONTEXTS == 0 {
        return Ok(Config::default());
    }
    match *required(argument, config)? {
        Config { num_contexts: count @ ..0 } => {
            Err(invalid(format!("The num_contexts of {argument} is {count}; it cannot be negative.")))
        }
        config => Ok(config),
    }
}
