//! The components in front of `tuned`. Each call is offered to them in the order of their priorities.
//!
//! A component sets itself up on first use and may decline a call. It must decide alike on all ranks.

mod acoll;
mod han;
mod node;
pub(crate) mod operation;
pub(crate) mod turns;
mod ucc;
mod xhc;

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::io;
use std::rc::Rc;

use tutti_engine::{Engine, Failure, Peer};
use tutti_params::Params;

pub(crate) use self::han::Level;
use self::han::{Han, Hierarchy};
use self::node::Node;
use self::operation::Operation;
use self::turns::Turns;
use self::ucc::{Seats, Ucc};
pub use self::ucc::{UccFailure, layouts as ucc_layouts, version as ucc_version};
use crate::board::SeriesTable;
use crate::{Call, Collective, Ticket};

/// Gives the node of a rank of this job.
pub type NodeMap = Box<dyn Fn(Peer) -> Option<u32>>;

/// The components that a runtime's parameters put before `tuned`, best first.
#[derive(Default)]
pub(crate) struct Components(Vec<Component>);

enum Component {
    Han(Han),
    Node(Rc<Node>),
    Ucc(Rc<Ucc>),
}

/// What the components keep for one communicator.
#[derive(Default)]
pub(crate) struct Holdings {
    /// `None` where two levels gain nothing.
    hierarchy: OnceCell<Option<Hierarchy>>,
    is_on_one_node: OnceCell<bool>,
    pub series: SeriesTable,
    seats: Seats,
    turns: Turns,
    pub hints: crate::locality::Hints,
}

/// The names of the components that `params` put before `tuned`, best first.
pub fn component_order(params: &Params) -> Vec<&'static str> {
    let to_beat = if params.coll.allows("tuned") { params.coll_tuned_priority } else { -1 };
    let ucc = params.coll_ucc_enable.then_some(("ucc", params.coll_ucc_priority));
    let built_in =
        [("han", params.coll_han_priority), ("xhc", params.coll_xhc_priority), ("acoll", params.coll_acoll_priority)];
    let is_wanted = |&(name, priority): &(&str, i32)| params.coll.allows(name) && priority > to_beat;
    let mut wanted: Vec<_> = ucc.into_iter().chain(built_in).filter(is_wanted).collect();
    wanted.sort_by_key(|&(_, priority)| Reverse(priority));
    wanted.into_iter().map(|(name, _)| name).collect()
}

impl Components {
    pub fn new(params: &Params, engine: &'static Engine, nodes: Option<NodeMap>) -> io::Result<Self> {
        let order = component_order(params);
        let place = |name: &str| order.iter().position(|&listed| listed == name);
        let (of_han, of_ucc) = (place("han"), place("ucc"));

        let ucc = of_ucc.map(|_| Ucc::load(engine)).transpose()?;
        let mut within = Node::all(params, engine, place);
        within.sort_by_key(|&(place, _)| place);
        let han = nodes.filter(|_| of_han.is_some()).map(|nodes| Han {
            nodes,
            segment_bytes: params.coll_han_segment_size,
            ucc: ucc.clone().filter(|_| of_han < of_ucc),
            within: within.iter().map(|(_, node)| node.clone()).collect(),
        });
        let ranked = [of_ucc.zip(ucc.map(Component::Ucc)), of_han.zip(han.map(Component::Han))];
        let within = within.into_iter().map(|(place, node)| (place, Component::Node(node)));
        let mut ranked: Vec<_> = ranked.into_iter().flatten().chain(within).collect();
        ranked.sort_by_key(|&(place, _)| place);
        Ok(Self(ranked.into_iter().map(|(_, component)| component).collect()))
    }

    /// The arguments of a call that might go to a component.
    #[inline(always)]
    pub fn consider<'a>(&self, call: &Call<'_>, collective: &'a impl Collective) -> Option<Operation<'a>> {
        if self.0.is_empty() || !call.suits_components() { None } else { collective.operation() }
    }

    /// Runs the call with the first component that takes it. Returns whether one did.
    pub async fn serve(&self, call: &Call<'_>, operation: &Operation<'_>) -> bool {
        let holdings = call.team().holdings();
        // UCC tells calls apart by the order in which it gets them.
        let mut turn = None;
        if self.ucc().is_some() && call.is_on_nonblocking_lane() {
            turn = Some(holdings.turns.take(call).await);
        }
        for component in &self.0 {
            match component {
                Component::Node(node) => {
                    if node.takes(call, operation)
                        && *holdings.is_on_one_node.get_or_init(|| self.is_on_one_node(call))
                        && node.serve(call, operation).await
                    {
                        return true;
                    }
                }
                _ if operation.moves_nothing(call.size()) => {}
                Component::Ucc(ucc) => {
                    if let Some(running) = Box::pin(ucc.start(call, operation)).await {
                        drop(turn);
                        call.team().observe_component(call, operation, "ucc", None);
                        running.finish(call).await;
                        return true;
                    }
                }
                Component::Han(han) => {
                    let hierarchy = holdings.hierarchy.get_or_init(|| Hierarchy::new(call.channel(), &han.nodes));
                    if let Some(hierarchy) = hierarchy.as_ref().filter(|it| han::gains(it, operation)) {
                        let _turn = turn.take().filter(|_| han.ucc.is_some());
                        call.team().observe_component(call, operation, "han", Some("two_level"));
                        Box::pin(han.run(call, hierarchy, operation)).await;
                        return true;
                    }
                }
            }
        }
        false
    }

    fn is_on_one_node(&self, call: &Call<'_>) -> bool {
        let (engine, group) = (call.engine(), call.channel().local());
        let is_whole = |han: &Han| group.peers().all(|peer| (han.nodes)(peer) == (han.nodes)(engine.me()));
        engine.is_within_this_node(group)
            && self.0.iter().all(|component| !matches!(component, Component::Han(han) if !is_whole(han)))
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
        self.series.release(persistent);
    }
}
