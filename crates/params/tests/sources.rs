//! Parameters as users set them.

use tutti_params::kind::{ByteSize, Kind};
use tutti_params::placement::{BindTo, MapBy};
use tutti_params::{DECLARATIONS, Inputs, Loaded, Params, Source};

type Pairs<'a> = &'a [(&'a str, &'a str)];

fn load(flags: Pairs<'_>, environment: Pairs<'_>, file: &str) -> Result<Loaded, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("params.conf");
    std::fs::write(&path, file).unwrap();
    let owned = |pairs: Pairs<'_>| pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let standard_files = vec![folder.path().join("absent"), path];
    Loaded::read(&Inputs { command_line: owned(flags), environment: owned(environment), standard_files })
        .map_err(|error| error.to_string())
}

#[test]
fn each_source_overrides_the_weaker_ones() {
    let variables =
        [("TUTTI_MCA_shm_eager_limit", "4k"), ("TUTTI_SHM_EAGER_LIMIT", "3k"), ("OMPI_MCA_btl_sm_eager_limit", "2k")];
    let outcome = |flags, variables, file| {
        let loaded = load(flags, variables, file).unwrap();
        let (_, source) = loaded.entries().find(|(declared, _)| declared.name == "shm_eager_limit").unwrap();
        (loaded.params.shm_eager_limit >> 10, source.clone())
    };
    let file = "shm_eager_limit = 1k";
    assert_eq!(outcome(&[("shm_eager_limit", "5k")], &variables, file), (5, Source::CommandLine));
    assert_eq!(outcome(&[], &variables, file), (4, Source::CommandLine));
    assert_eq!(outcome(&[], &variables[1..], file), (3, Source::Environment(variables[1].0.into())));
    assert_eq!(outcome(&[], &variables[2..], file), (2, Source::Environment(variables[2].0.into())));
    assert!(matches!(outcome(&[], &[], file), (1, Source::File { line: 1, .. })));
    assert_eq!(outcome(&[], &[], "").1, Source::Default);
}

#[test]
fn a_named_file_ranks_between_the_standard_files_and_the_environment() {
    let named = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&named, "job_timeout = 2\nuniverse_size = 2").unwrap();
    let flags = [("param_file", named.path().to_str().unwrap())];
    let params = load(&flags, &[("TUTTI_UNIVERSE_SIZE", "3")], "job_timeout = 1").unwrap().params;
    assert_eq!((params.job_timeout, params.universe_size), (2, Some(3)));
    assert!(load(&[("param_file", "absent.conf")], &[], "").unwrap_err().contains("absent.conf"));
}

#[test]
fn an_untidy_file_reads_like_a_clean_one() {
    let clean = load(&[], &[], "shm_eager_limit=8192\ntag_output=true\nbind_to=core\njob_timeout=9").unwrap().params;
    let untidy = "\u{feff}# Ours\r\n\r\n SHM_Eager_Limit\t=  8 KiB  # small\r\ntag_output = \"Yes\"\rbind_to='CORE' # x\n\
                  --mca job_timeout 9\nbtl = ^openib\n";
    assert_eq!(load(&[], &[], untidy).unwrap().params, clean);
    assert!(load(&[], &[], "\nwords alone").unwrap_err().contains("params.conf:2: expected `name = value`"));
}

#[test]
fn a_bad_value_names_the_parameter_the_place_and_what_it_takes() {
    assert_eq!(
        load(&[], &[("TUTTI_TAG_OUTPUT", "maybe")], "").unwrap_err(),
        "bad value \"maybe\" for parameter tag_output (environment TUTTI_TAG_OUTPUT): it takes true or false"
    );
    assert!(load(&[("job_timeout", "3000000000")], &[], "").unwrap_err().ends_with("from 0 to 2147483647"));
}

