//! The little JSON that the files need.

use std::fmt::{self, Display, Formatter, Write};

/// A string. It has no `<`, so it cannot end a page's `script` element either.
pub struct Text<T>(pub T);

impl<T: AsRef<str>> Display for Text<T> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_char('"')?;
        for letter in self.0.as_ref().chars() {
            match letter {
                '"' | '\\' => write!(out, "\\{letter}")?,
                ..' ' | '<' | '>' | '&' => write!(out, "\\u{:04x}", letter as u32)?,
                _ => out.write_char(letter)?,
            }
        }
        out.write_char('"')
    }
}

pub fn text_or_null(text: Option<&str>) -> String {
    text.map_or("null".into(), |text| Text(text).to_string())
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(","))
}
