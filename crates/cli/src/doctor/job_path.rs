//! Which path a job takes with the settings in force. Each choice is made by the code that makes it for a job.

use std::io;

use tutti_boot::nodes::own_addresses;
use tutti_boot::{Launcher, Protocol};
use tutti_engine::Carriage;
use tutti_params::{Loaded, Params, Source};

use super::findings::Row;
use super::machine::Offers;
use super::probe::Answer;
use crate::fault::Result;
use crate::mpiexec::command_line;
use crate::mpiexec::hosts::Starter;
use crate::mpiexec::plan::Plan;
use crate::program::own_path;
use crate::report::{bytes, count};

pub fn rows(loaded: &mut Loaded, offers: &Offers) -> Vec<Row> {
    let tuning = apply_tuning(loaded);
    let mut rows = match plan() {
        Ok(plan) => vec![Row::fact("Under mpiexec", ranks(&plan)), Row::fact("Other hosts", starter(&plan.starter))],
        Err(fault) => vec![Row::problem("Under mpiexec", fault.message)],
    };
    let files = loaded.files.iter().map(|file| file.display().to_string());
    let settings = loaded.entries().filter(|(_, source)| !matches!(source, Source::Default | Source::Tuning(_)));
    let settings = settings.map(|(it, source)| format!("{} = {} ({source})", it.name, it.value(&loaded.params)));
    rows.extend([
        Row::judged("Started directly", launcher()),
        Row::fact("Within a node", within_a_node(&loaded.params, &offers.copy)),
        Row::judged("Between nodes", between_nodes(&loaded.params, &offers.ucx)),
        Row::judged("Collectives", collectives(&loaded.params, &offers.ucc)),
        Row::fact("Parameter files", one_a_line(files, "none")),
        Row::fact("Parameters", one_a_line(settings, "none is set")),
        Row::fact("Tuning file", tuning),
    ]);
    rows
}

/// That of `mpiexec PROGRAM`.
fn plan() -> Result<Plan> {
    Plan::new("tutti", command_line::parse(&[own_path()?.into()], false)?)
}

fn ranks(plan: &Plan) -> String {
    let ranks = count(plan.size as usize, "rank");
    if plan.simulation.is_some() {
        return format!("{ranks} by default, simulated because sim_platform or sim_cluster is set");
    }
    let place = match plan.hosts.are_named {
        true if plan.hosts.is_allocated => format!("the Slurm allocation's {}", count(plan.nodes.len(), "host")),
        true => format!("the default host file's {}", count(plan.nodes.len(), "host")),
        false if plan.nodes.len() > 1 => count(plan.nodes.len(), "pretended node"),
        false => "this machine".into(),
    };
    let binding = match &plan.bindings {
        _ if plan.nodes.iter().all(|node| !node.is_local) => "",
        Some(_) => ", bound to CPUs",
        None => ", not bound",
    };
    let crowding = if plan.is_crowded { ", and more than the CPUs here" } else { "" };
    format!("{ranks} by default, on {place}{binding}{crowding}")
}

fn starter(starter: &Starter) -> String {
    let command = match starter {
        Starter::Agent(words) => words.join(" ".as_ref()).to_string_lossy().into_owned(),
        Starter::Srun => "srun".into(),
    };
    starter.check("them").map_or_else(|fault| fault.message, |()| format!("are reached with {command}"))
}

fn launcher() -> Answer {
    let protocol = match Launcher::expected_protocol().map_err(|error| error.to_string())? {
        None => return Ok("a program is a job of one rank".into()),
        Some(Protocol::Own) => "of Tutti's mpiexec",
        Some(Protocol::Pmi) => "by PMI-1",
        Some(Protocol::Pmix) => "by PMIx",
    };
    Ok(format!("a program joins a job {protocol}, as rank {}", Launcher::expected_rank()))
}

fn within_a_node(params: &Params, copy: &Answer) -> String {
    let large = match (params.shm_single_copy, copy) {
        (true, Ok(_)) => "may be copied by the kernel",
        (true, Err(_)) => "are streamed, since cross-process copy is refused",
        (false, _) => "are streamed, since shm_single_copy is off",
    };
    format!("shared memory; messages above {} {large}", bytes(params.shm_eager_limit as u64))
}

fn between_nodes(params: &Params, ucx: &Answer) -> Answer {
    let addresses = own_addresses(params).map_err(|error| error.to_string())?;
    let addresses = addresses.iter().map(|address| address.ip.to_string()).collect::<Vec<_>>().join(", ");
    match Carriage::choose(params.pml, || ucx.clone().map_err(|_| io::Error::other("it is unavailable"))) {
        Ok(Carriage::Ucx(version)) => Ok(format!("UCX {version}, after a greeting over TCP at {addresses}")),
        Ok(Carriage::Tcp(cause)) => Ok(format!("TCP at {addresses}; not UCX, since {cause}")),
        Err(cause) => Err(format!("pml asks for UCX, but {cause}")),
    }
}

fn collectives(params: &Params, ucc: &Answer) -> Answer {
    let mut order = tutti_coll::component_order(params);
    if order.contains(&"ucc") && ucc.is_err() {
        return Err("coll_ucc_enable asks for UCC, but it is unavailable".into());
    }
    order.push("tuned");
    let rules = match params.coll_node_rules.len() {
        0 => String::new(),
        rules => format!("; within a node, after {}", count(rules, "rule")),
    };
    Ok(format!("offered in turn to {}{rules}", order.join(", ")))
}

/// Gives the file's name, or why there is none.
fn apply_tuning(loaded: &mut Loaded) -> String {
    let mut absence = "none; `tutti tune` writes one".to_owned();
    let Some(tuning) = tutti_boot::tuning::find(&loaded.params, |warning| absence = warning.into()) else {
        return absence;
    };
    loaded.tune(&tuning);
    tuning.path.display().to_string()
}

fn one_a_line(items: impl Iterator<Item = String>, otherwise: &str) -> String {
    items.reduce(|text, item| text + "\n" + &item).unwrap_or_else(|| otherwise.into())
}
