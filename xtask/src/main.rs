//! Builds, installs, packages, runs and tests Tutti.
#![forbid(unsafe_code)]

mod audit;
mod dist;
mod files;
mod fortran;
mod install;
mod licences;
mod run;
mod test;
mod workspace;

use std::process::ExitCode;

use lexopt::{Arg, Parser};
use tutti_api::{handlers, table};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  run [--dev] [-n RANKS] PROGRAM [ARGUMENT..]  Build Tutti and run a C or C++ file, or a binary, on it
  install --prefix DIR [--dev] [--only ABI]..  Build Tutti and install it in DIR, which may be moved later
  dist [--out DIR] [--dev] [--only KIND]..     Build Tutti and package it in DIR (target/dist): wheel, tarball and deb
       [--from PREFIX]                         Package what install has put in PREFIX, without building
  test [--release] [--no-skips] [FILTER..]     Run the tests; with --no-skips, a missing optional package fails
  handlers CHAPTER                             Print the handlers' signatures for api/table/CHAPTER.txt

--dev builds faster and runs slower. --only leaves out the other kinds, or the other ABIs: standard, mpich or ompi.";

fn main() -> ExitCode {
    dispatch(&mut Parser::from_env()).unwrap_or_else(|error| {
        eprintln!("xtask: {error}");
        ExitCode::FAILURE
    })
}

fn dispatch(parser: &mut Parser) -> Result<ExitCode> {
    match parser.next()? {
        Some(Arg::Value(command)) => match command.to_str() {
            Some("run") => return run::command(parser),
            Some("install") => install::command(parser)?,
            Some("dist") => dist::command(parser)?,
            Some("test") => test::command(parser)?,
            Some("handlers") => print_handlers(&parser.value()?.to_string_lossy())?,
            Some("help") => println!("{USAGE}"),
            _ => return Err(format!("there is no command {command:?}\n{USAGE}").into()),
        },
        Some(Arg::Short('h') | Arg::Long("help")) => println!("{USAGE}"),
        Some(other) => return Err(other.unexpected().into()),
        None => return Err(format!("no command was given\n{USAGE}").into()),
    }
    Ok(ExitCode::SUCCESS)
}

fn print_handlers(chapter: &str) -> Result<()> {
    let mut functions = table::functions();
    functions.extend(table::older_functions());
    functions.retain(|function| function.chapter == chapter);
    if functions.is_empty() {
        return Err(format!("api/table has no chapter {chapter:?}").into());
    }
    functions.iter().for_each(|function| println!("{}", handlers::signature(function)));
    Ok(())
}
