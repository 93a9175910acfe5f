//! Completions for bash. They need nothing from the bash-completion package.

use super::function;
use crate::usage::Usage;

pub fn script(usage: &Usage) -> String {
    let functions: String = usage.family().into_iter().map(definition).collect();
    format!("{functions}complete -o default -F {} {}\n", function(&usage.command), usage.command)
}

/// Where it offers nothing, bash offers files.
fn definition(usage: &Usage) -> String {
    let first = usage.command.split(' ').count();
    let (mut delegates, mut choices, mut skips) = (String::new(), String::new(), String::new());
    for other in &usage.subcommands {
        delegates += &format!("        {}) {}; return ;;\n", other.name(), function(&other.command));
    }
    for (name, entry) in usage.flags().filter(|(_, entry)| !entry.values.is_empty()) {
        if !entry.choices().is_empty() {
            choices += &format!("        {name}) words='{}' ;;\n", entry.choices().join(" "));
        }
        skips += &format!("            {name}) ((index += {})) ;;\n", entry.values.split(' ').count());
    }
    let flags = usage.flags().map(|(name, _)| name).collect::<Vec<_>>().join(" ");
    let subcommands = usage.subcommands.iter().map(Usage::name).collect::<Vec<_>>().join(" ");
    let programs = if usage.starts_program {
        format!(
            r#"    for ((index = {first}; index < COMP_CWORD; index++)); do
        case ${{COMP_WORDS[index]}} in
{skips}            [!-]*) break ;;
        esac
    done
    ((index == COMP_CWORD)) && [[ $word == [!-]* && $word != */* ]] && programs=-c
"#
        )
    } else {
        String::new()
    };
    format!(
        r#"{name}() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} words= programs= index
    ((COMP_CWORD > {first})) && case ${{COMP_WORDS[{first}]}} in
{delegates}    esac
    ((COMP_CWORD == {first})) && words='{subcommands}'
    case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{choices}    esac
    [[ $word == -* ]] && words='{flags}'
{programs}    mapfile -t COMPREPLY < <(compgen $programs -W "$words" -- "$word")
}}

"#,
        name = function(&usage.command)
    )
}
