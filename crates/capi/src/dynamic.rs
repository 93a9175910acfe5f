//! Dynamic processes.

use tutti_core::dynamic::{Tally, Wish};

use crate::arguments::{array_length, null_argument};
use crate::prelude::*;

pub fn open_port(process: &Process, info: InfoHandle, port_name: OutString) -> Result<()> {
    let name = process.open_port(info)?;
    port_name.write(&name).map(drop).or_else(|error| process.close_port(name.as_bytes()).and(Err(error)))
}

pub fn close_port(process: &Process, port_name: &CStr) -> Result<()> {
    process.close_port(port_name.to_bytes())
}

pub fn comm_accept(
    process: &Process,
    port_name: Option<&CStr>,
    info: InfoHandle,
    root: i32,
    comm: CommHandle,
    newcomm: Out<CommHandle>,
) -> Result<()> {
    newcomm.set(process.accept(required(port_name, "port_name"), info, root, &*process.comm(comm)?)?)
}

pub fn comm_connect(
    process: &Process,
    port_name: Option<&CStr>,
    info: InfoHandle,
    root: i32,
    comm: CommHandle,
    newcomm: Out<CommHandle>,
) -> Result<()> {
    newcomm.set(process.connect(required(port_name, "port_name"), info, root, &*process.comm(comm)?)?)
}

pub fn comm_join(process: &Process, fd: i32, intercomm: Out<CommHandle>) -> Result<()> {
    intercomm.set(process.join(fd)?)
}

pub fn comm_disconnect(process: &Process, comm: &mut CommHandle) -> Result<()> {
    process.disconnect_comm(*comm).map(|()| *comm = CommHandle::NULL)
}

pub fn comm_get_parent(process: &Process, parent: Out<CommHandle>) -> Result<()> {
    parent.set(process.parent())
}

pub fn comm_spawn(
    process: &Process,
    command: Option<&CStr>,
    argv: Array<Option<CString>>,
    maxprocs: i32,
    info: InfoHandle,
    root: i32,
    comm: CommHandle,
    intercomm: Out<CommHandle>,
    array_of_errcodes: OutArray<i32>,
) -> Result<()> {
    let wishes = || {
        let (program, hints) = (required(command, "command")?.into(), process.hints(info)?);
        // The list ends at its null element, and MPI_ARGV_NULL has none.
        let arguments = argv.iter(usize::MAX).into_iter().flatten().map_while(|word| word.map(CString::into_bytes));
        Ok(vec![Wish { program, arguments: arguments.collect(), most_ranks: maxprocs, hints }])
    };
    spawn(process, wishes, root, comm, intercomm, &array_of_errcodes)
}

pub fn comm_spawn_multiple(
    process: &Process,
    count: i32,
    array_of_commands: Array<Option<CString>>,
    array_of_argv: Array<Vec<CString>>,
    array_of_maxprocs: Array<i32>,
    array_of_info: Array<InfoHandle>,
    root: i32,
    comm: CommHandle,
    intercomm: Out<CommHandle>,
    array_of_errcodes: OutArray<i32>,
) -> Result<()> {
    let wishes = || {
        let count = array_length(count.into(), "count", Class::Arg)?;
        // MPI_ARGVS_NULL has none.
        let mut lists = array_of_argv.iter(count).into_iter().flatten();
        let wish = |((program, most_ranks), info): ((Option<CString>, i32), InfoHandle)| {
            let program = required(program.as_deref(), "array_of_commands[i]")?.into();
            let arguments = lists.next().unwrap_or_default().into_iter().map(CString::into_bytes).collect();
            Ok(Wish { program, arguments, most_ranks, hints: process.hints(info)? })
        };
        let programs = array_of_commands.iter(count)?.zip(array_of_maxprocs.iter(count)?);
        programs.zip(array_of_info.iter(count)?).map(wish).collect()
    };
    spawn(process, wishes, root, comm, intercomm, &array_of_errcodes)
}

pub fn publish_name(process: &Process, service_name: &CStr, info: InfoHandle, port_name: &CStr) -> Result<()> {
    process.publish_name(service_name.to_bytes(), info, port_name.to_bytes())
}

pub fn unpublish_name(process: &Process, service_name: &CStr, info: InfoHandle, port_name: &CStr) -> Result<()> {
    process.unpublish_name(service_name.to_bytes(), info, port_name.to_bytes())
}

pub fn lookup_name(process: &Process, service_name: &CStr, info: InfoHandle, port_name: OutString) -> Result<()> {
    port_name.write(process.lookup_name(service_name.to_bytes(), info)?).map(drop)
}

fn spawn(
    process: &Process,
    wishes: impl FnOnce() -> Result<Vec<Wish>>,
    root: i32,
    comm: CommHandle,
    intercomm: Out<CommHandle>,
    codes: &OutArray<i32>,
) -> Result<()> {
    let mut tally = Tally::default();
    let outcome = process.spawn(wishes, root, &*process.comm(comm)?, &mut tally);
    // The only array that cannot take a code is MPI_ERRCODES_IGNORE.
    if codes.check(1).is_ok() {
        codes.write(tally.codes())?;
    }
    intercomm.set(outcome?)
}

fn required<'a>(text: Option<&'a CStr>, name: &str) -> Result<&'a [u8]> {
    text.map(CStr::to_bytes).ok_or_else(|| null_argument(name))
}
