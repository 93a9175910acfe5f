//! UCX as the carrier to ranks on other nodes. TCP still introduces each pair, and tells of a peer's end.

mod bulk;
mod offload;

use std::io::{self, ErrorKind};

use tutti_datatype::Buffer;
use tutti_params::{Params, Pml};
use tutti_sys::process::stdio;
use tutti_transport::ucx::{Arrival, Route, Ucx, has_rdma_hardware};
use tutti_transport::{Header, Packet};

use crate::engine::State;
use crate::far::Far;
use crate::{Engine, Peer, Request, wire};

pub(crate) struct Carrier {
    pub ucx: Ucx,
    me: Peer,
    is_demanded: bool,
    is_verbose: bool,
}

/// What carries messages between nodes.
pub enum Carriage<T> {
    Ucx(T),
    /// With the reason for not using UCX.
    Tcp(io::Error),
}

impl<T> Carriage<T> {
    /// Calls `open` only if UCX is wanted here, and fails with its error only if UCX is demanded.
    pub fn choose(pml: Pml, open: impl FnOnce() -> io::Result<T>) -> io::Result<Self> {
        let unwanted = |reason| Self::Tcp(io::Error::new(ErrorKind::NotFound, reason));
        Ok(match pml {
            Pml::Tcp => unwanted("the parameter pml rules it out"),
            Pml::Auto if !has_rdma_hardware() => unwanted("no RDMA port is up"),
            Pml::Auto => open().map_or_else(Self::Tcp, Self::Ucx),
            Pml::Ucx => Self::Ucx(open()?),
        })
    }
}

impl Engine {
    /// For each opening of MPI. Once started, UCX stays in use until the process exits.
    pub fn start_ucx(&self, params: &Params) -> io::Result<()> {
        let Some(directory) =
            self.directory.as_ref().filter(|directory| directory.node_count() > 1 && !self.is_simulated())
        else {
            return Ok(());
        };
        let State { far, shm, me, .. } = &mut *self.state();
        if let Some(carrier) = &mut far.carrier {
            carrier.ucx.set_resting(false);
            carrier.ucx.set_may_connect(true);
            return Ok(());
        }
        let (is_demanded, is_verbose, bell) = (params.pml == Pml::Ucx, params.pml_base_verbose > 0, shm.bellpull(me.0));
        let carriage = Carriage::choose(params.pml, || Ucx::open(me.0, self.size as usize, move || bell.ring()));
        let refusal = |error| format!("pml=ucx asks for UCX, which cannot be used: {}.", with_ucx_remedy(&error));
        match carriage.map_err(|error| io::Error::other(refusal(error)))? {
            Carriage::Ucx(ucx) => {
                ucx.close_at_exit();
                far.carrier = Some(Box::new(Carrier { ucx, me: *me, is_demanded, is_verbose }));
            }
            Carriage::Tcp(cause)
                if is_verbose || cause.kind() != ErrorKind::NotFound && directory.seat_of(me.0) == 0 =>
            {
                stdio::write_error(&format!("tutti: rank {} uses TCP instead of UCX: {cause}\n", me.0));
            }
            Carriage::Tcp(_) => {}
        }
        Ok(())
    }

    /// For the last close, before its drain and barrier: UCX 1.13 can abort if a peer exits while they are connecting.
    pub fn stop_connecting_ucx(&self) {
        self.state().far.ucx().into_iter().for_each(|ucx| ucx.set_may_connect(false));
    }
}

/// Why UCX did not open, and on a second line what to do.
pub fn with_ucx_remedy(error: &io::Error) -> String {
    let remedy = if error.kind() == ErrorKind::NotFound {
        "Install UCX 1.13 or later on every host (apt install libucx0, dnf install ucx), or add its folder to LD_LIBRARY_PATH"
    } else {
        "Check UCX_TLS and UCX_NET_DEVICES against `ucx_info -d`, or use --mca pml tcp"
    };
    format!("{error}.\n{remedy}")
}

impl Far {
    #[inline]
    pub fn ucx(&mut self) -> Option<&mut Ucx> {
        self.carrier.as_mut().map(|carrier| &mut carrier.ucx)
    }

    /// The way for the next packet. It sends the greetings that must go first.
    #[inline]
    pub fn route(&mut self, to: Peer) -> Route {
        let Self { carrier: Some(carrier), net: Some(net), contacts, .. } = self else { return Route::Tcp };
        if contacts.stranger(to).is_some() {
            return Route::Tcp;
        }
        let is_news = carrier.is_verbose && !carrier.ucx.has_moved(to.0);
        let route = carrier.ucx.route(to.0, |word, payload| {
            let line = contacts.line_to(to, net);
            let header = Header { kind: wire::GREETING, words: [word, 0] };
            // SAFETY: the payload is a slice.
            unsafe { net.try_send(line, header, payload.as_ptr(), payload.len(), false) }
        });
        if is_news && route == Route::Ucx {
            stdio::write_error(&format!("tutti: rank {} sends to rank {} through UCX\n", carrier.me.0, to.0));
        }
        route
    }

    /// Whether the packet has gone. `None` leaves it to TCP.
    ///
    /// # Safety
    /// The range must lie within the buffer.
    #[inline]
    pub unsafe fn try_ucx(
        &mut self,
        to: Peer,
        header: Header,
        buffer: &Buffer,
        offset: usize,
        len: usize,
    ) -> Option<bool> {
        match self.route(to) {
            Route::Tcp => None,
            Route::Blocked => Some(false),
            Route::Ucx => {
                // SAFETY: the caller vouches for the range, and the transport for the room.
                Some(unsafe { self.ucx()?.try_send(to.0, header, len, |room| buffer.pack(offset, room, len)) })
            }
        }
    }

    /// A rank without UCX does not answer.
    pub fn on_greeting(&mut self, packet: &Packet) {
        let from = Peer(packet.from);
        let Some(carrier) = self.carrier.as_mut().filter(|_| self.contacts.stranger(from).is_none()) else { return };
        // SAFETY: the packet is the current one, from a rank that has proved the job's secret.
        let greeted = unsafe {
            carrier.ucx.greeted(from.0, packet.header.words[0], std::slice::from_raw_parts(packet.payload, packet.len))
        };
        if let Some(cause) = greeted.err().filter(|_| carrier.is_demanded || carrier.is_verbose) {
            let (from, me) = (from.0, carrier.me.0);
            stdio::write_error(&format!(
                "tutti: warning: UCX finds no way from rank {from} to rank {me} ({cause}), so they use TCP\n"
            ));
        }
        self.route(from);
    }

    /// What UCX adds to the counts of packets sent and received.
    pub fn ucx_traffic(&self, is_counted: impl Fn(Peer) -> bool) -> (u64, u64) {
        let Some(Carrier { ucx, .. }) = self.carrier.as_deref() else { return (0, 0) };
        let traffic = ucx.traffic().filter(|&(rank, ..)| is_counted(Peer(rank)));
        traffic.fold((ucx.is_busy().into(), 0), |sums, (_, sent, received)| (sums.0 + sent, sums.1 + received))
    }
}

impl State {
    /// Handles what has come through UCX, and returns whether anything has moved.
    #[inline]
    pub(crate) fn poll_ucx(&mut self) -> bool {
        let has_moved = self.far.ucx().is_some_and(Ucx::poll);
        while let Some(arrival) = self.far.ucx().and_then(Ucx::next_arrival) {
            match arrival {
                Arrival::Packet(packet) => self.on_far_packet(&packet),
                Arrival::Token(token) => self.on_returned(Request::from_token(token)),
            }
        }
        has_moved
    }
}
