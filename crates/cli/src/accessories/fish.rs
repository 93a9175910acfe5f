//! Completions for fish.

use crate::usage::Usage;

pub fn script(usage: &Usage) -> String {
    usage.family().into_iter().map(rules).collect()
}

fn rules(usage: &Usage) -> String {
    let mut words = usage.command.split(' ');
    let mut start = format!("complete -c {}", words.next().unwrap_or_default());
    let entered = words.map(|word| format!("__fish_seen_subcommand_from {word}"));
    let passed = usage.subcommands.iter().map(|other| format!("not __fish_seen_subcommand_from {}", other.name()));
    let condition = entered.chain(passed).collect::<Vec<_>>().join("; and ");
    if !condition.is_empty() {
        start += &format!(" -n {}", quoted(&condition));
    }
    let no_files = if usage.starts_program { "" } else { " -f" };
    let mut text = String::new();
    for other in &usage.subcommands {
        text += &format!("{start}{no_files} -a {} -d {}\n", other.name(), quoted(&other.purpose));
    }
    for (name, entry) in usage.flags() {
        let style = if name.starts_with("--") { "-l" } else { "-o" };
        let value = match entry.choices().join(" ") {
            _ if entry.values.is_empty() => String::new(),
            choices if choices.is_empty() => " -r".into(),
            choices => format!(" -x -a {}", quoted(&choices)),
        };
        text += &format!("{start} {style} {}{value} -d {}\n", name.trim_start_matches('-'), quoted(&entry.help));
    }
    text
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}
