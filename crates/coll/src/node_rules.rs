//! The rules of `coll_node_rules`, which a tuning file usually gives. They hand a call to an algorithm of `tuned`.
//!
//! Each node has its own, so they hold only where all ranks of a call are on one node and in one job.

use tutti_params::Params;
use tutti_params::rules::Rule;

use crate::Call;
use crate::components::operation::Operation;
use crate::selection::{Algorithm, Facts, Forced, suits};

/// Each with its algorithm in the form that a parameter forces one.
#[derive(Default)]
pub(crate) struct NodeRules(Vec<(Rule, Forced)>);

impl NodeRules {
    pub fn new(rules: &[Rule]) -> Self {
        let with_algorithm = |rule: &Rule| {
            let (mut params, name) = (Params::default(), format!("coll_{}_algorithm", rule.operation));
            tutti_params::find(&name).inspect(|declared| _ = declared.assign(&mut params, rule.algorithm));
            (rule.clone(), Forced::new(&params))
        };
        Self(rules.iter().map(with_algorithm).collect())
    }

    #[inline(always)]
    pub fn choose<A: Algorithm>(&self, call: &Call<'_>, facts: Facts) -> Option<A> {
        if self.0.is_empty() {
            return None;
        }
        let forced = self.find(call, facts.bytes, |forced| A::forced(forced).is_some())?;
        A::forced(forced).filter(|&algorithm| suits(algorithm, facts))
    }

    /// Whether the call is kept from `xhc` and `acoll`.
    #[inline]
    pub fn claim(&self, call: &Call<'_>, operation: &Operation<'_>) -> bool {
        let is_ruled = |bytes| self.find(call, bytes, |forced| forced.covers(operation)).is_some();
        !self.0.is_empty() && operation.bytes(call.size()).is_some_and(is_ruled)
    }

    /// The length of the shortest call of this kind that is claimed.
    pub fn first_claimed(&self, call: &Call<'_>, operation: &Operation<'_>) -> usize {
        let rules = self.0.iter().filter(|(rule, forced)| forced.covers(operation) && suits_ranks(rule, call));
        rules.map(|(rule, _)| *rule.bytes.start()).min().unwrap_or(usize::MAX)
    }

    #[inline(never)]
    fn find(&self, call: &Call<'_>, bytes: usize, is_for_operation: impl Fn(&Forced) -> bool) -> Option<&Forced> {
        let applies = |(rule, forced): &&(Rule, Forced)| {
            is_for_operation(forced) && rule.bytes.contains(&bytes) && suits_ranks(rule, call)
        };
        self.0.iter().find(applies).filter(|_| call.is_within_this_node()).map(|(_, forced)| forced)
    }
}

fn suits_ranks(rule: &Rule, call: &Call<'_>) -> bool {
    rule.ranks.contains(&call.size()) && rule.crowded == call.engine().is_crowded()
}
