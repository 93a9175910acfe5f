//! A crashing rank's last message.

use std::ffi::{CString, c_char};
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::OnceLock;

use tutti_sys::socket::{Connection, LONGEST_MESSAGE};
use tutti_sys::{crash, process, stack};

use crate::fields::{Field, Fields};
use crate::foreign::Roll;
use crate::picture::Place;

/// The command's, the head of a crash, and two for each frame.
const MOST_WORDS: usize = 160;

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
    reporter: Reporter,
    host: String,
    program: PathBuf,
    directory: PathBuf,
}

/// Who reads the debug information and prints the report.
pub(crate) enum Reporter {
    Mpiexec(&'static Connection),
    /// `tutti crashed RANK PID`, which takes the message's fields as further arguments.
    Command {
        words: [CString; 4],
        roll: &'static Roll,
    },
}

impl Reporter {
    pub fn command(rank: u32, roll: &'static Roll) -> Self {
        let path = crate::tutti_command().into_os_string().into_vec();
        let words = [path, "crashed".into(), rank.to_string().into(), process::id().to_string().into()];
        Self::Command { words: words.map(|word| CString::new(word).unwrap_or_default()), roll }
    }
}

static PREPARED: OnceLock<Prepared> = OnceLock::new();

pub(crate) fn report_to(reporter: Reporter, host: String) {
    PREPARED.get_or_init(|| Prepared {
        reporter,
        host,
        program: std::env::current_exe().unwrap_or_default(),
        directory: std::env::current_dir().unwrap_or_default(),
    });
    crash::catch(send);
}

/// Writes what [`Crash::read`] reads, without allocating: the heap may be what has crashed.
fn send(crash: &crash::Crash<'_>) {
    let Some(Prepared { reporter, host, program, directory }) = PREPARED.get() else { return };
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
    match reporter {
        Reporter::Mpiexec(mpiexec) => _ = mpiexec.send(&message[..whole_fields], &[]),
        Reporter::Command { words, roll } => roll.report_crash(crash.signal, || run(words, &message[..written])),
    }
}

/// Runs a command to its end. Unlike `fork`, `posix_spawn` takes no lock and runs none of the program's handlers.
fn run(words: &[CString], message: &[u8]) {
    let fields = message.split_inclusive(|&byte| byte == 0).filter(|field| field.ends_with(&[0])).skip(1);
    let starts = words.iter().map(|word| word.as_ptr()).chain(fields.map(|field| field.as_ptr().cast()));
    let mut arguments = [std::ptr::null_mut::<c_char>(); MOST_WORDS + 1];
    arguments.iter_mut().zip(starts.take(MOST_WORDS)).for_each(|(argument, start)| *argument = start.cast_mut());
    let (mut child, environment) = (0, arguments[MOST_WORDS..].as_ptr());
    // SAFETY: both lists end with null, and hold C strings that outlive the call.
    unsafe {
        if libc::posix_spawn(
            &mut child,
            arguments[0],
            std::ptr::null(),
            std::ptr::null(),
            arguments.as_ptr(),
            environment,
        ) == 0
        {
            while libc::waitpid(child, std::ptr::null_mut(), 0) < 0 && *libc::__errno_location() == libc::EINTR {}
        }
    }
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