#[test]
fn slips_get_a_suggestion_and_other_tools_names_pass() {
    for slip in ["shm_eager_limt", "eager_limit"] {
        assert!(load(&[(slip, "1")], &[], "").unwrap_err().ends_with("did you mean shm_eager_limit?"));
    }
    assert!(load(&[], &[("TUTTI_BINDTO", "core")], "").unwrap_err().ends_with("did you mean bind_to?"));
    assert!(load(&[("colour", "red")], &[], "").unwrap_err().contains("unknown parameter \"colour\""));
    assert_eq!(load(&[("btl_sm_eager_limt", "1")], &[], "").unwrap().doubts.len(), 1);

    let flags = [("osc", "ucx"), ("btl", "^openib"), ("btl_self_eager_limit", "1"), ("orte_base_help_aggregate", "0")];
    let variables = ["TUTTI_APPS", "TUTTI_CC", "TUTTI_LAUNCHER_RANK", "OMPI_MCA_anything"].map(|name| (name, "x"));
    let loaded = load(&flags, &variables, "").unwrap();
    assert!(loaded.doubts.is_empty());
    assert_eq!(loaded.params, Params::default());
}

#[test]
fn open_mpis_lists_choose_between_ucx_and_tcp() {
    use tutti_params::Pml::{Auto, Tcp, Ucx};
    let pml = |value| load(&[("pml", value), ("pml_ucx_tls", "any"), ("pml_ucx_devices", "any")], &[], "");
    let lists = [("UCX", Ucx), ("ucx,monitoring", Ucx), ("ob1", Tcp), ("tcp", Tcp), ("^ucx", Tcp), ("^cm,ucx", Tcp)];
    for (value, expected) in lists.into_iter().chain(["auto", "ucx,ob1", "^cm", "^ob1", "cm"].map(|it| (it, Auto))) {
        let loaded = pml(value).unwrap();
        assert_eq!((loaded.params.pml, loaded.doubts.len()), (expected, 0), "{value}");
    }
    assert!(pml("uxc").unwrap_err().contains("auto, ucx, tcp"));
    assert_eq!(load(&[], &[("OMPI_MCA_pml", "ucx")], "").unwrap().params.pml, Ucx);
}

#[test]
fn open_mpis_values_are_translated() {
    for (name, value, expected) in [
        ("btl_vader_single_copy_mechanism", "none", false),
        ("smsc", "^cma", false),
        ("smsc", "^knem", true),
        ("smsc", "cma", true),
    ] {
        assert_eq!(load(&[(name, value)], &[], "").unwrap().params.shm_single_copy, expected, "{name} {value}");
    }
}

#[test]
fn sizes_take_binary_units() {
    for (text, bytes) in [("0", 0), ("100", 100), ("4k", 4096), ("1.5 MiB", 3 << 19), ("2GB", 2 << 30), ("0x10", 16)] {
        assert_eq!(ByteSize::parse(text), Some(bytes), "{text}");
    }
    for bad in ["", "k", "-1", "4.096", "4,096", "4 cows", "99999999999TiB"] {
        assert_eq!(ByteSize::parse(bad), None, "{bad}");
    }
}

#[test]
fn placements_take_both_peers_spellings() {
    let map_by = |text| MapBy::parse(text).map(|value| MapBy::show(&value));
    assert_eq!(map_by("PPR:2:socket:pe=4").as_deref(), Some("ppr:2:package:PE=4"));
    assert_eq!(map_by(":OVERSUBSCRIBE").as_deref(), Some("core:OVERSUBSCRIBE"));
    assert_eq!(map_by("core:2").as_deref(), Some("core:PE=2"));
    assert_eq!([map_by("ppr:0:core"), map_by("ppr:2"), map_by("core:fast")], [None, None, None]);
    assert_eq!(BindTo::parse("core:overload-allowed"), BindTo::parse("core"));
}

#[test]
fn every_shown_value_reads_back_and_every_name_is_unique() {
    let mut names = std::collections::HashSet::new();
    for declared in DECLARATIONS {
        let shown = declared.value(&Params::default());
        assert_eq!(load(&[(declared.name, &shown)], &[], "").unwrap().params, Params::default());
        for name in declared.open_mpi.iter().map(|alias| alias.name).chain([declared.name]) {
            assert!(names.insert(name), "{name} is declared twice");
        }
    }
}
