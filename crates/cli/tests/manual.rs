//! The manual says what the code does.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn output_of(arguments: &[&str]) -> String {
    String::from_utf8(Command::new(env!("CARGO_BIN_EXE_tutti")).args(arguments).output().unwrap().stdout).unwrap()
}

fn page(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name)
}

#[test]
fn the_parameter_reference_is_current() {
    let (path, current) = (page("parameters.md"), output_of(&["info", "--markdown"]));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &current).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == current, "run: UPDATE_DOCS=1 cargo test -p tutti-cli --test manual");
}

#[test]
fn every_flag_is_in_the_manual() {
    let (manual, help) = (fs::read_to_string(page("running.md")).unwrap(), output_of(&["run", "--help"]));
    let flags: Vec<_> = help
        .lines()
        .filter_map(|line| line.trim().split([' ', ',']).next())
        .filter(|word| word.starts_with('-'))
        .collect();
    assert!(flags.contains(&"-n"));
    for flag in flags {
        assert!([' ', '`'].iter().any(|end| manual.contains(&format!("`{flag}{end}"))), "{flag} is missing");
    }
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let folders = ["", "..", "../tests", "../tests/conformance"];
    let files =
        folders.iter().flat_map(|folder| fs::read_dir(page(folder)).unwrap()).map(|entry| entry.unwrap().path());
    let mut links = Vec::new();
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "md")) {
        let prose = prose_of(&file);
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        links.extend(targets.filter(|target| !target.contains("://")).map(|target| (file.clone(), target.to_owned())));
    }
    assert!(links.iter().any(|(_, target)| target.contains('#')));
    links.retain(|(file, target)| !leads_somewhere(file, target));
    assert!(links.is_empty(), "broken links: {links:#?}");
}

#[test]
fn the_readme_links_every_page() {
    let readme = fs::read_to_string(page("../README.md")).unwrap();
    for name in fs::read_dir(page("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        assert!(!name.ends_with(".md") || readme.contains(&format!("](docs/{name})")), "{name} is missing");
    }
}

fn leads_somewhere(from: &Path, target: &str) -> bool {
    let (name, fragment) = target.split_once('#').unwrap_or((target, ""));
    let file = if name.is_empty() { from.into() } else { from.with_file_name(name) };
    file.exists() && (fragment.is_empty() || prose_of(&file).lines().filter_map(anchor).any(|it| it == fragment))
}

/// Without the blocks of code.
fn prose_of(file: &Path) -> String {
    fs::read_to_string(file).unwrap().split("```").step_by(2).collect()
}

/// That of a heading, as GitHub makes it.
fn anchor(line: &str) -> Option<String> {
    let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    Some(title.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), ""))
}
