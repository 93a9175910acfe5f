//! What one `mpi_f08` call needs to take array sections that have gaps.
//!
//! A buffer that is one message gets a datatype that describes the section. Where no datatype can, in reductions and
//! for the blocks of a collective, the call works on a copy, which lives as long as the call's request.
#![allow(dead_code, reason = "Open MPI's `mpi_f08` has no descriptors")]

use tutti_capi::arguments::{CValue, without_lock};
use tutti_core::errhandler::Subject;
use tutti_core::error::{Class, Error, Result};
use tutti_core::handle::{DatatypeHandle, kind};
use tutti_core::process;

use super::descriptor::{Descriptor, Section};
use super::section_type::Builder;
use super::value::{self, Integer, abi_code, value_of};
use crate::c;

/// Empty for as long as every buffer is contiguous.
#[derive(Default)]
pub struct Sections(Option<Box<Needs>>);

#[derive(Default)]
struct Needs {
    types: Vec<DatatypeHandle>,
    copies: Vec<Staged>,
    refusal: Option<Error>,
}

impl Sections {
    /// Replaces `count` and `datatype`.
    #[inline]
    pub fn describe<Count: CValue<i64>>(
        &mut self,
        buffer: &Descriptor,
        count: &mut Count,
        datatype: &mut Integer<kind::Datatype>,
    ) -> *mut u8 {
        let elements = (*count).load();
        // The call itself reports a bad count, if the count matters on this rank.
        if elements > 0
            && let Some(section) = buffer.section()
            && self.retype(&section, datatype, &|builder, old| builder.whole(elements, old))
        {
            *count = Count::store(1);
        }
        buffer.address
    }

    /// Replaces only `datatype`, so that the partitions stay what they are.
    pub fn stretch(
        &mut self,
        buffer: &Descriptor,
        partitions: i32,
        count: i64,
        datatype: &mut Integer<kind::Datatype>,
    ) -> *mut u8 {
        if let Some(section) = buffer.section() {
            self.retype(&section, datatype, &|builder, old| {
                builder.stretched(count.saturating_mul(partitions.into()), old)
            });
        }
        buffer.address
    }

    #[inline]
    pub unsafe fn stage(&mut self, buffer: &Descriptor, is_output: bool) -> *mut u8 {
        let Some(section) = buffer.section() else { return buffer.address };
        let mut copy = Staged { room: vec![0; section.bytes().div_ceil(size_of::<u128>())], section, is_output };
        copy.fill();
        let address = copy.room.as_mut_ptr().cast();
        self.needs().copies.push(copy);
        address
    }

    /// For memory that MPI keeps, such as a window's.
    pub fn contiguous(&mut self, buffer: &Descriptor) -> *mut u8 {
        if buffer.section().is_some() {
            let cause = "The buffer is an array section with gaps, but this call needs contiguous memory.";
            self.needs().refusal = Some(Error::new(Class::Buffer, cause));
        }
        buffer.address
    }

    #[inline]
    pub fn is_refused(&self) -> bool {
        self.0.as_ref().is_some_and(|needs| needs.refusal.is_some())
    }

    #[cold]
    pub unsafe fn refuse(mut self, call: &'static str, subject: Subject, ierror: *mut c::ErrorCode) {
        let refusal = self.needs().refusal.take();
        value::finish(ierror, abi_code(without_lock(call, subject, || refusal.map_or(Ok(()), Err))));
    }

    /// Ends the call, which gave `request` if it is nonblocking or persistent.
    #[inline]
    pub unsafe fn finish(self, request: Option<*mut Integer<kind::Request>>) {
        if let Some(needs) = self.0 {
            needs.finish(request);
        }
    }

    fn needs(&mut self) -> &mut Needs {
        self.0.get_or_insert_default()
    }

    /// Leaves a handle that is not a datatype for the call to judge: it may be one that the rank ignores.
    #[cold]
    fn retype(
        &mut self,
        section: &Section,
        datatype: &mut Integer<kind::Datatype>,
        build: &dyn Fn(Builder, DatatypeHandle) -> Result<DatatypeHandle>,
    ) -> bool {
        let (process, old, needs) = (process::enter(), (*datatype).load(), self.needs());
        if process.datatype(old).is_err() {
            return false;
        }
        let built = build(Builder { process: &process, section, made: &mut needs.types }, old);
        built.map(|new| *datatype = CValue::store(new)).map_err(|error| needs.refusal = Some(error)).is_ok()
    }
}

impl Needs {
    #[cold]
    unsafe fn finish(mut self, request: Option<*mut Integer<kind::Request>>) {
        let copies = std::mem::take(&mut self.copies);
        match request {
            None => copies.iter().for_each(|copy| copy.deliver()),
            Some(_) if copies.is_empty() => {}
            Some(request) => process::enter().accompany_request(value_of(request).load(), Box::new(Copies(copies))),
        }
    }
}

impl Drop for Needs {
    /// A request keeps what it needs of a freed type.
    fn drop(&mut self) {
        let process = process::enter();
        for &handle in &self.types {
            let freed = process.free_datatype(handle);
            debug_assert!(freed.is_ok(), "the type was made in this call, and has no attributes");
        }
    }
}

/// A contiguous copy of a section.
struct Staged {
    section: Section,
    /// Aligned for any element.
    room: Vec<u128>,
    is_output: bool,
}

impl Staged {
    /// An output is copied too, since the call may read it or write only a part.
    unsafe fn fill(&mut self) {
        let (room, size) = (self.room.as_mut_ptr().cast::<u8>(), self.section.element_size);
        self.elements().for_each(|(at, element)| room.add(at).copy_from_nonoverlapping(element, size));
    }

    unsafe fn deliver(&self) {
        let (room, size) = (self.room.as_ptr().cast::<u8>(), self.section.element_size);
        if self.is_output {
            self.elements().for_each(|(at, element)| element.copy_from_nonoverlapping(room.add(at), size));
        }
    }

    fn elements(&self) -> impl Iterator<Item = (usize, *mut u8)> {
        let section = &self.section;
        let positions = (0..section.bytes()).step_by(section.element_size);
        positions.map(|at| (at, section.address.wrapping_offset(section.offset_of(at))))
    }
}

struct Copies(Vec<Staged>);

impl tutti_core::request::Companion for Copies {
    fn before_start(&mut self) {
        // SAFETY: a program keeps a request's buffers for as long as it may start it.
        self.0.iter_mut().for_each(|copy| unsafe { copy.fill() });
    }

    fn after_completion(&mut self) {
        // SAFETY: a program keeps a request's buffers until it has seen it complete.
        self.0.iter().for_each(|copy| unsafe { copy.deliver() });
    }
}
