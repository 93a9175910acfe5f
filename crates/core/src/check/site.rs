//! Where in the program a call was made. Noting that takes a walk of the stack; putting it into words is left to reports.

use std::cell::Cell;
use std::fmt;
use std::panic::Location;

use tutti_boot::Field;
use tutti_boot::picture::Place;
use tutti_sys::stack;

use crate::diagnosis;
use crate::watch::Caller;

/// Enough to get from a library without debug information to its caller.
const MOST_CALLERS: usize = 4;

thread_local! {
    static CALL: Cell<&'static str> = const { Cell::new("") };
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub call: &'static str,
    /// Innermost first, and filled up with zeros.
    callers: [usize; MOST_CALLERS],
    /// A Rust program gives this in their place.
    line: Option<&'static Location<'static>>,
}

pub(super) fn enter(call: &'static str) {
    CALL.set(call);
}

impl Site {
    /// Of the call that this thread has entered last, which after a callback may be one that the callback has made.
    #[cold]
    #[inline(never)]
    pub fn here() -> Self {
        if Caller::latest().is_some() {
            return Self::of_current_call();
        }
        let (mut callers, mut found, library) = ([0; MOST_CALLERS], 0, base_of(enter as *const () as usize));
        stack::walk(|frame| {
            if found > 0 || base_of(frame.address) != library {
                callers[found] = frame.address;
                found += 1;
            }
            found < MOST_CALLERS
        });
        Self { call: CALL.get(), callers, line: None }
    }

    /// Spares a blocking call the walk, which can wait until there is a finding. It must not outlive the call.
    pub fn of_current_call() -> Self {
        Self { call: CALL.get(), callers: [0; MOST_CALLERS], line: Caller::latest().map(|caller| caller.line) }
    }

    /// The same, fit to be kept.
    pub fn fixed(&self) -> Self {
        if self.callers[0] == 0 && self.line.is_none() {
            Self { call: self.call, ..Self::here() }
        } else {
            self.clone()
        }
    }

    /// Such as "MPI_Send at exchange (halo.c:41)". Reading debug information is slow, so it pays to ask for many.
    pub fn describe_all(sites: &[&Self]) -> Vec<String> {
        let in_source = |site: &&Self| Some(format!("{} at {}", site.call, Place::in_source(site.line?).file));
        if let Some(described) = sites.iter().map(in_source).collect() {
            return described;
        }
        let places =
            |site: &&Self| site.callers.into_iter().take_while(|&address| address != 0).map(Place::of).collect();
        let question = sites.iter().map(places).collect::<Vec<Vec<_>>>().to_text();
        let answer = diagnosis::ask_tutti("locate", &question).unwrap_or_default();
        let answer = String::from_utf8_lossy(&answer);
        let lines = answer.lines().chain(std::iter::repeat(""));
        sites.iter().zip(lines).map(|(site, line)| format!("{} {line}", site.call).trim_end().to_owned()).collect()
    }
}

impl fmt::Display for Site {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&Self::describe_all(&[&self.fixed()])[0])
    }
}

/// Where the program or library that holds `address` was loaded.
fn base_of(address: usize) -> Option<usize> {
    let mut base = None;
    stack::locate(address, |_, offset| base = Some(address.wrapping_sub(offset)));
    base
}
