//! Statuses.

use crate::prelude::*;

#[inline]
pub fn get_count(process: &Process, status: &Status, datatype: DatatypeHandle, count: Out<i64>) -> Result<()> {
    count.set(or_undefined(process.with_datatype(datatype, |datatype| Ok(status.count(datatype)))?))
}

pub fn get_elements(process: &Process, status: &Status, datatype: DatatypeHandle, count: Out<i64>) -> Result<()> {
    count.set(or_undefined(process.with_datatype(datatype, |datatype| Ok(status.elements(datatype)))?))
}

pub use get_elements as get_elements_x;

fn or_undefined(count: Option<usize>) -> i64 {
    count.and_then(|count| count.try_into().ok()).unwrap_or(UNDEFINED.into())
}

pub fn status_set_elements(process: &Process, status: &mut Status, datatype: DatatypeHandle, count: i64) -> Result<()> {
    process.with_datatype(datatype, |datatype| status.set_elements(datatype, count))
}

pub use status_set_elements as status_set_elements_x;

pub fn test_cancelled(_: &Process, status: &Status, flag: Out<bool>) -> Result<()> {
    flag.set(status.cancelled)
}

pub fn status_set_cancelled(_: &Process, status: &mut Status, flag: bool) -> Result<()> {
    status.cancelled = flag;
    Ok(())
}

pub fn status_get_error(_: &Process, status: &Status, error: Out<i32>) -> Result<()> {
    error.set(status.error)
}

pub fn status_set_error(_: &Process, status: &mut Status, error: i32) -> Result<()> {
    status.error = error;
    Ok(())
}

pub fn status_get_source(_: &Process, status: &Status, source: Out<i32>) -> Result<()> {
    source.set(status.source)
}

pub fn status_set_source(_: &Process, status: &mut Status, source: i32) -> Result<()> {
    status.source = source;
    Ok(())
}

pub fn status_get_tag(_: &Process, status: &Status, tag: Out<i32>) -> Result<()> {
    tag.set(status.tag)
}

pub fn status_set_tag(_: &Process, status: &mut Status, tag: i32) -> Result<()> {
    status.tag = tag;
    Ok(())
}
