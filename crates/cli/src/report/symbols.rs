//! Finds the function and the source line of an address.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use addr2line::{Loader, demangle_auto};
use tutti_boot::picture::Place;

#[derive(Default)]
pub struct Symbols {
    files: HashMap<String, Option<Loader>>,
}

#[derive(PartialEq)]
pub struct Source {
    pub function: Option<String>,
    /// "halo.c:41", or "solver+0x1234" without debug information.
    position: String,
    has_line: bool,
}

impl Symbols {
    /// "at exchange (halo.c:41)". A library without debug information gives way to a caller that has some.
    pub fn caller(&mut self, callers: &[Place]) -> String {
        let own = callers.iter().filter(|place| !file_name(&place.file).starts_with("libc.so"));
        let mut sources: Vec<_> = own.map(|place| self.sources(place).swap_remove(0)).collect();
        sources.sort_by_key(|source| !source.has_line);
        sources.first().map(|source| format!("at {source}")).unwrap_or_default()
    }

    /// At least one, and one more for each function that was inlined there. The innermost comes first.
    pub fn sources(&mut self, place: &Place) -> Vec<Source> {
        if let Some(line) = place.source_line() {
            return vec![Source { function: None, position: line.into(), has_line: true }];
        }
        let offset = match file_name(&place.file) {
            "" => format!("{:#x}", place.address),
            file => format!("{file}+{:#x}", place.address),
        };
        let open = || Path::new(&place.file).is_file().then(|| Loader::new(&place.file).ok()).flatten();
        let loader = self.files.entry(place.file.clone()).or_insert_with(open).as_ref();
        let mut sources = Vec::new();
        if let Some(mut frames) = loader.and_then(|loader| loader.find_frames(place.address).ok()) {
            while let Ok(Some(frame)) = frames.next() {
                let function = frame.function.and_then(|name| Some(name.demangle().ok()?.into_owned()));
                let line = frame.location.and_then(|at| Some(format!("{}:{}", file_name(at.file?), at.line?)));
                sources.push(Source { function, has_line: line.is_some(), position: line.unwrap_or(offset.clone()) });
            }
        }
        if sources.is_empty() {
            let symbol = loader.and_then(|loader| loader.find_symbol(place.address));
            let function = symbol.map(|name| demangle_auto(name.into(), None).into_owned());
            sources.push(Source { function, position: offset, has_line: false });
        }
        sources
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.function {
            Some(function) => write!(formatter, "{function:.160} ({})", self.position),
            None => formatter.write_str(&self.position),
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
