//! The settings of `xhc` and `acoll`: a runtime's parameters, over which a communicator's info keys are laid.

use std::cell::{Cell, RefCell};
use std::hash::{DefaultHasher, Hash, Hasher};

use tutti_engine::Engine;
use tutti_params::{ChunkSizes, Declaration, Grouping, Params, Unit};

use super::place::{Locator, Place};
use crate::Call;

/// An info key is this and the name of a parameter.
const KEY_PREFIX: &str = "ompi_comm_";

/// The operations of `xhc`, each of which has its own settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Barrier,
    Bcast,
    Reduce,
    Allreduce,
}

impl Op {
    pub const ALL: [Self; 4] = [Self::Barrier, Self::Bcast, Self::Reduce, Self::Allreduce];
}

#[derive(Clone, Hash)]
pub(super) struct Settings {
    pub xhc: [Wish; Op::ALL.len()],
    pub acoll: Wish,
}

#[derive(Clone, Hash)]
pub(super) struct Wish {
    pub hierarchy: Grouping,
    pub chunk_size: ChunkSizes,
    pub cico_max: usize,
}

/// What a runtime knows: its parameters, and where this process is.
#[derive(Default)]
pub struct Site {
    /// `None` for the defaults.
    settings: Option<Box<Settings>>,
    locator: Locator,
    has_warned: Cell<bool>,
}

/// The info keys of one communicator.
#[derive(Default)]
pub struct Hints {
    given: RefCell<Vec<(&'static Declaration, String)>>,
    /// Blocking calls are set up, and would not notice a change.
    is_sealed: Cell<bool>,
}

impl Site {
    pub fn new(params: &Params) -> Self {
        let (settings, locator) = (Box::new(Settings::new(params)), Locator::new(params.pretend_topology.clone()));
        Self { settings: Some(settings), locator, has_warned: Cell::new(false) }
    }

    /// Looks up only what the settings group by, and what transfers are counted across.
    pub(super) fn place(&self, engine: &Engine, settings: &Settings) -> Place {
        let groupings = || settings.xhc.iter().chain([&settings.acoll]).map(|wish| &wish.hierarchy);
        let named = || groupings().flat_map(|grouping| &grouping.levels).filter_map(|level| level.shared);
        let matters = |unit| matches!(unit, Unit::L3 | Unit::Numa | Unit::Socket) || named().any(|it| it.0 == unit);
        Place::new(|unit| matters(unit).then(|| self.locator.holder(engine, unit))?)
    }
}

impl Hints {
    pub fn knows(key: &str) -> bool {
        parameter_behind(key).is_some()
    }

    /// Returns whether the key is one of `xhc`'s and takes effect. The error says what is wrong with the value.
    pub fn set(&self, key: &str, value: &str) -> Result<bool, String> {
        let Some(parameter) = parameter_behind(key) else { return Ok(false) };
        if !parameter.assign(&mut Params::default(), value.trim()) {
            return Err(format!("bad value {value:?} for info key {key}: it takes {}", parameter.takes()));
        }
        if !self.is_sealed.get() {
            let mut given = self.given.borrow_mut();
            given.retain(|(earlier, _)| earlier.name != parameter.name);
            given.push((parameter, value.trim().into()));
        }
        Ok(!self.is_sealed.get())
    }

    /// Any key beats any parameter, and a key for one operation beats one for all.
    fn lay_over(&self, settings: &mut Settings) {
        let given = self.given.borrow();
        if given.is_empty() {
            return;
        }
        let mut params = Params::default();
        for (parameter, value) in given.iter() {
            parameter.assign(&mut params, value);
        }
        let has = |name| given.iter().any(|(parameter, _)| parameter.name == name);
        for wish in &mut settings.xhc {
            wish.take_up((
                has("coll_xhc_hierarchy").then_some(&params.coll_xhc_hierarchy),
                has("coll_xhc_chunk_size").then_some(&params.coll_xhc_chunk_size),
                has("coll_xhc_cico_max").then_some(params.coll_xhc_cico_max),
            ));
        }
        settings.specialise(&params);
    }
}

fn parameter_behind(key: &str) -> Option<&'static Declaration> {
    let name = key.strip_prefix(KEY_PREFIX).filter(|name| name.starts_with("coll_xhc_"))?;
    ["hierarchy", "chunk_size", "cico_max"].iter().any(|end| name.ends_with(end)).then(|| tutti_params::find(name))?
}

impl Settings {
    pub fn of(call: &Call<'_>) -> Self {
        let mut settings = call.selection().site.settings.as_deref().cloned().unwrap_or_default();
        let hints = call.team().hints();
        hints.lay_over(&mut settings);
        hints.is_sealed.update(|is_sealed| is_sealed || call.is_blocking());
        settings
    }

    /// What all ranks use if `dissenter` has other settings than rank 0.
    pub fn in_dispute(call: &Call<'_>, dissenter: usize) -> Self {
        if call.rank() == dissenter && !call.selection().site.has_warned.replace(true) {
            tutti_sys::process::stdio::write_error(&format!(
                "tutti: warning: rank {} has other settings for xhc or acoll than a rank on its node, so their \
                 communicator uses the defaults\n  Give all ranks the same parameters and {KEY_PREFIX}coll_xhc_* info keys.\n",
                call.engine().me().0
            ));
        }
        Self::default()
    }

    pub fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish()
    }

    fn new(params: &Params) -> Self {
        let general = |_| Wish {
            hierarchy: params.coll_xhc_hierarchy.clone(),
            chunk_size: params.coll_xhc_chunk_size.clone(),
            cico_max: params.coll_xhc_cico_max,
        };
        let acoll = Wish {
            hierarchy: params.coll_acoll_hierarchy.clone(),
            chunk_size: params.coll_acoll_chunk_size.clone(),
            cico_max: params.coll_acoll_cico_max,
        };
        let mut settings = Self { xhc: Op::ALL.map(general), acoll };
        settings.specialise(params);
        settings
    }

    /// Applies the parameters that are for one operation.
    fn specialise(&mut self, params: &Params) {
        let [barrier, bcast, reduce, allreduce] = &mut self.xhc;
        barrier.take_up((params.coll_xhc_barrier_hierarchy.as_ref(), None, None));
        bcast.take_up((
            params.coll_xhc_bcast_hierarchy.as_ref(),
            params.coll_xhc_bcast_chunk_size.as_ref(),
            params.coll_xhc_bcast_cico_max,
        ));
        reduce.take_up((
            params.coll_xhc_reduce_hierarchy.as_ref(),
            params.coll_xhc_reduce_chunk_size.as_ref(),
            params.coll_xhc_reduce_cico_max,
        ));
        allreduce.take_up((
            params.coll_xhc_allreduce_hierarchy.as_ref(),
            params.coll_xhc_allreduce_chunk_size.as_ref(),
            params.coll_xhc_allreduce_cico_max,
        ));
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::new(&Params::default())
    }
}

impl Wish {
    fn take_up(&mut self, (hierarchy, chunk_size, cico_max): (Option<&Grouping>, Option<&ChunkSizes>, Option<usize>)) {
        hierarchy.inspect(|given| self.hierarchy.clone_from(given));
        chunk_size.inspect(|given| self.chunk_size.clone_from(given));
        self.cico_max = cico_max.unwrap_or(self.cico_max);
    }
}
