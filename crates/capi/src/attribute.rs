//! Keyvals and attributes. Each call is written once, for any kind of object that has attributes.

use tutti_core::attribute::{Cache, Value, key};

use crate::prelude::*;

pub fn comm_create_keyval(
    process: &Process,
    copying: Copying,
    delete: Option<DeleteCallback>,
    keyval: Out<i32>,
) -> Result<()> {
    keyval.set(process.keyvals.create::<kind::Comm>(copying, delete)?)
}

pub fn type_create_keyval(
    process: &Process,
    copying: Copying,
    delete: Option<DeleteCallback>,
    keyval: Out<i32>,
) -> Result<()> {
    keyval.set(process.keyvals.create::<kind::Datatype>(copying, delete)?)
}

pub fn win_create_keyval(
    process: &Process,
    copying: Copying,
    delete: Option<DeleteCallback>,
    keyval: Out<i32>,
) -> Result<()> {
    keyval.set(process.keyvals.create::<kind::Window>(copying, delete)?)
}

pub fn comm_free_keyval(process: &Process, keyval: &mut i32) -> Result<()> {
    free_keyval::<kind::Comm>(process, keyval)
}

pub fn type_free_keyval(process: &Process, keyval: &mut i32) -> Result<()> {
    free_keyval::<kind::Datatype>(process, keyval)
}

pub fn win_free_keyval(process: &Process, keyval: &mut i32) -> Result<()> {
    free_keyval::<kind::Window>(process, keyval)
}

fn free_keyval<K: Cache>(process: &Process, keyval: &mut i32) -> Result<()> {
    process.keyvals.free::<K>(*keyval)?;
    *keyval = key::INVALID;
    Ok(())
}

pub fn set<K: Cache>(process: &Process, object: Handle<K>, keyval: i32, value: *mut c_void) -> Result<()> {
    K::with_attributes(process, object, |attributes| attributes.set(process, object, keyval, Value::Pointer(value)))
}

pub fn get<K: Cache>(
    process: &Process,
    object: Handle<K>,
    keyval: i32,
    value: Out<*mut c_void>,
    flag: Out<bool>,
) -> Result<()> {
    let found = K::with_attributes(process, object, |attributes| attributes.get::<K>(process, keyval))?;
    flag.set(found.is_some())?;
    found.map_or(Ok(()), |found| value.set(found.as_pointer()))
}

pub fn delete<K: Cache>(process: &Process, object: Handle<K>, keyval: i32) -> Result<()> {
    K::with_attributes(process, object, |attributes| attributes.delete(process, object, keyval))
}

pub use comm_create_keyval as keyval_create;
pub use comm_free_keyval as keyval_free;
pub use delete as attr_delete;
pub use delete as comm_delete_attr;
pub use delete as type_delete_attr;
pub use delete as win_delete_attr;
pub use get as attr_get;
pub use get as comm_get_attr;
pub use get as type_get_attr;
pub use get as win_get_attr;
pub use set as attr_put;
pub use set as comm_set_attr;
pub use set as type_set_attr;
pub use set as win_set_attr;
