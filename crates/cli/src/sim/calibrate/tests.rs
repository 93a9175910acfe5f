use tutti_sim::network::Network;
use tutti_sim::platform::Platform;
use tutti_sim::settings::Settings;

use super::survey::{Calls, Node, SIZES, Survey, Timing};
use super::*;

const EAGER_BELOW: u64 = 20_001;

/// A machine with a handshake above the eager limit, as its ranks would print it.
fn survey(names: &[&str], latency: f64, bandwidth: f64) -> Survey {
    let mut lines = vec!["Welcome to the cluster".to_owned()];
    let node = |(rank, name): (u32, &&str)| Node { rank, cores: 4, speed: 2e9, name: name.to_string() }.to_string();
    lines.extend((0..).zip(names).map(node));
    lines.push(Calls { eager_below: EAGER_BELOW, test: 3e-8, iprobe: 4e-8, wtime: 2e-8 }.to_string());
    let mut sizes = [&SIZES[..], &[EAGER_BELOW - 1, EAGER_BELOW]].concat();
    sizes.sort_unstable();
    for bytes in sizes.into_iter().filter(|_| names.len() > 1) {
        let (one_way, call) = (truth(bytes, latency, bandwidth), 5e-8 + bytes as f64 / 5e10);
        lines.push(Timing { bytes, one_way, spread: 1.0, send: call, isend: call, receive: call }.to_string());
    }
    let mut survey = Survey::default();
    for line in lines {
        survey.take(&line);
    }
    survey
}

fn truth(bytes: u64, latency: f64, bandwidth: f64) -> f64 {
    (if bytes < EAGER_BELOW { latency } else { 3.0 * latency }) + bytes as f64 / bandwidth
}

fn calibrated(across: Survey) -> (Platform, Settings) {
    let machine = fit::Machine::new(across, survey(&["a", "a"], 3e-7, 8e9), "a", || unreachable!()).unwrap();
    let platform = Platform::from_text(&file::write(&machine), Path::new("measured.xml")).unwrap();
    let mut settings = Settings::default();
    for (key, value) in platform.config() {
        assert_eq!(settings.apply(key, value).unwrap(), None, "{key}");
    }
    (platform, settings)
}

/// The predicted time from the first host over the true one.
fn ratio((platform, settings): &(Platform, Settings), to: u32, bytes: u64, truth: f64) -> f64 {
    let (mut network, mut now) = (Network::new(platform, settings), 0.0);
    network.start(0.0, 0, to as _, bytes, 0).unwrap();
    while let Some(next) = network.next_event() {
        network.advance(next, |_| now = next);
    }
    if bytes < settings.detached_threshold {
        now += settings.overheads.send.seconds(bytes) + settings.overheads.receive.seconds(bytes);
    }
    now / truth
}

const TRIED: [u64; 7] = [0, 8, 3000, EAGER_BELOW - 1, EAGER_BELOW, 100_000, 1 << 26];

#[test]
fn the_file_predicts_one_machine() {
    let model = calibrated(survey(&["a"], 0.0, 0.0));
    assert_eq!((model.0.hosts()[0].speed, model.0.hosts()[0].cores), (model.1.host_speed, 4));
    for bytes in TRIED {
        let ratio = ratio(&model, 0, bytes, truth(bytes, 3e-7, 8e9));
        assert!((ratio - 1.0).abs() < 0.01, "{bytes} bytes: {ratio}");
    }
}

#[test]
fn the_file_predicts_a_cluster_whatever_its_names() {
    let model = calibrated(survey(&["a", "b<&\"", "a"], 2e-5, 1e9));
    assert!(model.0.hosts().iter().map(|host| &host.name).eq(["a", "b<&\"", "a.2"]));
    for bytes in TRIED {
        let far = ratio(&model, 2, bytes, truth(bytes, 2e-5, 1e9));
        let near = ratio(&model, 0, bytes, truth(bytes, 3e-7, 8e9));
        // The loopback has two figures of its own, so it is exact only at both ends of the range.
        let allowed = if (9..1 << 20).contains(&bytes) { 0.3 } else { 0.01 };
        assert!((far - 1.0).abs() < 0.01 && (near - 1.0).abs() < allowed, "{bytes} bytes: {far}, {near}");
    }
}

#[test]
fn mistakes_are_named_before_anything_runs() {
    let folder = tempfile::tempdir().unwrap();
    let kept = folder.path().join("kept.xml");
    std::fs::write(&kept, "mine").unwrap();
    let refusal =
        |words: &[&str]| run("tutti", &words.iter().map(OsString::from).collect::<Vec<_>>()).unwrap_err().message;
    assert!(refusal(&["-o", kept.to_str().unwrap()]).contains("exists; replace it with --force"));
    assert_eq!(std::fs::read_to_string(&kept).unwrap(), "mine");
    assert!(refusal(&["--hostfiel=h"]).contains("did you mean --hostfile?"));
    assert!(refusal(&["--mca", "name"]).contains("needs a value"));
    assert!(refusal(&["out.xml"]).contains("write -o"));
}
