//! The table of flags. Each may be spelt with one dash or two.

use tutti_params::kind::Kind;
use tutti_params::placement::Level;
use tutti_sys::topology::parse_cpu_list;

use super::{Input, Parser, Question, simulator};
use crate::fault::{Fault, Result};
use crate::usage::{Entry, Usage};

pub(super) struct Flag {
    /// Separated by spaces, as the peers spell them.
    names: &'static str,
    pub values: &'static str,
    help: &'static str,
    pub apply: fn(&mut Parser) -> Result<()>,
}

pub(super) const fn flag(
    names: &'static str,
    values: &'static str,
    help: &'static str,
    apply: fn(&mut Parser) -> Result<()>,
) -> Flag {
    Flag { names, values, help, apply }
}

pub(super) fn store<T>(value: T, place: &mut T) -> Result<()> {
    *place = value;
    Ok(())
}

#[rustfmt::skip]
const FLAGS: &[Flag] = &[
    flag("-n -np -c", "COUNT", "Ranks of this program", |p| store(p.count()?, &mut p.app.ranks)),
    flag("-wdir -wd", "DIR", "Working directory of this program",
        |p| store(Some(p.value()?.into()), &mut p.app.settings.directory)),
    flag("-gwdir", "DIR", "Working directory of all programs",
        |p| store(Some(p.value()?.into()), &mut p.options.shared.directory)),
    flag("-path", "DIRS", "Where to look for this program before PATH",
        |p| store(Some(p.value()?), &mut p.app.settings.search_path)),
    flag("-configfile --app", "FILE", "Read flags and programs from a file, one program a line",
        Parser::read_config_file),
    flag("-x", "NAME[=VALUE]", "Set a variable; before the first program, for all programs",
        |p| p.read_variable(p.options.apps.is_empty(), false)),
    flag("-env", "NAME VALUE", "Set a variable for this program", |p| p.read_variable(false, true)),
    flag("-genv", "NAME VALUE", "Set a variable for all programs", |p| p.read_variable(true, true)),
    flag("-envlist", "NAME,...", "This program inherits only these variables", |p| p.read_variable_list(false)),
    flag("-genvlist", "NAME,...", "All programs inherit only these variables", |p| p.read_variable_list(true)),
    flag("-envnone", "", "This program inherits no variables", |p| p.inherit(false, false)),
    flag("-genvnone", "", "No program inherits variables", |p| p.inherit(true, false)),
    flag("-envall", "", "This program inherits all variables", |p| p.inherit(false, true)),
    flag("-genvall", "", "All programs inherit all variables (the default)", |p| p.inherit(true, true)),
    flag("--mca --gmca --omca --prtemca --pmixmca", "NAME VALUE", "Set a parameter; `tutti info` lists them",
        |p| p.text().and_then(|name| p.set_to_value(&name))),
    flag("--param-file --tune", "FILE,...", "Read parameters from files", |p| p.set_to_value("param_file")),
    flag("--bind-to", "PART[:COUNT]", "Confine each rank to a hwthread, core, l3cache, numa, package, or none",
        |p| p.set_to_value("bind_to")),
    flag("--map-by", "PART[:PE=CORES]", "Deal ranks out to slots, nodes or such parts in turn; also ppr:COUNT:PART",
        |p| p.set_to_value("map_by")),
    flag("--cpus-per-rank --cpus-per-proc", "COUNT", "Cores for each rank",
        |p| store(p.count()?, &mut p.options.cores_per_rank)),
    flag("--cpu-set --cpu-list", "LIST", "Use only these CPUs, numbered as Linux does",
        |p| store(Some(p.parsed("a list such as 0-3,8", parse_cpu_list)?), &mut p.options.cpu_set)),
    flag("--report-bindings", "", "Print the CPUs of each rank", |p| p.set("report_bindings", "true")),
    flag("--host -hosts -H", "HOST[:SLOTS],...", "Hosts of this program, and of those that name none",
        Parser::read_host_list),
    flag("--hostfile --machinefile -machine -f", "FILE", "The same, from a file", Parser::read_host_file),
    flag("--default-hostfile", "FILE", "The host file to use if nothing else names hosts",
        |p| p.set_to_value("default_hostfile")),
    flag("-ppn -N --npernode -perhost", "COUNT", "Ranks for each host, in place of its slots",
        |p| store(p.count()?, &mut p.options.ranks_per_node)),
    flag("--pernode", "", "One rank for each host", |p| store(Some(1), &mut p.options.ranks_per_node)),
    flag("--bynode -rr", "", "The same as --map-by node", |p| p.set("map_by", "node")),
    flag("--rank-by", "node|slot", "Number the ranks across the hosts, or host by host",
        |p| store(Some(p.parsed("node, or slot or another part", is_node)?), &mut p.options.numbers_cyclically)),
    flag("--oversubscribe", "", "Number ranks host by host even if they outnumber the slots",
        |p| store(Some(true), &mut p.options.oversubscribes)),
    flag("--nooversubscribe", "", "Refuse more ranks than slots", |p| store(Some(false), &mut p.options.oversubscribes)),
    flag("--nolocal", "", "Start no rank on this machine", |p| store(true, &mut p.options.avoids_this_machine)),
    flag("--display-map", "", "Print the ranks of each host", |p| p.set("display_map", "true")),
    flag("--display", "map,bind", "The same as --display-map and --report-bindings", Parser::read_displays),
    flag("-launcher -bootstrap", "ssh|rsh|slurm|fork", "How to start ranks on other hosts",
        |p| p.set_to_value("launcher")),
    flag("-launcher-exec -bootstrap-exec", "PROGRAM", "Use this in place of ssh", |p| p.set_to_value("plm_rsh_agent")),
    flag("-usize", "COUNT", "The value of MPI_UNIVERSE_SIZE", |p| p.set_to_value("universe_size")),
    flag("-memory-alloc-kinds", "KIND,...", "The memory allocation kinds to ask for",
        |p| p.set_to_value("memory_alloc_kinds")),
    flag("-initial-errhandler", "NAME", "The error handler to start with, such as mpi_errors_return",
        |p| p.set_to_value("initial_errhandler")),
    flag("--tag-output", "", "Start each line with [1,RANK]<stdout>:", |p| p.set("tag_output", "true")),
    flag("-prepend-rank -l", "", "Start each line with [RANK]",
        |p| store(Some("[%r] ".into()), &mut p.options.line_prefix)),
    flag("-prepend-pattern", "TEXT", "Start each line with TEXT: %r is the rank, %j the job, %h the host, %s the stream",
        |p| store(Some(p.text()?), &mut p.options.line_prefix)),
    flag("--merge-stderr-to-stdout", "", "Send the ranks' standard error to standard output",
        |p| store(true, &mut p.options.merges_errors)),
    flag("--stdin", "RANK|none", "Who reads standard input (rank 0)",
        |p| store(p.parsed("a rank or none", input)?, &mut p.options.input)),
    flag("--timeout", "SECONDS", "End the job after this long, with status 124", |p| p.set_to_value("job_timeout")),
    flag("--profile", "FILE.html", "Write a page that shows where the job's time in MPI went",
        |p| store(p.new_file()?, &mut p.options.profile.page)),
    flag("--trace", "FILE.json", "Write a timeline of the calls, for Perfetto",
        |p| store(p.new_file()?, &mut p.options.profile.trace)),
    flag("--check", "", "Look for mistakes in the program's use of MPI", |p| p.set("check", "true")),
    flag("--version -V -info", "", "Print the version", |p| store(Some(Question::Version), &mut p.options.question)),
    flag("--help -h", "", "Print this help", |p| store(Some(Question::Help), &mut p.options.question)),
    flag("--allow-run-as-root --use-hwthread-cpus --byslot --quiet -q --noprefix --enable-x --disable-x", "",
        "Accepted, and not needed", |_| Ok(())),
    flag("--prefix -iface -rmk", "VALUE", "Accepted, and without effect",
        |p| p.value().map(drop)),
];

