//! Opening, closing and deleting files.

use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use tutti_engine::Channel;
use tutti_sys::file::{Creation, Disk};

use super::agreement::Party;
use super::hints::{self, Hints};
use super::mode::Mode;
use super::nodes::Nodes;
use super::shared::Shared;
use super::view::View;
use super::{File, system};
use crate::comm::Comm;
use crate::environment::memory_kinds::SUPPORTED_KEY;
use crate::errhandler::{Errhandler, ErrorOwner};
use crate::error::{Class, Error, Result};
use crate::handle::{CommHandle, FileHandle, InfoHandle};
use crate::info::Info;
use crate::process::Process;
use crate::session::Session;

/// With these, programs choose a driver of other MPIs. All are file systems that the kernel serves.
const PREFIXES: [&str; 9] = ["ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:", "pvfs2:", "beegfs:", "quobyte:"];

impl Process {
    /// Collective over `comm`.
    pub fn open_file(&self, comm: CommHandle, name: &[u8], mode: i32, hints: InfoHandle) -> Result<FileHandle> {
        let opened = self.comm(comm).and_then(|comm| self.open_together(&comm, name, mode, hints));
        opened.map_err(|error| error.raised_on(self.files.null()))
    }

    pub fn delete_file(&self, name: &[u8], hints: InfoHandle) -> Result<()> {
        let deleted = self.hints(hints).and(path_of(name)).and_then(|path| delete(self, path));
        deleted.map_err(|error| error.raised_on(self.files.null()))
    }

    /// Collective. The file is closed, and `handle` is null, even if this fails.
    pub fn close_file(&self, handle: &mut FileHandle) -> Result<()> {
        let file = self.file(*handle)?;
        let party = file.party(self);
        let mut closed = party.agree(file.close_disk(self));
        if let Some(path) = &file.to_delete {
            closed = closed.and(party.on_first(|| delete(self, path).map(|()| 0)).map(drop));
        }
        file.retire(self);
        *handle = FileHandle::NULL;
        closed.map_err(|error| error.raised_on(file))
    }

    /// Closes the file without waiting for the other ranks.
    pub fn discard_file(&self, handle: FileHandle) -> Result<()> {
        let file = self.file(handle)?;
        file.retire(self);
        file.close_disk(self)
    }

    fn open_together(&self, comm: &Comm, name: &[u8], bits: i32, hints: InfoHandle) -> Result<FileHandle> {
        comm.require_intra()?;
        let party = Party::blocking(self.engine(), comm.channel());
        let channel = Channel::intra(comm.channel().next_child(), comm.channel().local().clone(), comm.rank());
        let arguments = Mode::new(bits).and_then(|mode| Ok((mode, path_of(name)?, self.hints(hints)?)));
        let (mode, path, given) = party.agree_on("amode", bits.into(), arguments)?;

        // One rank creates the file, or MPI_MODE_EXCL would fail on the others.
        let open = |creation| system::call(self, "open", path, || Disk::open(path, mode.rights(), creation));
        let mut created = None;
        let position = party.on_first(|| {
            let disk = created.insert(open(mode.creation(hints::permissions(&given)))?);
            Ok(if mode.appends() { system::call(self, "get the size of", path, || disk.size())? as usize } else { 0 })
        })?;
        let nodes = Nodes::of(self, &party, comm)?;
        let mut disk = party.agree(created.map_or_else(|| self.open_again(path, mode, nodes.is_some()), Ok))?;
        if nodes.is_some() {
            disk.share_across_nodes(name.get(..4).is_some_and(|prefix| prefix.eq_ignore_ascii_case(b"nfs:")));
        }

        let registered = Shared::new(self, comm).and_then(|shared| {
            let window = shared.window_handle();
            let view = View::of_bytes(self)?;
            let inserted = self.files.table.insert_with(|handle| {
                Rc::new(File {
                    handle,
                    errhandler: self.files.null.errhandler().clone(),
                    session: comm.session.clone(),
                    channel: Rc::new(channel),
                    name: path.into(),
                    to_delete: mode.deletes_on_close().then(|| std::path::absolute(path).unwrap_or(path.into())),
                    mode,
                    hints: Cell::new(Hints::new(comm.size(), nodes.as_ref().map(|it| it.count), disk.is_local())),
                    nodes,
                    disk: RefCell::new(Some(Rc::new(disk))),
                    memory_kinds: RefCell::new(Info::from_iter([(SUPPORTED_KEY, comm.memory_kinds())])),
                    view: RefCell::new(Rc::new(view)),
                    position: Cell::new(position),
                    shared,
                    is_atomic: Cell::new(false),
                    split: Cell::new(None),
                })
            });
            if let (Err(_), Some(window)) = (&inserted, window) {
                self.window(window)?.discard(self);
            }
            self.file(inserted?)
        });
        let ready = registered.clone().and_then(|file| {
            file.set_hints(&given);
            if comm.rank() == 0 {
                file.shared.replace(self, position)?;
            }
            Ok(file.handle)
        });
        party.agree(ready).inspect_err(|_| registered.iter().for_each(|file| file.retire(self)))
    }

