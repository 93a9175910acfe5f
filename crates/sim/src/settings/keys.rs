//! Every key, once: the parser, the help text and the manual all read these tables.

use super::model::{Factors, Preset};
use super::values::{Parsed, Refusal, bandwidth, bytes, number, positive, seconds, speed, switch};
use super::{Overhead, Settings};

/// A key that has an effect. Letter case, dashes and underscores do not matter in its names.
pub struct Key {
    pub name: &'static str,
    /// Its names in other releases of SimGrid.
    pub aliases: &'static [&'static str],
    pub default: &'static str,
    pub help: &'static str,
    pub(super) set: fn(&mut Settings, &str) -> Parsed<()>,
}

/// Keys of SimGrid that have no effect, for one reason.
pub(super) struct Unmodelled {
    /// Between blanks. One that ends in `/` stands for all that start so.
    names: &'static str,
    /// Values that ask for what happens in any case.
    anyway: &'static str,
    pub why: &'static str,
}

pub(super) enum Effect {
    Sets(&'static Key),
    Unmodelled(&'static Unmodelled),
}

pub fn keys() -> &'static [Key] {
    KEYS
}

pub(super) fn effect_of(key: &str) -> Option<Effect> {
    let key = plain(key);
    let covers = |name: &str| if name.ends_with('/') { key.starts_with(&plain(name)) } else { key == plain(name) };
    let known = KEYS.iter().find(|known| known.names().any(covers)).map(Effect::Sets);
    known.or_else(|| UNMODELLED.iter().find(|group| group.names.split_whitespace().any(covers)).map(Effect::Unmodelled))
}

pub(super) fn advice_for(unknown: &str) -> String {
    let unmodelled = UNMODELLED.iter().flat_map(|group| group.names.split_whitespace());
    let all = KEYS.iter().flat_map(Key::names).chain(unmodelled).filter(|name| !name.ends_with('/'));
    let names: Vec<_> = all.map(|name| (plain(name), name)).collect();
    let unknown = plain(unknown);
    let slip = tutti_params::closest(&unknown, names.iter().map(|(plain, _)| plain.as_str()));
    let last_part = |name: &'_ str| name.rsplit('/').next().map(str::to_owned);
    let meant = names.iter().find(|(plain, _)| Some(plain.as_str()) == slip);
    match meant.or_else(|| names.iter().find(|(plain, _)| last_part(plain) == last_part(&unknown))) {
        Some((_, name)) => format!("did you mean {name}?"),
        None => "`tutti sim --help-cfg` lists the settings".into(),
    }
}

impl Key {
    fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }
}

impl Unmodelled {
    pub(super) fn holds_anyway(&self, value: &str) -> bool {
        self.anyway.split_whitespace().any(|usual| usual.eq_ignore_ascii_case(value))
    }
}

fn plain(name: &str) -> String {
    name.replace(['-', '_'], "").to_ascii_lowercase()
}

macro_rules! keys {
    ($($name:literal $(| $alias:literal)* = $default:literal, $help:literal, $($field:ident).+ = $parse:expr;)*) => {
        &[$(Key {
            name: $name,
            aliases: &[$($alias),*],
            default: $default,
            help: $help,
            set: |settings, text| {
                let parse: fn(&str) -> Parsed<_> = $parse;
                settings.$($field).+ = parse(text)?.into();
                Ok(())
            },
        }),*]
    };
}

