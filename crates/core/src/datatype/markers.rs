//! `MPI_LB` and `MPI_UB`, with which programs of the older ABIs set a structure's bounds.

use std::borrow::Cow;
use std::rc::Rc;

use tutti_datatype::{Basic, Block, Datatype, Overflow};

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

pub(super) fn is_marker(definition: &Definition) -> bool {
    matches!(definition.permanent, Some(DatatypeHandle::LB | DatatypeHandle::UB))
}

/// A structure with the bounds of the markers among its `members`, which has one entry for each block.
pub(super) fn structure(blocks: &[Block<'_>], members: &[Rc<Definition>]) -> Result<Datatype, Overflow> {
    let map = Datatype::structure(blocks.iter().copied())?;
    let places = |marker| {
        let marked = blocks.iter().zip(members).filter(move |(_, member)| member.permanent == Some(marker));
        marked.filter(|(block, _)| block.len > 0).map(|(block, _)| block.displacement)
    };
    let (lower, upper) = (places(DatatypeHandle::LB).min(), places(DatatypeHandle::UB).max());
    if lower.is_none() && upper.is_none() {
        return Ok(map);
    }
    let upper = upper.unwrap_or(map.lower_bound() + map.extent());
    let lower = lower.unwrap_or(map.lower_bound());
    map.resized(lower, upper.checked_sub(lower).ok_or(Overflow)?)
}
