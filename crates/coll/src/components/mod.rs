//! The components in front of `tuned`. Each call is offered to them in the order of their priorities.
//!
//! A component sets itself up on first use and may decline a call. It must decide alike on all ranks.

mod han;
pub(crate) mod operation;
mod turns;
mod ucc;

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::io;
use std::rc::Rc;

use tutti_engine::{Engine, Failure, Peer};
use tutti_params::Params;

pub(crate) use self::han::Level;
use self::han::{Han, Hierarchy};
use self::operation::Operation;
use self::turns::Turns;
use self::ucc::{Seats, Ucc};
pub use self::ucc::{UccFailure, layouts as ucc_layouts};
use crate::{Call, Ticket};

/// Gives the node of a rank of this job.
pub type NodeMap = Box<dyn Fn(Peer) -> Option<u32>>;

/// The components that a runtime's parameters put before `tuned`, best first.
#[derive(Default)]
pub(crate) struct Components(Vec<Component>);

enum Component {
    Han(Han),
    Ucc(Rc<Ucc>),
}

/// What the components keep for one communicator.
#[derive(Default)]
pub(crate) struct Holdings {
    /// `None` where two levels gain nothing.
    hierarchy: OnceCell<Option<Hierarchy>>,
    seats: Seats,
    turns: Turns,
    pub hints: crate::locality::Hints,
}

impl Components {
    pub fn new(params: &Params, engine: &'static Engine, nodes: Option<NodeMap>) -> io::Result<Self> {
        let to_beat = if params.coll.allows("tuned") { params.coll_tuned_priority } else { -1 };
        let is_wanted = |name, priority| params.coll.allows(name) && priority > to_beat;
        let (of_han, of_ucc) = (params.coll_han_priority, params.coll_ucc_priority);

        let ucc = (params.coll_ucc_enable && is_wanted("ucc", of_ucc)).then(|| Ucc::load(engine)).transpose()?;
        let han = nodes.filter(|_| is_wanted("han", of_han)).map(|nodes| Han {
            nodes,
            segment_bytes: params.coll_han_segment_size,
            ucc: ucc.clone().filter(|_| of_han > of_ucc),
        });
        let ranked = [ucc.map(|ucc| (of_ucc, Component::Ucc(ucc))), han.map(|han| (of_han, Component::Han(han)))];
        let mut ranked: Vec<_> = ranked.into_iter().flatten().collect();
        ranked.sort_by_key(|&(priority, _)| Reverse(priority));
        Ok(Self(ranked.into_iter().map(|(_, component)| component).collect()))
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Runs the call with the first component that takes it. Returns whether one did.
    pub async fn serve(&self, call: Call<'_>, operation: Option<Operation<'_>>) -> bool {
        let Some(operation) = operation else { return false };
        if !call.suits_components() || operation.moves_nothing(call.size()) {
            return false;
        }
        let holdings = call.team().holdings();
        // UCC tells calls apart by the order in which it gets them.
        let mut turn = None;
        if self.ucc().is_some() && call.is_on_nonblocking_lane() {
            turn = Some(holdings.turns.take(call.engine()).await);
        }
        for component in &self.0 {
            match component {
                Component::Ucc(ucc) => {
                    if let Some(running) = ucc.start(&call, &operation).await {
                        drop(turn);
                        call.team().observe_component(&call, &operation, "ucc", None);
                        running.finish(&call).await;
                        return true;
                    }
                }
                Component::Han(han) => {
                    let hierarchy = holdings.hierarchy.get_or_init(|| Hierarchy::new(call.channel(), &han.nodes));
                    if let Some(hierarchy) = hierarchy.as_ref().filter(|it| han::gains(it, &operation)) {
                        let _turn = turn.take().filter(|_| han.ucc.is_some());
                        call.team().observe_component(&call, &operation, "han", Some("two_level"));
                        han.run(&call, hierarchy, &operation).await;
                        return true;
                    }
                }
            }
        }
        false
    }

    pub fn close(&self) -> Result<(), Box<Failure>> {
        self.ucc().map_or(Ok(()), |ucc| ucc.close())
    }

    fn ucc(&self) -> Option<&Rc<Ucc>> {
        self.0.iter().find_map(|component| if let Component::Ucc(ucc) = component { Some(ucc) } else { None })
    }
}

impl Holdings {
    pub fn release(&self, persistent: Ticket) {
        self.seats.release(persistent);
    }
}
