//! The tuning file, and its place among the sources of parameters.

use std::path::Path;

use tutti_params::rules::{MOST_RULES, OPERATIONS, Rule, algorithms_of};
use tutti_params::tuning::Tuning;
use tutti_params::{Inputs, Loaded, Params, Source};

const VERSION_1: &str = include_str!("fixtures/tuning-version-1.conf");

fn parse(text: &str) -> Result<Tuning, String> {
    Tuning::parse(text, Path::new("t.conf"))
}

fn tuned(flags: &[(&str, &str)]) -> Loaded {
    let command_line = flags.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let mut loaded = Loaded::read(&Inputs { command_line, ..Inputs::default() }).unwrap();
    loaded.tune(&parse(VERSION_1).unwrap());
    loaded
}

#[test]
fn version_1_means_what_it_always_has() {
    let rule = |operation, ranks, crowded, bytes, algorithm| Rule { operation, ranks, crowded, bytes, algorithm };
    let coll_node_rules = vec![
        rule("barrier", 8..=8, true, 0..=usize::MAX, "direct"),
        rule("allreduce", 2..=2, false, 1025..=16384, "recursive_doubling"),
        rule("alltoall", 4..=16, false, 0..=64, "bruck"),
        rule("bcast", 32..=usize::MAX, false, 1 << 20..=usize::MAX, "pipeline"),
    ];
    let (shm_eager_limit, shm_single_copy_threshold) = (64 << 10, Some(256 << 10));
    let expected = Params { shm_eager_limit, shm_single_copy_threshold, coll_node_rules, ..Params::default() };
    assert_eq!(tuned(&[]).params, expected);
}

#[test]
fn what_is_written_reads_the_same() {
    let tuning = parse(VERSION_1).unwrap();
    assert_eq!(parse(&tuning.to_string()), Ok(tuning.clone()));
    let shown = tutti_params::find("coll_node_rules").unwrap().value(&tuned(&[]).params);
    assert_eq!(tuned(&[("coll_node_rules", &shown)]).params.coll_node_rules, tuning.rules);
}

#[test]
fn case_blanks_and_comments_do_not_matter() {
    let untidy = VERSION_1.to_uppercase().replace('=', " = ").replace(' ', " \t").replace('\n', "  # why\n\n");
    let (tuning, clean) = (parse(&untidy).unwrap(), parse(VERSION_1).unwrap());
    assert!(tuning.suits("AMD EPYC 9R14, 2 CPUs") && !tuning.suits("AMD EPYC 9R14, 4 CPUs"));
    assert_eq!((tuning.thresholds, tuning.rules), (clean.thresholds, clean.rules));
}

#[test]
fn the_user_has_the_last_word() {
    let loaded = tuned(&[("shm_eager_limit", tutti_params::find("shm_eager_limit").unwrap().default)]);
    let source = |name| loaded.entries().find(|(declared, _)| declared.name == name).unwrap().1;
    assert_eq!(loaded.params.shm_eager_limit, Params::default().shm_eager_limit);
    assert_eq!(source("shm_eager_limit"), &Source::CommandLine);
    assert_eq!(source("shm_single_copy_threshold"), &Source::Tuning("t.conf".into()));
    for choice in [("coll", "^han"), ("coll_tuned_priority", "30"), ("coll_ucc_enable", "1"), ("coll_node_rules", "")] {
        assert_eq!(tuned(&[choice]).params.coll_node_rules, [], "{choice:?}");
    }
}

#[test]
fn each_flaw_is_named() {
    let after_header = |line: &str| format!("version = 1\nmachine = any\n{line}");
    for (text, flaw) in [
        (String::new(), "it has no line `version = 1`"),
        ("[new syntax]\nversion = 2".into(), "it has version 2, and this Tutti reads only up to 1"),
        ("version = 0".into(), "its version is \"0\""),
        ("version = 1".into(), "it names no machine"),
        (after_header("machine = other"), "line 3: a file is for one machine"),
        (after_header("rul"), "line 3: expected `name = value`, found \"rul\""),
        (after_header("coll_segment_size = 1"), "line 3: a tuning file cannot set \"coll_segment_size\""),
        (after_header("shm_eager_limt = 1"), "did you mean shm_eager_limit?"),
        (after_header("shm_eager_limit = big"), "line 3: shm_eager_limit takes a size"),
        (after_header("rule = send algorithm=linear"), "the operation is \"send\", and not barrier"),
        (after_header("rule = bcast algorithm=ring"), "the algorithm is \"ring\", and not linear"),
        (after_header("rule = bcast ranks=4"), "the rule has no `algorithm=`"),
        (after_header("rule = bcast ranks=4-2 algorithm=linear"), "\"ranks=4-2\" is no range"),
        (after_header("rule = bcast ranks=2 ranks=3"), "\"ranks=3\" does not belong"),
        (after_header(&"rule = bcast algorithm=linear\n".repeat(MOST_RULES + 1)), "line 1027: there are over 1024"),
    ] {
        let message = parse(&text).unwrap_err();
        assert!(message.contains(flaw), "{message}");
    }
}

#[test]
fn every_operation_has_a_choice() {
    assert!(OPERATIONS.iter().all(|operation| algorithms_of(operation).len() > 1));
}
