use super::*;

#[track_caller]
fn assert_says(error: Error, parts: &[&str]) {
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn a_mistake_has_its_line_its_cause_and_a_way_out() {
    for (right, wrong, parts) in [
        ("<router ", "<ruoter ", ["p.xml:19: ", "unknown element", "Did you mean \"router\"?"]),
        ("limiter_link", "limiter_lnk", ["p.xml:7: ", "unknown attribute", "\"limiter_link\"?"]),
        ("Floyd", "Floid", ["p.xml:5: ", "<zone>: routing", "\"Floyd\"?"]),
        ("8Gbps", "8GB", ["p.xml:16: ", "not a bandwidth", "10Gbps"]),
        ("gw_src=\"door\"", "gw_src=\"dor\"", ["p.xml:33: ", "no host, router or zone", "\"door\"?"]),
        ("gw_src=\"door\"", "gw_src=\"r1\"", ["p.xml:33: ", "gw_src", "within \"room\""]),
        ("ctn id=\"short\"", "ctn id=\"shrot\"", ["p.xml:35: ", "no link", "\"short\"?"]),
        (" direction=\"UP\"", "", ["p.xml:34: ", "split-duplex", "direction=\"UP\""]),
        ("0-2,7", "0-2", ["p.xml:6: ", "4 hosts", "radical=\"0-3\""]),
        ("id=\"q\"", "id=\"p\"", ["p.xml:23: ", "already", "must differ"]),
        ("pstate=\"1\"", "pstate=\"2\"", ["p.xml:12: ", "pstate", "from 0 to 1"]),
        ("3 1e9", "3 fast", ["p.xml:30: ", "FAST", "not a number"]),
        ("</host>", "</hots>", ["p.xml:15: ", "well-formed", "hots"]),
        ("\"4.1\"", "\"3\"", ["p.xml:3: ", "older", "simgrid_update_xml"]),
    ] {
        assert_says(Platform::from_text(&SAMPLE.replace(right, wrong), Path::new("p.xml")).unwrap_err(), &parts);
    }
    assert_says(Platform::from_cluster("hosts=2,latncy=1us").unwrap_err(), &["--cluster", "\"latency\"?"]);
    assert_says(Platform::from_cluster("latency=1us").unwrap_err(), &["number of hosts is missing"]);
}

#[test]
fn what_has_no_effect_is_named_once() {
    let text = SAMPLE.replace("<peer ", "<peer lat='1ms' ").replace("</platform>", "<actor host='p'/></platform>");
    let platform = Platform::from_text(&text, Path::new("p.xml")).unwrap();
    let [peer, actor] = platform.warnings() else { panic!("{:?}", platform.warnings()) };
    assert!(peer.starts_with("p.xml:22: a peer's lat") && actor.starts_with("p.xml:37: actors"), "{peer} {actor}");
}

#[test]
fn a_missing_route_names_both_hosts() {
    let (platform, mut links) = (sample(), vec![7]);
    let error = platform.route(0, platform.host_named("q").unwrap(), &mut links).unwrap_err();
    assert_says(error, &["from host \"t0\" to host \"q\"", "zone \"world\"", "<zoneRoute>"]);
    assert_eq!(links, [7]);
}

#[test]
fn entities_are_neither_fetched_nor_expanded() {
    for declaration in ["<!ENTITY e SYSTEM 'other.xml'>", "<!ENTITY a 'aa'><!ENTITY e '&a;&a;'>"] {
        let text = format!("<!DOCTYPE platform [{declaration}]><platform>&e;</platform>");
        assert_says(Platform::from_text(&text, Path::new("p.xml")).unwrap_err(), &["p.xml:1: ", "entities"]);
    }
}

#[test]
fn what_is_past_a_limit_is_refused() {
    assert_says(parse(&cluster(4_000_000_000, "")).unwrap_err(), &["4000000000 hosts", "1048576"]);
    assert_says(Platform::from_cluster("hosts=1048577").unwrap_err(), &["1048576"]);
    let wide = "topology='FAT_TREE' topo_parameters='3;2,2,2;4000000000,4000000000,4000000000;1,1,1'";
    assert_says(parse(&cluster(8, wide)).unwrap_err(), &["links", "8388608"]);
    assert_says(parse(&"<zone>".repeat(100_000)).unwrap_err(), &["deeper", "64"]);
    assert_says(parse(&format!("<host {}/>", "a='1' ".repeat(100))).unwrap_err(), &["64 attributes"]);
    assert_says(parse(&cluster(2, &format!("suffix='{}'", "x".repeat(300)))).unwrap_err(), &["255"]);
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(65 << 20).unwrap();
    assert_says(Platform::read(file.path()).unwrap_err(), &["64 MiB"]);
}