    /// Opens the file that rank 0 has opened.
    fn open_again(&self, path: &Path, mode: Mode, spans_nodes: bool) -> Result<Disk> {
        let open = || Disk::open(path, mode.rights(), Creation::Never);
        let opened = system::call(self, "open", path, || match open() {
            Err(cause) if spans_nodes && cause.kind() == ErrorKind::NotFound => {
                // NFS remembers that a name was missing, until its folder is opened again.
                let _ = std::path::absolute(path).map(|path| path.parent().map(std::fs::read_dir));
                open()
            }
            opened => opened,
        });
        opened.map_err(|error| match spans_nodes && error.class() == Class::NoSuchFile {
            true => error.with_note("Rank 0 has it. Do all nodes mount its folder?"),
            false => error,
        })
    }
}

/// Closes the files that `session`, or the world model, has left open.
pub(crate) fn close(process: &Process, session: Option<&Rc<Session>>) -> Result<()> {
    let mut outcome = Ok(());
    for handle in process.files.table.handles() {
        // Another thread may have closed it meanwhile.
        let Some(file) = process.file(handle).ok().filter(|file| file.belongs_to(session)) else { continue };
        file.retire(process);
        outcome = outcome.and(file.close_disk(process));
        if let Some(path) = file.to_delete.as_ref().filter(|_| file.channel.rank() == 0) {
            outcome = outcome.and(delete(process, path));
        }
    }
    outcome
}

/// Ends the last close.
pub(crate) fn forget_settings(process: &Process) {
    process.files.null.errhandler().set(Errhandler::Return);
    process.files.datareps.take();
}

impl File {
    pub(super) fn party(&self, process: &Process) -> Party {
        Party::blocking(process.engine(), &self.channel)
    }

    fn close_disk(&self, process: &Process) -> Result<()> {
        match self.disk.take().and_then(Rc::into_inner) {
            Some(disk) => system::call(process, "close", &self.name, || disk.close()),
            None => Ok(()),
        }
    }

    fn retire(&self, process: &Process) {
        self.shared.discard(process);
        drop(process.files.table.remove(self.handle));
    }
}

fn delete(process: &Process, path: &Path) -> Result<()> {
    system::call(process, "delete", path, || std::fs::remove_file(path))
}

fn path_of(name: &[u8]) -> Result<&Path> {
    let without = |prefix: &&str| {
        name.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix.as_bytes()))
    };
    match PREFIXES.iter().find_map(without).map_or(name, |(_, rest)| rest) {
        [] => Err(Error::new(Class::BadFile, "The file name is empty.")),
        path => Ok(Path::new(OsStr::from_bytes(path))),
    }
}
