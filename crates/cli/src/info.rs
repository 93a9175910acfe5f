//! `tutti info`: the parameters, with the value and source of each.

use tutti_params::{DECLARATIONS, Declaration, Inputs, Loaded, Source};

use crate::VERSION;
use crate::fault::{Result, answer, say};

#[derive(clap::Args)]
pub struct Request {
    /// Explain only the parameters whose names contain these words
    names: Vec<String>,

    /// Set a parameter, as mpiexec would
    #[arg(long, num_args = 2, value_names = ["NAME", "VALUE"], allow_hyphen_values = true)]
    mca: Vec<String>,

    /// Explain every parameter
    #[arg(short, long)]
    all: bool,

    /// Print the reference of all parameters as Markdown
    #[arg(long, exclusive = true)]
    markdown: bool,
}

pub fn run(request: &Request) -> Result<u8> {
    if request.markdown {
        return answer(reference());
    }
    let command_line = request.mca.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect();
    let mut loaded = Loaded::read(&Inputs { command_line, ..Inputs::of_this_process() })?;
    if let Some(tuning) = tutti_boot::tuning::find(&loaded.params, |warning| say("tutti", warning)) {
        loaded.tune(&tuning);
    }
    loaded.doubts.iter().for_each(|doubt| say("tutti", &format!("warning: {doubt}")));
    if let Some(name) = request.names.iter().find(|name| !DECLARATIONS.iter().any(|declared| matches(declared, name))) {
        return Err(tutti_params::ParamError::unknown_name(name, Source::CommandLine).into());
    }

    let is_wanted = |declared| request.names.is_empty() || request.names.iter().any(|name| matches(declared, name));
    let width = DECLARATIONS.iter().map(|declared| declared.name.len()).max().unwrap_or_default();
    let mut text = String::new();
    if request.names.is_empty() {
        text = format!("Tutti {VERSION}, MPI 5.0\n\n{:width$}  {:12}  SOURCE\n", "PARAMETER", "VALUE");
    }
    for (declared, source) in loaded.entries().filter(|(declared, _)| is_wanted(declared)) {
        let value = Some(declared.value(&loaded.params)).filter(|value| !value.is_empty()).unwrap_or("\"\"".into());
        text += &format!("{:width$}  {value:12}  {source}\n", declared.name);
        if request.all || !request.names.is_empty() {
            text += &format!("    {}\n    Takes {}.\n", declared.doc(), declared.takes());
            text.extend(declared.open_mpi.iter().map(|alias| format!("    Also known as {}.\n", alias.name)));
        }
    }
    answer(text)
}

fn matches(declared: &Declaration, word: &str) -> bool {
    declared.name.contains(&word.to_ascii_lowercase())
        || tutti_params::find(word).is_some_and(|found| found.name == declared.name)
}

fn reference() -> String {
    let mut text = String::from(
        "# Parameters\n\n\
         [Running programs](running.md#parameters) says how to set them. This page is the output of\n\
         `tutti info --markdown`; the declarations are in `crates/params/src/declared/`.\n",
    );
    for area in DECLARATIONS.chunk_by(|a, b| a.area == b.area) {
        text += &format!("\n## {}\n\n| Name | Default | Meaning | Takes | Open MPI's names |\n", area[0].area);
        text += "|---|---|---|---|---|\n";
        for declared in area {
            let default = if declared.default.is_empty() { "empty".into() } else { format!("`{}`", declared.default) };
            let aliases: Vec<_> = declared.open_mpi.iter().map(|alias| format!("`{}`", alias.name)).collect();
            let cells =
                [format!("`{}`", declared.name), default, declared.doc().into(), declared.takes(), aliases.join(", ")];
            text += &format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
        }
    }
    text
}
