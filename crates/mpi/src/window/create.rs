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
use super::handover::{self, Inbox, SocketName};
use super::offer::{Memory, Offer};
use super::placement::{Placement, Wish};
use super::reach::{Beacon, Reach};
use super::service::{Enrolment, Service};
use super::{Flavor, Part, Target, Window, hints};
use crate::attribute::{Attributes, Value, key};
use crate::comm::Comm;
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
        let (flavor, rank) = (memory.flavor(), members.rank());
        let (hints, beacon) = (hints::at_creation(comm, flavor, given), Beacon::new());

        let name = SocketName::fresh();
        let inbox = (rank != 0).then(|| Inbox::open(name)).transpose().map_err(failed("open a socket for the window"));
        let offer = Offer::new(memory, &hints, &runtime.params, name, beacon.probe());
        let offers = members.agree(success_of(&inbox).and(offer).map(Offer::to_words))?;
        let offers: Vec<Offer> = offers.into_iter().map(Offer::from_words).collect();
        let (plan, placement) = lay_out(&offers)?;

        let segment = (rank == 0).then(|| share(placement.end, &offers)).transpose();
        members.agree(success_of(&segment).map(|()| []))?;

        let mapping = map(segment?, inbox?, placement.end);
        let arrivals = members.agree(mapping.as_ref().map_err(Error::clone).map(|mapping| {
            let shift = placement.shift(rank, offers[rank].wish(), mapping.as_ptr() as usize);
            [shift, usize::from(flavor.is_on_board() || can_copy_across(&offers, rank, &runtime.params))]
        }))?;
        let board = Arc::new(Board::new(mapping?, plan));

        let (reaches, enrolment) = if flavor.is_on_board() || offers.len() == 1 {
            (vec![Reach::Mapped; offers.len()], None)
        } else if arrivals.iter().all(|&[_, can_copy_across]| can_copy_across != 0) {
            (offers.iter().map(|offer| Reach::CrossMemory { pid: offer.probe.pid }).collect(), None)
        } else {
            let enrolment = self.serve(&members, &board);
            let bells = members.agree(enrolment.as_ref().map(|mine| [mine.bell().0]).map_err(Error::clone))?;
            (bells.iter().map(|&[bell]| Reach::Served { bell: SocketName(bell) }).collect(), Some(Rc::new(enrolment?)))
        };

        let targets = members.group().peers().enumerate().map(|(other, peer)| {
            let mut part = offers[other].part;
            if flavor.is_on_board() {
                part.address = board.address() + placement.offset(other, |rank| arrivals[rank][0]);
            }
            let reach = if other == rank { Reach::Mapped } else { reaches[other] };
            Target { part, reach, access: Cell::new(Access::Closed), rank: other, peer }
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
                engine: self.engine(),
                board,
                targets,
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

/// Gives the same answer on every member.
fn lay_out(offers: &[Offer]) -> Result<(Plan, Placement)> {
    let flavor = offers[0].flavor;
    if let Some(rank) = offers.iter().position(|offer| offer.flavor != flavor) {
        return Err(Error::new(Class::RmaFlavor, format!("Ranks 0 and {rank} ask for different kinds of window.")));
    }
    let attach_limit = offers.iter().filter(|_| flavor == Flavor::Dynamic).map(|offer| offer.attach_limit).max();
    let plan = Plan::new(offers.len(), attach_limit.unwrap_or(0), !flavor.is_on_board());
    let contiguous = flavor == Flavor::Shared && !offers.iter().all(|offer| offer.allows_gaps);
    let wishes: Vec<Wish> = offers.iter().map(Offer::wish).collect();
    let placement = Placement::new(plan.end, &wishes, contiguous);
    Ok((plan, placement.ok_or_else(|| Error::new(Class::NoMem, "The window's parts exceed the address space."))?))
}

/// Makes the board, and leaves it in every other member's inbox.
fn share(len: usize, offers: &[Offer]) -> Result<OwnedFd> {
    // Shared memory is only charged when it is touched, and then the kernel kills instead of refusing.
    let (wanted, installed) = (offers.iter().map(|offer| offer.wish().size).sum::<usize>(), capacity::memory());
    if wanted > installed {
        let cause = format!("The ranks ask for {wanted} bytes in all; this machine has {installed} with its swap.");
        return Err(Error::new(Class::NoMem, cause));
    }
    let segment = memory::memfd(c"tutti-window", len).map_err(failed("create the window's shared memory"))?;
    for (rank, offer) in offers.iter().enumerate().skip(1) {
        handover::deliver(offer.inbox, segment.as_fd())
            .map_err(failed(&format!("pass the window's memory to rank {rank}")))?;
    }
    Ok(segment)
}

/// Closes every descriptor on its way out.
fn map(own: Option<OwnedFd>, inbox: Option<Inbox>, len: usize) -> Result<Mapping> {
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
