//! A crashing rank's last message.

use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;

use tutti_sys::socket::{Connection, LONGEST_MESSAGE};
use tutti_sys::{crash, process, stack};

use crate::fields::{Field, Fields};
use crate::picture::Place;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Crash {
    pub host: String,
    pub signal: i32,
    /// The memory that could not be accessed.
    pub address: Option<u64>,
    pub is_stack_overflow: bool,
    /// Innermost first.
    pub frames: Vec<Place>,
}

/// What a signal handler could not find out.
struct Prepared {
    mpiexec: &'static Connection,
    host: String,
    program: PathBuf,
    directory: PathBuf,
}

static PREPARED: OnceLock<Prepared> = OnceLock::new();

pub(crate) fn report_to(mpiexec: &'static Connection) {
    PREPARED.get_or_init(|| Prepared {
        mpiexec,
        host: process::host_name(),
        program: std::env::current_exe().unwrap_or_default(),
        directory: std::env::current_dir().unwrap_or_default(),
    });
    crash::catch(send);
}

/// Writes what [`Crash::read`] reads, without allocating: the heap may be what has crashed.
fn send(crash: &crash::Crash<'_>) {
    let Some(Prepared { mpiexec, host, program, directory }) = PREPARED.get() else { return };
    let mut message = [0; LONGEST_MESSAGE];
    let mut room = &mut message[..];
    let (has_address, address) = (crash.address.is_some(), crash.address.unwrap_or(0));
    // A full buffer loses the outermost frames, and a lost `mpiexec` cannot be told.
    _ = write!(room, "crash\0{host}\0{}\0{has_address}\0{address}\0{}\0", crash.signal, crash.is_stack_overflow);
    for &(mut frame) in crash.frames {
        stack::locate(frame, |file, address| {
            frame = address;
            _ = match file {
                [] => write!(room, "{}", program.display()),
                [b'/', ..] => Ok(()),
                _ => write!(room, "{}/", directory.display()),
            };
            _ = file.utf8_chunks().try_for_each(|chunk| room.write_all(chunk.valid().as_bytes()));
        });
        _ = write!(room, "\0{frame}\0");
    }
    let written = LONGEST_MESSAGE - room.len();
    let whole_fields = message[..written].iter().rposition(|&byte| byte == 0).unwrap_or(written);
    _ = mpiexec.send(&message[..whole_fields], &[]);
}

impl Field for Crash {
    fn write(&self, text: &mut String) {
        self.host.write(text);
        self.signal.write(text);
        self.address.is_some().write(text);
        self.address.unwrap_or(0).write(text);
        self.is_stack_overflow.write(text);
        self.frames.iter().for_each(|frame| frame.write(text));
    }

    fn read(fields: &mut Fields<'_>) -> Option<Self> {
        Some(Self {
            host: Field::read(fields)?,
            signal: Field::read(fields)?,
            address: bool::read(fields)?.then_some(Field::read(fields)?),
            is_stack_overflow: Field::read(fields)?,
            frames: std::iter::from_fn(|| Place::read(fields)).collect(),
        })
    }
}
