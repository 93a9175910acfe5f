//! The calls that make or find a datatype. `large` says whether the `_c` form was called.

use tutti_core::datatype::{Constructor, Darray, Form, Lengths, Subarray, Unit};

use crate::prelude::*;

type Old = DatatypeHandle;
type New<'a> = Out<'a, DatatypeHandle>;

fn make(process: &Process, large: bool) -> Constructor<'_> {
    Constructor { process, form: if large { Form::Large } else { Form::Int } }
}

pub fn type_contiguous(process: &Process, large: bool, count: i64, old: Old, new: New) -> Result<()> {
    new.set(make(process, large).contiguous(count, old)?)
}

pub fn type_vector(
    process: &Process,
    large: bool,
    count: i64,
    len: i64,
    stride: i64,
    old: Old,
    new: New,
) -> Result<()> {
    new.set(make(process, large).vector(count, len, stride, Unit::Elements, old)?)
}

pub fn type_create_hvector(
    process: &Process,
    large: bool,
    count: i64,
    len: i64,
    stride: i64,
    old: Old,
    new: New,
) -> Result<()> {
    new.set(make(process, large).vector(count, len, stride, Unit::Bytes, old)?)
}

pub fn type_indexed(process: &Process, large: bool, lengths: &[i64], starts: &[i64], old: Old, new: New) -> Result<()> {
    new.set(make(process, large).indexed(Lengths::Each(lengths), starts, Unit::Elements, old)?)
}

pub fn type_create_hindexed(
    process: &Process,
    large: bool,
    lengths: &[i64],
    starts: &[i64],
    old: Old,
    new: New,
) -> Result<()> {
    new.set(make(process, large).indexed(Lengths::Each(lengths), starts, Unit::Bytes, old)?)
}

pub fn type_create_indexed_block(
    process: &Process,
    large: bool,
    len: i64,
    starts: &[i64],
    old: Old,
    new: New,
) -> Result<()> {
    new.set(make(process, large).indexed(Lengths::Equal(len), starts, Unit::Elements, old)?)
}

pub fn type_create_hindexed_block(
    process: &Process,
    large: bool,
    len: i64,
    starts: &[i64],
    old: Old,
    new: New,
) -> Result<()> {
    new.set(make(process, large).indexed(Lengths::Equal(len), starts, Unit::Bytes, old)?)
}

pub fn type_create_struct(
    process: &Process,
    large: bool,
    lengths: &[i64],
    starts: &[i64],
    types: &[Old],
    new: New,
) -> Result<()> {
    new.set(make(process, large).structure(lengths, starts, types)?)
}

pub fn type_create_resized(process: &Process, large: bool, old: Old, lb: i64, extent: i64, new: New) -> Result<()> {
    new.set(make(process, large).resized(old, lb, extent)?)
}

pub fn type_create_subarray(
    process: &Process,
    large: bool,
    sizes: &[i64],
    subsizes: &[i64],
    starts: &[i64],
    order: i32,
    old: Old,
    new: New,
) -> Result<()> {
    new.set(make(process, large).subarray(Subarray { sizes, subsizes, starts, order }, old)?)
}

pub fn type_create_darray(
    process: &Process,
    large: bool,
    size: i32,
    rank: i32,
    gsizes: &[i64],
    distribs: &[i32],
    dargs: &[i32],
    psizes: &[i32],
    order: i32,
    old: Old,
    new: New,
) -> Result<()> {
    new.set(make(process, large).darray(Darray { size, rank, gsizes, distribs, dargs, psizes, order }, old)?)
}

pub fn type_create_f90_integer(process: &Process, range: i32, new: New) -> Result<()> {
    new.set(process.fortran_integer(range)?)
}

pub fn type_create_f90_real(process: &Process, precision: i32, range: i32, new: New) -> Result<()> {
    new.set(process.fortran_real(precision, range)?)
}

pub fn type_create_f90_complex(process: &Process, precision: i32, range: i32, new: New) -> Result<()> {
    new.set(process.fortran_complex(precision, range)?)
}

pub fn type_match_size(process: &Process, typeclass: i32, size: i32, found: New) -> Result<()> {
    found.set(process.match_datatype_size(typeclass, size)?)
}

pub fn type_get_value_index(process: &Process, value: Old, index: Old, pair: New) -> Result<()> {
    pair.set(process.pair_datatype(value, index)?)
}
