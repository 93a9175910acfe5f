//! What a simulation has found, for the last lines, the profile and the trace.

use std::time::Duration;

use tutti_sim::scheduler::{Progress, Summary};

use super::setup::Simulation;

const LINKS_IN_TEXT: usize = 5;

pub struct Outcome {
    /// Simulated.
    pub seconds: f64,
    /// The busiest first.
    pub links: Vec<LinkLoad>,
    messages: u64,
    real: Duration,
    is_repeatable: bool,
}

pub struct LinkLoad {
    pub name: String,
    pub bytes: f64,
    /// For how long it carried anything.
    pub busy_seconds: f64,
    pub bandwidth: f64,
}

impl Outcome {
    pub(super) fn new(summary: &Summary, simulation: &Simulation, real: Duration) -> Self {
        let platform = &simulation.platform;
        let links = summary.busiest_links.iter().map(|used| LinkLoad {
            name: platform.link_name(used.link),
            bytes: used.bytes,
            busy_seconds: used.busy,
            bandwidth: platform.link(used.link).bandwidth,
        });
        let &Summary { virtual_seconds, messages, is_repeatable, .. } = summary;
        Self { seconds: virtual_seconds, links: links.collect(), messages, real, is_repeatable }
    }

    /// Of a simulation that could not go on.
    pub(super) fn cut_short(Progress { virtual_seconds, messages, .. }: Progress, real: Duration) -> Self {
        Self { seconds: virtual_seconds, links: Vec::new(), messages, real, is_repeatable: true }
    }

    /// Headlines, with indented details. A job that `is_profiled` shows its timing unasked.
    pub fn report(&self, simulation: &Simulation, is_profiled: bool) -> String {
        let mut text = String::new();
        if !self.is_repeatable && !simulation.settings.simulate_computation {
            text += "warning: time went on while a rank was blocked outside MPI, so this run may not repeat exactly\n";
        }
        if !simulation.settings.display_timing && (!is_profiled || simulation.is_quiet) {
            return text;
        }
        let (ranks, hosts, real) = (simulation.node_of.len(), simulation.nodes.len(), self.real.as_secs_f64());
        text += &format!("simulated time: {:.9} s\n", self.seconds);
        text += &format!("  ranks: {ranks}, hosts: {hosts}, messages: {}, real time: {real:.2} s\n", self.messages);
        let links = &self.links[..self.links.len().min(LINKS_IN_TEXT)];
        let width = links.iter().map(|link| link.name.chars().count()).max().unwrap_or(0);
        text += if links.is_empty() { "" } else { "  busiest links:\n" };
        for LinkLoad { name, bytes, busy_seconds, bandwidth } in links {
            let share = |part: f64| 100.0 * part / self.seconds.max(f64::MIN_POSITIVE);
            let (amount, busy, load) = (scaled(*bytes), share(*busy_seconds), share(bytes / bandwidth));
            text += &format!("    {name:width$}  {amount:>10}  busy {busy:5.1}%  load {load:5.1}%\n");
        }
        text
    }
}

pub(super) fn seconds(time: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms")];
    let (unit, name) = units.into_iter().find(|&(unit, _)| time >= unit).unwrap_or((1e-6, "us"));
    format!("{:.3} {name}", time / unit)
}

fn scaled(bytes: f64) -> String {
    let units = [(40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")].map(|(bits, name)| (2f64.powi(bits), name));
    let found = units.into_iter().find(|&(unit, _)| bytes >= unit);
    found.map_or(format!("{bytes:.0} B"), |(unit, name)| format!("{:.1} {name}", bytes / unit))
}
