//! Which algorithm runs: tables of rules, which parameters can override.
//!
//! The rules here make up the `tuned` component, which serves every call. A component that serves only some calls
//! stands in front of it, among the [`Components`].

use std::io;

use tutti_engine::{Engine, Failure};
use tutti_params::kind::Kind;
use tutti_params::{
    AllgatherAlgorithm, AllreduceAlgorithm, AlltoallAlgorithm, BarrierAlgorithm, BcastAlgorithm, GatherAlgorithm,
    Params, ReduceAlgorithm, ReduceScatterAlgorithm, ScanAlgorithm,
};

use crate::Call;
use crate::components::operation::Operation;
use crate::components::{Components, NodeMap};
use crate::locality::Site;
use crate::node_rules::NodeRules;
use crate::scratch::Pool;

/// A runtime's settings for collectives, and the scratch memory that its calls share.
pub struct Selection {
    pub(crate) components: Components,
    forced: Forced,
    pub(crate) node_rules: NodeRules,
    pub(crate) verbose: bool,
    /// Whether choices are printed or counted.
    pub(crate) is_observed: bool,
    pub(crate) segment_bytes: usize,
    pub(crate) window: usize,
    pub(crate) pool: Pool,
    pub(crate) site: Site,
}

/// The algorithms that parameters ask for.
#[derive(Default)]
pub(crate) struct Forced {
    pub allgather: Option<AllgatherAlgorithm>,
    pub allreduce: Option<AllreduceAlgorithm>,
    pub alltoall: Option<AlltoallAlgorithm>,
    pub barrier: Option<BarrierAlgorithm>,
    pub bcast: Option<BcastAlgorithm>,
    pub gather: Option<GatherAlgorithm>,
    pub reduce: Option<ReduceAlgorithm>,
    pub reduce_scatter: Option<ReduceScatterAlgorithm>,
    pub scan: Option<ScanAlgorithm>,
}

impl Forced {
    #[inline]
    pub fn covers(&self, operation: &Operation<'_>) -> bool {
        match operation {
            Operation::Barrier => self.barrier.is_some(),
            Operation::Bcast { .. } => self.bcast.is_some(),
            Operation::Reduce { .. } => self.reduce.is_some(),
            Operation::Allreduce(_) => self.allreduce.is_some(),
            Operation::ReduceScatter { .. } => self.reduce_scatter.is_some(),
            Operation::Gather(_) | Operation::Scatter(_) => self.gather.is_some(),
            Operation::Allgather { .. } => self.allgather.is_some(),
            Operation::Alltoall { .. } => self.alltoall.is_some(),
        }
    }

    pub fn new(params: &Params) -> Self {
        Self {
            allgather: params.coll_allgather_algorithm,
            allreduce: params.coll_allreduce_algorithm,
            alltoall: params.coll_alltoall_algorithm,
            barrier: params.coll_barrier_algorithm,
            bcast: params.coll_bcast_algorithm,
            gather: params.coll_gather_algorithm,
            reduce: params.coll_reduce_algorithm,
            reduce_scatter: params.coll_reduce_scatter_algorithm,
            scan: params.coll_scan_algorithm,
        }
    }
}

/// What a choice may depend on. All of it is the same on every rank.
#[derive(Clone, Copy)]
pub(crate) struct Facts {
    pub ranks: usize,
    pub bytes: usize,
    pub commutative: bool,
    pub crowded: bool,
}

/// The algorithms of one operation.
pub(crate) trait Algorithm: Kind<Value = Self> + Copy + 'static {
    const OPERATION: &str;
    /// The first rule that applies wins.
    const RULES: &[Rule<Self>];
    /// Serves when no rule applies. It must keep rank order.
    const OTHERWISE: Self;

    fn forced(by: &Forced) -> Option<Self>;

    /// Whether operands are combined in rank order, as an operation that is not commutative needs.
    fn keeps_order(self) -> bool {
        true
    }
}

/// An algorithm and the calls that it is good for.
pub(crate) struct Rule<A> {
    algorithm: A,
    most_ranks: usize,
    most_bytes: usize,
    only_crowded: bool,
}

pub(crate) const KIB: usize = 1 << 10;

impl<A: Algorithm> Rule<A> {
    pub const fn prefer(algorithm: A) -> Self {
        Self { algorithm, most_ranks: usize::MAX, most_bytes: usize::MAX, only_crowded: false }
    }

    pub const fn up_to_ranks(self, most_ranks: usize) -> Self {
        Self { most_ranks, ..self }
    }

    pub const fn up_to_bytes(self, most_bytes: usize) -> Self {
        Self { most_bytes, ..self }
    }

    /// Only when ranks outnumber cores, where each round of an algorithm costs context switches.
    pub const fn when_crowded(self) -> Self {
        Self { only_crowded: true, ..self }
    }

    #[inline(always)]
    fn applies(&self, facts: Facts) -> bool {
        facts.ranks <= self.most_ranks
            && facts.bytes <= self.most_bytes
            && (facts.crowded || !self.only_crowded)
            && suits(self.algorithm, facts)
    }
}

#[inline(always)]
pub(crate) fn suits(algorithm: impl Algorithm, facts: Facts) -> bool {
    algorithm.keeps_order() || facts.commutative
}

impl Selection {
    /// With `tuned` alone.
    pub fn new(params: &Params) -> Self {
        Self {
            components: Components::default(),
            forced: Forced::new(params),
            node_rules: NodeRules::new(&params.coll_node_rules),
            verbose: params.coll_base_verbose > 0,
            is_observed: params.coll_base_verbose > 0,
            segment_bytes: params.coll_segment_size,
            window: params.coll_max_requests,
            site: Site::new(params),
            pool: Pool::default(),
        }
    }

    /// With the components that `params` ask for. `nodes` is `None` if the job has only one.
    pub fn with_components(params: &Params, engine: &'static Engine, nodes: Option<NodeMap>) -> io::Result<Self> {
        Ok(Self { components: Components::new(params, engine, nodes)?, ..Self::new(params) })
    }

    /// Ends what the components share between communicators. Call it last, when those have been freed.
    pub fn close(&self) -> Result<(), Box<Failure>> {
        self.components.close()
    }

    /// Has every choice counted by the engine's meter, if `is_metered`.
    pub fn metered(mut self, is_metered: bool) -> Self {
        self.is_observed |= is_metered;
        self
    }

    pub fn is_observed(&self) -> bool {
        self.is_observed
    }

    /// Whether a parameter names the algorithm of `tuned` for this operation.
    pub(crate) fn is_forced(&self, operation: &Operation<'_>) -> bool {
        self.forced.covers(operation)
    }

    #[inline(always)]
    pub(crate) fn choose<A: Algorithm>(&self, call: &Call<'_>, facts: Facts) -> A {
        let forced = A::forced(&self.forced).filter(|&algorithm| suits(algorithm, facts));
        forced.or_else(|| self.node_rules.choose(call, facts)).unwrap_or_else(|| {
            A::RULES.iter().find(|rule| rule.applies(facts)).map_or(A::OTHERWISE, |rule| rule.algorithm)
        })
    }
}

/// What the library's own collectives use, whatever the parameters say.
impl Default for Selection {
    fn default() -> Self {
        Self {
            components: Components::default(),
            forced: Forced::default(),
            node_rules: NodeRules::default(),
            verbose: false,
            is_observed: false,
            segment_bytes: 256 * KIB,
            window: 64,
            site: Site::default(),
            pool: Pool::default(),
        }
    }
}
