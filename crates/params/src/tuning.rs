//! The tuning file: what `tutti tune` has found to be faster on one kind of machine.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::file::{Line, parse_line};
use crate::rules::{MOST_RULES, Rule};
use crate::{DECLARATIONS, Loaded, Params, Source, names};

/// Files of all earlier versions must stay readable.
const VERSION: u32 = 1;
/// In place of a machine's description.
const ANY_MACHINE: &str = "any";
/// The parameters that act within one node, so that the nodes of a job may differ in them.
const THRESHOLDS: [&str; 3] = ["shm_", "coll_xhc_", "coll_acoll_"];
/// Whoever sets one of these wants to choose the components, which rules would overrule.
const CHOOSERS: [&str; 4] = ["coll_xhc_", "coll_acoll_", "coll_ucc_", "coll_tuned_"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tuning {
    pub machine: String,
    pub thresholds: Vec<Threshold>,
    pub rules: Vec<Rule>,
    /// Where it was read from.
    pub path: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Threshold {
    pub name: &'static str,
    pub value: String,
}

impl Tuning {
    /// `text` is as [`read_text`](crate::read_text) gives it. The error says what is wrong, and in which line.
    pub fn parse(text: &str, path: &Path) -> Result<Self, String> {
        let lines = (1..).zip(text.lines()).filter(|(_, line)| !matches!(parse_line(line), Line::Blank));
        // A later version may have any syntax but for this line.
        let version = lines.clone().find_map(|(_, line)| match parse_line(line) {
            Line::Setting { name, value } if name.eq_ignore_ascii_case("version") => Some(value),
            _ => None,
        });
        check_version(version.ok_or("it has no line `version = 1`, so it is damaged or no tuning file")?)?;
        let (mut tuning, mut scratch) = (Self { path: path.into(), ..Self::default() }, Params::default());
        for (number, line) in lines {
            tuning.take(line, &mut scratch).map_err(|flaw| format!("line {number}: {flaw}"))?;
        }
        if tuning.machine.is_empty() {
            return Err(format!("it names no machine; `machine = {ANY_MACHINE}` suits all"));
        }
        Ok(tuning)
    }

    pub fn suits(&self, machine: &str) -> bool {
        let ours = self.machine.split_whitespace().collect::<Vec<_>>().join(" ");
        [machine, ANY_MACHINE].iter().any(|known| known.eq_ignore_ascii_case(&ours))
    }

    fn take(&mut self, line: &str, scratch: &mut Params) -> Result<(), String> {
        let Line::Setting { name, value } = parse_line(line) else {
            return Err(format!("expected `name = value`, found {:?}", start_of(line.trim())));
        };
        match &*name.to_ascii_lowercase() {
            "version" => check_version(value)?,
            "machine" if !self.machine.is_empty() => return Err("a file is for one machine".into()),
            "machine" => self.machine = value.into(),
            "rule" if self.rules.len() == MOST_RULES => return Err(format!("there are over {MOST_RULES} rules")),
            "rule" => self.rules.push(Rule::parse(value)?),
            _ => {
                let is_threshold = |name: &str| THRESHOLDS.iter().any(|start| name.starts_with(start));
                let thresholds = || DECLARATIONS.iter().filter(|declared| is_threshold(declared.name));
                let Some(declared) = thresholds().find(|declared| declared.name.eq_ignore_ascii_case(name)) else {
                    let known = thresholds().map(|declared| declared.name).chain(["version", "machine", "rule"]);
                    let advice = names::closest(name, known).map(|meant| format!("; did you mean {meant}?"));
                    return Err(format!("a tuning file cannot set {:?}{}", start_of(name), advice.unwrap_or_default()));
                };
                if !declared.assign(scratch, value) {
                    return Err(format!("{name} takes {}, not {:?}", declared.takes(), start_of(value)));
                }
                self.thresholds.retain(|earlier| earlier.name != declared.name);
                self.thresholds.push(Threshold { name: declared.name, value: declared.value(scratch) });
            }
        }
        Ok(())
    }
}

fn check_version(text: &str) -> Result<(), String> {
    match text.parse::<u32>() {
        Ok(1..=VERSION) => Ok(()),
        Ok(version @ 1..) => Err(format!("it has version {version}, and this Tutti reads only up to {VERSION}")),
        _ => Err(format!("its version is {:?}, and not a whole number from 1 on", start_of(text))),
    }
}

/// A damaged line can be very long.
fn start_of(text: &str) -> String {
    text.chars().take(60).collect()
}

/// The file's text.
impl fmt::Display for Tuning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "version = {VERSION}\nmachine = {}", self.machine)?;
        self.thresholds.iter().try_for_each(|Threshold { name, value }| writeln!(out, "{name} = {value}"))?;
        self.rules.iter().try_for_each(|rule| writeln!(out, "rule = {rule}"))
    }
}

impl Loaded {
    /// Sets what no other source has set.
    pub fn tune(&mut self, tuning: &Tuning) {
        let chooses = |name: &str| name == "coll" || CHOOSERS.iter().any(|start| name.starts_with(start));
        let has_chosen = self.entries().any(|(declared, source)| *source != Source::Default && chooses(declared.name));
        for (declared, source) in DECLARATIONS.iter().zip(&mut self.sources) {
            let threshold = tuning.thresholds.iter().find(|threshold| threshold.name == declared.name);
            match threshold {
                _ if *source != Source::Default => continue,
                Some(threshold) if declared.assign(&mut self.params, &threshold.value) => {}
                None if declared.name == "coll_node_rules" && !has_chosen && !tuning.rules.is_empty() => {
                    self.params.coll_node_rules = tuning.rules.clone();
                }
                _ => continue,
            }
            *source = Source::Tuning(tuning.path.clone());
        }
    }
}
