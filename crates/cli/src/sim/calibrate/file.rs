//! The platform file of a measured machine. SimGrid can read it too.

use std::collections::HashSet;

use super::fit::{Headline, Machine, Path, Piece};
use crate::report::count;

pub fn write(machine: &Machine) -> String {
    let mut lines = vec![
        r#"<?xml version="1.0"?>"#.to_owned(),
        r#"<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">"#.into(),
        format!("<!-- Written by tutti sim calibrate, version {}.\n{}-->", crate::VERSION, summary(machine)),
        r#"<platform version="4.1">"#.into(),
        "  <config>".into(),
    ];
    lines.extend(settings(machine).iter().map(|(key, value)| format!(r#"    <prop id="{key}" value="{value}"/>"#)));
    lines.extend(["  </config>".into(), r#"  <zone id="measured machine" routing="Cluster">"#.into()]);

    // SimGrid wants all hosts and links before the first route.
    let (mut routes, mut names) = (Vec::new(), HashSet::new());
    for node in &machine.nodes {
        let mut name = escape(&node.name);
        if !names.insert(name.clone()) {
            name = format!("{name}.{}", node.rank);
        }
        lines.push(format!(r#"    <host id="{name}" speed="{}" core="{}"/>"#, speed(node.speed), node.cores));
        lines.push(link(&format!("{name}_loopback"), machine.loopback, "FATPIPE"));
        if let Some(network) = machine.network {
            lines.push(link(&name, Path { latency: network.latency / 2.0, ..network }, "SPLITDUPLEX"));
            lines.push(format!(r#"    <host_link id="{name}" up="{name}_UP" down="{name}_DOWN"/>"#));
        }
        routes.push(format!(r#"    <route src="{name}" dst="{name}"><link_ctn id="{name}_loopback"/></route>"#));
    }
    lines.extend(routes);
    lines.extend(["  </zone>".into(), "</platform>\n".into()]);
    lines.join("\n")
}

pub fn summary(machine: &Machine) -> String {
    let cores = machine.nodes.iter().map(|node| node.cores as usize).sum();
    let describe = |place, path: Headline| {
        let (microseconds, gigabytes) = (path.least_seconds * 1e6, path.most_bandwidth / 1e9);
        format!("  {place}: {microseconds:.2} us for a short message, and up to {gigabytes:.3} GB/s\n")
    };
    format!(
        "  {}, {}\n{}{}  sends of less than {} bytes do not wait for their receive\n",
        count(machine.nodes.len(), "host"),
        count(cores, "core"),
        describe("within a host", machine.within),
        machine.across.map(|path| describe("between hosts", path)).unwrap_or_default(),
        machine.calls.eager_below,
    )
}

fn settings(machine: &Machine) -> Vec<(&'static str, String)> {
    let (path, calls) = (machine.network.unwrap_or(machine.loopback), machine.calls);
    let overhead = |pieces| by_size(pieces, |piece| format!("{:.3e}:{:.3e}", piece.fixed, piece.per_byte));
    let mut settings = vec![
        ("smpi/host-speed", speed(machine.own_speed)),
        ("smpi/lat-factor", by_size(&machine.transfer, |piece| format!("{:.4}", piece.fixed / path.latency))),
        (
            "smpi/bw-factor",
            by_size(&machine.transfer, |piece| format!("{:.4e}", 1.0 / piece.per_byte / path.bandwidth)),
        ),
        // The factors already hold what acknowledgements and TCP's window cost.
        ("network/crosstraffic", "0".into()),
        ("network/TCP-gamma", "1e15".into()),
        ("smpi/send-is-detached-thresh", calls.eager_below.to_string()),
        ("smpi/async-small-thresh", calls.eager_below.to_string()),
        ("smpi/os", overhead(&machine.send)),
        ("smpi/ois", overhead(&machine.isend)),
        ("smpi/or", overhead(&machine.receive)),
        ("smpi/test", format!("{:.2e}", calls.test)),
        ("smpi/iprobe", format!("{:.2e}", calls.iprobe)),
        ("smpi/wtime", format!("{:.2e}", calls.wtime)),
    ];
    settings.retain(|(_, value)| !value.is_empty());
    settings
}

/// A piece holds for the sizes above its number.
fn by_size(pieces: &[Piece], value: impl Fn(&Piece) -> String) -> String {
    let piece = |piece: &Piece| format!("{}:{}", piece.first.saturating_sub(1), value(piece));
    pieces.iter().map(piece).collect::<Vec<_>>().join(";")
}

fn link(name: &str, path: Path, policy: &str) -> String {
    let (bandwidth, latency) = (path.bandwidth / 1e6, path.latency * 1e9);
    format!(
        r#"    <link id="{name}" bandwidth="{bandwidth:.4}MBps" latency="{latency:.2}ns" sharing_policy="{policy}"/>"#
    )
}

fn speed(flops: f64) -> String {
    format!("{:.1}Mf", flops / 1e6)
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