fn input(text: &str) -> Option<Input> {
    if text == "none" { Some(Input::Nobody) } else { text.parse().ok().map(Input::Rank) }
}

/// Within a host, ranks are always numbered in the order in which they are dealt out.
fn is_node(order: &str) -> Option<bool> {
    let order = order.split(':').next().unwrap_or_default().to_ascii_lowercase();
    if ["fill", "span"].contains(&order.as_str()) {
        Some(false)
    } else {
        Level::parse(&order).map(|it| it == Level::Node)
    }
}

fn bare(spelling: &str) -> &str {
    spelling.trim_start_matches('-')
}

/// The simulator's come first, and so hide others of the same name.
fn all(is_simulator: bool) -> impl Iterator<Item = &'static Flag> {
    simulator::FLAGS.iter().filter(move |_| is_simulator).chain(FLAGS)
}

pub(super) fn find(spelling: &str, is_simulator: bool) -> Result<&'static Flag> {
    // SMPI's `-trace` takes no file.
    let names = || {
        all(is_simulator && spelling != "--trace").flat_map(|flag| flag.names.split(' ').map(move |name| (name, flag)))
    };
    let named = |wanted: &str| names().find(|(name, _)| bare(name) == wanted);
    named(bare(spelling)).map(|(_, flag)| flag).ok_or_else(|| {
        let long_names = names().map(|(name, _)| bare(name)).filter(|name| name.len() > 1);
        let advice = match tutti_params::closest(bare(spelling), long_names).and_then(named) {
            Some((name, _)) => format!("did you mean {name}?"),
            None => "--help lists the flags".into(),
        };
        Fault::usage(format!("unknown flag {spelling:?}: {advice}"))
    })
}

pub fn usage(command: &str, is_simulator: bool) -> Usage {
    Usage {
        command: command.into(),
        arguments: "[FLAGS] PROGRAM [ARGUMENTS] [: [FLAGS] PROGRAM [ARGUMENTS]]...".into(),
        purpose: if is_simulator { "Simulate an MPI job on a described cluster" } else { "Start an MPI job" }.into(),
        details: "Every flag may be spelt with one dash or two.".into(),
        entries: all(is_simulator).map(|flag| Entry::new(flag.names, flag.values, flag.help)).collect(),
        subcommands: Vec::new(),
        starts_program: true,
    }
}
