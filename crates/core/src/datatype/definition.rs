//! How a type was made, as `MPI_Type_get_envelope` and `MPI_Type_get_contents` report it.

use std::rc::Rc;

use tutti_datatype::{Basic, Datatype};

use super::{Type, array, handle_of};
use crate::error::{Class, Error, Result};
use crate::handle::DatatypeHandle;
use crate::process::Process;

/// The constructors, with the standard ABI's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Combiner {
    Named = 101,
    Dup,
    Contiguous,
    Vector,
    Hvector,
    Indexed,
    Hindexed,
    IndexedBlock,
    HindexedBlock,
    Struct,
    Subarray,
    Darray,
    F90Real,
    F90Complex,
    F90Integer,
    Resized,
}

impl Combiner {
    pub(super) fn constructor(self) -> &'static str {
        match self {
            Combiner::Named => "the predefined ones",
            Combiner::Dup => "MPI_Type_dup",
            Combiner::Contiguous => "MPI_Type_contiguous",
            Combiner::Vector => "MPI_Type_vector",
            Combiner::Hvector => "MPI_Type_create_hvector",
            Combiner::Indexed => "MPI_Type_indexed",
            Combiner::Hindexed => "MPI_Type_create_hindexed",
            Combiner::IndexedBlock => "MPI_Type_create_indexed_block",
            Combiner::HindexedBlock => "MPI_Type_create_hindexed_block",
            Combiner::Struct => "MPI_Type_create_struct",
            Combiner::Subarray => "MPI_Type_create_subarray",
            Combiner::Darray => "MPI_Type_create_darray",
            Combiner::F90Real => "MPI_Type_create_f90_real",
            Combiner::F90Complex => "MPI_Type_create_f90_complex",
            Combiner::F90Integer => "MPI_Type_create_f90_integer",
            Combiner::Resized => "MPI_Type_create_resized",
        }
    }
}

/// Which form of a function was called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Int,
    /// The one whose name ends in `_c`.
    Large,
}

/// A constructor's numeric arguments, in the standard's arrays and order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub integers: Vec<i32>,
    pub addresses: Vec<isize>,
    pub large_counts: Vec<i64>,
}

impl Contents {
    pub(super) fn integers(mut self, values: &[i32]) -> Self {
        self.integers.extend(values);
        self
    }

    /// Adds arguments that are `int` in the plain form.
    pub(super) fn counts(mut self, form: Form, values: &[i64]) -> Self {
        match form {
            Form::Int => self.integers.extend(values.iter().map(|&value| value as i32)),
            Form::Large => self.large_counts.extend(values),
        }
        self
    }

    /// Adds arguments that are `MPI_Aint` in the plain form.
    pub(super) fn extents(mut self, form: Form, values: &[i64]) -> Self {
        match form {
            Form::Int => self.addresses.extend(values.iter().map(|&value| value as isize)),
            Form::Large => self.large_counts.extend(values),
        }
        self
    }
}

/// The lengths of the four arrays that `MPI_Type_get_contents` fills.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Envelope {
    pub integers: i64,
    pub addresses: i64,
    pub large_counts: i64,
    pub datatypes: i64,
}

/// The immutable part of a type, which outlives its handle in the types built from it.
pub(super) struct Definition {
    pub map: Datatype,
    pub combiner: Combiner,
    /// With the standard ABI's constants.
    pub contents: Contents,
    pub inputs: Vec<Rc<Definition>>,
    /// The handle of a type that cannot be freed.
    pub permanent: Option<DatatypeHandle>,
}

impl Definition {
    pub fn new(map: Datatype, combiner: Combiner, contents: Contents, inputs: Vec<Rc<Definition>>) -> Self {
        Definition { map, combiner, contents, inputs, permanent: None }
    }

    pub fn named(basic: Basic) -> Self {
        Definition::permanent(basic, Combiner::Named, Contents::default(), handle_of(basic))
    }

    pub fn permanent(basic: Basic, combiner: Combiner, contents: Contents, handle: DatatypeHandle) -> Self {
        Definition { map: Datatype::basic(basic), combiner, contents, inputs: Vec::new(), permanent: Some(handle) }
    }

    pub fn duplicate(old: &Rc<Definition>) -> Self {
        Definition::new(old.map.clone(), Combiner::Dup, Contents::default(), vec![old.clone()])
    }
}

/// Frees with a loop, because recursion would overflow the stack on deep nesting.
impl Drop for Definition {
    fn drop(&mut self) {
        while let Some(input) = self.inputs.pop() {
            if let Some(mut orphan) = Rc::into_inner(input) {
                self.inputs.append(&mut orphan.inputs);
            }
        }
    }
}

impl Type {
    pub fn envelope(&self, form: Form) -> Result<(Combiner, Envelope)> {
        let Definition { combiner, contents, inputs, .. } = &*self.definition;
        if form == Form::Int && !contents.large_counts.is_empty() {
            let cause =
                format!("The datatype came from {}_c, so only the _c form can decode it.", combiner.constructor());
            return Err(Error::new(Class::Type, cause));
        }
        let envelope = Envelope {
            integers: contents.integers.len() as i64,
            addresses: contents.addresses.len() as i64,
            large_counts: contents.large_counts.len() as i64,
            datatypes: inputs.len() as i64,
        };
        Ok((*combiner, envelope))
    }

    /// The numeric arguments that made the type, as the program's ABI has them, if all arguments fit in `room`.
    pub fn contents(&self, form: Form, room: Envelope) -> Result<Contents> {
        let (combiner, needed) = self.envelope(form)?;
        if combiner == Combiner::Named {
            return Err(Error::new(Class::Type, format!("{} is predefined, so it has no contents.", self.describe())));
        }
        for (name, room, needed) in [
            ("max_integers", room.integers, needed.integers),
            ("max_addresses", room.addresses, needed.addresses),
            ("max_large_counts", room.large_counts, needed.large_counts),
            ("max_datatypes", room.datatypes, needed.datatypes),
        ] {
            if room < needed {
                let cause = format!("{name} is {room}, but the datatype needs {needed}. Ask MPI_Type_get_envelope.");
                return Err(Error::new(Class::Arg, cause));
            }
        }
        let mut contents = self.definition.contents.clone();
        array::translate_constants(combiner, &mut contents.integers);
        Ok(contents)
    }

    /// The types that this one was made from. Each that is not predefined gets a new handle for the program to free.
    pub fn input_handles(&self, process: &Process) -> Result<Vec<DatatypeHandle>> {
        let handle = |input: &Rc<Definition>| match input.permanent {
            Some(handle) => Ok(handle),
            None => process.types.table.insert(Type::new(input.clone(), true)),
        };
        self.definition.inputs.iter().map(handle).collect()
    }
}
