//! The general constructors: each checks its arguments, builds the map and records the call.

use std::rc::Rc;

use tutti_datatype::{Block, Datatype, Overflow};

use super::definition::{Combiner, Contents, Definition, Form};
use super::{Type, markers};
use crate::error::{Class, Error, Result};
use crate::handle::DatatypeHandle;
use crate::process::Process;

/// Makes new types on behalf of one form of a constructor. Arrays that go together have equal lengths.
#[derive(Clone, Copy)]
pub struct Constructor<'a> {
    pub process: &'a Process,
    pub form: Form,
}

/// What strides and displacements count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Elements,
    Bytes,
}

/// The block lengths of an indexed type.
#[derive(Clone, Copy, Debug)]
pub enum Lengths<'a> {
    Equal(i64),
    Each(&'a [i64]),
}

impl Constructor<'_> {
    pub fn contiguous(self, count: i64, old: DatatypeHandle) -> Result<DatatypeHandle> {
        let len = non_negative(Class::Count, "count", count)?;
        let contents = Contents::default().counts(self.form, &[count]);
        self.derive(Combiner::Contiguous, contents, old, |old| Datatype::contiguous(len, old))
    }

    pub fn vector(
        self,
        count: i64,
        blocklength: i64,
        stride: i64,
        unit: Unit,
        old: DatatypeHandle,
    ) -> Result<DatatypeHandle> {
        let blocks = non_negative(Class::Count, "count", count)?;
        let len = non_negative(Class::Arg, "blocklength", blocklength)?;
        let contents = self.record(Contents::default().counts(self.form, &[count, blocklength]), unit, &[stride]);
        let (combiner, build): (_, fn(_, _, _, &Datatype) -> _) = match unit {
            Unit::Elements => (Combiner::Vector, Datatype::vector),
            Unit::Bytes => (Combiner::Hvector, Datatype::hvector),
        };
        self.derive(combiner, contents, old, |old| build(blocks, len, stride as isize, old))
    }

    pub fn indexed(
        self,
        lengths: Lengths<'_>,
        displacements: &[i64],
        unit: Unit,
        old: DatatypeHandle,
    ) -> Result<DatatypeHandle> {
        let contents = self.record_blocks(lengths, displacements, unit)?;
        let combiner = match (lengths, unit) {
            (Lengths::Each(_), Unit::Elements) => Combiner::Indexed,
            (Lengths::Each(_), Unit::Bytes) => Combiner::Hindexed,
            (Lengths::Equal(_), Unit::Elements) => Combiner::IndexedBlock,
            (Lengths::Equal(_), Unit::Bytes) => Combiner::HindexedBlock,
        };
        let blocks = displacements.iter().enumerate().map(|(index, &displacement)| match lengths {
            Lengths::Equal(len) => (len as usize, displacement as isize),
            Lengths::Each(lengths) => (lengths[index] as usize, displacement as isize),
        });
        self.derive(combiner, contents, old, |old| match unit {
            Unit::Elements => Datatype::indexed(blocks, old),
            Unit::Bytes => Datatype::hindexed(blocks, old),
        })
    }

    pub fn structure(self, lengths: &[i64], displacements: &[i64], types: &[DatatypeHandle]) -> Result<DatatypeHandle> {
        let contents = self.record_blocks(Lengths::Each(lengths), displacements, Unit::Bytes)?;
        let member = |(index, &handle)| {
            let located =
                |error: Error| Error::new(error.class(), format!("array_of_types[{index}]: {}", error.cause()));
            self.definition(handle).map_err(located)
        };
        let members = types.iter().enumerate().map(member).collect::<Result<Vec<_>>>()?;
        let blocks = members.iter().zip(lengths).zip(displacements).map(|((member, &len), &displacement)| Block {
            len: len as usize,
            displacement: displacement as isize,
            datatype: &member.map,
        });
        let map = markers::structure(&Vec::from_iter(blocks), &members)?;
        self.register(Definition::new(map, Combiner::Struct, contents, members))
    }

    pub fn resized(self, old: DatatypeHandle, lower_bound: i64, extent: i64) -> Result<DatatypeHandle> {
        let contents = Contents::default().extents(self.form, &[lower_bound, extent]);
        self.derive(Combiner::Resized, contents, old, |old| old.resized(lower_bound as isize, extent as isize))
    }

    /// Makes a type from one other.
    pub(super) fn derive(
        self,
        combiner: Combiner,
        contents: Contents,
        old: DatatypeHandle,
        build: impl FnOnce(&Datatype) -> Result<Datatype, Overflow>,
    ) -> Result<DatatypeHandle> {
        let old = self.definition(old)?;
        self.register(Definition::new(build(&old.map)?, combiner, contents, vec![old]))
    }

    fn definition(self, handle: DatatypeHandle) -> Result<Rc<Definition>> {
        self.process.types.table.with(handle, |datatype| datatype.definition.clone())
    }

    fn register(self, definition: Definition) -> Result<DatatypeHandle> {
        self.process.types.table.insert(Type::new(Rc::new(definition), false))
    }

    fn record(self, contents: Contents, unit: Unit, distances: &[i64]) -> Contents {
        match unit {
            Unit::Elements => contents.counts(self.form, distances),
            Unit::Bytes => contents.extents(self.form, distances),
        }
    }

    /// Checks the lengths, and records the count, the lengths and the displacements.
    fn record_blocks(self, lengths: Lengths<'_>, displacements: &[i64], unit: Unit) -> Result<Contents> {
        let lengths = match &lengths {
            Lengths::Equal(len) => non_negative(Class::Arg, "blocklength", *len).map(|_| std::slice::from_ref(len))?,
            Lengths::Each(lengths) => all_at_least(0, "array_of_blocklengths", lengths).map(|()| *lengths)?,
        };
        let contents = Contents::default().counts(self.form, &[displacements.len() as i64]).counts(self.form, lengths);
        Ok(self.record(contents, unit, displacements))
    }
}

impl From<Overflow> for Error {
    fn from(_: Overflow) -> Error {
        Error::new(Class::Arg, "The counts and displacements give a size or a bound that does not fit in an MPI_Aint.")
    }
}

pub(super) fn non_negative(class: Class, name: &str, value: i64) -> Result<usize> {
    usize::try_from(value).map_err(|_| Error::new(class, format!("{name} is {value}; it must not be negative.")))
}

pub(super) fn all_at_least<T: Copy + Into<i64>>(least: i64, name: &str, values: &[T]) -> Result<()> {
    match values.iter().map(|&value| value.into()).enumerate().find(|&(_, value)| value < least) {
        Some((index, value)) => {
            Err(Error::new(Class::Arg, format!("{name}[{index}] is {value}; it must be at least {least}.")))
        }
        None => Ok(()),
    }
}
