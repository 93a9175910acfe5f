//! Rules that say which algorithm serves which collectives within a node.

use std::fmt;
use std::ops::RangeInclusive;

use crate::kind::{ByteSize, Form, Kind, one_of};

/// Each has a parameter `coll_OPERATION_algorithm`.
pub const OPERATIONS: [&str; 9] =
    ["barrier", "bcast", "reduce", "allreduce", "reduce_scatter", "scan", "gather", "allgather", "alltoall"];
/// Calls search the rules, so their number is bounded.
pub const MOST_RULES: usize = 1024;
const EXAMPLE: &str = "allreduce ranks=2-4 bytes=0-4KiB algorithm=direct";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub operation: &'static str,
    pub ranks: RangeInclusive<usize>,
    /// A rule holds either only when ranks outnumber cores, or only when they do not.
    pub crowded: bool,
    pub bytes: RangeInclusive<usize>,
    pub algorithm: &'static str,
}

/// The algorithms that `tuned` has for one of the [`OPERATIONS`].
pub fn algorithms_of(operation: &str) -> Vec<&'static str> {
    match crate::find(&format!("coll_{operation}_algorithm")).map(crate::Declaration::form) {
        Some(Form::Choice(names)) => names.into_iter().filter(|&name| name != "auto").collect(),
        _ => Vec::new(),
    }
}

impl Rule {
    /// The error says what is wrong.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase().split('=').map(str::trim).collect::<Vec<_>>().join("=");
        let mut words = text.split_whitespace();
        let operation = among("operation", words.next().unwrap_or_default(), &OPERATIONS)?;
        let (mut ranks, mut bytes, mut algorithm, mut crowded) = (None, None, None, false);
        for word in words {
            match word.split_once('=') {
                Some(("ranks", value)) if ranks.is_none() => ranks = Some(range::<usize>(word, value)?),
                Some(("bytes", value)) if bytes.is_none() => bytes = Some(range::<ByteSize>(word, value)?),
                Some(("algorithm", name)) if algorithm.is_none() => {
                    algorithm = Some(among("algorithm", name, &algorithms_of(operation))?);
                }
                None if word == "crowded" => crowded = true,
                _ => return Err(format!("{word:?} does not belong in a rule such as `{EXAMPLE}`")),
            }
        }
        let algorithm = algorithm.ok_or("the rule has no `algorithm=`")?;
        let [ranks, bytes] = [ranks, bytes].map(|range| range.unwrap_or(ALL));
        Ok(Self { operation, ranks, crowded, bytes, algorithm })
    }
}

const ALL: RangeInclusive<usize> = 0..=usize::MAX;

fn among(what: &str, word: &str, known: &[&'static str]) -> Result<&'static str, String> {
    let found = known.iter().copied().find(|&name| name == word);
    found.ok_or_else(|| format!("the {what} is {word:?}, and not {}", one_of(known)))
}

fn range<K: Kind<Value = usize>>(word: &str, text: &str) -> Result<RangeInclusive<usize>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let last = if last.is_empty() { Some(usize::MAX) } else { K::parse(last) };
    let range = K::parse(first).zip(last).map(|(first, last)| first..=last).filter(|range| !range.is_empty());
    range.ok_or_else(|| format!("{word:?} is no range such as 4, 4-16 or 4-"))
}

fn show_range<K: Kind<Value = usize>>(name: &str, range: &RangeInclusive<usize>) -> String {
    match (range.start(), range.end()) {
        _ if *range == ALL => String::new(),
        (first, last) if first == last => format!(" {name}={}", K::show(first)),
        (first, &usize::MAX) => format!(" {name}={}-", K::show(first)),
        (first, last) => format!(" {name}={}-{}", K::show(first), K::show(last)),
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (ranks, bytes) = (show_range::<usize>("ranks", &self.ranks), show_range::<ByteSize>("bytes", &self.bytes));
        let crowded = if self.crowded { " crowded" } else { "" };
        write!(out, "{}{ranks}{crowded}{bytes} algorithm={}", self.operation, self.algorithm)
    }
}

/// A list with commas.
pub struct Rules;

impl Kind for Rules {
    type Value = Vec<Rule>;

    fn takes() -> String {
        format!("up to {MOST_RULES} rules with commas, such as `{EXAMPLE}`")
    }

    fn parse(text: &str) -> Option<Vec<Rule>> {
        let texts = text.split(',').filter(|rule| !rule.trim().is_empty());
        (texts.clone().count() <= MOST_RULES).then(|| texts.map(|rule| Rule::parse(rule).ok()).collect())?
    }

    fn show(rules: &Vec<Rule>) -> String {
        rules.iter().map(Rule::to_string).collect::<Vec<_>>().join(", ")
    }
}
