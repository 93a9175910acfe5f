//! A window without its element type.

use std::panic::Location;
use std::thread;

use tutti_capi::arguments::Address;
use tutti_core::errhandler::Subject;
use tutti_core::error::Class;
use tutti_core::handle::WindowHandle;
use tutti_core::info::Info;
use tutti_core::window;
use tutti_datatype::Buffer;

use crate::call::{Call, Line};
use crate::datatype::{Input, Memory, Output};
use crate::turn::Turn;
use crate::{Comm, Result};

pub struct Handle {
    /// Null once it is freed.
    pub raw: WindowHandle,
    pub turn: Turn,
    made_at: Line,
}

/// Some elements of this rank's part, which has `room` of them.
#[derive(Clone, Copy)]
pub struct Place {
    pub offset: usize,
    pub len: usize,
    pub room: usize,
    pub element_size: usize,
}

impl Handle {
    #[track_caller]
    pub fn allocate(comm: &Comm<'_>, len: usize, element_size: usize) -> Result<Self> {
        // The runtime refuses a size that is too large on all ranks together.
        let size = i64::try_from(len.saturating_mul(element_size)).unwrap_or(i64::MAX);
        let memory = window::Memory::Allocated { size, displacement_unit: element_size as i64 };
        let raw = comm.collective(comm.call("MPI_Win_allocate"), |process| {
            Ok(process.create_window(&*process.comm(comm.handle)?, memory, &Info::default())?.handle)
        })?;
        Ok(Self { raw, turn: Turn::default(), made_at: Location::caller() })
    }

    #[inline(always)]
    #[track_caller]
    pub fn call(&self, name: &'static str) -> Call {
        Call::new(name, Subject::Window(self.raw))
    }

    #[track_caller]
    pub fn read(&self, buffer: Output<'_>, place: Place) -> Result<()> {
        self.copy(buffer, place, |program, window| window.copy_to(program))
    }

    #[track_caller]
    pub fn write(&self, data: Input<'_>, place: Place) -> Result<()> {
        self.copy(data, place, |program, window| program.copy_to(window))
    }

    pub fn free(&mut self, line: Line) -> Result<()> {
        let raw = std::mem::take(&mut self.raw);
        Call::at(line, "MPI_Win_free", Subject::Window(raw)).run(|process| {
            // The other ranks may never come, and the panic is what the user has to see.
            let freed = if thread::panicking() { Ok(()) } else { process.free_window(raw) };
            // It is also left if a lock has been forgotten.
            if let Ok(window) = process.window(raw) {
                window.discard(process);
            }
            freed
        })
    }

    pub fn release(&mut self) {
        if !self.raw.is_null() {
            // Who wants to know calls `free`.
            let _ = self.free(self.made_at);
        }
    }

    /// `transfer` takes the program's memory and the window's.
    #[track_caller]
    fn copy<B>(&self, memory: Memory<B>, place: Place, transfer: fn(&Buffer, &Buffer)) -> Result<()> {
        let (call, Place { offset, len, room, element_size }) = (self.call("MPI_Win_sync"), place);
        if offset.checked_add(len).is_none_or(|end| end > room) {
            let cause =
                format!("{len} elements at offset {offset} do not fit into this rank's part, which has {room}.");
            return Err(call.refusal(Class::RmaRange, cause));
        }
        call.run(|process| {
            let (window, Memory { address: Address(address), count, datatype, .. }) =
                (process.window(self.raw)?, memory);
            let inside = std::ptr::with_exposed_provenance_mut(window.base() + offset * element_size);
            // SAFETY: the one is the caller's slice, and the other lies within the window.
            let (program, inside) =
                unsafe { (process.buffer(address, count, datatype)?, process.buffer(inside, count, datatype)?) };
            window.sync();
            transfer(&program, &inside);
            window.sync();
            Ok(())
        })
    }
}
