//! Packages one install as a wheel, a tarball and a `.deb`.

mod deb;
mod elf;
mod wheel;

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use lexopt::{Arg, Parser};

use crate::files::{self, Scratch, copy, create_folder, replace};
use crate::install::{DOCUMENTS, MODULE_FILE, install};
use crate::workspace::{Profile, finish, target};
use crate::{Result, licences};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const NOTICES: &str = "THIRD-PARTY-NOTICES";

struct Kind {
    name: &'static str,
    /// The program that writes it.
    tool: fn() -> Command,
    /// Takes the tree, which it must not change, and an empty folder. Returns the package, which is in that folder.
    build: fn(&Path, &Path) -> Result<PathBuf>,
}

const KINDS: [Kind; 3] = [
    Kind { name: "wheel", tool: wheel::python, build: wheel::build },
    Kind { name: "tarball", tool: || Command::new("tar"), build: build_tarball },
    Kind { name: "deb", tool: || Command::new("dpkg-deb"), build: deb::build },
];

pub fn command(parser: &mut Parser) -> Result<()> {
    let (mut out, mut from, mut profile, mut only) = (target()?.join("dist"), None, Profile::Release, Vec::new());
    while let Some(argument) = parser.next()? {
        match argument {
            Arg::Long("out") => out = parser.value()?.into(),
            Arg::Long("from") => from = Some(PathBuf::from(parser.value()?)),
            Arg::Long("dev") => profile = Profile::Dev,
            Arg::Long("only") => only.push(parser.value()?.to_string_lossy().into_owned()),
            _ => return Err(argument.unexpected().into()),
        }
    }
    // Before the build, so that what cannot work is refused at once.
    let kinds = choose(&only)?;
    create_folder(&out)?;
    let notices = licences::notices()?;

    let tree = Scratch::new("tree")?;
    match from {
        Some(prefix) => copy_install(&prefix, tree.path())?,
        None => install(tree.path(), profile, &[])?,
    }
    replace(&tree.path().join(DOCUMENTS).join(NOTICES), |path| fs::write(path, notices))?;
    elf::strip_debug_information(tree.path())?;
    for kind in kinds {
        let folder = Scratch::new(kind.name)?;
        let package = (kind.build)(tree.path(), folder.path())?;
        let destination = out.join(files::name(&package));
        copy(&package, &destination)?;
        println!("Wrote {}", destination.display());
    }
    Ok(())
}

/// A kind whose tool is missing is left out, unless it was asked for.
fn choose(only: &[String]) -> Result<Vec<&'static Kind>> {
    if let Some(name) = only.iter().find(|&name| KINDS.iter().all(|kind| kind.name != name)) {
        return Err(format!("there is no kind {name:?}; --only takes {}", KINDS.map(|it| it.name).join(", ")).into());
    }
    let mut kinds = Vec::new();
    for kind in KINDS.iter().filter(|kind| only.is_empty() || only.iter().any(|name| name == kind.name)) {
        let mut tool = (kind.tool)();
        match tool.arg("--version").output().map_err(|error| format!("cannot run {:?}: {error}", tool.get_program())) {
            Ok(_) => kinds.push(kind),
            Err(obstacle) if only.is_empty() => println!("Left out the {}: {obstacle}", kind.name),
            Err(obstacle) => return Err(format!("cannot build the {}: {obstacle}", kind.name).into()),
        }
    }
    Ok(kinds)
}

fn copy_install(prefix: &Path, tree: &Path) -> Result<()> {
    if let Some(missing) = ["bin/tutti", MODULE_FILE].iter().find(|file| !prefix.join(file).is_file()) {
        return Err(format!("{} has no {missing}; fill it with `cargo xtask install`", prefix.display()).into());
    }
    copy(prefix, tree)
}

fn build_tarball(tree: &Path, folder: &Path) -> Result<PathBuf> {
    let name = format!("tutti-{VERSION}-linux-{ARCH}");
    let tarball = folder.join(format!("{name}.tar.gz"));
    copy(tree, &folder.join(&name))?;
    open_to_all(&folder.join(&name))?;
    let mut tar = Command::new("tar");
    tar.current_dir(folder).args(["--owner=0", "--group=0", "--numeric-owner", "-czf", files::name(&tarball), &name]);
    finish(&mut tar, "writing the tarball").map(|()| tarball)
}

/// The builder's umask must not decide who can use a package.
fn open_to_all(tree: &Path) -> Result<()> {
    finish(Command::new("chmod").args(["-R", "u=rwX,go=rX,a-s"]).arg(tree), "setting the permissions")
}
