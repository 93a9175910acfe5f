//! `tutti tune`, and jobs that load a tuning file.

use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use regex_lite::Regex;

use crate::needs::trial;
use crate::{Result, ensure, job, paths};

/// None of these algorithms is a default.
const RULES: &str = "version = 1
machine = any
shm_eager_limit = 1KiB
rule = allreduce bytes=16-24 algorithm=ring
rule = allreduce bytes=16-24 crowded algorithm=ring
rule = gather ranks=2-3 algorithm=binomial
rule = gather ranks=2-3 crowded algorithm=binomial
rule = bcast ranks=100- algorithm=pipeline
";
const START: &str = r#"
    exec 2>&1
    PATH=$PREFIX/bin:$PATH HOME=$PWD
    unset TUTTI_TUNING_FILE XDG_CONFIG_HOME
    choices() { mpiexec --mca coll_base_verbose 1 "$@" ./tuned 2>&1 | grep -E 'ring|binomial|pipeline|^[^t]'; echo end; }
"#;

pub fn trials() -> Vec<Trial> {
    vec![
        trial("tuning::tune_writes_a_file_that_jobs_load", Vec::new(), writes_a_file_that_jobs_load),
        trial("tuning::tune_keeps_what_it_cannot_read", Vec::new(), keeps_what_it_cannot_read),
        trial("tuning::rules_hold_within_a_node_and_below_parameters", Vec::new(), rules_hold_within_a_node),
        trial("tuning::a_file_that_does_not_suit_gives_one_warning", Vec::new(), warns_once),
    ]
}

fn writes_a_file_that_jobs_load(folder: &Path) -> Result {
    let script = r#"
        PATH=$PREFIX/bin tutti tune --quick --ranks 2 2>&1 | tail -n 1
        ls -A .config/tutti/tuning | wc -l
        file=$(echo .config/tutti/tuning/*.conf)
        sed -n 2,3p $file
        mpiexec -n 2 ./tuned
        echo shm_eager_limit = 3KiB >> $file
        mpiexec -n 2 ./tuned
        tutti info shm_eager_limit | head -n 1
    "#;
    let lines = [
        r#"Wrote ".*/\.config/tutti/tuning/[a-z0-9-]+\.conf"\."#,
        "1\nversion = 1",
        r"machine = .*, \d+ CPUs",
        r"eager \d+\neager 3072",
        "shm_eager_limit +3KiB +tuning file .*conf",
    ];
    expect(script, &lines, folder)
}

fn keeps_what_it_cannot_read(folder: &Path) -> Result {
    let script = r#"
        echo version = 2 > newer; printf 'version = 1\nmachine = Z80\n' > other; cp tuned binary
        for file in newer other binary . absent/file; do tutti tune -o $file; echo status $?; done
        tutti tune --ranks 2,1 2>&1 | head -n 1
        cat newer other; cmp tuned binary
    "#;
    let advice = "\n  Move it away.*\nstatus 2";
    let lines = [
        &format!(r#"tutti: not replacing "newer": it has version 2, and this Tutti reads only up to 1{advice}"#),
        &format!(r#"tutti: not replacing "other": it is for another machine, "Z80", and this is ".*"{advice}"#),
        &format!(r#"tutti: not replacing "binary": .*{advice}"#),
        &format!(r#"tutti: not replacing ".": it is not a plain file{advice}"#),
        "tutti: cannot write \"absent/file\": No such file or directory\nstatus 1",
        "error: invalid value '1' for '--ranks .*",
        "version = 2\nversion = 1\nmachine = Z80",
    ];
    expect(script, &lines, folder)
}

fn rules_hold_within_a_node(folder: &Path) -> Result {
    let script = r#"
        export TUTTI_TUNING_FILE=rules
        choices -n 2
        choices -n 1 env TUTTI_TUNING_FILE=none ./tuned : -n 1
        choices -n 2 --mca coll_allreduce_algorithm linear --mca shm_eager_limit 2KiB
        choices -n 2 --mca coll tuned
        choices -n 2 --mca pretend_nodes 2
        # One rank reports its choices, and so takes no short cut.
        mpiexec -n 1 ./tuned : -n 1 env TUTTI_COLL_BASE_VERBOSE=1 ./tuned
    "#;
    let allreduce = "tutti: allreduce of 16 bytes on 2 ranks.*: component tuned, algorithm ring";
    let gather = "tutti: gather or scatter of 8 bytes on 2 ranks.*: component tuned, algorithm binomial";
    let tuned = format!("{allreduce}\n{gather}\neager 1024\nend");
    let lines = [&tuned, &tuned, gather, "eager 2048\nend", "eager 1024\nend", "eager 1024\nend", "eager 1024"];
    expect(script, &lines, folder)
}

fn warns_once(folder: &Path) -> Result {
    let script = r#"
        sed 's/version = 1/version = 2/' rules > newer; sed 's/any/Z80/' rules > other
        for file in newer other absent; do mpiexec -n 3 --mca tuning_file $file ./tuned 2>&1; done
    "#;
    let warning = |flaw| {
        format!("mpiexec: warning: ignoring the tuning file \".*\" on .*: {flaw}.*\n  Correct it.*\neager [0-9]{{5,}}")
    };
    let lines = ["it has version 2", "it is for another machine", "No such file"].map(warning);
    expect(script, &lines.each_ref().map(|line| &**line), folder)
}

/// `lines` are patterns, which together must match all the output.
fn expect(script: &str, lines: &[&str], folder: &Path) -> Result {
    fs::write(folder.join("rules"), RULES)?;
    job::output(paths::tool("mpicc")?.arg(paths::source("tests/programs/tuned.c")).args(["-o", "tuned"]), folder)?;
    let mut shell = Command::new("sh");
    let output = job::output(shell.env("PREFIX", paths::prefix()?).arg("-c").arg([START, script].concat()), folder)?;
    let pattern = format!("^{}\n$", lines.join("\n"));
    ensure(Regex::new(&pattern)?.is_match(&output), format!("expected:\n{pattern}\nfound:\n{output}"))
}
