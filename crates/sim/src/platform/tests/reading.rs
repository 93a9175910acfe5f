use proptest::prelude::*;

use super::*;

#[test]
fn every_unit() {
    for (text, bytes) in
        [("8Gbps", 1e9), ("1 KiBps", 1024.0), ("2kBps", 2e3), ("8Mibps", 1048576.0), ("1e3", 1e3), ("1EBps", 1e18)]
    {
        assert_eq!(units::bandwidth(text), Ok(bytes), "{text}");
    }
    for (text, seconds) in [("2ps", 2e-12), ("1µs", 1e-6), ("1MS", 1e-3), ("2m", 120.0), ("1w", 604800.0), ("0", 0.0)]
    {
        assert_eq!(units::time(text), Ok(seconds), "{text}");
    }
    for (text, flops) in [("2.5Gf", 2.5e9), ("3megaflops", 3e6), ("7f", 7.0), ("1e2kf", 1e5)] {
        assert_eq!(units::speed(text), Ok(flops), "{text}");
    }
    for text in ["1GBPS", "1GB", "-1Bps", "0Bps", "1e999Bps", "nan", "inf", "1,5GBps", "1iBps", ""] {
        assert!(units::bandwidth(text).is_err(), "{text}");
    }
}

#[test]
fn hosts_config_and_traces() {
    let platform = sample();
    let host = &platform.hosts()[platform.host_named("café").unwrap() as usize];
    assert_eq!((host.speed, host.cores, &*host.props), (2e9, 8, &[("smpi/os".into(), "0:1e-6:0".into())][..]));
    assert_eq!(platform.config(), [("smpi/host-speed".into(), "2Gf".into())]);
    assert_eq!((platform.hosts()[3].name.as_str(), platform.host_named("door")), ("t7", None));
    let link = platform.link((0..).find(|&link| platform.link_name(link) == "a").unwrap());
    assert_eq!([0.5, 1.0, 3.0, 4.5, 5.0].map(|time| link.bandwidth_at(time)), [1e9, 5e8, 1e9, 1e9, 5e8]);
    assert_eq!([0.0, 3.0, 401.0].map(|time| link.next_change(time)), [1.0, 5.0, 403.0].map(Some));
}

#[test]
fn profiles_beside_the_platform_set_speed_and_state() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("speed", "\u{feff}# half, then stopped\r\n1 0.5\r\n\r\n3 0\r\nloopafter 1\r\n");
    write("state", "0 1\n9 0\n");
    write("p.xml", "<platform><host id='h' speed='10f' speed_file='speed' state_file='state'/></platform>");
    let platform = Platform::read(&folder.path().join("p.xml")).unwrap();
    let times = [5.0, 15.0, 25.0, 10_015.0].map(|flops| platform.hosts()[0].time_to_compute(0.0, flops));
    assert_eq!(times, [0.5, 2.0, 6.0, 4002.0]);
    let failure = platform.host_failure(&[0]).unwrap();
    assert!(failure.time == 9.0 && failure.to_string().contains("host \"h\""), "{failure}");
    assert_eq!(platform.host_failure(&[]), None);

    write("state", "2 1\n1 0\n");
    let error = Platform::read(&folder.path().join("p.xml")).unwrap_err().to_string();
    assert!(error.contains("state:2: ") && error.contains("Sort the lines"), "{error}");
}

#[test]
fn a_link_fails_only_the_routes_that_cross_it() {
    let failure = |text: String, to, now| {
        let platform = Platform::from_text(&text, Path::new("p.xml")).unwrap();
        let [from, to] = ["k1", to].map(|name| platform.host_named(name).unwrap());
        platform.route_failure(from, to, now).map(|failure| failure.time)
    };
    let (pausing, stopping) = (SAMPLE.replace("1 5e8", "1 0"), SAMPLE.replace("3 1e9", "3 0"));
    let state = pausing.replace("BANDWIDTH", "LINK_AVAIL");
    assert_eq!([0.0, 2.0, 3.5].map(|now| failure(state.clone(), "r1", now)), [1.0, 2.0, 5.0].map(Some));
    assert_eq!(failure(state, "k2", 0.0), None);
    assert_eq!(failure(pausing, "r1", 0.0), None);
    assert_eq!(failure(stopping.replace(" periodicity=\"4\"", ""), "r1", 0.0), Some(3.0));
}

#[test]
fn ordinary_files_read_like_clean_ones() {
    let shouted = SAMPLE.replace("<host ", "<HOST ").replace("</host>", "</HOST>").replace(" speed=", " Speed=");
    let files: [Vec<u8>; 6] = [
        format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n")).into(),
        format!("\n<!-- <zone> -- it's a note -->\n{SAMPLE}").into(),
        SAMPLE.chars().map(|letter| letter as u8).collect(),
        format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        shouted.replace("Floyd", "floyd").replace("SPLITDUPLEX", "SplitDuplex").into(),
        SAMPLE.replace("<zone ", "<AS ").replace("</zone>", "</AS>").replace("zoneRoute", "ASroute").into(),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in files {
        std::fs::write(&file, bytes).unwrap();
        assert_eq!(route(&Platform::read(file.path()).unwrap(), "café", "q"), route(&sample(), "café", "q"));
    }
}

#[test]
fn a_cluster_from_the_command_line() {
    let platform =
        Platform::from_cluster("hosts=64, Bandwidth=100Gbps,latency=2us,cores=4,speed=3Gf,backbone=1TBps").unwrap();
    assert_eq!((platform.hosts().len(), platform.hosts()[63].cores, platform.hosts()[63].speed), (64, 4, 3e9));
    let expected = "cluster_link_0_UP cluster_backbone cluster_link_63_DOWN";
    assert_eq!(route(&platform, "node-0", "node-63"), (expected.into(), 4e-6));
    assert_eq!(platform.link(2).bandwidth, 12.5e9);
}

proptest! {
    #[test]
    fn mangled_files_never_panic(edits in prop::collection::vec((any::<usize>(), any::<usize>(), 0..4, "[-0-9,;<>/'\"&é ]{0,2}"), 1..4)) {
        // Split at the quotes, every other piece is a value.
        let mut pieces: Vec<String> = SAMPLE.split('"').map(String::from).collect();
        for (here, there, edit, noise) in edits {
            let (here, there) = (here % pieces.len(), there % pieces.len());
            match edit {
                0 => pieces[here] = pieces[there].clone(),
                1 => pieces[here].push_str(&noise),
                2 => pieces[here] = noise,
                _ => pieces[here] = pieces[here].replacen(char::is_numeric, ["0", "1", "4294967295"][there % 3], 1),
            }
        }
        match Platform::from_text(&pieces.join("\""), Path::new("p.xml")) {
            Err(error) => prop_assert!(error.to_string().starts_with("p.xml:")),
            Ok(platform) => {
                let hosts = 0..platform.hosts().len().min(24) as HostId;
                for (from, to) in hosts.clone().flat_map(|from| hosts.clone().map(move |to| (from, to))) {
                    prop_assert!(platform.route(from, to, &mut Vec::new()).unwrap_or(0.0) >= 0.0);
                }
            }
        }
    }
}
