//! Completions for zsh.

use super::function;
use crate::usage::{Entry, Usage};

/// zsh makes the file the body of a function of its name, which the file then defines anew and calls.
pub fn script(usage: &Usage) -> String {
    let functions: String = usage.family().into_iter().map(definition).collect();
    format!("#compdef {}\n\n{functions}{} \"$@\"\n", usage.command, function(&usage.command))
}

fn definition(usage: &Usage) -> String {
    let mut text = format!("{}() {{\n", function(&usage.command));
    if !usage.subcommands.is_empty() {
        let described = |other: &Usage| quoted(&format!("{}:{}", other.name(), other.purpose));
        let subcommands = usage.subcommands.iter().map(described).collect::<Vec<_>>().join(" ");
        text += &format!("    local -a subcommands=({subcommands})\n");
        text += "    (( CURRENT == 2 )) && _describe command subcommands\n";
        text += "    (( CURRENT > 2 )) && case $words[2] in\n";
        for other in &usage.subcommands {
            let (name, function) = (other.name(), function(&other.command));
            text += &format!("        {name}) shift words; (( CURRENT-- )); {function}; return ;;\n");
        }
        text += "    esac\n";
    }
    let rest = match usage {
        Usage { starts_program: true, .. } => Some("*::program:_normal".into()),
        _ => usage.subcommands.is_empty().then(|| "*:file:_files".into()),
    };
    text += "    _arguments";
    for specification in usage.flags().map(|(name, entry)| specification(name, entry)).chain(rest) {
        text += &format!(" \\\n        {}", quoted(&specification));
    }
    text + "\n}\n\n"
}

fn specification(name: &str, entry: &Entry) -> String {
    let action = if entry.choices().is_empty() { "_files".into() } else { format!("({})", entry.choices().join(" ")) };
    let values: String = entry.values.split_whitespace().map(|value| format!(":{}:{action}", escaped(value))).collect();
    format!("*{}[{}]{values}", escaped(name), escaped(&entry.help))
}

/// These signs separate the parts of a specification.
fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace(':', r"\:").replace('[', r"\[").replace(']', r"\]")
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
