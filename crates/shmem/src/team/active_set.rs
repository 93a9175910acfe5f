//! Active sets: teams that each call names anew by three numbers.
//!
//! A PE keeps the few that it has used last. PEs forget a set at different times, so a set has no state that its members
//! must agree on: all its calls share one tag, which is safe because messages keep their order, and it stays clear of
//! UCC, whose teams are made and ended together. The set of all PEs is never forgotten, and is an ordinary team.

use std::cell::RefCell;
use std::rc::Rc;

use tutti_coll::Selection;
use tutti_core::error::Result;
use tutti_core::process::Process;
use tutti_engine::{Channel, Context};

use super::members::Series;
use super::{Config, Name, Team};
use crate::call::invalid;

const MOST_KEPT: usize = 16;

pub(crate) struct ActiveSets {
    all: Rc<Team>,
    context: Context,
    selection: Rc<Selection>,
    /// The last used comes first.
    recent: RefCell<Vec<Rc<Team>>>,
}

impl ActiveSets {
    pub fn new(process: &Process, all: Rc<Team>, context: Context) -> Result<Self> {
        Ok(Self { all, context, selection: selection_for_sets(process)?, recent: RefCell::default() })
    }

    #[inline]
    pub fn get(&self, start: i32, log_stride: i32, size: i32) -> Result<Rc<Team>> {
        let series = self.series(start, log_stride, size)?;
        if size as usize == self.all.size() {
            return Ok(self.all.clone());
        }
        let mut recent = self.recent.borrow_mut();
        if let Some(place) = recent.iter().position(|team| team.name == Name::Active(series)) {
            recent[..=place].rotate_right(1);
        } else {
            recent.truncate(MOST_KEPT - 1);
            recent.insert(0, self.make(series)?);
        }
        Ok(recent[0].clone())
    }

    pub fn kept(&self) -> Vec<Rc<Team>> {
        self.recent.borrow().iter().chain([&self.all]).cloned().collect()
    }

    #[inline]
    fn series(&self, start: i32, log_stride: i32, size: i32) -> Result<Series> {
        let stride = match log_stride {
            0.. if size == 1 => Some(1),
            0..31 => Some(1 << log_stride),
            _ => None,
        };
        let pes = self.all.size();
        stride.map(|stride| Series { start, stride, size }).filter(|series| series.fits(pes)).ok_or_else(|| {
            invalid(format!(
                "PE_start {start}, logPE_stride {log_stride} and PE_size {size} are no active set: the PEs are 0 to {}.",
                pes - 1
            ))
        })
    }

    #[cold]
    fn make(&self, series: Series) -> Result<Rc<Team>> {
        let name = Name::Active(series);
        let rank = series
            .rank_of(self.all.rank())
            .ok_or_else(|| invalid(format!("This PE is not in {name}. Only its members may make the call.")))?;
        let context = [series.start, series.stride, series.size]
            .into_iter()
            .fold(self.context, |context, number| context.derive(number as u64));
        let channel = Channel::intra(context, series.select_from(self.all.group()), rank);
        Ok(Team::new(name, channel, &self.selection, Config::default()))
    }
}

/// PEs forget sets at different times, so a set can have no component that keeps something in common.
fn selection_for_sets(process: &Process) -> Result<Rc<Selection>> {
    let runtime = process.runtime()?;
    let mut params = runtime.params.clone();
    params.coll_ucc_enable = false;
    (params.coll_xhc_priority, params.coll_acoll_priority) = (i32::MIN, i32::MIN);
    Ok(Rc::new(process.select_collectives(&params)?.metered(runtime.selection.is_observed())))
}
