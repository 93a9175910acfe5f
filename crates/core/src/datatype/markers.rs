//! `MPI_LB` and `MPI_UB`, with which programs of the older ABIs set a structure's bounds.

use std::borrow::Cow;
use std::rc::Rc;

use tutti_datatype::{Basic, Datatype, Overflow};

use super::Type;
use super::definition::Definition;
use crate::handle::DatatypeHandle;
use crate::process::Process;

impl DatatypeHandle {
    pub const LB: Self = Self::from_raw(0x204);
    pub const UB: Self = Self::from_raw(0x205);
}

pub(super) fn predefine(process: &Process) {
    for (handle, name) in [(DatatypeHandle::LB, "MPI_LB"), (DatatypeHandle::UB, "MPI_UB")] {
        let mut definition = Definition::named(Basic::Byte);
        definition.map = Datatype::contiguous(0, &definition.map).expect("an empty type cannot overflow");
        definition.permanent = Some(handle);
        let marker = Type::new(Rc::new(definition), true);
        marker.name.replace(Cow::Borrowed(name.as_bytes()));
        process.types.table.predefine(handle, marker);
    }
}

/// Gives a structure the bounds of the markers among its members.
pub(super) fn apply(
    map: Datatype,
    lengths: &[i64],
    displacements: &[i64],
    types: &[DatatypeHandle],
) -> Result<Datatype, Overflow> {
    let places = |marker| {
        let members = (0..types.len()).filter(move |&index| types[index] == marker && lengths[index] > 0);
        members.map(|index| displacements[index] as isize)
    };
    let (lower, upper) = (places(DatatypeHandle::LB).min(), places(DatatypeHandle::UB).max());
    if lower.is_none() && upper.is_none() {
        return Ok(map);
    }
    let upper = upper.unwrap_or(map.lower_bound() + map.extent());
    let lower = lower.unwrap_or(map.lower_bound());
    map.resized(lower, upper.checked_sub(lower).ok_or(Overflow)?)
}
