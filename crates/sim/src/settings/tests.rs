use super::*;

fn with(option: &str) -> Settings {
    let mut settings = Settings::default();
    assert_eq!(settings.apply_option(option), Ok(vec![]));
    settings
}

fn refusal(option: &str) -> String {
    Settings::default().apply_option(option).unwrap_err().to_string()
}

#[test]
fn the_defaults_that_help_shows_are_the_real_ones() {
    for key in keys().iter().filter(|key| key.default != "by model" && !key.name.contains("loopback")) {
        let mut settings = with(&format!("{}:{}", key.name, key.default));
        let Overheads { send, isend, receive } = std::mem::take(&mut settings.overheads);
        assert!(send.is_zero() && isend.is_zero() && receive.is_zero());
        assert_eq!(settings, Settings::default(), "{}", key.name);
    }
}

#[test]
fn every_spelling_means_the_same() {
    for key in ["smpi/host-speed", "smpi/host_speed", "smpi/hostSpeed", "smpi/running_power", "SMPI/Running-Power"] {
        assert_eq!(with(&format!("{key}:2Gf")).host_speed, 2e9);
    }
    assert_eq!(with("surf/precision:1e-6"), with("precision/timing:1us"));
    assert_eq!(with("network/TCP_gamma:1e3,smpi/async_small_thres:8").async_small_threshold, 8);
    assert_eq!(with("smpi/cpu_threshold:-1").cpu_threshold, f64::INFINITY);
}

#[test]
fn a_factor_overrides_any_model_in_any_order() {
    assert_eq!(with("network/latency-factor:5").network.factors(24), (5.0, 0.812084));
    assert_eq!(with("network/latency-factor:5 network/model:LV08").network.factors(24), (5.0, 0.97));
    let model = with("network/model:CM02 smpi/bw-factor:4096:0.9;100:0.5;").network;
    assert_eq!([100, 101, 4096, 4097].map(|bytes| model.factors(bytes).1), [1.0, 0.5, 0.5, 0.9]);
}

#[test]
fn an_overhead_is_linear_in_pieces() {
    let send = with("smpi/os:1000:2:0.5;10:1:0.25").overheads.send;
    assert_eq!([0, 1000, 1002].map(|payload| send.seconds(payload)), [1.0, 251.0, 503.0]);
    assert!(with("smpi/or:0:0:0:0:0").overheads.receive.is_zero());
}

#[test]
fn a_hosts_properties_override_overheads() {
    let host = |cost: &str| {
        let text = format!(
            r#"<platform version="4.1"><zone id="z" routing="Full">
            <host id="a" speed="1f"><prop id="smpi/or" value="{cost}"/></host></zone></platform>"#
        );
        let platform = Platform::from_text(&text, "p.xml".as_ref()).unwrap();
        with("smpi/os:0:1:0 smpi/or:0:2:0").overheads_of(&platform.hosts()[0])
    };
    let overheads = host("0:3:0").unwrap();
    assert_eq!((overheads.send.seconds(8), overheads.receive.seconds(8)), (1.0, 3.0));
    assert!(host("3").unwrap_err().to_string().starts_with("host a: smpi/or cannot be \"3\""));
}

#[test]
fn what_has_no_effect_is_named() {
    for option in ["smpi/coll_selector:mpich", "tracing/smpi:yes", "network/model:IB", "smpi/privatization:no"] {
        let mut settings = Settings::default();
        let warnings = settings.apply_option(option).unwrap();
        assert!(matches!(&warnings[..], [only] if only.starts_with(&format!("{option} has no effect: "))));
        assert_eq!(settings, Settings::default());
    }
    assert_eq!(with("smpi/privatization:dlopen cpu/model:Cas01"), Settings::default());
}

#[test]
fn a_mistake_names_the_key_and_the_cause() {
    for (option, message) in [
        ("smpi/host-sped:1", "unknown setting \"smpi/host-sped\": did you mean smpi/host-speed?"),
        ("crosstraffic:0", "unknown setting \"crosstraffic\": did you mean network/crosstraffic?"),
        ("smpi/wtime", "\"smpi/wtime\" is not KEY:VALUE, as in --cfg=smpi/host-speed:1Gf"),
        ("smpi/test:-1", "smpi/test cannot be \"-1\": -1 is negative"),
        ("smpi/test:nan", "smpi/test cannot be \"nan\": \"nan\" is not a number"),
        ("smpi/bw-factor:0:0", "smpi/bw-factor cannot be \"0:0\": it must be above 0"),
        ("smpi/bw-factor:0:1;0:2", "smpi/bw-factor cannot be \"0:1;0:2\": the size 0 is there twice"),
        ("smpi/os:0:1", "smpi/os cannot be \"0:1\": each piece is ABOVE:SECONDS:SECONDS_PER_BYTE"),
        ("network/crosstraffic:2", "network/crosstraffic cannot be \"2\": it is yes or no"),
        ("network/model:SMIP", "network/model cannot be \"SMIP\": the models are SMPI, CM02, LV08 and raw"),
    ] {
        assert_eq!(refusal(option), message);
    }
}

#[test]
fn the_manuals_table_is_current() {
    const HEAD: &str = "| Key | Default | Meaning |\n|---|---|---|\n";
    let row = |key: &Key| {
        let names: Vec<_> = [&key.name].into_iter().chain(key.aliases).map(|name| format!("`{name}`")).collect();
        format!("| {} | {} | {} |\n", names.join(", "), key.default, key.help)
    };
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/simulation.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (before, rest) = page.split_once(HEAD).expect("the manual has a table of keys");
    let after = rest.split_inclusive('\n').skip_while(|line| line.starts_with('|'));
    let current = [before, HEAD, &keys().iter().map(row).collect::<String>(), &after.collect::<String>()].concat();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(page == current, "run: UPDATE_DOCS=1 cargo test -p tutti-sim manual");
}
