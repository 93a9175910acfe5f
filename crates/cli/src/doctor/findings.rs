//! Prints what was found, and counts the problems.

use crate::fault::{Result, answer};
use crate::report::count;

const LABEL_WIDTH: usize = 20;

pub struct Row {
    label: &'static str,
    text: String,
    is_problem: bool,
}

impl Row {
    pub fn fact(label: &'static str, text: impl Into<String>) -> Self {
        Self { label, text: text.into(), is_problem: false }
    }

    /// Something that keeps a job from running. A library that is absent and not asked for is only a fact.
    pub fn problem(label: &'static str, text: impl Into<String>) -> Self {
        Self { label, text: format!("PROBLEM: {}", text.into()), is_problem: true }
    }

    pub fn judged(label: &'static str, outcome: std::result::Result<String, String>) -> Self {
        outcome.map_or_else(|text| Self::problem(label, text), |text| Self::fact(label, text))
    }
}

#[derive(Default)]
pub struct Findings {
    problems: usize,
}

impl Findings {
    pub fn tell(&mut self, heading: &str, rows: &[Row]) -> Result<()> {
        self.problems += rows.iter().filter(|row| row.is_problem).count();
        let mut text = format!("\n{}\n", printable(heading));
        for row in rows {
            let labels = [row.label].into_iter().chain(std::iter::repeat(""));
            let lines = labels.zip(row.text.lines());
            text.extend(lines.map(|(label, line)| format!("  {label:LABEL_WIDTH$}{}\n", printable(line))));
        }
        answer(text).map(drop)
    }

    /// Gives the exit status.
    pub fn conclude(self) -> Result<u8> {
        let verdict = if self.problems == 0 { "No problems".into() } else { count(self.problems, "problem") };
        answer(format!("\n{verdict}.\n")).map(|_| u8::from(self.problems > 0))
    }
}

/// Names from inside a file must not steer the terminal.
fn printable(text: &str) -> String {
    text.chars().map(|it| if it.is_control() { it.escape_default().to_string() } else { it.to_string() }).collect()
}
