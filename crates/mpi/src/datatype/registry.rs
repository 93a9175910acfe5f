//! The datatypes that a session has made for structs and arrays, each on its first use.

use std::sync::OnceLock;
use std::{iter, ptr};

use tutti_capi::datatype::{type_contiguous, type_create_resized, type_create_struct};
use tutti_core::datatype::handle_of;
use tutti_core::errhandler::Subject;
use tutti_core::handle::DatatypeHandle;
use tutti_core::process::Process;

use super::shape::Form;
use super::{Datatype, Shape, Unit};
use crate::Result;
use crate::call::{Call, CoreResult, output};

/// A list that only grows, so that reading it takes no lock.
#[derive(Default)]
pub struct Registry(OnceLock<Box<Entry>>);

struct Entry {
    shape: &'static Shape,
    handle: DatatypeHandle,
    rest: Registry,
}

impl Registry {
    /// A predefined type where that can stand for `T`.
    #[inline(always)]
    #[track_caller]
    pub fn unit<T: Datatype>(&self) -> Result<Unit<T>> {
        match Unit::plain() {
            Some(unit) => Ok(unit),
            None => self.whole(),
        }
    }

    /// A type whose element is one `T`, so that no reduction cuts one in two.
    #[inline]
    #[track_caller]
    pub fn whole<T: Datatype>(&self) -> Result<Unit<T>> {
        self.handle(T::SHAPE).map(|handle| Unit::new(handle, 1))
    }

    pub fn free(&self, process: &Process) -> CoreResult<()> {
        self.entries().try_for_each(|entry| process.free_datatype(entry.handle))
    }

    #[track_caller]
    fn handle(&self, shape: &'static Shape) -> Result<DatatypeHandle> {
        match self.find(shape) {
            Some(handle) => Ok(handle),
            None => Call::new("MPI_Type_commit", Subject::None).run(|process| self.define(process, shape)),
        }
    }

    fn find(&self, shape: &'static Shape) -> Option<DatatypeHandle> {
        match shape.form {
            Form::Basic(basic) => Some(handle_of(basic)),
            // The compiler may keep a few copies of a shape, which then get a handle each.
            _ => self.entries().find(|entry| ptr::eq(entry.shape, shape)).map(|entry| entry.handle),
        }
    }

    fn define(&self, process: &Process, shape: &'static Shape) -> CoreResult<DatatypeHandle> {
        if let Some(known) = self.find(shape) {
            return Ok(known);
        }
        let parts = match shape.form {
            Form::Basic(basic) => return Ok(handle_of(basic)),
            Form::Array(element, len) => {
                let element = self.define(process, element)?;
                output(|new| type_contiguous(process, true, len as i64, element, new))?
            }
            Form::Struct(fields) => {
                let offsets: Vec<_> = fields.iter().map(|field| field.offset as i64).collect();
                let types: Vec<_> =
                    fields.iter().map(|it| self.define(process, it.shape)).collect::<CoreResult<_>>()?;
                output(|new| type_create_struct(process, true, &vec![1; fields.len()], &offsets, &types, new))?
            }
        };
        let resized = output(|new| type_create_resized(process, true, parts, 0, shape.size as i64, new));
        let handle = process.free_datatype(parts).and(resized)?;
        process.commit_datatype(handle)?;
        // The process's lock keeps other writers out.
        let end = self.entries().last().map_or(self, |last| &last.rest);
        Ok(end.0.get_or_init(|| Box::new(Entry { shape, handle, rest: Self::default() })).handle)
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        iter::successors(self.0.get(), |entry| entry.rest.0.get()).map(|entry| &**entry)
    }
}
