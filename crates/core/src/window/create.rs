//! Making a window. After each step that can fail the members agree, so that a failure on one is a failure on all.

use std::cell::{Cell, RefCell};
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::sync::Arc;

use tutti_params::Params;
use tutti_sys::memory::{self, Mapping};
use tutti_sys::{capacity, valgrind};

use super::agreement::Members;
use super::board::{Board, Plan};
use super::epoch::{Access, Epochs};
use super::exposed::Exposed;
use super::far::Far;
use super::handover::{self, Inbox, SocketName};
use super::offer::{Memory, Offer};
use super::placement::{Placement, Wish};
use super::reach::{Beacon, Reach};
use super::seating::Seating;
use super::service::{Enrolment, Service};
use super::{Flavor, Part, Target, Window, hints};
use crate::attribute::{Attributes, Value, key};
use crate::comm::{Comm, node};
use crate::dialect::Dialect;
use crate::errhandler::Slot;
use crate::error::{Class, Error, Result};
use crate::handle::WindowHandle;
use crate::info::Info;
use crate::process::Process;

impl Process {
    /// Collective over `comm`.
    pub fn create_window(&self, comm: &Comm, memory: Memory, given: &Info) -> Result<Rc<Window>> {
        let (members, runtime) = (Members::of(self, comm)?, self.runtime()?);
        let (flavor, rank, engine) = (memory.flavor(), members.rank(), self.engine());
        let (hints, beacon) = (hints::at_creation(comm, flavor, given), Beacon::new());

        let (name, key) = (SocketName::fresh(), comm.channel().next_child());
        let inbox = (rank != 0).then(|| Inbox::open(name)).transpose().map_err(failed("open a socket for the window"));
        let offer = node::identity(self, comm)
            .and_then(|site| Offer::new(memory, &hints, &runtime.params, name, beacon.probe(), site as usize));
        let offers = members.agree(success_of(&inbox).and(offer).map(Offer::to_words))?;
        let offers: Vec<Offer> = offers.into_iter().map(Offer::from_words).collect();
        let seating = Seating::new(&offers, rank)?;
        if flavor == Flavor::Shared {
            engine.expect_spinning();
        }
        let (near, seat) = (seating.pick(&offers), seating.seats[rank]);

        let shared = lay_out(&near, seating.is_spread).and_then(|(plan, placement)| {
            Ok((plan, (seat == 0).then(|| share(placement.end, &near, &seating)).transpose()?, placement))
        });
        members.agree(success_of(&shared).map(|()| []))?;
        let (plan, segment, placement) = shared?;

        let arrival = map(segment, inbox?, placement.end).and_then(|mapping| {
            let shift = placement.shift(seat, near[seat].wish(), mapping.as_ptr() as usize);
            let (board, mut part) = (Arc::new(Board::new(mapping, plan)), near[seat].part);
            if flavor.is_on_board() {
                part.address = board.address() + placement.offset(seat, |_| shift);
            }
            let far = seating.is_spread.then(|| {
                let doorbells =
                    seating.neighbours.iter().map(|&it| engine.doorbell(members.group().peer(it))).collect();
                let has_word_atomics = offers.iter().all(|offer| offer.has_single_words);
                let given = (flavor != Flavor::Dynamic).then_some(part);
                let exposed = Exposed { board: board.clone(), seat, part: given, has_word_atomics, doorbells };
                Far::open(engine, key, exposed, &hints).map_err(failed("open the window to other nodes"))
            });
            let far = far.transpose()?;
            let is_reachable = flavor.is_on_board() || can_copy_across(&near, seat, &runtime.params);
            let offloads = far.as_ref().is_some_and(|far| far.offload_key().is_some());
            Ok((board, far, [shift, is_reachable.into(), part.address, offloads.into()]))
        });
        let arrivals = members.agree(arrival.as_ref().map(|(.., words)| *words).map_err(Error::clone))?;
        let (board, mut far, _) = arrival?;
        let near_arrivals = seating.pick(&arrivals);

        let (reaches, enrolment) = if seating.forces_messages {
            (vec![Reach::Messages], None)
        } else if far.as_ref().is_some_and(|far| far.has_word_atomics) {
            (vec![Reach::Messages; near.len()], None)
        } else if flavor.is_on_board() || near.len() == 1 {
            (vec![Reach::Mapped; near.len()], None)
        } else if near_arrivals.iter().all(|&[_, can_copy_across, ..]| can_copy_across != 0) {
            (near.iter().map(|offer| Reach::CrossMemory { pid: offer.probe.pid }).collect(), None)
        } else if seating.is_spread {
            (vec![Reach::Messages; near.len()], None)
        } else {
            let enrolment = self.serve(&members, &board);
            let bells = members.agree(enrolment.as_ref().map(|mine| [mine.bell().0]).map_err(Error::clone))?;
            (bells.iter().map(|&[bell]| Reach::Served { bell: SocketName(bell) }).collect(), Some(Rc::new(enrolment?)))
        };
        if arrivals.iter().all(|&[.., offloads]| offloads != 0)
            && let Some(far) = &mut far
        {
            let keys = members.exchange(&far.offload_key().unwrap_or_default())?;
            far.start_offloading(members.group().peers().zip(keys));
        }

        let targets = members.group().peers().enumerate().map(|(other, peer)| {
            let (mut part, seat) = (Part { address: arrivals[other][2], ..offers[other].part }, seating.seats[other]);
            let reach = match seating.neighbours.get(seat) {
                _ if other == rank && !seating.forces_messages => Reach::Mapped,
                Some(&neighbour) if neighbour == other => reaches[seat],
                _ => Reach::Messages,
            };
            if flavor.is_on_board() && matches!(reach, Reach::Mapped) {
                part.address = board.address() + placement.offset(seat, |seat| near_arrivals[seat][0]);
            }
            Target { part, reach, access: Cell::new(Access::Closed), rank: other, seat, peer }
        });
        let targets: Box<[Target]> = targets.collect();
        let handle = self.windows.table.insert_with(|handle: WindowHandle| {
            Rc::new(Window {
                handle,
                errhandler: Slot::default(),
                attributes: predefined_attributes(flavor, targets[rank].part),
                name: RefCell::default(),
                group: members.group().clone(),
                session: comm.session.clone(),
                hints: RefCell::new(hints),
                flavor,
                rank,
                engine,
                board,
                targets,
                neighbours: seating.neighbours.into(),
                far: far.map(Box::new),
                epochs: Epochs::default(),
                last_recipe: Cell::new(None),
                has_unfenced_stores: Cell::new(false),
                allowance: Cell::new(0),
                enrolment: RefCell::new(enrolment),
                empty_regions: RefCell::default(),
            })
        })?;
        self.window(handle)
    }

