//! What a rank tells the test's process. A note ends a line of its standard output, and so keeps its place there.

use std::io::{self, Write};

const MARK: &str = "\0tutti\0";
const LINE_BREAK: &str = "\0";

pub enum Note {
    /// The output so far was the harness's, or has been seen already.
    Started,
    /// It goes on from "rank 1", and explains a failure if one follows. A panic may yet be caught.
    Trouble(String),
    Passed,
}

impl Note {
    pub fn send(&self) {
        let text = match self {
            Self::Started => "started".into(),
            Self::Trouble(text) => format!("trouble {}", text.replace('\n', LINE_BREAK)),
            Self::Passed => "passed".into(),
        };
        // Without the test's process, nobody is left to tell.
        let _ = writeln!(io::stdout(), "{MARK}{text}");
    }

    /// What the program has printed on a line, and the note after that.
    pub fn split(line: &str) -> Option<(&str, Self)> {
        let (printed, text) = line.split_once(MARK)?;
        let note = match text {
            "started" => Self::Started,
            "passed" => Self::Passed,
            _ => Self::Trouble(text.strip_prefix("trouble ")?.replace(LINE_BREAK, "\n")),
        };
        Some((printed, note))
    }
}
