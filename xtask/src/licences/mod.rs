//! The licences of the crates that Tutti depends on.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tutti_api::abi::{self, Abi};

use crate::workspace::{cargo, output};
use crate::{Result, files};

#[cfg(test)]
mod allowed;

const PLATFORMS: [&str; 2] = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"];
const NOTICE_NAMES: [&str; 5] = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"];

struct Dependency {
    /// As `cargo tree` writes it: `libc v0.2.1`.
    title: String,
    /// An SPDX expression; empty if the crate states none.
    licence: String,
    folder: PathBuf,
}

/// The licence texts of the crates that are linked into the installed files. Crates with the same text share it.
pub fn notices() -> Result<String> {
    let linked = linked()?;
    let mut text = String::from(
        "Tutti's programs and libraries contain Rust's standard library (MIT OR Apache-2.0; copyright The Rust Project\n\
         Contributors) and these crates. Their licence texts follow.\n\n",
    );
    let mut texts = BTreeMap::<String, Vec<String>>::new();
    for Dependency { title, licence, folder } in dependencies()?.iter().filter(|it| linked.contains(&it.title)) {
        text += &format!("  {title}: {licence}\n");
        for file in files::list(folder)?.into_iter().filter(|file| is_notice(file)) {
            let owner = format!("{title}, {}", file.strip_prefix(folder)?.display());
            texts.entry(String::from_utf8_lossy(&fs::read(file)?).trim_end().into()).or_default().push(owner);
        }
    }
    let rule = "=".repeat(80);
    text.extend(texts.iter().map(|(notice, owners)| format!("\n{rule}\n{}\n{rule}\n{notice}\n", owners.join("\n"))));
    Ok(text)
}

fn is_notice(file: &Path) -> bool {
    NOTICE_NAMES.iter().any(|start| files::name(file).to_uppercase().starts_with(start))
}

/// The titles of the crates in the installed files, without those that only serve the build or the tests.
fn linked() -> Result<BTreeSet<String>> {
    let roots = abi::ALL.iter().map(Abi::package).chain(["tutti-cli", "tutti-audit", "tutti-preload"].map(Into::into));
    let mut tree = cargo("tree");
    tree.args(["--edges=normal,no-proc-macro", "--prefix=none", "--color=never"]);
    let lines = output(tree.args(roots.map(|root| format!("--package={root}"))), "listing the linked crates")?;
    Ok(lines.lines().map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect())
}

/// Every crate from outside the workspace that any build or test on Linux uses.
fn dependencies() -> Result<Vec<Dependency>> {
    let mut metadata = cargo("metadata");
    metadata.args(["--format-version=1", "--all-features"]);
    metadata.args(PLATFORMS.map(|platform| format!("--filter-platform={platform}")));
    let metadata: Value = serde_json::from_str(&output(&mut metadata, "listing the dependencies")?)?;
    let packages = metadata["packages"].as_array().ok_or("cargo metadata lists no packages")?;
    let describe = |package: &Value| {
        let field = |name| package[name].as_str().unwrap_or_default();
        Dependency {
            title: format!("{} v{}", field("name"), field("version")),
            licence: field("license").into(),
            folder: Path::new(field("manifest_path")).with_file_name(""),
        }
    };
    Ok(packages.iter().filter(|package| !package["source"].is_null()).map(describe).collect())
}
