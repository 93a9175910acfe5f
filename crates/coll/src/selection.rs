//! Which algorithm runs: tables of rules, which parameters can override.
//!
//! The rules here make up the `tuned` component, which serves every call. A component that serves only some calls
//! belongs in front of it, in [`Team`], where all forms of a call pass.

use tutti_engine::Engine;
use tutti_params::kind::Kind;
use tutti_params::{
    AllgatherAlgorithm, AllreduceAlgorithm, AlltoallAlgorithm, BarrierAlgorithm, BcastAlgorithm, GatherAlgorithm,
    Params, ReduceAlgorithm, ReduceScatterAlgorithm, ScanAlgorithm,
};

use crate::Team;
use crate::scratch::Pool;

/// A runtime's settings for collectives, and the scratch memory that its calls share.
pub struct Selection {
    forced: Forced,
    pub(crate) verbose: bool,
    /// Whether choices are printed or counted.
    pub(crate) is_observed: bool,
    pub(crate) segment_bytes: usize,
    pub(crate) window: usize,
    pub(crate) pool: Pool,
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
fn suits(algorithm: impl Algorithm, facts: Facts) -> bool {
    algorithm.keeps_order() || facts.commutative
}

impl Selection {
    pub fn new(params: &Params) -> Self {
        Self {
            forced: Forced {
                allgather: params.coll_allgather_algorithm,
                allreduce: params.coll_allreduce_algorithm,
                alltoall: params.coll_alltoall_algorithm,
                barrier: params.coll_barrier_algorithm,
                bcast: params.coll_bcast_algorithm,
                gather: params.coll_gather_algorithm,
                reduce: params.coll_reduce_algorithm,
                reduce_scatter: params.coll_reduce_scatter_algorithm,
                scan: params.coll_scan_algorithm,
            },
            verbose: params.coll_base_verbose > 0,
            is_observed: params.coll_base_verbose > 0,
            segment_bytes: params.coll_segment_size,
            window: params.coll_max_requests,
            pool: Pool::default(),
        }
    }

    /// Has every choice counted by the engine's meter, if `is_metered`.
    pub fn metered(mut self, is_metered: bool) -> Self {
        self.is_observed |= is_metered;
        self
    }

    #[inline(always)]
    pub(crate) fn choose<A: Algorithm>(&self, facts: Facts) -> A {
        A::forced(&self.forced).filter(|&algorithm| suits(algorithm, facts)).unwrap_or_else(|| {
            A::RULES.iter().find(|rule| rule.applies(facts)).map_or(A::OTHERWISE, |rule| rule.algorithm)
        })
    }
}

/// What the library's own collectives use, whatever the parameters say.
impl Default for Selection {
    fn default() -> Self {
        Self {
            forced: Forced::default(),
            verbose: false,
            is_observed: false,
            segment_bytes: 256 * KIB,
            window: 64,
            pool: Pool::default(),
        }
    }
}

impl Team {
    #[cold]
    pub(crate) fn observe<A: Algorithm>(&self, engine: &Engine, rank: usize, algorithm: A, facts: Facts) {
        if let Some(meter) = engine.meter() {
            meter.count_algorithm(A::OPERATION, &A::show(&algorithm), facts.ranks, facts.bytes);
        }
        if self.selection.verbose && rank == 0 {
            self.report(algorithm, facts);
        }
    }

    /// Says which algorithm runs, the first time that this communicator uses it.
    fn report<A: Algorithm>(&self, algorithm: A, Facts { bytes, ranks, crowded, .. }: Facts) {
        let (choice, mut reported) = ((A::OPERATION, A::show(&algorithm)), self.reported.borrow_mut());
        if !reported.contains(&choice) {
            let ((operation, name), crowding) = (&choice, if crowded { " that outnumber the cores" } else { "" });
            tutti_sys::process::stdio::write_error(&format!(
                "tutti: {operation} of {bytes} bytes on {ranks} ranks{crowding}: component tuned, algorithm {name}\n"
            ));
            reported.push(choice);
        }
    }
}
