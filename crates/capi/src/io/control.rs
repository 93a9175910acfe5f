//! Opening, describing, positioning and closing files.

use tutti_core::file::ViewArguments;

use crate::prelude::*;

pub fn file_open(
    process: &Process,
    comm: CommHandle,
    filename: &CStr,
    amode: i32,
    info: InfoHandle,
    fh: Out<FileHandle>,
) -> Result<()> {
    let opened = process.open_file(comm, filename.to_bytes(), amode, info);
    fh.set(opened.as_ref().copied().unwrap_or(FileHandle::NULL))?;
    opened.map(drop)
}

pub fn file_close(process: &Process, fh: &mut FileHandle) -> Result<()> {
    process.close_file(fh)
}

pub fn file_delete(process: &Process, filename: &CStr, info: InfoHandle) -> Result<()> {
    process.delete_file(filename.to_bytes(), info)
}

pub fn file_get_amode(process: &Process, fh: FileHandle, amode: Out<i32>) -> Result<()> {
    amode.set(process.file(fh)?.access_mode())
}

pub fn file_get_atomicity(process: &Process, fh: FileHandle, flag: Out<bool>) -> Result<()> {
    flag.set(process.file(fh)?.is_atomic())
}

pub fn file_set_atomicity(process: &Process, fh: FileHandle, flag: bool) -> Result<()> {
    process.file(fh)?.set_atomicity(process, flag)
}

pub fn file_get_byte_offset(process: &Process, fh: FileHandle, offset: i64, disp: Out<i64>) -> Result<()> {
    disp.set(process.file(fh)?.byte_offset(offset)?)
}

pub fn file_get_group(process: &Process, fh: FileHandle, group: Out<GroupHandle>) -> Result<()> {
    let file = process.file(fh)?;
    group.set(process.new_group(file.group().clone(), file.session.clone())?)
}

pub fn file_get_info(process: &Process, fh: FileHandle, info_used: Out<InfoHandle>) -> Result<()> {
    info_used.set(process.new_info(process.file(fh)?.hints())?)
}

pub fn file_set_info(process: &Process, fh: FileHandle, info: InfoHandle) -> Result<()> {
    process.file(fh)?.set_hints(&process.hints(info)?);
    Ok(())
}

pub fn file_get_position(process: &Process, fh: FileHandle, offset: Out<i64>) -> Result<()> {
    offset.set(process.file(fh)?.position()?)
}

pub fn file_get_position_shared(process: &Process, fh: FileHandle, offset: Out<i64>) -> Result<()> {
    offset.set(process.file(fh)?.shared_position(process)?)
}

pub fn file_seek(process: &Process, fh: FileHandle, offset: i64, whence: i32) -> Result<()> {
    process.file(fh)?.seek(process, offset, whence)
}

pub fn file_seek_shared(process: &Process, fh: FileHandle, offset: i64, whence: i32) -> Result<()> {
    process.file(fh)?.seek_shared(process, offset, whence)
}

pub fn file_get_size(process: &Process, fh: FileHandle, size: Out<i64>) -> Result<()> {
    size.set(process.file(fh)?.size(process)?)
}

pub fn file_set_size(process: &Process, fh: FileHandle, size: i64) -> Result<()> {
    process.file(fh)?.set_size(process, size)
}

pub fn file_preallocate(process: &Process, fh: FileHandle, size: i64) -> Result<()> {
    process.file(fh)?.preallocate(process, size)
}

pub fn file_sync(process: &Process, fh: FileHandle) -> Result<()> {
    process.file(fh)?.sync(process)
}

pub fn file_get_type_extent(
    process: &Process,
    fh: FileHandle,
    datatype: DatatypeHandle,
    extent: Out<i64>,
) -> Result<()> {
    extent.set(process.file(fh)?.type_extent(process, datatype)?)
}

pub fn file_get_view(
    process: &Process,
    fh: FileHandle,
    disp: Out<i64>,
    etype: Out<DatatypeHandle>,
    filetype: Out<DatatypeHandle>,
    datarep: OutString,
) -> Result<()> {
    let view = process.file(fh)?.view_arguments(process)?;
    disp.set(view.displacement)?;
    etype.set(view.etype)?;
    filetype.set(view.filetype)?;
    datarep.write(view.datarep).map(drop)
}

pub fn file_set_view(
    process: &Process,
    fh: FileHandle,
    displacement: i64,
    etype: DatatypeHandle,
    filetype: DatatypeHandle,
    datarep: &CStr,
    info: InfoHandle,
) -> Result<()> {
    let view = ViewArguments { displacement, etype, filetype, datarep: datarep.to_bytes().into() };
    process.file(fh)?.set_view(process, &view, info)
}

pub fn register_datarep(
    process: &Process,
    datarep: &CStr,
    read: ConversionCallback,
    write: ConversionCallback,
    extent: ExtentCallback,
) -> Result<()> {
    process.register_datarep(datarep.to_bytes(), [read, write], extent)
}
