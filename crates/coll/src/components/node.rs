//! The components that work through a board, `xhc` and `acoll`: which of them gets a call, and from when on.

use std::rc::Rc;

use tutti_engine::Engine;
use tutti_params::Params;

use super::acoll::Acoll;
use super::operation::Operation;
use super::xhc::Xhc;
use crate::Call;
use crate::board::{Board, Heading, NOTE_BYTES, Round, Supply, flat};

/// One of the two.
pub struct Node {
    method: Method,
    supply: Supply,
    /// Whether the user has raised its priority, which sets it up at once and lets it overrule a forced algorithm.
    is_forced: bool,
    /// How many calls of a series go without a board.
    patience: u32,
    /// Whether a call that it has served tells how the next of its kind will go. A shortcut has no step that could fail.
    is_predictable: bool,
}

enum Method {
    Xhc(Xhc),
    Acoll(Acoll),
}

impl Node {
    /// Those whose names have a `place` among the components, each with that place.
    pub fn all(params: &Params, engine: &Engine, place: impl Fn(&str) -> Option<usize>) -> Vec<(usize, Rc<Self>)> {
        let Some(supply) = Supply::new(params, engine) else { return Vec::new() };
        let usual = Params::default();
        let both = [
            ("xhc", params.coll_xhc_priority, usual.coll_xhc_priority, Method::Xhc(Xhc::new(params))),
            ("acoll", params.coll_acoll_priority, usual.coll_acoll_priority, Method::Acoll(Acoll::new(params))),
        ];
        let make = |(name, priority, usual, method)| {
            let is_forced = priority > usual;
            let patience = if is_forced { 0 } else { params.coll_board_after_calls };
            let (supply, is_predictable) = (supply.clone(), !params.coll_ucc_enable && params.fault_step == 0);
            let node = Self { method, supply, is_forced, patience, is_predictable };
            place(name).map(|place| (place, Rc::new(node)))
        };
        both.into_iter().filter_map(make).collect()
    }

    /// Returns whether it has served a call that it `takes`, and whose ranks are on this node.
    pub async fn serve(&self, call: &Call<'_>, operation: &Operation<'_>) -> bool {
        let table = &call.team().holdings().series;
        let of_tasks = table.of_tasks(call.series());
        let series = of_tasks.as_deref().unwrap_or(table.blocking());
        // Floating-point sums depend on their order, which must not change from one call to the next.
        let patience = || if call.size() > 2 && operation.may_round() { 0 } else { self.patience };
        if series.board().is_none() && (series.is_refused() || series.puts_off(patience())) {
            return false;
        }
        // Within a level, `han` has taken the turn for the whole call.
        let takes_turn = of_tasks.is_some() && call.level().is_none();
        let _turn = if takes_turn { Some(series.turns.take(call).await) } else { None };
        if series.board().is_none() {
            Box::pin(series.decide(call, &self.supply)).await;
        }
        match series.board() {
            Some(board) => self.run(call, board, operation).await,
            None => false,
        }
    }

    /// Lengths play no part but in rules: ranks that disagree about them must meet on the board to find that out.
    #[inline]
    pub fn takes(&self, call: &Call<'_>, operation: &Operation<'_>) -> bool {
        let suits = match &self.method {
            Method::Xhc(xhc) => xhc.takes(operation),
            Method::Acoll(acoll) => acoll.takes(call, operation),
        };
        let selection = call.selection();
        suits && (self.is_forced || !selection.is_forced(operation)) && !selection.node_rules.claim(call, operation)
    }

    async fn run(&self, call: &Call<'_>, board: &Board, operation: &Operation<'_>) -> bool {
        let heading = Heading::of(operation, call.size());
        let round = Round::begin(call, board, heading);
        let mut is_served = true;
        let open_shortcut = |most: usize| {
            if self.is_predictable && call.level().is_none() && !call.selection().is_observed {
                let unruled = call.selection().node_rules.first_claimed(call, operation).checked_sub(1);
                unruled.inspect(|&unruled| board.open_shortcut(heading.kind, most.min(unruled)));
            }
        };
        if heading.moves_nothing() {
            open_shortcut(0);
            round.prepare().await.inspect(|()| round.post());
        } else if let Some(most) = self.most_for_flat(&round, operation).filter(|&most| heading.len <= most) {
            open_shortcut(most);
            round.observe(operation, "xhc", "flat");
            flat::run(&round, operation).await;
        } else if round.is_free() || round.prepare().await.is_some() {
            is_served = match &self.method {
                Method::Xhc(xhc) => xhc.run(&round, operation).await,
                Method::Acoll(acoll) => acoll.run(&round, operation, || open_shortcut(heading.len)).await,
            };
            // `tuned` may serve only if all ranks have come to that.
            is_served = is_served || round.hear_all().await.is_none();
            round.post();
        }
        let mut owes_progress = round.owes_progress();
        round.end();
        if owes_progress && call.is_blocking() {
            call.engine().progress();
        } else if owes_progress {
            call.engine().until(|| !std::mem::take(&mut owes_progress)).await;
        }
        is_served
    }

    /// The longest call of this kind that takes one post on one level.
    fn most_for_flat(&self, round: &Round<'_>, operation: &Operation<'_>) -> Option<usize> {
        let Method::Xhc(xhc) = &self.method else { return None };
        let most = xhc.most_for_flat(round, operation)?;
        // The answer opens a shortcut, which must not count on a stage that was never asked for.
        let is_staged = (NOTE_BYTES + 1..=most).contains(&round.len()) && flat::may_stage(round);
        Some(if is_staged { most } else { most.min(NOTE_BYTES) })
    }
}
