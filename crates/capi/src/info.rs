//! Info objects.

use tutti_core::info::{self, Info};

use crate::arguments::{array_length, nth};
use crate::prelude::*;

pub fn info_create(process: &Process, info: Out<InfoHandle>) -> Result<()> {
    info.set(process.new_info(Info::default())?)
}

pub fn info_create_env(
    process: &Process,
    argc: i32,
    argv: Array<Option<CString>>,
    info: Out<InfoHandle>,
) -> Result<()> {
    let count = if argv.is_null() { 0 } else { size(argc, "argc")? };
    let words: Vec<Vec<u8>> = argv.iter(count)?.map_while(|word| word.map(CString::into_bytes)).collect();
    info.set(process.new_info(info::launch_info(&words)?)?)
}

pub fn info_dup(process: &Process, info: InfoHandle, newinfo: Out<InfoHandle>) -> Result<()> {
    newinfo.set(process.new_info(process.info(info)?.borrow().clone())?)
}

pub fn info_free(process: &Process, info: &mut InfoHandle) -> Result<()> {
    process.free_info(*info)?;
    *info = InfoHandle::NULL;
    Ok(())
}

pub fn info_set(process: &Process, info: InfoHandle, key: &CStr, value: &CStr) -> Result<()> {
    process.info(info)?.borrow_mut().set(info::check_key(key.to_bytes())?, info::check_value(value.to_bytes())?);
    Ok(())
}

pub fn info_delete(process: &Process, info: InfoHandle, key: &CStr) -> Result<()> {
    let was_there = process.info(info)?.borrow_mut().remove(info::check_key(key.to_bytes())?);
    was_there.then_some(()).ok_or_else(|| Error::new(Class::InfoNokey, format!("The info object has no key {key:?}.")))
}

pub fn info_get(
    process: &Process,
    info: InfoHandle,
    key: &CStr,
    valuelen: i32,
    value: OutString,
    flag: Out<bool>,
) -> Result<()> {
    let value = value.with_capacity(size(valuelen, "valuelen")? + 1);
    look_up(process, info, key, flag, |found| value.write(found).map(drop))
}

pub fn info_get_string(
    process: &Process,
    info: InfoHandle,
    key: &CStr,
    buflen: &mut i32,
    value: OutString,
    flag: Out<bool>,
) -> Result<()> {
    look_up(process, info, key, flag, |found| value.write_sized(found, buflen, "buflen"))
}

pub fn info_get_valuelen(
    process: &Process,
    info: InfoHandle,
    key: &CStr,
    valuelen: Out<i32>,
    flag: Out<bool>,
) -> Result<()> {
    look_up(process, info, key, flag, |found| valuelen.set(found.len() as i32))
}

pub fn info_get_nkeys(process: &Process, info: InfoHandle, nkeys: Out<i32>) -> Result<()> {
    nkeys.set(process.info(info)?.borrow().iter().len() as i32)
}

pub fn info_get_nthkey(process: &Process, info: InfoHandle, n: i32, key: OutString) -> Result<()> {
    key.write(nth(process.info(info)?.borrow().iter(), n, "keys")?.0).map(drop)
}

fn look_up(
    process: &Process,
    info: InfoHandle,
    key: &CStr,
    flag: Out<bool>,
    give: impl FnOnce(&[u8]) -> Result<()>,
) -> Result<()> {
    let given = process.info(info)?.borrow().get_bytes(info::check_key(key.to_bytes())?).map(give).transpose()?;
    flag.set(given.is_some())
}

fn size(value: i32, name: &str) -> Result<usize> {
    array_length(value.into(), name, Class::Arg)
}
