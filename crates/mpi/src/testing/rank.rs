//! A test's life as one rank.

use std::error::Error;
use std::panic::{self, AssertUnwindSafe};
use std::{process, thread};

use super::note::Note;
use crate::{Comm, Session};

/// The status of a rank whose latest note says why it has failed.
pub const TROUBLE_STATUS: i32 = 101;

type Body<'a> = Box<dyn FnOnce(&Comm<'_>) -> Result<(), Box<dyn Error>> + 'a>;

pub fn run(body: Body<'_>) -> ! {
    Note::Started.send();
    if thread::current().name() != Some("main") {
        // Or the harness's thread would count as one that may yet end a deadlock.
        tutti_sys::thread::discount_bystander();
    }
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        print(panic);
        Note::Trouble(panic.to_string()).send();
    }));
    let session = or_fail(Session::open());
    let world = or_fail(session.world());
    // A failed rank exits with its session open, since closing could wait for the others.
    let Ok(result) = panic::catch_unwind(AssertUnwindSafe(|| body(&world))) else { process::exit(TROUBLE_STATUS) };
    or_fail(result);
    drop(world);
    or_fail(session.close());
    Note::Passed.send();
    process::exit(0)
}

fn or_fail<T>(result: Result<T, impl std::fmt::Display>) -> T {
    result.unwrap_or_else(|error| {
        Note::Trouble(format!("returned an error: {error}")).send();
        process::exit(TROUBLE_STATUS)
    })
}
