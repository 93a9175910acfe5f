//! From a file to text that is safe to give to the XML parser.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::platform::error::mistake;
use crate::platform::{Error, limits};

/// Reads UTF-8, UTF-16 with its byte-order mark, or else Latin-1.
pub fn read_text(path: &Path) -> Result<String, String> {
    let unreadable = |error| format!("cannot be read: {error}");
    let file = File::open(path).map_err(unreadable)?;
    check_size(file.metadata().map_err(unreadable)?.len() as usize)?;
    let mut bytes = Vec::new();
    file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    check_size(bytes.len())?;
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match &*bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(text) => text.to_owned(),
            Err(_) => rest.iter().copied().map(char::from).collect(),
        },
    };
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn check_size(bytes: usize) -> Result<(), String> {
    match bytes > limits::FILE_BYTES {
        true => Err(format!("is larger than the limit of {} MiB", limits::FILE_BYTES >> 20)),
        false => Ok(()),
    }
}

/// Blanks the XML declaration, the DOCTYPE and comments, keeping the lines, so that the parser
/// meets no entity. Also bounds what it recurses on, or takes quadratic time over.
pub fn prepare(text: &str) -> Result<String, Error> {
    check_size(text.len())?;
    let mut rest = text.trim_start_matches('\u{feff}');
    let (mut prepared, mut depth) = (String::with_capacity(rest.len()), 0);
    while let Some(start) = rest.find('<') {
        prepared.push_str(&rest[..start]);
        rest = &rest[start..];
        let (length, kept) =
            markup(rest, &mut depth).map_err(|error| error.at_line(|| prepared.matches('\n').count() + 1))?;
        match kept {
            true => prepared.push_str(&rest[..length]),
            false => prepared.extend(rest[..length].matches('\n')),
        }
        rest = &rest[length..];
    }
    Ok(prepared + rest)
}

/// The length of the markup that `text` starts with, and whether the parser needs it.
fn markup(text: &str, depth: &mut usize) -> Result<(usize, bool), Error> {
    for (open, close, kept) in [("<!--", "-->", false), ("<?", "?>", false), ("<![CDATA[", "]]>", true)] {
        if let Some(inside) = text.strip_prefix(open) {
            let length = inside.find(close).ok_or_else(|| mistake!("{open} has no {close}"))?;
            return Ok((open.len() + length + close.len(), kept));
        }
    }
    let declaration = text.starts_with("<!");
    let (mut quote, mut values) = (None, 0);
    for (at, byte) in text.bytes().enumerate() {
        match (quote, byte) {
            (Some(open), _) if open == byte => quote = None,
            (None, b'"' | b'\'') => (quote, values) = (Some(byte), values + 1),
            (None, b'[') if declaration => {
                let error = mistake!("a DOCTYPE with entities or other declarations is not read");
                return Err(error.advise("Write the values in place, and remove the part in [ ]."));
            }
            (None, b'>') => {
                if text.starts_with("</") {
                    *depth = depth.saturating_sub(1);
                } else if !declaration && !text[..at].ends_with('/') {
                    *depth += 1;
                }
                if *depth > limits::ELEMENT_DEPTH {
                    return Err(mistake!("elements nest deeper than the limit of {}", limits::ELEMENT_DEPTH));
                }
                return Ok((at + 1, !declaration));
            }
            (_, b'<') if at > 0 => break,
            _ if values > limits::ATTRIBUTES => {
                return Err(mistake!("an element has more than the limit of {} attributes", limits::ATTRIBUTES));
            }
            _ => {}
        }
    }
    Err(mistake!("this tag does not end").advise("Look for a missing quote or \">\"."))
}
