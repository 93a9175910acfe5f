//! The table of OpenSHMEM functions, and the generators that read it.
//!
//! `shmem/functions.txt` has C prototypes, each followed by its handler in `crates/shmem-capi`. A line that starts with
//! a space continues the one above.
//!
//! ```text
//! [bitwise] context generic %and %or
//! void shmem_@_atomic_%(T *dest, T value, int pe) = atomic::%::<T>
//! ```
//!
//! A heading repeats what follows for the types and lists of `shmem/types.txt` in its brackets, and for each `%` word.
//! `@`, `T`, `BYTES` and `BASIC` stand for the type, and `%` and `OP` for the word in small and capital letters.
//! Words in capitals among the parameters are abbreviations. The marks of a heading are:
//!
//! - `context`: there is also a `shmem_ctx_` form. The handler takes a context, as it does with `default_context`.
//! - `generic`: the name without `@_` chooses by the type of its first pointer, in C11 and C++.
//! - `extension`: declared in `shmemx.h`.

pub mod entry_points;
mod generic;
pub mod header;

const ABBREVIATIONS: [(&str, &str); 6] = [
    ("TO_ALL", "T *dest, const T *source, int nreduce, ACTIVE_SET, T *pWrk, long *pSync"),
    ("ACTIVE_SET", "int PE_start, int logPE_stride, int PE_size"),
    ("TEAM_BUFFERS", "shmem_team_t team, T *dest, const T *source"),
    ("STRIDES", "ptrdiff_t dst, ptrdiff_t sst"),
    ("SIGNAL", "uint64_t *sig_addr, uint64_t signal, int sig_op"),
    ("IVARS", "volatile T *ivars, size_t nelems"),
];

#[derive(Clone, Copy, Default)]
struct Type {
    name: &'static str,
    c: &'static str,
    rust: &'static str,
    bytes: &'static str,
    basic: &'static str,
    is_typedef: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Context {
    None,
    Default,
    /// The first parameter.
    Given,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub is_extension: bool,
    /// This and the parameters are C, with `T` for the element.
    returns: String,
    parameters: Vec<String>,
    element: Type,
    context: Context,
    generic_name: Option<String>,
    handler: String,
}

impl Function {
    /// Its name in the profiling interface.
    pub fn twin(&self) -> String {
        format!("p{}", self.name)
    }
}

pub fn functions() -> Vec<Function> {
    let table = include_str!("../../shmem/functions.txt").replace("\n ", "");
    let table = ABBREVIATIONS.iter().fold(table, |table, (short, long)| table.replace(short, long));
    let (mut functions, mut elements, mut marks) = (Vec::new(), Vec::new(), Vec::new());
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some((lists, rest)) = line.strip_prefix('[').and_then(|heading| heading.split_once(']')) {
            elements = if lists.is_empty() { vec![Type::default()] } else { types(lists) };
            marks = rest.split_whitespace().collect();
            continue;
        }
        let words: Vec<_> = marks.iter().filter_map(|mark| mark.strip_prefix('%')).collect();
        for word in if words.is_empty() { vec![""] } else { words } {
            let line = replace_word(&line.replace('%', word), "OP", &word.to_uppercase());
            let plain: Vec<_> = elements.iter().map(|&element| parse(&line, element, &marks)).collect();
            let given: Vec<_> = plain.iter().filter(|_| marks.contains(&"context")).map(with_context).collect();
            functions.extend(plain.into_iter().chain(given));
        }
    }
    functions
}

fn parse(line: &str, element: Type, marks: &[&str]) -> Function {
    let parts = line.split_once(") = ").and_then(|(prototype, handler)| Some((prototype.split_once('(')?, handler)));
    let ((head, parameters), handler) = parts.unwrap_or_else(|| panic!("functions.txt cannot have {line:?}"));
    let (returns, name) = split_declaration(head);
    Function {
        name: name.replace('@', element.name),
        is_extension: marks.contains(&"extension"),
        returns: returns.into(),
        parameters: parameters.split_terminator(", ").map(String::from).collect(),
        element,
        context: if marks.iter().any(|mark| mark.ends_with("context")) { Context::Default } else { Context::None },
        generic_name: (marks.contains(&"generic") && !element.is_typedef).then(|| name.replace("@_", "")),
        handler: handler.into(),
    }
}

fn with_context(plain: &Function) -> Function {
    Function {
        name: plain.name.replacen("shmem_", "shmem_ctx_", 1),
        parameters: [&["shmem_ctx_t ctx".into()], &plain.parameters[..]].concat(),
        context: Context::Given,
        ..plain.clone()
    }
}

/// The types that these names of types and lists stand for.
fn types(names: &str) -> Vec<Type> {
    let named = |name| {
        include_str!("../../shmem/types.txt").lines().find_map(|line| {
            if let Some((list, members)) = line.split_once(" = ") {
                return (list == name).then(|| types(members));
            }
            let (own, facts) = line.trim_start_matches('*').split_once(": ").filter(|&(own, _)| own == name)?;
            let [c, rust, bytes, basic] = facts.split(", ").collect::<Vec<_>>().try_into().ok()?;
            Some(vec![Type { name: own, c, rust, bytes, basic, is_typedef: line.starts_with('*') }])
        })
    };
    names.split_whitespace().flat_map(|name| named(name).unwrap_or_else(|| panic!("types.txt lacks {name}"))).collect()
}

/// `const T *source` gives `const T *` and `source`.
fn split_declaration(declaration: &str) -> (&str, &str) {
    declaration.split_at(declaration.rfind([' ', '*']).map_or(0, |last| last + 1))
}

fn replace_word(text: &str, word: &str, replacement: &str) -> String {
    let is_separator = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
    let pieces = text.split_inclusive(is_separator).map(|piece| match piece.trim_end_matches(is_separator) == word {
        true => [replacement, &piece[word.len()..]],
        false => [piece, ""],
    });
    pieces.flatten().collect()
}