const KEYS: &[Key] = keys! {
    "network/model" = "SMPI",
        "SMPI, CM02, LV08 or raw: the defaults of the next five keys",
        network.preset = Preset::parse;
    "network/latency-factor" | "smpi/lat-factor" = "by model",
        "What multiplies a route's latency: a number, or ABOVE:FACTOR;... by size",
        network.latency_factors = |text| Factors::parse(text, number);
    "network/bandwidth-factor" | "smpi/bw-factor" = "by model",
        "What multiplies a flow's share: a number, or ABOVE:FACTOR;... by size",
        network.bandwidth_factors = |text| Factors::parse(text, |factor| positive(number(factor)?));
    "network/weight-S" = "by model",
        "Bytes whose time on each link counts as latency in a flow's weight",
        network.weight_bytes = number;
    "network/TCP-gamma" = "by model",
        "The most bytes that a flow moves in a round trip; 0 for no limit",
        network.window = number;
    "network/crosstraffic" = "by model",
        "Whether a flow loads the reverse route with 5% of its share",
        network.cross_traffic = switch;
    "network/loopback-bw" = "10GBps",
        "Bandwidth from a host to itself, where the platform gives no such route",
        loopback_bandwidth = bandwidth;
    "network/loopback-lat" = "0",
        "Latency from a host to itself, where the platform gives no such route",
        loopback_latency = seconds;
    "precision/timing" | "surf/precision" = "1e-9",
        "Events fewer seconds apart than this happen at once",
        precision = seconds;
    "smpi/async-small-thresh" | "smpi/async-small-thres" = "0",
        "A detached message of fewer bytes moves before its receive is posted",
        async_small_threshold = bytes;
    "smpi/send-is-detached-thresh" | "smpi/send-is-detached-thres" = "65536",
        "A send of fewer bytes is detached: it completes at once",
        detached_threshold = bytes;
    "smpi/os" = "0:0:0",
        "Time before a detached MPI_Send or an MPI_Ssend: ABOVE:SECONDS:SECONDS_PER_BYTE;...",
        overheads.send = Overhead::parse;
    "smpi/ois" = "0:0:0",
        "Time before an MPI_Isend, in the same form",
        overheads.isend = Overhead::parse;
    "smpi/or" = "0:0:0",
        "Time after the receive of a detached message, in the same form",
        overheads.receive = Overhead::parse;
    "smpi/init" = "0",
        "Seconds that MPI_Init takes",
        init = seconds;
    "smpi/wtime" = "1e-8",
        "Seconds that reading a clock takes",
        wtime = seconds;
    "smpi/test" = "1e-4",
        "Seconds that MPI_Test takes",
        test = seconds;
    "smpi/iprobe" = "1e-4",
        "Seconds that MPI_Iprobe takes",
        iprobe = seconds;
    "smpi/grow-injected-times" = "yes",
        "Whether each miss makes the next test or probe take that much longer",
        grow_injected_times = switch;
    "smpi/simulate-computation" = "yes",
        "Whether the CPU time between MPI calls counts",
        simulate_computation = switch;
    "smpi/host-speed" | "smpi/running-power" = "20000f",
        "The speed of the machine that runs the simulation, by which CPU time becomes flops",
        host_speed = |text| match text {
            "auto" => Err(Refusal::Unmodelled("give this machine's speed, as in smpi/host-speed:1Gf")),
            _ => speed(text),
        };
    "smpi/cpu-threshold" = "1e-6",
        "Computation of fewer seconds is free; -1 makes all of it free",
        cpu_threshold = |text| match text.parse::<f64>() {
            Ok(negative) if negative < 0.0 => Ok(f64::INFINITY),
            _ => seconds(text),
        };
    "smpi/display-timing" = "no",
        "Whether the simulated time is printed at the end",
        display_timing = switch;
};

const OFF: &str = "no off false 0";

const UNMODELLED: &[Unmodelled] = &[
    Unmodelled {
        names: "smpi/coll-selector smpi/allgather smpi/allgatherv smpi/allreduce smpi/alltoall smpi/alltoallv \
            smpi/barrier smpi/bcast smpi/gather smpi/reduce smpi/reduce-scatter smpi/scatter",
        anyway: "",
        why: "collectives run Tutti's own algorithms, which its coll_ parameters choose",
    },
    Unmodelled {
        names: "smpi/privatization smpi/privatize-global-variables smpi/privatize-libs",
        anyway: "yes on true 1 dlopen mmap",
        why: "each rank is a process, with globals of its own",
    },
    Unmodelled {
        names: "contexts/ smpi/keep-temps smpi/tmpdir",
        anyway: "",
        why: "each rank is a process that runs the program as it is",
    },
    Unmodelled {
        names: "smpi/shared-malloc smpi/use-shared-malloc smpi/shared-malloc-blocksize smpi/shared-malloc-hugepage \
            smpi/auto-shared-malloc-thresh",
        anyway: "yes on 1 global",
        why: "SMPI_SHARED_MALLOC, and nothing else, is always folded",
    },
    Unmodelled {
        names: "tracing tracing/ smpi/trace-call-location smpi/trace-call-use-absolute-path smpi/papi-events",
        anyway: OFF,
        why: "use --trace or --profile",
    },
    Unmodelled {
        names: "smpi/pedantic smpi/list-leaks smpi/display-allocs smpi/barrier-collectives smpi/barrier-finalization \
            smpi/finalization-barrier",
        anyway: OFF,
        why: "use --check to find a program's mistakes",
    },
    Unmodelled {
        names: "model-check model-check/ smpi/buffering",
        anyway: "",
        why: "use --explore to try other orders",
    },
    Unmodelled {
        names: "smpi/errors-are-fatal",
        anyway: "yes on true 1",
        why: "errors go to the program's error handlers",
    },
    Unmodelled {
        names: "network/solver network/optim network/maxmin-selective-update maxmin/precision \
            maxmin/concurrency-limit precision/work-amount bmf/ precision/bmf",
        anyway: "maxmin Lazy",
        why: "links are always shared max-min, to the precision of a double",
    },
    Unmodelled {
        names: "cpu/model cpu/optim cpu/solver cpu/maxmin-selective-update host/model host/solver workstation/model",
        anyway: "Cas01 Lazy maxmin default compound",
        why: "there is one model of hosts",
    },
    Unmodelled { names: "smpi/np smpi/hostfile smpi/map", anyway: "", why: "use -np, -hostfile and -map" },
    Unmodelled {
        names: "smpi/IB-penalty-factors smpi/comp-adjustment-file smpi/iprobe-cpu-usage smpi/replay network/sender-gap \
            network/mtu ns3/ disk/ storage/ vm/ plugin plugin/ cmonkey/",
        anyway: "",
        why: "Tutti does not model it",
    },
    Unmodelled {
        names: "debug/ exception/cutpath help-nostop path clean-atexit verbose-exit",
        anyway: "",
        why: "it concerns SimGrid's own workings",
    },
];
