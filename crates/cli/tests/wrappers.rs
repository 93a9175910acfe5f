//! The compiler wrappers.

mod common;

use common::expect;

const COMPILE: &str = "-I$HOME/prefix/include";
const LINK: &str = "-L$HOME/prefix/lib -Wl,-rpath,$HOME/prefix/lib -lmpi_abi";

#[test]
fn link_flags_are_added_only_to_a_link() {
    for arguments in ["a.c -o a", "-MMD a.c", "a.o -Xlinker -E"] {
        expect(&format!("TUTTI_CC=echo mpicc {arguments}"), &format!("{COMPILE} {arguments} {LINK}"));
    }
    for arguments in ["-c a.c", "a.c -E", "-S a.c", "-M a.c", "-v"] {
        expect(&format!("OMPI_CXX='echo' mpic++ {arguments}"), &format!("{COMPILE} {arguments}"));
    }
}

#[test]
fn build_systems_get_their_answers() {
    expect("mpicc -show", &format!("cc {COMPILE} {LINK}"));
    expect("mpicxx -showme -c 'a b.cc'", &format!("c++ {COMPILE} -c \"a b.cc\""));
    expect("mpicc -compile-info; mpicc -cc=clang -link_info", &format!("cc {COMPILE}\nclang {COMPILE} {LINK}"));
    expect("mpicc --showme:compile; mpicc -showme:link; mpicc -showme:libs", &format!("{COMPILE}\n{LINK}\nmpi_abi"));
    expect("mpicc --showme:version", concat!("Tutti ", env!("CARGO_PKG_VERSION")));
    expect("mpicc --showme:other 2> /dev/null; echo $?", "2");
}

#[test]
fn the_prefix_may_move() {
    expect("mv prefix 'a b'; ln -s 'a b/bin/mpicc' mpicc; ./mpicc -showme:compile", "-I\"$HOME/a b/include\"");
}

#[test]
fn a_wrong_compiler_is_named() {
    expect("MPICH_CC=absent mpicc a.c", "mpicc: cannot run \"absent\": not found in PATH or the working directory");
    expect("TUTTI_CC=mpicc mpicc a.c", "mpicc: the compiler \"mpicc\" is this wrapper; name a real one");
}

#[test]
fn the_lone_command_says_what_it_lacks() {
    expect(
        "rm -r prefix/lib; tutti cc a.c 2> said; echo $?; cut -d, -f1 said",
        "1\ntutti: cannot compile: \"$HOME/prefix/lib\" has no libmpi_abi.so",
    );
}
