//! Checks that every dependency may be passed on under Tutti's own terms.

use std::iter::Peekable;
use std::str::SplitWhitespace;

/// Permissive licences, which ask for no more than a notice.
const ALLOWED: [&str; 9] =
    ["0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "ISC", "MIT", "Unicode-3.0", "Unlicense", "Zlib"];
const ALLOWED_EXCEPTIONS: [&str; 1] = ["LLVM-exception"];

type Words<'a> = Peekable<SplitWhitespace<'a>>;

#[test]
fn every_dependency_has_an_allowed_licence() {
    let dependencies = super::dependencies().unwrap();
    assert!(dependencies.iter().any(|it| it.title.starts_with("libc v")));
    let refused = dependencies.iter().filter(|it| !is_allowed(&it.licence));
    let refused: Vec<_> = refused.map(|it| format!("{}: {:?}", it.title, it.licence)).collect();
    assert!(refused.is_empty(), "these have no licence on the list in {}: {refused:#?}", file!());
}

#[test]
fn expressions_are_read_as_spdx_defines_them() {
    for allowed in [
        "MIT/Apache-2.0",
        "GPL-3.0-only OR MIT",
        "(MIT OR GPL-3.0-only) AND Unicode-3.0",
        "MIT OR Zlib AND GPL-3.0-only",
        "Apache-2.0 WITH LLVM-exception",
    ] {
        assert!(is_allowed(allowed), "{allowed}");
    }
    for refused in [
        "",
        "MIT-like",
        "MIT AND GPL-3.0-only",
        "(MIT OR Zlib) AND GPL-3.0-only",
        "Apache-2.0 WITH Commons-Clause",
        "MIT OR",
        "(MIT",
        "MIT GPL-3.0-only",
    ] {
        assert!(!is_allowed(refused), "{refused}");
    }
}

/// Older crates write `/` for `OR`.
fn is_allowed(expression: &str) -> bool {
    let spaced = expression.replace('/', " OR ").replace('(', " ( ").replace(')', " ) ");
    let mut words = spaced.split_whitespace().peekable();
    alternatives(&mut words) == Some(true) && words.next().is_none()
}

/// `None` if the expression is malformed.
fn alternatives(words: &mut Words) -> Option<bool> {
    let first = conjunction(words)?;
    Some(if words.next_if_eq(&"OR").is_some() { first | alternatives(words)? } else { first })
}

fn conjunction(words: &mut Words) -> Option<bool> {
    let first = match words.next()? {
        "(" => alternatives(words).filter(|_| words.next() == Some(")"))?,
        licence if words.next_if_eq(&"WITH").is_some() => {
            ALLOWED_EXCEPTIONS.contains(&words.next()?) && ALLOWED.contains(&licence)
        }
        licence => ALLOWED.contains(&licence),
    };
    Some(if words.next_if_eq(&"AND").is_some() { first & conjunction(words)? } else { first })
}
