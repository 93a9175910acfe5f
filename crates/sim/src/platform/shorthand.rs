//! `--cluster hosts=64,bandwidth=100Gbps,latency=1us`: a flat cluster without a file.

use super::builder::{Builder, Policy, Wire};
use super::cluster::{Cluster, Layout, Row};
use super::error::{keyword, mistake};
use super::routing::ROOT;
use super::{Error, Host, Platform, units};

const EXAMPLE: &str = "Write, for example, hosts=64,bandwidth=100Gbps,latency=1us.";

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Hosts,
    Cores,
    Speed,
    Bandwidth,
    Latency,
    Backbone,
}

const KEYS: [(&str, Key); 6] = [
    ("hosts", Key::Hosts),
    ("cores", Key::Cores),
    ("speed", Key::Speed),
    ("bandwidth", Key::Bandwidth),
    ("latency", Key::Latency),
    ("backbone", Key::Backbone),
];

pub fn parse(spec: &str) -> Result<Platform, Error> {
    let mut model = Host::new(String::new(), 1e9);
    let mut wire = Wire { bandwidth: 12.5e9, latency: 1e-6, policy: Policy::SplitDuplex };
    let (mut hosts, mut backbone, mut seen) = (None, None, Vec::new());
    for item in spec.split(',').filter(|item| !item.trim().is_empty()) {
        let Some((name, value)) = item.split_once('=') else {
            return Err(mistake!("\"{item}\" is not key=value").advise(EXAMPLE));
        };
        let key = keyword("key", name, &KEYS)?;
        if seen.contains(&key) {
            return Err(mistake!("{name} is given twice"));
        }
        seen.push(key);
        let taken = match key {
            Key::Hosts => units::count(value).map(|count| hosts = Some(count)),
            Key::Cores => units::count(value).map(|count| model.cores = count),
            Key::Speed => units::speed(value).map(|speed| model.speed = speed),
            Key::Bandwidth => units::bandwidth(value).map(|rate| wire.bandwidth = rate),
            Key::Latency => units::time(value).map(|time| wire.latency = time),
            Key::Backbone => units::bandwidth(value).map(|rate| backbone = Some(rate)),
        };
        taken.map_err(|cause| Error::from(cause).about(name.trim()))?;
    }
    let hosts = hosts.ok_or_else(|| mistake!("the number of hosts is missing").advise(EXAMPLE))?;
    let numbers = vec![0..=hosts - 1];
    let cluster = Cluster {
        id: "cluster",
        row: Row { prefix: "node-".into(), suffix: String::new(), numbers, model },
        router: None,
        layout: Layout::Flat,
        parameters: "",
        wire,
        backbone: backbone.map(|bandwidth| Wire { bandwidth, latency: 0.0, policy: Policy::Shared }),
        // Ranks of one host talk through its memory, and not through the network.
        loopback: Some(Wire { bandwidth: 10e9, latency: 1e-7, policy: Policy::FatPipe }),
        limiter: None,
    };
    let mut builder = Builder::new();
    cluster.build(&mut builder, ROOT)?;
    builder.finish()
}