    /// Puts this process's part under the service thread, which is started if no other window has it.
    fn serve(&self, members: &Members, board: &Arc<Board>) -> Result<Enrolment> {
        let running = self.windows.service.borrow().upgrade();
        let service = match running {
            Some(service) => service,
            None => Rc::new(Service::start().map_err(failed("start the thread that serves the window"))?),
        };
        self.windows.service.replace(Rc::downgrade(&service));
        let doorbells = members.group().peers().map(|peer| self.engine().doorbell(peer)).collect();
        Ok(service.enrol(board, members.rank(), doorbells))
    }
}

/// Gives the same answer on every member that shares the board.
fn lay_out(offers: &[Offer], is_spread: bool) -> Result<(Plan, Placement)> {
    let flavor = offers[0].flavor;
    let attach_limit = offers.iter().filter(|_| flavor == Flavor::Dynamic).map(|offer| offer.attach_limit).max();
    let plan = Plan::new(offers.len(), attach_limit.unwrap_or(0), !flavor.is_on_board() && !is_spread);
    let contiguous = flavor == Flavor::Shared && !offers.iter().all(|offer| offer.allows_gaps);
    let wishes: Vec<Wish> = offers.iter().map(Offer::wish).collect();
    let placement = Placement::new(plan.end, &wishes, contiguous);
    Ok((plan, placement.ok_or_else(|| Error::new(Class::NoMem, "The window's parts exceed the address space."))?))
}

/// Makes the board, and leaves it in every other member's inbox.
fn share(len: usize, offers: &[Offer], seating: &Seating) -> Result<OwnedFd> {
    // Shared memory is only charged when it is touched, and then the kernel kills instead of refusing.
    let (wanted, installed) = (offers.iter().map(|offer| offer.wish().size).sum::<usize>(), capacity::memory());
    if wanted > installed {
        let cause = format!("The ranks ask for {wanted} bytes in all; this machine has {installed} with its swap.");
        return Err(Error::new(Class::NoMem, cause));
    }
    let segment = memory::memfd(c"tutti-window", len).map_err(failed("create the window's shared memory"))?;
    for (rank, offer) in seating.neighbours.iter().zip(offers).skip(1) {
        handover::deliver(offer.inbox, segment.as_fd())
            .map_err(failed(&format!("pass the window's memory to rank {rank}")))?;
    }
    Ok(segment)
}

/// Closes every descriptor on its way out.
fn map(own: Option<OwnedFd>, inbox: Option<Inbox>, len: usize) -> Result<Mapping> {
    let inbox = inbox.filter(|_| own.is_none());
    let received = inbox.map(Inbox::take).transpose().map_err(failed("receive the window's memory"))?;
    let segment = own.or(received).expect("a member either makes the board or has an inbox");
    Mapping::shared(segment.as_fd(), len).map_err(failed(&format!("map {len} bytes for the window")))
}

fn can_copy_across(offers: &[Offer], rank: usize, params: &Params) -> bool {
    params.shm_single_copy
        && !valgrind::is_checking_memory()
        && offers.iter().enumerate().all(|(other, offer)| other == rank || offer.probe.succeeds())
}

fn predefined_attributes(flavor: Flavor, part: Part) -> Attributes {
    let attributes = Attributes::default();
    attributes.predefine(key::WIN_BASE, Value::Pointer(part.address as *mut _));
    attributes.predefine(key::WIN_SIZE, Value::aint(part.size as isize));
    attributes.predefine(key::WIN_DISP_UNIT, Value::int(part.displacement_unit.try_into().unwrap_or(i32::MAX)));
    attributes.predefine(key::WIN_CREATE_FLAVOR, Value::int((Dialect::current().window_flavor)(flavor as i32)));
    attributes.predefine(key::WIN_MODEL, Value::int(Dialect::current().unified_model));
    attributes
}

fn success_of<T>(step: &Result<T>) -> Result<()> {
    step.as_ref().map(drop).map_err(Error::clone)
}

fn failed(action: &str) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| {
        let is_memory = matches!(cause.kind(), std::io::ErrorKind::OutOfMemory | std::io::ErrorKind::FileTooLarge);
        Error::new(if is_memory { Class::NoMem } else { Class::Other }, format!("Cannot {action}: {cause}."))
    }
}
