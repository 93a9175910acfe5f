//! Which functions have a handler in `tutti-capi`, and what a handler's signature must be.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

use crate::kind::Shape;
use crate::table::{Direction, Function, Length, Needs, Parameter};

/// The functions whose handlers exist under `sources`, the folder that holds `tutti-capi`'s chapters.
pub fn implemented<'a>(functions: &'a [Function], sources: &Path) -> io::Result<Vec<&'a Function>> {
    let mut found = Vec::new();
    for chapter in functions.chunk_by(|one, next| one.chapter == next.chapter) {
        let names = defined_in(&sources.join(chapter[0].chapter))?;
        found.extend(chapter.iter().filter(|function| names.contains(&function.handler_name())));
    }
    Ok(found)
}

/// The names of the handlers that have a short path.
pub fn with_short_path(sources: &Path) -> io::Result<HashSet<String>> {
    defined_in(&sources.join("short"))
}

/// `module` is a file without its extension, or a folder.
fn defined_in(module: &Path) -> io::Result<HashSet<String>> {
    let text = read_all(&module.with_extension("rs"))? + &read_all(module)?;
    Ok(text.lines().filter_map(defined_name).map(Into::into).collect())
}

fn read_all(path: &Path) -> io::Result<String> {
    if path.is_dir() {
        fs::read_dir(path)?.map(|entry| read_all(&entry?.path())).collect()
    } else if path.extension().is_some_and(|extension| extension == "rs") && path.exists() {
        fs::read_to_string(path)
    } else {
        Ok(String::new())
    }
}

fn defined_name(line: &str) -> Option<&str> {
    let renamed = || Some(line.strip_prefix("pub use ")?.split_once(" as ")?.1);
    let rest = line.strip_prefix("pub fn ").or_else(|| line.strip_prefix("pub unsafe fn ")).or_else(renamed)?;
    rest.split(['(', '<', ';']).next()
}

pub fn signature(function: &Function) -> String {
    let process = (function.needs != Needs::Nothing).then(|| "process: &Process".to_owned());
    let parameters = function.handled().map(|parameter| {
        let neutral = neutral_type(parameter);
        let optional = parameter.optional || parameter.large_only || parameter.kind.shape == Shape::Weights;
        format!("{}: {}", parameter.name, if optional { format!("Option<{neutral}>") } else { neutral })
    });
    let large = function.sized.then(|| "large: bool".to_owned());
    let list = process.into_iter().chain(large).chain(parameters).collect::<Vec<_>>().join(", ");
    let returns = function.returns.map_or("Result<()>", |kind| kind.neutral);
    format!("pub fn {}({list}) -> {returns}", function.handler_name())
}

fn neutral_type(parameter: &Parameter) -> String {
    let neutral = parameter.kind.neutral;
    match (parameter.kind.shape, parameter.direction, &parameter.length) {
        (Shape::Buffer, ..) => neutral.into(),
        (Shape::String, Direction::Out, _) => "OutString".into(),
        (Shape::Status, Direction::In, _) => "&Status".into(),
        (Shape::Status, Direction::Out, Length::Scalar) => "OutStatus".into(),
        (Shape::Status, Direction::Out, _) => "OutStatuses".into(),
        (_, Direction::In | Direction::Ref, Length::Scalar) => neutral.into(),
        (_, Direction::In | Direction::Ref, Length::Unknown) => format!("Array<{neutral}>"),
        (_, Direction::In | Direction::Ref, Length::Given(_)) => format!("&[{neutral}]"),
        (_, Direction::Out, Length::Scalar) => format!("Out<{neutral}>"),
        (_, Direction::Out, _) => format!("OutArray<{neutral}>"),
        (_, Direction::InOut, Length::Scalar) => format!("&mut {neutral}"),
        (_, Direction::InOut, _) => format!("&mut [{neutral}]"),
    }
}
