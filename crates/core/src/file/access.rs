//! The forms of reading and writing. All are `unsafe` for one reason: the data must stay valid until they complete.
#![allow(clippy::missing_safety_doc)]

use std::rc::Rc;

use tutti_engine::{Outcome, Request};

use super::agreement::Party;
use super::collective::Part;
use super::control::non_negative;
use super::job::Job;
use super::payload::Payload;
use super::view::View;
use super::{Direction, File};
use crate::collective::CallName;
use crate::datatype::Data;
use crate::errhandler::Owner;
use crate::error::{Class, Error, Result};
use crate::handle::RequestHandle;
use crate::process::Process;
use crate::request::{Operation, Stage};

#[derive(Clone, Copy)]
pub struct Access {
    pub direction: Direction,
    pub place: Place,
    pub data: Data,
}

#[derive(Clone, Copy)]
pub enum Place {
    At(i64),
    Individual,
    /// In a collective call, the ranks follow each other in order.
    Shared,
}

/// A pair of split collective calls, by the part that their names share, such as `read_at_all`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Split(pub &'static str);

/// An access that has no place yet.
struct Checked {
    view: Rc<View>,
    direction: Direction,
    payload: Payload,
    etypes: usize,
}

struct FileRequest {
    file: Rc<File>,
    call: CallName,
}

impl File {
    /// Gives the bytes of the program's data that were moved.
    pub unsafe fn access(self: &Rc<Self>, process: &Process, access: Access) -> Result<usize> {
        // SAFETY: see the module.
        self.run_alone(process, unsafe { self.prepare(process, access)? })
    }

    /// Moves the data now. A bad argument fails the call, and the file system's error the request.
    pub unsafe fn start_access(
        self: &Rc<Self>,
        process: &Process,
        call: CallName,
        access: Access,
    ) -> Result<RequestHandle> {
        // SAFETY: see the module.
        let moved = self.run_alone(process, unsafe { self.prepare(process, access)? });
        self.request(process, call, process.engine().spawn(async move { outcome(moved) }))
    }

    /// Collective.
    pub unsafe fn access_all(self: &Rc<Self>, process: &Process, access: Access) -> Result<usize> {
        // SAFETY: see the module.
        self.run_together(process, access.place, unsafe { self.check(process, access) })
    }

    /// Collective. The place must not be [`Place::Shared`].
    pub unsafe fn start_access_all(
        self: &Rc<Self>,
        process: &Process,
        call: CallName,
        access: Access,
    ) -> Result<RequestHandle> {
        let (process, party) = (process.forever(), Party::nonblocking(process.engine(), &self.channel));
        // SAFETY: see the module.
        let job = unsafe { self.prepare(process, access) };
        let refusal = job.as_ref().err().cloned();
        let part = Part::new(process, self, job);
        let task = process.engine().spawn(async move { outcome(part.run(process, &party).await) });
        match refusal {
            None => self.request(process, call, task),
            Some(error) => {
                // The other ranks wait for this one's part.
                process.engine().detach(task);
                Err(error)
            }
        }
    }

    /// Collective. It does all the work, as the standard allows.
    pub unsafe fn begin_split(self: &Rc<Self>, process: &Process, split: Split, access: Access) -> Result<()> {
        let checked = match self.split.get() {
            Some((Split(open), _)) => Err(Error::new(
                Class::Io,
                format!("A file can have one split collective at a time. Call MPI_File_{open}_end first."),
            )),
            // SAFETY: see the module.
            None => unsafe { self.check(process, access) },
        };
        self.split.set(Some((split, self.run_together(process, access.place, checked)?)));
        Ok(())
    }

    pub fn end_split(&self, split: Split) -> Result<usize> {
        let cause = match self.split.get() {
            Some((open, len)) if open == split => {
                self.split.set(None);
                return Ok(len);
            }
            Some((Split(open), _)) => format!("The file is in MPI_File_{open}_begin, which MPI_File_{open}_end ends."),
            None => format!("No MPI_File_{}_begin is under way on this file.", split.0),
        };
        Err(Error::new(Class::Io, cause))
    }

    fn run_alone(&self, process: &Process, job: Job) -> Result<usize> {
        let moved = if self.is_atomic() { job.run_atomically(process) } else { job.run_directly(process) }?;
        job.payload.finish(process, moved)
    }

    fn run_together(self: &Rc<Self>, process: &Process, place: Place, checked: Result<Checked>) -> Result<usize> {
        let party = self.party(process);
        let job = match place {
            Place::Shared => {
                let position = self.place_in_order(process, &party, checked.as_ref().map_or(0, |it| it.etypes))?;
                checked.and_then(|checked| self.job(checked, position))
            }
            _ => checked.and_then(|checked| self.place(process, checked, place)),
        };
        process.engine().block_on(Part::new(process, self, job).run(process, &party))
    }

    fn place_in_order(&self, process: &Process, party: &Party, etypes: usize) -> Result<usize> {
        let all = process.engine().block_on(party.meeting.allgather(&[etypes]))?;
        let sum = |ranks: usize| all[..ranks].iter().copied().fold(0, usize::saturating_add);
        let start = party.on_first(|| self.shared.advance(process, sum(party.size())))?;
        Ok(start.saturating_add(sum(party.rank())))
    }

    unsafe fn prepare(self: &Rc<Self>, process: &Process, access: Access) -> Result<Job> {
        // SAFETY: see the module.
        self.place(process, unsafe { self.check(process, access)? }, access.place)
    }

    unsafe fn check(&self, process: &Process, Access { direction, place, data }: Access) -> Result<Checked> {
        self.mode.permit(direction)?;
        if !matches!(place, Place::Shared) {
            self.mode.permit_random_access()?;
        }
        let view = self.view();
        // SAFETY: see the module.
        let payload = unsafe { Payload::new(process, &view.datarep, direction, data)? };
        Ok(Checked { etypes: view.etypes_in(payload.stream.len())?, view, direction, payload })
    }

    /// A pointer moves by what was asked for, even past the end of the file.
    fn place(self: &Rc<Self>, process: &Process, checked: Checked, place: Place) -> Result<Job> {
        let etypes = checked.etypes;
        match place {
            Place::At(offset) => self.job(checked, non_negative("offset", offset)?),
            Place::Individual => {
                self.job(checked, self.position.get()).inspect(|_| self.position.update(|position| position + etypes))
            }
            Place::Shared => self.job(checked, self.shared.advance(process, etypes)?),
        }
    }

    fn job(self: &Rc<Self>, Checked { view, direction, payload, .. }: Checked, position: usize) -> Result<Job> {
        let (region, len) = (view.region(position, payload.stream.len())?, payload.stream.len());
        if direction == Direction::Write && region.len < len {
            return Err(Error::new(Class::Type, format!("The view's filetype is empty, so {len} bytes do not fit.")));
        }
        Ok(Job { file: self.clone(), disk: self.disk()?, hints: self.hints.get(), direction, region, payload })
    }

    fn request(self: &Rc<Self>, process: &Process, call: CallName, task: Request) -> Result<RequestHandle> {
        process.register_operation(Rc::new(FileRequest { file: self.clone(), call }), Stage::Running(task))
    }
}

impl Operation for FileRequest {
    fn origin(&self) -> String {
        format!("{} on {:?}", self.call, self.file.name)
    }

    fn owner(&self) -> Owner {
        self.file.clone()
    }
}

fn outcome(moved: Result<usize>) -> Outcome {
    moved.map_or_else(|error| Outcome::failed(error.into()), |len| Outcome { len, ..Outcome::DONE })
}
