//! Gathers the usage of every command, from clap and from the tables of flags.

use clap::{Arg, Command};

use crate::mpiexec::command_line;
use crate::names::{self, Role};
use crate::sim;
use crate::usage::{Entry, Usage};
use crate::wrapper;

pub fn all(mut tutti: Command) -> Vec<Usage> {
    tutti.build();
    let others = names::all().map(|(name, role)| of_role(name, role));
    [of_clap("tutti".into(), &tutti)].into_iter().chain(others).collect()
}

fn of_role(command: &str, role: Role) -> Usage {
    match role {
        Role::Launcher => command_line::usage(command, false),
        Role::Simulator => sim::usage(command),
        Role::Wrapper(language) | Role::SmpiWrapper(language) => wrapper::usage(command, language),
    }
}

fn of_clap(command: String, definition: &Command) -> Usage {
    let shown = definition.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help");
    let subcommand = |it: &Command| {
        let command = format!("{command} {}", it.get_name());
        match names::role_of_subcommand(it.get_name()) {
            Some(role) => of_role(&command, role),
            None => of_clap(command, it),
        }
    };
    let subcommands: Vec<_> = shown.map(subcommand).collect();
    let arguments = || definition.get_arguments().filter(|argument| !argument.is_hide_set());
    let operands = arguments().filter(|argument| argument.is_positional()).map(|argument| format!(" {argument}"));
    let tail = if subcommands.is_empty() { operands.collect() } else { String::from(" COMMAND") };
    Usage {
        arguments: format!("[FLAGS]{tail}"),
        purpose: definition.get_about().map(ToString::to_string).unwrap_or_default().trim_end_matches('.').into(),
        entries: arguments().map(entry).collect(),
        command,
        subcommands,
        ..Usage::default()
    }
}

fn entry(argument: &Arg) -> Entry {
    let help = argument.get_help().map(ToString::to_string).unwrap_or_default();
    let takes_values = argument.get_action().takes_values();
    let values = argument.get_value_names().filter(|_| takes_values).unwrap_or_default();
    let values = values.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(" ");
    if argument.is_positional() {
        return Entry::new(&values, "", &help);
    }
    let short = argument.get_short().map(|letter| format!("-{letter}"));
    let long = argument.get_long().map(|word| format!("--{word}"));
    Entry { names: short.into_iter().chain(long).collect(), values, help }
}
