//! The topology from sysfs, against hwloc's.

use std::collections::BTreeSet;
use std::process::Command;

use tutti_sys::topology::{Part, Topology, format_cpu_list, parse_cpu_list};

#[test]
fn cpu_lists_read_and_write() {
    assert_eq!(parse_cpu_list("0-2,5,7-8"), Some(vec![0, 1, 2, 5, 7, 8]));
    assert_eq!(format_cpu_list(&[8, 0, 1, 2, 5, 7]), "0-2,5,7-8");
    for bad in ["", "3-1", "a", "0-", "0-99999999"] {
        assert_eq!(parse_cpu_list(bad), None, "{bad}");
    }
}

#[test]
fn without_sysfs_each_cpu_is_a_core_of_one_package() {
    let empty = tempfile::tempdir().unwrap();
    let topology = Topology::at(empty.path(), vec![0, 3]);
    assert_eq!(topology.parts(Part::Core), [[0], [3]]);
    assert_eq!(topology.parts(Part::Package), [[0, 3]]);
}

#[test]
fn parts_agree_with_lstopo() {
    let topology = Topology::allowed();
    for (part, name) in [(Part::Thread, "pu"), (Part::Core, "core"), (Part::Package, "package"), (Part::Cache(2), "l2")]
    {
        let arguments = ["--only", name, "--cpuset-only", "--taskset", "--restrict", "binding"];
        let Ok(listing) = Command::new("lstopo-no-graphics").args(arguments).output() else {
            assert!(std::env::var_os("CI").is_none(), "install hwloc");
            return eprintln!("skipped parts_agree_with_lstopo: install hwloc");
        };
        assert!(listing.status.success(), "{listing:?}");
        let listing = String::from_utf8(listing.stdout).unwrap();
        let theirs: BTreeSet<_> =
            listing.split_whitespace().filter_map(|word| word.strip_prefix("0x")).map(cpus_in).collect();
        // Virtual machines may describe no caches.
        if !(theirs.is_empty() && part == Part::Cache(2)) {
            assert_eq!(BTreeSet::from_iter(topology.parts(part)), theirs, "{name}");
        }
    }
}

fn cpus_in(hex_mask: &str) -> Vec<u32> {
    let bits = hex_mask.chars().rev().flat_map(|digit| (0..4).map(move |bit| digit.to_digit(16).unwrap() >> bit & 1));
    (0..).zip(bits).filter(|&(_, bit)| bit == 1).map(|(cpu, _)| cpu).collect()
}
