//! Man pages, in roff.

use crate::VERSION;
use crate::usage::Usage;

pub fn title(usage: &Usage) -> String {
    usage.command.replace(' ', "-")
}

pub fn page(usage: &Usage) -> String {
    let name = escaped(&title(usage));
    let mut lines = vec![
        format!(".TH {} 1 \"\" \"Tutti {VERSION}\" \"Tutti Manual\"\n.nh\n.ad l", name.to_uppercase()),
        format!(".SH NAME\n{name} \\- {}", escaped(&usage.purpose)),
        format!(".SH SYNOPSIS\n{}\n{}", bold(&usage.command), escaped(&usage.arguments)),
        format!(".SH DESCRIPTION\n{}", escaped(format!("{}. {}", usage.purpose, usage.details).trim_end())),
    ];
    if !usage.subcommands.is_empty() {
        lines.push(".SH COMMANDS".into());
    }
    for other in &usage.subcommands {
        lines.push(format!(".TP\n{}\n{}; see {}(1)", bold(other.name()), escaped(&other.purpose), bold(&title(other))));
    }
    lines.push(".SH OPTIONS".into());
    for entry in &usage.entries {
        let names = entry.names.iter().map(|name| bold(name)).collect::<Vec<_>>().join(", ");
        let values =
            if entry.values.is_empty() { String::new() } else { format!(" \\fI{}\\fR", escaped(&entry.values)) };
        lines.push(format!(".TP\n{names}{values}\n{}", escaped(&entry.help)));
    }
    let related = bold(if usage.command == "tutti" { "mpiexec" } else { "tutti" });
    lines.push(format!(".SH SEE ALSO\n{related}(1). The manual is in \\fIshare/doc/tutti\\fR of Tutti's prefix.\n"));
    lines.join("\n")
}

fn bold(text: &str) -> String {
    format!("\\fB{}\\fR", escaped(text))
}

/// A dot or an apostrophe at the start of a line would make it a request.
fn escaped(text: &str) -> String {
    let text = text.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq").replace('`', "\\(ga");
    let guard = if text.starts_with('.') { "\\&" } else { "" };
    format!("{guard}{}", text.replace('\n', " "))
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_is_never_a_request() {
        assert_eq!(super::escaped(".so 'a'\n.b \\c -n"), r"\&.so \(aqa\(aq .b \ec \-n");
    }
}
