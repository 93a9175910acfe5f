//! The `.deb`. The tree goes into a folder of its own, and only names with `tutti` in them are put outside it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{NOTICES, VERSION, elf, open_to_all};
use crate::Result;
use crate::files::{self, copy, replace};
use crate::install::{DOCUMENTS, MODULE_FILE};
use crate::workspace::{finish, output};

const PACKAGE: &str = "tutti-mpi";
/// This and the links' places are within `/usr`.
const PREFIX: &str = "lib/tutti";
/// Files of the tree, and where the system looks for their like.
const LINKS: [(&str, &str); 4] = [
    ("share/bash-completion/completions/tutti", "share/bash-completion/completions/tutti"),
    ("share/zsh/site-functions/_tutti", "share/zsh/vendor-completions/_tutti"),
    ("share/fish/vendor_completions.d/tutti.fish", "share/fish/vendor_completions.d/tutti.fish"),
    (MODULE_FILE, "share/modules/modulefiles/tutti"),
];

pub fn build(tree: &Path, folder: &Path) -> Result<PathBuf> {
    let root = folder.join("root");
    let usr = root.join("usr");
    copy(tree, &usr.join(PREFIX))?;
    link_into_system(tree, &usr)?;
    let read = |name| fs::read_to_string(tree.join(DOCUMENTS).join(name));
    let terms = "Tutti may be used under the MIT licence or, at your choice, under the Apache License 2.0,\n\
                 which is in /usr/share/common-licenses/Apache-2.0.";
    let copyright = format!("{terms}\n\n{}\n{}", read("LICENSE-MIT")?, read(NOTICES)?);
    replace(&usr.join(format!("share/doc/{PACKAGE}/copyright")), |path| fs::write(path, copyright))?;

    let architecture = output(Command::new("dpkg").arg("--print-architecture"), "asking for the architecture")?;
    let control = control(&usr, architecture.trim())?;
    replace(&root.join("DEBIAN/control"), |path| fs::write(path, control))?;
    open_to_all(&root)?;
    let deb = folder.join(format!("{PACKAGE}_{VERSION}_{}.deb", architecture.trim()));
    let mut dpkg_deb = Command::new("dpkg-deb");
    output(dpkg_deb.args(["--root-owner-group", "-Zgzip", "--build"]).arg(root).arg(&deb), "writing the .deb")?;
    Ok(deb)
}

fn link_into_system(tree: &Path, usr: &Path) -> Result<()> {
    let link = |file: &str, place: &str| {
        let up = "../".repeat(place.matches('/').count());
        replace(&usr.join(place), |path| symlink(format!("{up}{PREFIX}/{file}"), path))
    };
    for command in files::list(&tree.join("bin"))? {
        link("bin/tutti", &format!("bin/{}", marked(files::name(&command))))?;
    }
    for page in files::list(&tree.join("share/man/man1"))? {
        let plain = usr.join(format!("share/man/man1/{}.1", marked(files::name(&page).trim_end_matches(".1"))));
        copy(&page, &plain)?;
        finish(Command::new("gzip").arg("-9n").arg(plain), "compressing a man page")?;
    }
    link(&format!("{DOCUMENTS}/docs"), &format!("share/doc/{PACKAGE}/manual"))?;
    LINKS.iter().try_for_each(|(file, place)| link(file, place))
}

/// Like Debian's `mpicc.mpich` and `mpicc.openmpi`.
fn marked(name: &str) -> String {
    if name.starts_with("tutti") { name.into() } else { format!("{name}.tutti") }
}

fn control(usr: &Path, architecture: &str) -> Result<String> {
    let (major, minor) = elf::needed_glibc(usr)?;
    let sizes = files::list(usr)?.into_iter().map(|file| Ok(file.symlink_metadata()?.len().div_ceil(1024)));
    let kibibytes = sizes.sum::<Result<u64>>()?;
    Ok(format!(
        "\
Package: {PACKAGE}
Version: {VERSION}
Architecture: {architecture}
Maintainer: The Tutti contributors
Installed-Size: {kibibytes}
Depends: libc6 (>= {major}.{minor}), libgcc-s1
Recommends: gcc, libc6-dev
Suggests: g++, gfortran, openssh-client
Section: devel
Priority: optional
Description: MPI 5.0 and OpenSHMEM runtime, with a simulator
 The launcher, compiler wrappers, headers and libraries, in /usr/{PREFIX}.
 They leave any other MPI as it is: the commands are tutti, mpiexec.tutti,
 mpicc.tutti and so on.
"
    ))
}
