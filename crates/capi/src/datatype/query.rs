//! Sizes, bounds, envelopes and contents.

use tutti_core::datatype::{Envelope, Form};

use crate::prelude::*;

pub use self::type_get_extent as type_get_extent_x;
pub use self::type_get_true_extent as type_get_true_extent_x;
pub use self::type_size as type_size_x;

pub fn type_size(process: &Process, datatype: DatatypeHandle, size: Out<i64>) -> Result<()> {
    process.with_datatype(datatype, |datatype| size.set(datatype.map.size() as i64))
}

pub fn type_get_extent(process: &Process, datatype: DatatypeHandle, lb: Out<i64>, extent: Out<i64>) -> Result<()> {
    process.with_datatype(datatype, |datatype| {
        lb.set(datatype.map.lower_bound() as i64)?;
        extent.set(datatype.map.extent() as i64)
    })
}

pub fn type_get_true_extent(process: &Process, datatype: DatatypeHandle, lb: Out<i64>, extent: Out<i64>) -> Result<()> {
    process.with_datatype(datatype, |datatype| {
        lb.set(datatype.map.true_lower_bound() as i64)?;
        extent.set(datatype.map.true_extent() as i64)
    })
}

pub fn type_get_envelope(
    process: &Process,
    datatype: DatatypeHandle,
    num_integers: Out<i64>,
    num_addresses: Out<i64>,
    num_large_counts: Option<Out<i64>>,
    num_datatypes: Out<i64>,
    combiner: Out<i32>,
) -> Result<()> {
    let (made_by, envelope) = process.datatype(datatype)?.envelope(form_of(&num_large_counts))?;
    num_integers.set(envelope.integers)?;
    num_addresses.set(envelope.addresses)?;
    num_large_counts.map_or(Ok(()), |count| count.set(envelope.large_counts))?;
    num_datatypes.set(envelope.datatypes)?;
    combiner.set(made_by as i32)
}

pub fn type_get_contents(
    process: &Process,
    datatype: DatatypeHandle,
    integers: OutArray<i32>,
    addresses: OutArray<i64>,
    large_counts: Option<OutArray<i64>>,
    datatypes: OutArray<DatatypeHandle>,
) -> Result<()> {
    let (datatype, form) = (process.datatype(datatype)?, form_of(&large_counts));
    let room = Envelope {
        integers: integers.capacity() as i64,
        addresses: addresses.capacity() as i64,
        large_counts: large_counts.as_ref().map_or(0, |array| array.capacity() as i64),
        datatypes: datatypes.capacity() as i64,
    };
    let contents = datatype.contents(form, room)?;
    integers.write(contents.integers)?;
    addresses.write(contents.addresses.iter().map(|&address| address as i64))?;
    large_counts.map_or(Ok(()), |array| array.write(contents.large_counts))?;
    datatypes.check(datatype.envelope(form)?.1.datatypes as usize)?;
    datatypes.write(datatype.input_handles(process)?)
}

/// Only the `_c` form has the argument for large counts.
fn form_of<T>(large_counts: &Option<T>) -> Form {
    if large_counts.is_some() { Form::Large } else { Form::Int }
}
